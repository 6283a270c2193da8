package raftnode

import (
	"crypto/hkdf"
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode/utf8"
)

const minSecretCharacters = 32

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
func (s Secret) Derive(purpose string) []byte {
	key, err := hkdf.Key(sha256.New, []byte(*s.text), []byte("cadastre"), purpose, sha256.Size)
	if err != nil {
		panic(err) // HKDF refuses only a length out of range.
	}
	return key
}
