package raftnode

import (
	"context"
	"errors"

	"golang.org/x/mod/sumdb/tlog"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/scrub"
	"example.com/cadastre/raftnode/internal/storage"
)

// Checked is what Check has read.
type Checked struct {
	Bytes  uint64
	Events world.Seq
}

// Check reads every file of a stopped node against its checksums, and every event that
// it holds itself against the Merkle tree. Of the Config it uses Dir, FS, Logger and Fatal.
func Check(ctx context.Context, config Config) (checked Checked, err error) {
	err = withStorage(config, func(s *storage.Storage) error {
		count := func(bytes int) error {
			checked.Bytes += uint64(bytes)
			return ctx.Err()
		}
		err := errors.Join(s.CheckFiles(s.Log.Files, count), s.CheckFiles(s.Machine.Files, count))
		if scrub.IsDamage(err) {
			return s.Dir.Damaged(err.Error())
		} else if err != nil {
			return err
		}
		if err := s.CheckFit(); err != nil {
			return err
		}
		checked.Events, err = checkEvents(ctx, s)
		return err
	})
	return checked, err
}

// checkEvents returns how many events the node holds itself.
func checkEvents(ctx context.Context, s *storage.Storage) (world.Seq, error) {
	store := s.Machine.Hold()
	defer store.Release()
	log, size, seq := store.EventLog(), store.Seq(), store.Archive().Dropped()
	root, err := log.Root(size)
	if err != nil {
		return 0, s.Dir.Damaged(err.Error())
	}
	for record, err := range store.Events(ctx, projections.Filter{}, seq, size) {
		if seq++; err == nil {
			_, err = record.Open()
		}
		if err == nil && seq%provedEvents == 1 {
			err = checkInclusion(log, seq, size, root, record.Leaf)
		}
		if ctx.Err() != nil {
			return 0, ctx.Err()
		} else if err != nil {
			return 0, s.Dir.Damaged(err.Error())
		}
	}
	return size - store.Archive().Dropped(), nil
}

// provedEvents is how many events one proof checks: the lowest part of the tree is not stored, but made from them.
const provedEvents = 64

func checkInclusion(log eventlog.Reader, seq, size world.Seq, root eventlog.Hash, leaf string) error {
	hashes, err := log.ProveInclusion(seq, size)
	if err != nil {
		return err
	}
	path := make(tlog.RecordProof, len(hashes))
	for i, hash := range hashes {
		path[i] = hash
	}
	if tlog.CheckRecord(path, int64(size), root, int64(seq)-1, tlog.RecordHash([]byte(leaf))) != nil {
		return errors.New("the events do not have the Merkle root that is stored with them")
	}
	return nil
}
