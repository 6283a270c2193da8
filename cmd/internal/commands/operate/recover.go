package operate

import (
	"fmt"
	"os"

	"example.com/cadastre/raftnode"
)

type recoverCommand struct {
	Data      string   `required:"" placeholder:"DIR" help:"Data directory of the survivor, which must be stopped."`
	SkipEntry []uint64 `env:"-" placeholder:"INDEX" help:"Pass over this entry of the write-ahead log, which a node's error names as one that it cannot apply. Its requests are lost. May be given several times."`
}

func (*recoverCommand) Help() string {
	return `Choose the survivor with the highest SEQ in "cluster list". Writes that never reached it are lost, so a new epoch starts. The former members cannot connect to it again: empty their directories, and join them anew.

If every node stops at the same entry, first try the newest build. The last resort is to copy one node's directory, and recover it with --skip-entry.

Example:

	cadastre cluster recover --data /var/lib/cadastre`
}

func (c *recoverCommand) Run() error {
	seq, err := raftnode.RecoverSkipping(raftnode.Config{Dir: c.Data}, c.SkipEntry...)
	if err != nil {
		return err
	}
	fmt.Printf("Recovered %s up to event %d, in a new epoch.\n", c.Data, seq)
	for _, index := range c.SkipEntry {
		fmt.Printf("Passed over entry %d.\n", index)
	}
	fmt.Println("Start it as before but without --join, and then join empty nodes to it.")
	fmt.Fprintln(os.Stderr, "Warning: writes that never reached this node are lost, bans and erasures among them.")
	return nil
}
