package eventlog

import (
	"crypto/sha256"

	"golang.org/x/mod/sumdb/tlog"

	"example.com/cadastre/eventlog/world"
)

// A Hash is a node of the Merkle tree of RFC 6962.
type Hash = [sha256.Size]byte

// A node is the complete subtree of 2^level leaves that starts at leaf index<<level.
type node struct {
	level int
	index int64
}

// A Tree computes the root of a stream of leaves in constant memory. The zero Tree is empty.
type Tree struct {
	size     world.Seq
	subtrees []Hash // the roots of its complete subtrees, the largest first
}

// Size returns the number of leaves.
func (t *Tree) Size() world.Seq { return t.size }

// Add appends a leaf.
func (t *Tree) Add(leaf string) { t.add(leaf, func(node, Hash) {}) }

// add appends a leaf, and calls completed for each inner node that the leaf completes.
func (t *Tree) add(leaf string, completed func(node, Hash)) {
	// This is tlog.RecordHash without its two allocations.
	hash := sha256.Sum256(append(append(make([]byte, 0, 512), 0), leaf...))
	for n := (node{0, int64(t.size)}); n.index%2 == 1; {
		left := len(t.subtrees) - 1
		hash, t.subtrees = tlog.NodeHash(t.subtrees[left], hash), t.subtrees[:left]
		n = node{n.level + 1, n.index / 2}
		completed(n, hash)
	}
	t.subtrees = append(t.subtrees, hash)
	t.size++
}

// Root returns the hash of the whole tree.
func (t *Tree) Root() Hash {
	if t.size == 0 {
		return sha256.Sum256(nil)
	}
	root := t.subtrees[len(t.subtrees)-1]
	for i := len(t.subtrees) - 2; i >= 0; i-- {
		root = tlog.NodeHash(t.subtrees[i], root)
	}
	return root
}
