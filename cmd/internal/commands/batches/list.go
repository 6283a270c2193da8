package batches

import (
	"context"
	"fmt"
	"os"
	"text/tabwriter"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/support/connect"
)

type listCommand struct {
	JSON bool `name:"json" help:"Print JSON instead of a table."`
	connect.Flags
}

func (*listCommand) Help() string {
	return `A version is the number of the event that stored the script. The hash is the SHA-256 of its source and the modules that it loads.

Example:

  cadastre batch list --json`
}

func (c *listCommand) Run(ctx context.Context) error {
	cluster, err := c.Client()
	if err != nil {
		return err
	}
	batches, err := cluster.Batches(ctx, client.Linearizable())
	if err != nil {
		return err
	}
	if c.JSON {
		return printJSON(batches)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tVERSION\tCALLABLE BY\tHASH\tREAD ONLY")
	for _, batch := range batches {
		fmt.Fprintf(table, "%s\t%d\t%s\t%.12s\t%t\n", batch.Name, batch.Version, batch.CallableBy, batch.Hash, batch.ReadOnly)
	}
	return table.Flush()
}
