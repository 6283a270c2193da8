package api

import (
	"context"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode"
)

// A keyring is where a server's keys come from. It is the node, or an ownSecret.
type keyring interface {
	Keys() *raftnode.Keys
	LastingKey(ctx context.Context, purpose string) ([]byte, error)
}

// An ownSecret is one that a server was given and its node was not. No rotation touches it.
type ownSecret struct{ keys raftnode.Keys }

func (o *ownSecret) Keys() *raftnode.Keys { return &o.keys }

func (o *ownSecret) LastingKey(_ context.Context, purpose string) ([]byte, error) {
	return o.keys.Current.Derive(purpose), nil
}

func keyringFor(node *raftnode.Node, secret raftnode.Secret) keyring {
	if node.HasSecret(secret) {
		return node
	}
	return &ownSecret{raftnode.Keys{Current: secret}}
}

// lastingKey returns the key of 32 bytes for a purpose. It is the same on every
// node, and stays the same when the secret is rotated. The error is a rejection.
func (c *call) lastingKey(purpose string) ([]byte, error) {
	return c.server.keyring.LastingKey(c.ctx, purpose)
}

// A signer is one secret, as tokens and tickets need it.
type signer struct {
	secret  raftnode.Secret
	keyring keyring
	keys    map[string][]byte // by purpose
	// valid ends a moment after the secret is retired. To know exactly, call check.
	valid  context.Context
	retire context.CancelFunc
}

// newSigners returns one for the secret that signs, and one for the next if there is one.
func newSigners(ring keyring) (signers []*signer) {
	keys := ring.Keys()
	for _, secret := range []raftnode.Secret{keys.Current, keys.Next} {
		if !secret.IsZero() {
			s := &signer{secret: secret, keyring: ring, keys: map[string][]byte{tokenPurpose: secret.Derive(tokenPurpose), ticketPurpose: secret.Derive(ticketPurpose)}}
			s.valid, s.retire = context.WithCancel(context.Background())
			signers = append(signers, s)
		}
	}
	return signers
}

// check refuses what a retired secret has signed. A caller with no token has a nil signer.
func (s *signer) check() error {
	if s == nil {
		return nil
	}
	switch keys := s.keyring.Keys(); {
	case keys.Accepts(s.secret):
		return nil
	case keys.Err != nil:
		return errKeysInDoubt
	default:
		return world.Reject(world.Unauthenticated, "the token was signed with the secret that event %d retired", keys.Rotated)
	}
}

var errKeysInDoubt = world.Reject(world.Unavailable, "this node cannot tell whether its secret is the one in use; ask another")

// retireOldSigner ends the streams under the old secret, once that is retired.
func (s *Server) retireOldSigner() {
	for old := s.signers[0]; len(s.signers) > 1; {
		changed := s.node.Changed()
		if keys := s.keyring.Keys(); !keys.Current.Equal(old.secret) {
			old.retire()
			return
		}
		select {
		case <-changed:
		case <-s.alive.Done():
			return
		}
	}
}

// signToken signs with the secret in use.
func (c *call) signToken(g grant) (string, error) {
	keys := c.server.keyring.Keys()
	if keys.Err != nil {
		return "", errKeysInDoubt
	}
	// A caller who was admitted before a rotation must not get a token that outlives it.
	if err := c.signer.check(); err != nil {
		return "", err
	}
	return sign(keys.Current.Derive(tokenPurpose), g)
}

// signTicket signs with the secret of the caller's token, so that both end together.
func (c *call) signTicket(g grant) (string, error) { return sign(c.signer.keys[ticketPurpose], g) }
