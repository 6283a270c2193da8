package raftnode

import (
	"context"
	"errors"
	"fmt"
	"io"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/backup"
	"example.com/cadastre/raftnode/internal/cut"
	"example.com/cadastre/raftnode/internal/datadir"
	"example.com/cadastre/raftnode/internal/storage"
)

const restoreCommitBytes = 4 << 20

// RestoreOptions say how much of a history to restore, and in what state to leave the world.
type RestoreOptions struct {
	// Until is the moment at which to stop, or nil for the end. If it lies inside a
	// request, the restore stops before that request.
	Until *projections.Moment
	// Paused sets the setting paused, which moves a world of entry format 1 on to format 2.
	Paused bool
}

// Restored is what came of [RestoreWith].
type Restored struct {
	// Last is the last event that was taken from the source, and End the number of the source's last.
	Last world.Event
	End  world.Seq
	// Unsure means that a later request may end by Until too, but entry format 1 does not show it.
	Unsure bool
	// Paused tells whether the world is paused, by the option or as it was.
	Paused bool

	// What the source holds past Last, and was done again in the new epoch.
	Erased          []world.PlayerID
	Revoked         []world.Actor
	TokensNotBefore bool // that setting was moved forward
	Rotations       int  // of the secret

	// What the source holds past Last, and is undone: the players who were banned, and those who had a login taken away.
	Unbanned, Relinked []world.PlayerID
}

// Restore fills an empty directory from a backup, and returns the backup's newest
// event. It reads the backup twice, and writes nothing unless all of it is sound.
// The next Start makes the directory a cluster of one, in a new epoch.
func Restore(ctx context.Context, config Config, from io.ReadSeeker) (newest world.Event, err error) {
	restored, err := RestoreWith(ctx, config, from, RestoreOptions{})
	return restored.Last, err
}

// RestoreWith is Restore with options. The erasures, revocations and rotations of the
// secret that the backup holds past Until are done again in the new epoch. It writes
// nothing if Until lies outside the backup.
func RestoreWith(ctx context.Context, config Config, from io.ReadSeeker, options RestoreOptions) (restored Restored, err error) {
	config = config.withDefaults()
	if err := checkRestorable(config); err != nil {
		return restored, err
	}
	at, err := findCut(ctx, from, options.Until)
	if err != nil {
		return restored, err
	}
	if _, err := from.Seek(0, io.SeekStart); err != nil {
		return restored, fmt.Errorf("a backup is read twice, so it must be a file: %w", err)
	}
	if err := beginRestore(config); err != nil {
		return restored, err
	}
	err = withStorage(config, func(s *storage.Storage) (err error) {
		if err := fold(ctx, s, from, at.Last.Seq); err != nil {
			return err
		}
		restored, err = finishRestore(ctx, s, at, options.Paused)
		return err
	})
	return restored, err
}

// findCut checks a whole backup, and finds where to stop in it.
func findCut(ctx context.Context, from io.Reader, until *projections.Moment) (cut.Cut, error) {
	if until == nil {
		newest, err := CheckBackup(ctx, from)
		return cut.Cut{Last: newest, End: newest.Seq}, err
	}
	finder := cut.NewFinder(*until)
	if _, err := checkBackup(ctx, from, finder.Add); err != nil {
		return cut.Cut{}, err
	}
	return finder.Finish()
}

// checkRestorable passes a directory that is empty but for a secret, or holds
// only an interrupted restore.
func checkRestorable(config Config) error {
	if datadir.HoldsData(config.FS, config.Dir) {
		dir, err := datadir.Open(config.FS, config.Dir)
		if err != nil {
			return err
		}
		defer dir.Close()
		if dir.Identity.Unfinished == restoreCommand {
			return nil
		}
	}
	empty, err := datadir.IsEmpty(config.FS, config.Dir)
	if err == nil && !empty {
		err = fmt.Errorf("%s already holds data: restore into a new or empty directory", config.Dir)
	}
	return err
}

func beginRestore(config Config) error {
	// Checking the backup took a while, in which a node may have started here.
	if err := checkRestorable(config); err != nil {
		return err
	}
	dir, err := datadir.Open(config.FS, config.Dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	return errors.Join(dir.Save(datadir.Identity{Unfinished: restoreCommand}), dir.DropState())
}

// fold stores a backup's events up to last. It reads the rest too, as the root that covers them comes at the end.
func fold(ctx context.Context, s *storage.Storage, from io.Reader, last world.Seq) error {
	store := s.Machine.Hold()
	defer store.Release()
	writer := store.Writer()
	_, err := backup.Read(from, func(record world.Record) error {
		if writer.State().Seq() == last {
			return ctx.Err()
		}
		return replayOne(ctx, writer, record)
	})
	if err != nil {
		return err
	}
	return writer.Commit(nil)
}

func replayOne(ctx context.Context, writer *projections.Writer, record world.Record) error {
	if err := writer.Replay(record); err != nil || writer.PendingBytes() < restoreCommitBytes {
		return err
	}
	return errors.Join(writer.Commit(nil), ctx.Err())
}
