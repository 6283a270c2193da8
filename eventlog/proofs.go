package eventlog

import (
	"encoding/binary"
	"fmt"
	"math/bits"

	"github.com/cockroachdb/pebble"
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
func Root(r pebble.Reader, size world.Seq) (Hash, error) {
	tree, err := loadTree(r, size)
	if err != nil {
		return Hash{}, err
	}
	return tree.Root(), nil
}

// ProveInclusion returns the audit path of an event in the tree of the given size.
func ProveInclusion(r pebble.Reader, seq, size world.Seq) ([]Hash, error) {
	return plain(tlog.ProveRecord(int64(size), int64(seq)-1, hashReader(r)))
}

// ProveConsistency returns the proof that the tree of size to extends that of size from.
func ProveConsistency(r pebble.Reader, from, to world.Seq) ([]Hash, error) {
	return plain(tlog.ProveTree(int64(to), int64(from), hashReader(r)))
}

func plain(proof []tlog.Hash, err error) ([]Hash, error) {
	hashes := make([]Hash, len(proof))
	for i, hash := range proof {
		hashes[i] = hash
	}
	return hashes, err
}

func hashReader(r pebble.Reader) tlog.HashReaderFunc {
	return func(indexes []int64) (hashes []tlog.Hash, err error) {
		hashes = make([]tlog.Hash, len(indexes))
		for i := 0; i < len(indexes) && err == nil; i++ {
			level, index := tlog.SplitStoredHashIndex(indexes[i])
			hashes[i], err = readNode(r, node{level, index})
		}
		return hashes, err
	}
}

func loadTree(r pebble.Reader, size world.Seq) (Tree, error) {
	var tree Tree
	for tree.size < size {
		level := bits.Len64(uint64(size-tree.size)) - 1
		peak, err := readNode(r, node{level, int64(tree.size >> level)})
		if err != nil {
			return Tree{}, err
		}
		tree.peaks = append(tree.peaks, peak)
		tree.size += 1 << level
	}
	return tree, nil
}

func readNode(r pebble.Reader, n node) (hash Hash, err error) {
	if n.level < lowestStoredLevel {
		return computeNode(r, n)
	}
	row, closer, err := r.Get(n.key())
	if err != nil {
		return hash, fmt.Errorf("node %d of level %d of the Merkle tree: %w", n.index, n.level, err)
	}
	copy(hash[:], row)
	return hash, closer.Close()
}

func computeNode(r pebble.Reader, n node) (Hash, error) {
	var subtree Tree
	for record, err := range Scan(r, world.Seq(n.index<<n.level)) {
		if err != nil {
			return Hash{}, err
		}
		if subtree.Add(record.Leaf); subtree.size == 1<<n.level {
			return subtree.Root(), nil
		}
	}
	return Hash{}, fmt.Errorf("event %d: %w", (n.index+1)<<n.level, ErrNoEvent)
}
