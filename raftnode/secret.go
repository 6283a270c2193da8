package raftnode

import (
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"unicode/utf8"

	"example.com/cadastre/eventlog/proof"
	"example.com/cadastre/eventlog/world"
)

const (
	minSecretCharacters = 32
	checkpointPurpose   = "checkpoints"
)

// A Secret is the one secret of a cluster. Every key derives from it.
// The zero value holds none.
type Secret struct {
	// Behind a pointer, so that printing or logging a Secret shows an address.
	text *string
}

// ParseSecret accepts 32 characters or more. Space around them is dropped, so
// that a file and an environment variable give the same secret.
func ParseSecret(text string) (Secret, error) {
	text = strings.TrimSpace(text)
	if n := utf8.RuneCountInString(text); n < minSecretCharacters {
		return Secret{}, fmt.Errorf("the secret has %d characters and needs %d or more; `openssl rand -hex 32` makes one", n, minSecretCharacters)
	}
	return Secret{&text}, nil
}

// IsZero reports whether s holds no secret.
func (s Secret) IsZero() bool { return s.text == nil }

// Derive returns the 32-byte key for one purpose. It reveals nothing about the
// secret or about the key for another purpose.
func (s Secret) Derive(purpose string) []byte { return derive([]byte(*s.text), purpose) }

// Equal reports whether both hold the same secret, or both hold none.
func (s Secret) Equal(other Secret) bool {
	return s == other || !s.IsZero() && !other.IsZero() && *s.text == *other.text
}

// SignCheckpoint returns the checkpoint of a world's first events as a signed note, and the key that verifies it.
func (s Secret) SignCheckpoint(of world.Identity, size world.Seq, root proof.Hash) (signed, key string, err error) {
	return proof.Checkpoint{Origin: originOf(of), Size: uint64(size), Root: root}.Sign(s.Derive(checkpointPurpose))
}

func originOf(identity world.Identity) string { return "cadastre/" + identity.ID }

// checkpointKey is how a world's history names the secret.
func (s Secret) checkpointKey(of world.Identity) (string, error) {
	_, key, err := s.SignCheckpoint(of, 0, proof.Hash{})
	return key, err
}

// fingerprint tells secrets apart where there may be no world yet. It is empty for none.
func (s Secret) fingerprint() string {
	if s.IsZero() {
		return ""
	}
	return hex.EncodeToString(s.Derive("fingerprint")[:8])
}

func derive(from []byte, purpose string) []byte {
	key, err := hkdf.Key(sha256.New, from, []byte("cadastre"), purpose, sha256.Size)
	if err != nil {
		panic(err) // HKDF refuses only a length out of range.
	}
	return key
}
