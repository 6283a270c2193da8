package operate

import (
	"fmt"
	"os"

	"example.com/cadastre/cmd/internal/support/connect"
	"example.com/cadastre/raftnode"
)

type recoverCommand struct {
	Data          string   `required:"" placeholder:"DIR" help:"Data directory of the survivor, which must be stopped."`
	SkipEntry     []uint64 `env:"-" placeholder:"INDEX" help:"Pass over this entry of the write-ahead log, which a node's error names as one that it cannot apply. Its requests are lost. May be given several times."`
	NewSecretFile string   `env:"-" placeholder:"FILE" help:"Give this secret to a world that has rotated its secret and lost it. Logins and Candy Box codes then lead to other players."`
}

func (*recoverCommand) Help() string {
	return `Choose the survivor with the highest SEQ in "cluster list". Writes that never reached it are lost, so a new epoch starts. The former members cannot connect to it again: empty their directories, and join them anew.

If every node stops at the same entry, first try the newest build. The last resort is to copy one node's directory, and recover it with --skip-entry.

Example:

	cadastre cluster recover --data /var/lib/cadastre`
}

func (c *recoverCommand) Run() error {
	config := raftnode.Config{Dir: c.Data}
	if c.NewSecretFile != "" {
		var err error
		if config.Secret, err = (connect.Secret{SecretFile: c.NewSecretFile}).Parse(); err != nil {
			return fmt.Errorf("--new-secret-file: %w", err)
		}
	}
	seq, err := raftnode.RecoverSkipping(config, c.SkipEntry...)
	if err != nil {
		return err
	}
	fmt.Printf("Recovered %s up to event %d, in a new epoch.\n", c.Data, seq)
	for _, index := range c.SkipEntry {
		fmt.Printf("Passed over entry %d.\n", index)
	}
	if c.NewSecretFile != "" {
		if err := replaceLostSecret(config); err != nil {
			return err
		}
	}
	fmt.Println("Start it as before but without --join, and then join empty nodes to it.")
	fmt.Fprintln(os.Stderr, "Warning: writes that never reached this node are lost, including any revocations, bans and erasures.")
	return nil
}

func replaceLostSecret(config raftnode.Config) error {
	switch replaced, err := raftnode.ReplaceLostSecret(config); {
	case err != nil:
		return fmt.Errorf("cannot replace the secret: %w", err)
	case replaced:
		fmt.Println("The world now needs the new secret. Logins and Candy Box codes lead to other players than before.")
	default:
		fmt.Println("The world starts with that secret as it is, so nothing was replaced.")
	}
	return nil
}
