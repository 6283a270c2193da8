package operate

import (
	"fmt"
	"os"

	"example.com/cadastre/raftnode"
)

type recoverCommand struct {
	Data string `required:"" placeholder:"DIR" help:"Data directory of the survivor, which must be stopped."`
}

func (*recoverCommand) Help() string {
	return `Choose the survivor with the highest SEQ in "cluster list". Writes that never reached it are lost, so a new epoch starts. The former members cannot connect to it again: empty their directories, and join them anew.

Example:

	cadastre cluster recover --data /var/lib/cadastre`
}

func (c *recoverCommand) Run() error {
	seq, err := raftnode.Recover(raftnode.Config{Dir: c.Data})
	if err != nil {
		return err
	}
	fmt.Printf("Recovered %s up to event %d, in a new epoch.\n", c.Data, seq)
	fmt.Println("Start it as before but without --join, and then join empty nodes to it.")
	fmt.Fprintln(os.Stderr, "Warning: writes that never reached this node are lost, bans and erasures among them.")
	return nil
}
