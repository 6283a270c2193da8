package operate

import (
	"context"
	"errors"
	"fmt"
	"os"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/support/connect"
)

type rotateCommand struct {
	connect.Flags
}

func (*rotateCommand) Help() string {
	return `First restart each node in turn with the new secret, and with the present one as --old-secret-file. This command is refused until all run so. From then on no token or peer of the old secret is accepted, and checkpoints have a new key. Players stay who they were.

Either secret will do for this command, but only the new one for a repeat, which changes nothing.

Example:

	cadastre cluster rotate --secret-file new.secret`
}

func (c *rotateCommand) Run(ctx context.Context) error {
	admin, err := c.Client()
	if err != nil {
		return err
	}
	rotation, err := admin.RotateSecret(ctx)
	if errors.Is(err, client.ErrUnauthenticated) {
		return fmt.Errorf("%s; run this with the new secret, once the node at --url has been restarted with it", err.Error())
	} else if err != nil {
		return err
	}
	if rotation.Repeated {
		fmt.Printf("Nothing changed, as no node has a new secret. The last rotation is event %d.\n", rotation.Seq)
	} else {
		fmt.Printf("Retired the old secret, at event %d. The nodes no longer need it; keep it for as long as older backups.\n", rotation.Seq)
	}
	fmt.Printf("Give auditors the key that signs checkpoints from there on:\n%s\n", rotation.Key)
	for _, id := range rotation.Behind {
		fmt.Fprintf(os.Stderr, "Warning: the node %s has not confirmed the rotation, and takes old tokens until it has caught up.\n", id)
	}
	return nil
}
