package eventlog

import (
	"iter"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog/world"
)

// Last returns the number of the newest event in r, or 0.
//
// Deprecated: Use [Reader.Last].
func Last(r pebble.Reader) (world.Seq, error) {
	return NewReader(r).Last()
}

// Get returns one event.
//
// Deprecated: Use [Reader.Get].
func Get(r pebble.Reader, seq world.Seq) (world.Record, error) {
	return NewReader(r).Get(seq)
}

// Scan yields the events after the given one.
//
// Deprecated: Use [Reader.Scan].
func Scan(r pebble.Reader, after world.Seq) iter.Seq2[world.Record, error] {
	return NewReader(r).Scan(after)
}

// Root returns the root of the tree of the first size events.
//
// Deprecated: Use [Reader.Root].
func Root(r pebble.Reader, size world.Seq) (Hash, error) {
	return NewReader(r).Root(size)
}

// ProveInclusion returns the audit path of an event in the tree of the given size.
//
// Deprecated: Use [Reader.ProveInclusion].
func ProveInclusion(r pebble.Reader, seq, size world.Seq) ([]Hash, error) {
	return NewReader(r).ProveInclusion(seq, size)
}

// ProveConsistency returns the proof that the tree of size to extends that of size from.
//
// Deprecated: Use [Reader.ProveConsistency].
func ProveConsistency(r pebble.Reader, from, to world.Seq) ([]Hash, error) {
	return NewReader(r).ProveConsistency(from, to)
}
