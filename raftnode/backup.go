package raftnode

import (
	"context"
	"errors"
	"fmt"
	"io"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/backup"
	"example.com/cadastre/raftnode/internal/datadir"
	"example.com/cadastre/raftnode/internal/storage"
)

const restoreCommitBytes = 4 << 20

// Backup writes the world's whole history, as of one moment, while writes go on.
// It holds no text that an erasure in it covers.
func Backup(ctx context.Context, store *projections.Store, to io.Writer) error {
	return store.Read(func(view *projections.View) error {
		root, err := view.EventLog().Root(view.Seq())
		if err != nil {
			return err
		}
		return backup.Write(to, view.Records(ctx), root)
	})
}

// CheckBackup reads a backup to its end, and returns its newest event.
func CheckBackup(ctx context.Context, from io.Reader) (newest world.Event, err error) {
	_, err = backup.Read(from, func(record world.Record) error {
		event, err := record.Open()
		if err == nil && event.Seq != newest.Seq+1 {
			err = fmt.Errorf("it has the number %d", event.Seq)
		}
		newest = event
		return errors.Join(err, ctx.Err())
	})
	return newest, err
}

// Restore fills an empty directory from a backup, and returns the backup's newest
// event. It reads the backup twice, and writes nothing unless all of it is sound.
// The next Start makes the directory a cluster of one, in a new epoch.
func Restore(ctx context.Context, config Config, from io.ReadSeeker) (newest world.Event, err error) {
	config = config.withDefaults()
	if err := checkRestorable(config); err != nil {
		return newest, err
	}
	if newest, err = CheckBackup(ctx, from); err != nil {
		return newest, err
	}
	if _, err := from.Seek(0, io.SeekStart); err != nil {
		return newest, fmt.Errorf("a backup is read twice, so it must be a file: %w", err)
	}
	if err := beginRestore(config); err != nil {
		return newest, err
	}
	return newest, withStorage(config, func(s *storage.Storage) error {
		if err := fold(ctx, s, from); err != nil {
			return err
		}
		_, err := startEpoch(s)
		return err
	})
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

func fold(ctx context.Context, s *storage.Storage, from io.Reader) error {
	store := s.Machine.Hold()
	defer store.Release()
	writer := store.Writer()
	_, err := backup.Read(from, func(record world.Record) error {
		if err := writer.Replay(record); err != nil {
			return err
		}
		if writer.PendingBytes() < restoreCommitBytes {
			return nil
		}
		return errors.Join(writer.Commit(nil), ctx.Err())
	})
	if err != nil {
		return err
	}
	return writer.Commit(nil)
}
