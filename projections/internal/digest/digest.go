// Package digest owns the encoding and the version of the hash by which nodes
// compare their views.
//
// It must not read a view: each view says which facts it adds.
package digest

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"hash"

	"example.com/cadastre/projections/internal/rows"
)

// version names what a digest covers. Change it with any change to that.
const version = "v1"

// A Hasher hashes facts. Each is a kind and its fields, both with their lengths,
// so that different lists of facts never give the same bytes.
type Hasher struct {
	hash         hash.Hash
	out          *bufio.Writer
	fields, fact rows.Writer
}

// New returns a Hasher that has no facts.
func New() *Hasher {
	sum := sha256.New()
	return &Hasher{hash: sum, out: bufio.NewWriter(sum)}
}

// Fields returns an empty buffer for the fields of the next Fact.
func (h *Hasher) Fields() rows.Writer { return h.fields[:0] }

// Fact adds one fact.
func (h *Hasher) Fact(kind string, fields rows.Writer) {
	h.fields = fields
	h.fact = append(h.fact[:0].Text(kind).Number(uint64(len(fields))), fields...)
	_, _ = h.out.Write(h.fact) // Writing to a hash never fails.
}

// Sum returns the digest of the facts so far.
func (h *Hasher) Sum() string {
	h.out.Flush()
	return version + ":" + hex.EncodeToString(h.hash.Sum(nil))
}
