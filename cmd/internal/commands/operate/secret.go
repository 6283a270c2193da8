package operate

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"example.com/cadastre/cmd/internal/support/connect"
	"example.com/cadastre/cmd/internal/support/wholefile"
	"example.com/cadastre/raftnode"
)

// secret returns the cluster's secret, and whether it was there before. It makes one up only for a new cluster:
// anywhere else a new secret would shut out every peer and every token.
func (c *serveCommand) secret(contents raftnode.Contents, old raftnode.Secret) (_ raftnode.Secret, given bool, _ error) {
	source := connect.Secret{SecretFile: c.SecretFile, Data: c.Data}
	text, err := source.Read()
	if given = !errors.Is(err, connect.ErrNoSecret); !given {
		switch {
		case !old.IsZero():
			err = fmt.Errorf("an old secret needs a new one: make it with `openssl rand -hex 32`, and give it with --secret-file, in %s or as %s", connect.SecretVariable, filepath.Join(c.Data, "secret"))
		case c.joins():
			err = fmt.Errorf("--join needs the cluster's secret: copy DIR/secret from a member, and give it with --secret-file or %s", connect.SecretVariable)
		case contents.Node != "":
			err = fmt.Errorf("the node in %s was started with a secret from elsewhere: give that one again with --secret-file or %s", c.Data, connect.SecretVariable)
		default:
			if err = writeSecret(c.Data); err == nil {
				text, err = source.Read()
			}
		}
	}
	if err != nil {
		return raftnode.Secret{}, false, err
	}
	secret, err := raftnode.ParseSecret(text)
	return secret, given, err
}

// oldSecretVariable is to the old secret what connect.SecretVariable is to the secret.
const oldSecretVariable = "CADASTRE_OLD_SECRET"

// oldSecret returns the secret that is to be replaced, or the zero one if none is given.
func (c *serveCommand) oldSecret() (secret raftnode.Secret, err error) {
	text, source := os.Getenv(oldSecretVariable), oldSecretVariable
	switch {
	case c.OldSecretFile != "":
		source = "--old-secret-file"
		secret, err = connect.Secret{SecretFile: c.OldSecretFile}.Parse()
	case text != "":
		secret, err = raftnode.ParseSecret(text)
	}
	if err != nil {
		return secret, fmt.Errorf("%s: %w", source, err)
	}
	return secret, nil
}

func writeSecret(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("cannot create the data directory: %w", err)
	}
	draft := filepath.Join(dir, "secret."+rand.Text())
	defer os.Remove(draft)
	err := wholefile.Write(draft, func(file io.Writer) error {
		_, err := fmt.Fprintln(file, rand.Text()+rand.Text())
		return err
	})
	if err == nil {
		// Unlike a rename, a link lets the first of two racing starts win.
		err = os.Link(draft, filepath.Join(dir, "secret"))
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}
