package raftnode

import (
	"context"
	"errors"
	"iter"
	"maps"

	"github.com/cockroachdb/pebble/vfs"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/cut"
	"example.com/cadastre/raftnode/internal/storage"
)

// RestoreFromArchive is [RestoreWith] for the archive that the Config names. It needs the
// Secret that was last in use there. It starts from the newest saved views before Until, and
// leaves the older history where it is, so the node must be started with the same archive.
// It writes nothing to the archive.
func RestoreFromArchive(ctx context.Context, config Config, options RestoreOptions) (restored Restored, err error) {
	config = config.withDefaults()
	if config.Archive == "" || config.Secret.IsZero() {
		return restored, errors.New("a restore from an archive needs its address and the cluster's secret")
	}
	if err := config.openArchive(); err != nil {
		return restored, err
	}
	if err := checkRestorable(config); err != nil {
		return restored, err
	}
	// A store in memory reads the archive, so that a mistake leaves no directory behind.
	scratch, err := projections.Open("", projections.Options{FS: vfs.NewMem(), Logger: config.Logger, Archive: config.archive.Store})
	if err != nil {
		return restored, err
	}
	defer scratch.Close()
	source, err := scratch.Archive().Source(ctx, config.archive.Epoch, config.Secret.Derive(archivePurpose), func(seq world.Seq, time world.Time) bool {
		return options.Until == nil || options.Until.Includes(&world.Event{Seq: seq, Time: time})
	})
	if err != nil {
		return restored, err
	}
	until := projections.Moment{Seq: source.End()}
	if options.Until != nil {
		until = *options.Until
	}
	at, err := findCutIn(source.Records(ctx, max(source.Start(), 1)-1), until)
	if err != nil {
		return restored, err
	}
	at.Later.Erasures = joinErasures(at.Later.Erasures, source.LaterErasures)
	if err := beginRestore(config); err != nil {
		return restored, err
	}
	err = withStorage(config, func(s *storage.Storage) (err error) {
		store := s.Machine.Hold()
		err = store.Archive().Restore(ctx, source, at.Last.Seq, world.Seq(config.KeepEvents), func(records iter.Seq2[world.Record, error]) error {
			return replay(ctx, store.Writer(), records)
		})
		if store.Release(); err == nil {
			restored, err = finishRestore(ctx, s, at, options.Paused)
		}
		return err
	})
	return restored, err
}

func findCutIn(records iter.Seq2[world.Record, error], until projections.Moment) (cut.Cut, error) {
	finder := cut.NewFinder(until)
	for record, err := range records {
		var event world.Event
		if err == nil {
			event, err = record.Open()
		}
		if err != nil {
			return cut.Cut{}, err
		}
		finder.Add(&event)
	}
	return finder.Finish()
}

// joinErasures keeps, for a player who is in both, whether either took everything.
func joinErasures(some, more map[world.PlayerID]bool) map[world.PlayerID]bool {
	all := maps.Clone(more)
	for player, everything := range some {
		all[player] = all[player] || everything
	}
	return all
}

func replay(ctx context.Context, writer *projections.Writer, records iter.Seq2[world.Record, error]) error {
	for record, err := range records {
		if err == nil {
			err = replayOne(ctx, writer, record)
		}
		if err != nil {
			return err
		}
	}
	return writer.Commit(nil)
}
