// Package connect holds the flags by which a command finds a cluster and proves
// its right to use it.
package connect

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"example.com/cadastre/api/client"
	"example.com/cadastre/eventlog/world"
)

// OwnName is how the history names a command that minted its own token.
const OwnName = "cli"

// ownTokenLifetime outlasts the longest import.
const ownTokenLifetime = 24 * time.Hour

// Flags are embedded by each command that talks to a node.
type Flags struct {
	URL   []string `default:"http://127.0.0.1:7400" placeholder:"URL" help:"Address of a node (default: ${default}). Give several, with commas, for failover."`
	Token string   `placeholder:"TOKEN" help:"Token to send. Without it, the command mints one from the cluster's secret."`
	Secret
}

// Client returns a client of the cluster.
func (f Flags) Client() (*client.Client, error) {
	token, err := f.Bearer()
	if err != nil {
		return nil, err
	}
	return client.New(client.Options{URLs: f.URLs(), Token: token})
}

// Bearer returns the token to send: the one given, or else an admin's, minted
// from the secret.
func (f Flags) Bearer() (string, error) {
	if token := strings.TrimSpace(f.Token); token != "" {
		return token, nil
	}
	token, err := f.Mint(world.Actor{Role: world.RoleAdmin, Name: OwnName}, ownTokenLifetime)
	if errors.Is(err, ErrNoSecret) {
		err = fmt.Errorf("this command needs --token, or the secret to mint one; %w", err)
	}
	return token, err
}

// URLs returns the nodes' addresses. A bare host and port, as "serve --http"
// takes them, means plain HTTP.
func (f Flags) URLs() []string {
	urls := make([]string, len(f.URL))
	for i, address := range f.URL {
		if address = strings.TrimSpace(address); !strings.Contains(address, "://") {
			address = "http://" + address
		}
		urls[i] = address
	}
	return urls
}

// Advise adds what to do to an error that any command may get from a cluster.
func Advise(err error) error {
	refusal, isRefusal := errors.AsType[*client.Error](err)
	switch {
	case !isRefusal:
		return err
	case refusal.Code == client.ErrUnavailable && refusal.Status == 0:
		return fmt.Errorf(`%w; start a node with "cadastre serve", or give its address with --url`, err)
	case refusal.Code == client.ErrUnauthenticated:
		return fmt.Errorf("%w; check that --token, or the secret, belongs to the cluster at --url", err)
	}
	return err
}
