// Package eventlog keeps the permanent log of events, and the Merkle tree over it,
// in a Pebble database that also holds the views.
//
// It owns the keys that begin with 'E' and 'T'. It stages writes and never
// commits them, so that events and their effects are stored together. All reading
// goes through a [Reader]. It knows nothing of views, rules or Raft.
package eventlog

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog/world"
)

// An event's row: 'E', seq (8 bytes, big-endian) → length of the leaf (varint), leaf, text.
// No key of the database sorts before these. Otherwise the key range of each new Pebble
// table would cover all older events, and each compaction would write those again.
const eventPrefix = 'E'

// ErrNoEvent is the error for an event that the log does not hold.
var ErrNoEvent = errors.New("the log holds no such event")

// A Log appends events. It is for one goroutine.
//
// Deprecated: It is only for the node. To add events, submit commands to a raftnode.Node.
type Log struct {
	tree Tree
	row  []byte
}

// Open returns the Log that continues what r holds.
//
// Deprecated: It is only for the node. To read a log, use a [Reader].
func Open(r pebble.Reader) (*Log, error) {
	reader := NewReader(r)
	last, err := reader.Last()
	if err != nil {
		return nil, err
	}
	tree, err := reader.loadTree(last)
	return &Log{tree: tree}, err
}

// Last returns the number of the newest event that was appended.
func (l *Log) Last() world.Seq { return l.tree.Size() }

// Append stages record as the next event.
func (l *Log) Append(w pebble.Writer, record world.Record) error {
	l.row = appendRow(l.row[:0], record)
	err := w.Set(Key(l.Last()+1), l.row, nil)
	l.tree.add(record.Leaf, func(n node, hash Hash) {
		if n.level >= lowestStoredLevel {
			err = errors.Join(err, w.Set(n.key(), hash[:], nil))
		}
	})
	return err
}

// EraseText stages the removal of an event's text. Its leaf, and so every proof, stays.
//
// Deprecated: It is only for the node. To erase a player's text, submit a world.Erase.
func EraseText(w pebble.Writer, seq world.Seq, record world.Record) error {
	return w.Set(Key(seq), appendRow(nil, world.Record{Leaf: record.Leaf}), nil)
}

// Drop stages the deletion of the events after one and through another, which make up complete subtrees of
// the given size, and of the nodes below the roots of those. Only a store that has them in its archive can then read them.
//
// Deprecated: It is only for the node.
func Drop(w pebble.Writer, after, through, subtree world.Seq) error {
	err := w.DeleteRange(Key(after+1), Key(through+1), nil)
	for level := lowestStoredLevel; 1<<level < subtree; level++ {
		err = errors.Join(err, w.DeleteRange(node{level, int64(after >> level)}.key(), node{level, int64(through >> level)}.key(), nil))
	}
	return err
}

// Key returns the Pebble key of an event's row.
//
// Deprecated: It is only for the node. To read an event, use [Reader.Get].
func Key(seq world.Seq) []byte {
	return binary.BigEndian.AppendUint64(append(make([]byte, 0, 9), eventPrefix), uint64(seq))
}

func seqOf(key []byte) world.Seq { return world.Seq(binary.BigEndian.Uint64(key[1:])) }

func appendRow(row []byte, record world.Record) []byte {
	row = binary.AppendUvarint(row, uint64(len(record.Leaf)))
	return append(append(row, record.Leaf...), record.Text...)
}

func parseRow(seq world.Seq, row []byte) (world.Record, error) {
	leafSize, header := binary.Uvarint(row)
	if header <= 0 || leafSize > uint64(len(row)-header) {
		return world.Record{}, fmt.Errorf("the row of event %d is damaged", seq)
	}
	both := string(row[header:])
	return world.Record{Leaf: both[:leafSize], Text: both[leafSize:]}, nil
}
