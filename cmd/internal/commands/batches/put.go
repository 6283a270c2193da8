package batches

import (
	"context"
	"fmt"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/support/connect"
)

type putCommand struct {
	Name       string            `arg:"" help:"The name by which it is called."`
	File       string            `arg:"" help:"The script, or - for standard input."`
	CallableBy client.CallableBy `enum:"server,players" default:"server" placeholder:"WHO" help:"Who may call it: server (the default) or players."`
	ReadOnly   bool              `help:"It writes nothing, runs on the node that is asked, and leaves no event."`
	connect.Flags
}

func (*putCommand) Help() string {
	return `The next call, and every pending timer, runs the new version. Each put sets --callable-by and --read-only afresh. A script that loads modules is stored by "cadastre game deploy".

Example:

  cadastre batch put send_gold send_gold.star --callable-by players`
}

func (c *putCommand) Run(ctx context.Context) error {
	source, err := readSource(c.File)
	if err != nil {
		return err
	}
	cluster, err := c.Client()
	if err != nil {
		return err
	}
	put := cluster.PutBatch
	if c.ReadOnly {
		put = cluster.PutReadOnlyBatch
	}
	ack, err := put(ctx, c.Name, source, c.CallableBy)
	if err != nil {
		return fmt.Errorf("storing %s: %w", c.File, err)
	}
	_, err = fmt.Printf("The batch %s is stored as of event %d, callable by %s.\n", c.Name, ack.Seq, c.CallableBy)
	return err
}
