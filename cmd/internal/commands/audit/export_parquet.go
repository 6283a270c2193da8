package audit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/commands/audit/tables"
	"example.com/cadastre/eventlog/proof"
)

func (c *exportCommand) exportParquet(ctx context.Context) error {
	if c.File == "-" || c.File == "" {
		return errors.New("--format parquet writes many files, so it needs the name of a directory")
	}
	export := tables.Export{Dir: c.File, WithText: c.WithText}
	// Open asks as --local says. The client that has seen the checkpoint then reads nothing older.
	if _, err := c.Open(ctx, func(cluster *client.Client, ctx context.Context, options ...client.CallOption) (_ io.ReadCloser, err error) {
		export.From = cluster
		export.UpTo, err = readCheckpoint(ctx, cluster, options)
		return nil, err
	}); err != nil {
		return err
	}
	added, err := export.Run(ctx)
	if err == nil {
		fmt.Fprintf(os.Stderr, "Exported %d new events, up to event %d.\n", added, export.UpTo.Size)
	} else if added > 0 {
		err = fmt.Errorf("%w; the %d events of the finished files are kept, and the next export goes on from there", err, added)
	}
	return err
}

func readCheckpoint(ctx context.Context, cluster *client.Client, options []client.CallOption) (proof.Checkpoint, error) {
	signed, err := cluster.Checkpoint(ctx, options...)
	if err != nil {
		return proof.Checkpoint{}, err
	}
	key, err := cluster.CheckpointKey(ctx)
	if err != nil {
		return proof.Checkpoint{}, err
	}
	return proof.Open(signed, strings.TrimSpace(key))
}
