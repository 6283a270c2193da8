package raftnode

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"slices"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/consensus"
)

// lastingPurposes are the keys that each rotation carries over from a world's first
// secret. The key for any other purpose derives from the last, so the list never changes.
var lastingPurposes = []string{"request fingerprints", "candybox codes", "lasting keys"}

// lastingKeys holds the key for each of lastingPurposes, end to end.
type lastingKeys []byte

func lastingKeysOf(first Secret) (keys lastingKeys) {
	for _, purpose := range lastingPurposes {
		keys = append(keys, first.Derive(purpose)...)
	}
	return keys
}

func (k lastingKeys) key(purpose string) []byte {
	if i := slices.Index(lastingPurposes, purpose); i >= 0 {
		return bytes.Clone(k[i*sha256.Size:][:sha256.Size])
	}
	return derive(k[len(k)-sha256.Size:], purpose)
}

func sealer(secret Secret) (cipher.AEAD, error) {
	block, err := aes.NewCipher(secret.Derive("sealed keys"))
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// seal encrypts the keys with AES-256-GCM.
func (k lastingKeys) seal(under Secret) (string, error) {
	aead, err := sealer(under)
	if err != nil {
		return "", err
	}
	return base64.StdEncoding.EncodeToString(aead.Seal(nil, nil, k, nil)), nil
}

func unseal(sealed string, under Secret) (lastingKeys, error) {
	aead, err := sealer(under)
	if err != nil {
		return nil, err
	}
	encrypted, notBase64 := base64.StdEncoding.DecodeString(sealed)
	keys, err := aead.Open(nil, nil, encrypted, nil)
	if err != nil || notBase64 != nil || len(keys) != len(lastingPurposes)*sha256.Size {
		return nil, errors.New("its sealed keys do not open")
	}
	return keys, nil
}

// LastingKey returns the 32-byte key for one purpose. It is the same on every node, and
// stays the same when the secret is rotated. A node that may have missed a rotation first
// waits to catch up, and after five seconds returns a rejection with the code Unavailable.
func (n *Node) LastingKey(ctx context.Context, purpose string) ([]byte, error) {
	keys := n.knownLastingKeys()
	if keys == nil {
		ctx, cancel := context.WithTimeout(ctx, consensus.RequestTimeout)
		defer cancel()
		if consensus.WaitFor(ctx, func() bool { keys = n.knownLastingKeys(); return keys != nil }) != nil {
			return nil, world.Reject(world.Unavailable, "this node has yet to learn from its cluster whether its secret is the one in use; ask another")
		}
	}
	return keys.key(purpose), nil
}

// knownLastingKeys returns nil while the node cannot tell them. A state with no rotation
// may only be behind, and then the node's secret is not the first.
func (n *Node) knownLastingKeys() lastingKeys {
	sure := n.keyring.confirmed.Load() || n.engine.CaughtUp.Load() // before the keys, which are then no older
	if keys := n.Keys(); sure || keys.Rotated != 0 {
		return keys.lasting
	}
	return nil
}
