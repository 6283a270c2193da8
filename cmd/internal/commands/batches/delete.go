package batches

import (
	"context"
	"fmt"

	"example.com/cadastre/cmd/internal/support/connect"
)

type deleteCommand struct {
	Name string `arg:"" help:"The batch."`
	connect.Flags
}

func (*deleteCommand) Help() string {
	return `A batch stays while a pending or failed timer needs it. History keeps the source of each version.

Example:

  cadastre batch delete send_gold`
}

func (c *deleteCommand) Run(ctx context.Context) error {
	cluster, err := c.Client()
	if err != nil {
		return err
	}
	ack, err := cluster.DeleteBatch(ctx, c.Name)
	if err != nil {
		return err
	}
	_, err = fmt.Printf("The batch %s is gone as of event %d.\n", c.Name, ack.Seq)
	return err
}
