package audit

import (
	"context"
	"errors"
	"fmt"

	"example.com/cadastre/cmd/internal/support/progress"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode"
)

type rebuildCommand struct {
	Data    string `required:"" placeholder:"DIR" help:"Data directory of a node that is not running."`
	Archive string `placeholder:"URL" help:"The node's archive, if it has dropped events."`
}

func (*rebuildCommand) Help() string {
	return `It drops the views and the history index, folds them again, and prints the digest. If it is interrupted, the next "serve" finishes the work.

Example:

	cadastre rebuild --data ./cadastre-data`
}

func (c *rebuildCommand) Run(ctx context.Context) error {
	return raftnode.WithStore(raftnode.Config{Dir: c.Data, Archive: c.Archive}, func(store *projections.Store) error {
		bar := progress.Count("Rebuilding", int64(store.Seq()))
		defer bar.Close()
		err := store.Rebuild(ctx, func(seq world.Seq) { bar.Set(int64(seq)) })
		if errors.Is(err, context.Canceled) {
			return fmt.Errorf(`%w; nothing is lost, and the next "serve" finishes the rebuild`, err)
		} else if err != nil {
			return err
		}
		var line []byte
		if err := store.Read(func(v *projections.View) error {
			line = digestLine(&v.State)
			return nil
		}); err != nil {
			return err
		}
		bar.Close()
		_, err = fmt.Printf("%s\n", line)
		return err
	})
}
