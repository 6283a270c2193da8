package raftnode

import (
	"context"
	"errors"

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

// Check reads every file of a stopped node against its checksums, and every event
// against the Merkle tree. Of the Config it uses Dir, FS, Logger and Fatal.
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
		checked.Events = s.Machine.Seq()
		return checkEvents(ctx, s)
	})
	return checked, err
}

func checkEvents(ctx context.Context, s *storage.Storage) error {
	store := s.Machine.Hold()
	defer store.Release()
	return store.Read(func(view *projections.View) error {
		var tree eventlog.Tree
		for record, err := range view.Records(ctx) {
			if err == nil {
				_, err = record.Open()
			}
			if ctx.Err() != nil {
				return ctx.Err()
			} else if err != nil {
				return s.Dir.Damaged(err.Error())
			}
			tree.Add(record.Leaf)
		}
		stored, err := view.EventLog().Root(view.Seq())
		if err == nil && stored != tree.Root() {
			return s.Dir.Damaged("the events do not have the Merkle root that is stored with them")
		}
		return err
	})
}
