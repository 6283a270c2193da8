package eventlog

import (
	"encoding/binary"
	"fmt"
	"math/bits"

	"golang.org/x/mod/sumdb/tlog"

	"example.com/cadastre/eventlog/world"
)

// A node's row: 'T', level (1 byte), index (8 bytes, big-endian) → hash.
// Lower nodes are computed from at most 32 events, which keeps the tree to about a byte an event.
const (
	nodePrefix        = 'T'
	lowestStoredLevel = 6
)

func (n node) key() []byte {
	return binary.BigEndian.AppendUint64([]byte{nodePrefix, byte(n.level)}, uint64(n.index))
}

// Root returns the root of the tree of the first size events.
func (r Reader) Root(size world.Seq) (Hash, error) {
	tree, err := r.loadTree(size)
	if err != nil {
		return Hash{}, err
	}
	return tree.Root(), nil
}

// ProveInclusion returns the audit path of an event in the tree of the given size.
func (r Reader) ProveInclusion(seq, size world.Seq) ([]Hash, error) {
	return asHashes(tlog.ProveRecord(int64(size), int64(seq)-1, r.hashReader()))
}

// ProveConsistency returns the proof that the tree of size to extends that of size from.
func (r Reader) ProveConsistency(from, to world.Seq) ([]Hash, error) {
	return asHashes(tlog.ProveTree(int64(to), int64(from), r.hashReader()))
}

func asHashes(proof []tlog.Hash, err error) ([]Hash, error) {
	hashes := make([]Hash, len(proof))
	for i, hash := range proof {
		hashes[i] = hash
	}
	return hashes, err
}

func (r Reader) hashReader() tlog.HashReaderFunc {
	return func(indexes []int64) (hashes []tlog.Hash, err error) {
		hashes = make([]tlog.Hash, len(indexes))
		for i := 0; i < len(indexes) && err == nil; i++ {
			level, index := tlog.SplitStoredHashIndex(indexes[i])
			hashes[i], err = r.readNode(node{level, index})
		}
		return hashes, err
	}
}

func (r Reader) loadTree(size world.Seq) (Tree, error) {
	var tree Tree
	for tree.size < size {
		level := bits.Len64(uint64(size-tree.size)) - 1
		root, err := r.readNode(node{level, int64(tree.size >> level)})
		if err != nil {
			return Tree{}, err
		}
		tree.subtrees = append(tree.subtrees, root)
		tree.size += 1 << level
	}
	return tree, nil
}

func (r Reader) readNode(n node) (hash Hash, err error) {
	if older, is := r.db.(archived); is {
		if hash, found, err := older.ArchivedHash(n.level, n.index); found {
			return hash, err
		}
	}
	if n.level < lowestStoredLevel {
		return r.computeNode(n)
	}
	row, closer, err := r.db.Get(n.key())
	if err != nil {
		return hash, fmt.Errorf("node %d of level %d of the Merkle tree: %w", n.index, n.level, err)
	}
	copy(hash[:], row)
	return hash, closer.Close()
}

func (r Reader) computeNode(n node) (Hash, error) {
	var subtree Tree
	for record, err := range r.Scan(world.Seq(n.index << n.level)) {
		if err != nil {
			return Hash{}, err
		}
		subtree.Add(record.Leaf)
		if subtree.size == 1<<n.level {
			return subtree.Root(), nil
		}
	}
	return Hash{}, fmt.Errorf("event %d: %w", (n.index+1)<<n.level, ErrNoEvent)
}
