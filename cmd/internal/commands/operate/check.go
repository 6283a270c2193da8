package operate

import (
	"context"
	"fmt"

	"example.com/cadastre/raftnode"
)

type checkCommand struct {
	Data string `default:"./cadastre-data" placeholder:"DIR" help:"Data directory of a node that is stopped (default: ${default})."`
}

func (*checkCommand) Help() string {
	return `Reads every file against its checksums, and every event against the Merkle tree. It fails, and names the file, if any is damaged. A running node reads its files by itself, once in each --scrub-interval.

Example:

	cadastre check --data /var/lib/cadastre`
}

func (c *checkCommand) Run(ctx context.Context) error {
	checked, err := raftnode.Check(ctx, raftnode.Config{Dir: c.Data})
	if err != nil {
		return err
	}
	fmt.Printf("%s is sound: checked %d events, and %.1f MiB of files.\n", c.Data, checked.Events, float64(checked.Bytes)/(1<<20))
	return nil
}
