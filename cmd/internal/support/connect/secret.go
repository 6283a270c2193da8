package connect

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"example.com/cadastre/api"
	"example.com/cadastre/cmd/internal/support/textfile"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode"
)

// SecretVariable holds the secret itself. It has no flag, because every user of
// a machine can read a command line.
const SecretVariable = "CADASTRE_SECRET"

// ErrNoSecret means that no secret was given, and the data directory holds none.
var ErrNoSecret = errors.New("found no secret")

// Secret is embedded by each command that needs the cluster's secret.
type Secret struct {
	SecretFile string `placeholder:"FILE" help:"File that holds the cluster's secret. Without it: CADASTRE_SECRET, then DIR/secret."`
	Data       string `default:"./cadastre-data" placeholder:"DIR" help:"Data directory of a node, to read the secret from (default: ${default})."`
}

// Read returns the secret: from --secret-file, the environment or the data
// directory, whichever comes first.
func (s Secret) Read() (string, error) {
	if secret := os.Getenv(SecretVariable); secret != "" && s.SecretFile == "" {
		return strings.TrimSpace(secret), nil
	}
	path := cmp.Or(s.SecretFile, filepath.Join(s.Data, "secret"))
	content, err := textfile.Read(path, "a secret", 64<<10)
	if errors.Is(err, fs.ErrNotExist) && s.SecretFile == "" {
		return "", fmt.Errorf("%w at %s: name a node's data directory with --data, give --secret-file or set %s", ErrNoSecret, path, SecretVariable)
	}
	if err != nil {
		return "", fmt.Errorf("reading the secret: %w", err)
	}
	return strings.TrimSpace(string(content)), nil
}

// Parse is Read for a secret that is to be used.
func (s Secret) Parse() (raftnode.Secret, error) {
	text, err := s.Read()
	if err != nil {
		return raftnode.Secret{}, err
	}
	return raftnode.ParseSecret(text)
}

// Mint signs a token with the secret.
func (s Secret) Mint(actor world.Actor, ttl time.Duration) (string, error) {
	secret, err := s.Parse()
	if err != nil {
		return "", err
	}
	return api.MintToken(secret, actor, ttl)
}
