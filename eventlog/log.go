// Package eventlog keeps the permanent log of events, and the Merkle tree over it,
// in a Pebble database that it shares with the views.
//
// It owns the keys that begin with 'E' and 'T'. It stages writes and never
// commits them, so that events and their effects land together.
package eventlog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog/world"
)

// An event's row: 'E', seq (8 bytes, big-endian) → length of the leaf (varint), leaf, text.
// No key of the database sorts before these. Otherwise a table of new rows would span
// all older events, and each compaction would write those again.
const eventPrefix = 'E'

// ErrNoEvent is the error for an event that the log does not hold.
var ErrNoEvent = errors.New("the log holds no such event")

// A Log appends events. It is for one goroutine.
type Log struct {
	tree Tree
	row  []byte
}

// Open returns the Log that continues what r holds.
func Open(r pebble.Reader) (*Log, error) {
	last, err := Last(r)
	if err != nil {
		return nil, err
	}
	tree, err := loadTree(r, last)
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
func EraseText(w pebble.Writer, seq world.Seq, record world.Record) error {
	return w.Set(Key(seq), appendRow(nil, world.Record{Leaf: record.Leaf}), nil)
}

// Key returns the Pebble key of an event's row.
func Key(seq world.Seq) []byte {
	return binary.BigEndian.AppendUint64(append(make([]byte, 0, 9), eventPrefix), uint64(seq))
}

// Last returns the number of the newest event in r, or 0.
func Last(r pebble.Reader) (last world.Seq, err error) {
	rows, err := rowsAfter(r, 0)
	if err != nil {
		return 0, err
	}
	if rows.Last() {
		last = seqOf(rows.Key())
	}
	return last, rows.Close()
}

// Get returns one event.
func Get(r pebble.Reader, seq world.Seq) (world.Record, error) {
	row, closer, err := r.Get(Key(seq))
	if errors.Is(err, pebble.ErrNotFound) {
		err = ErrNoEvent
	}
	if err != nil {
		return world.Record{}, fmt.Errorf("event %d: %w", seq, err)
	}
	defer closer.Close()
	return parseRow(seq, row)
}

// Scan yields the events after the given one, in order, as of one moment. An error ends it.
func Scan(r pebble.Reader, after world.Seq) iter.Seq2[world.Record, error] {
	return func(yield func(world.Record, error) bool) {
		rows, err := rowsAfter(r, after)
		if err != nil {
			yield(world.Record{}, err)
			return
		}
		defer rows.Close()
		for rows.First(); rows.Valid(); rows.Next() {
			after++
			record, err := parseRow(after, rows.Value())
			if seqOf(rows.Key()) != after {
				err = fmt.Errorf("event %d: %w", after, ErrNoEvent)
			}
			if !yield(record, err) || err != nil {
				return
			}
		}
		if err := rows.Error(); err != nil {
			yield(world.Record{}, err)
		}
	}
}

func rowsAfter(r pebble.Reader, after world.Seq) (*pebble.Iterator, error) {
	return r.NewIter(&pebble.IterOptions{LowerBound: append(Key(after), 0), UpperBound: []byte{eventPrefix + 1}})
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
