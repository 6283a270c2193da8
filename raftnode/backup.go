package raftnode

import (
	"context"
	"errors"
	"fmt"
	"io"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/backup"
)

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
	return checkBackup(ctx, from, func(*world.Event) {})
}

// checkBackup passes each event to visit, which must not keep the pointer.
func checkBackup(ctx context.Context, from io.Reader, visit func(*world.Event)) (newest world.Event, err error) {
	_, err = backup.Read(from, func(record world.Record) error {
		event, err := record.Open()
		if err == nil && event.Seq != newest.Seq+1 {
			err = fmt.Errorf("it has the number %d", event.Seq)
		}
		if newest = event; err == nil {
			visit(&newest)
		}
		return errors.Join(err, ctx.Err())
	})
	return newest, err
}
