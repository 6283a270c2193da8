package eventlog

import (
	"errors"
	"fmt"
	"iter"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog/world"
)

// A Reader reads events, roots and proofs. It is the only code that knows where
// they are stored. Any goroutine may use it while its database is open.
//
// It gives events as they are stored, so text that was erased a moment ago may
// still be there. The Events and Records methods of package projections withhold it.
type Reader struct{ db pebble.Reader }

// archived is a database that may have dropped its oldest events, and knows where to find them.
// Package projections gives its readers such a one.
type archived interface {
	ArchivedThrough() (world.Seq, error)
	ArchivedRecords(after, upTo world.Seq) iter.Seq2[world.Record, error]
	ArchivedHash(level int, index int64) (_ Hash, found bool, _ error)
}

// archivedThrough returns the last event that the database has dropped.
func (r Reader) archivedThrough() (world.Seq, error) {
	if older, is := r.db.(archived); is {
		return older.ArchivedThrough()
	}
	return 0, nil
}

// NewReader returns the Reader of the log in a database, or in a snapshot of one.
func NewReader(db pebble.Reader) Reader { return Reader{db} }

// Last returns the number of the newest event, or 0.
func (r Reader) Last() (last world.Seq, err error) {
	rows, err := r.rowsAfter(0)
	if err != nil {
		return 0, err
	}
	if rows.Last() {
		last = seqOf(rows.Key())
	} else {
		last, err = r.archivedThrough()
	}
	return last, errors.Join(err, rows.Close())
}

// Get returns one event.
func (r Reader) Get(seq world.Seq) (world.Record, error) {
	row, closer, err := r.db.Get(Key(seq))
	if errors.Is(err, pebble.ErrNotFound) {
		if older, is := r.db.(archived); is && seq > 0 {
			for record, err := range older.ArchivedRecords(seq-1, seq) {
				return record, err
			}
		}
		err = ErrNoEvent
	}
	if err != nil {
		return world.Record{}, fmt.Errorf("event %d: %w", seq, err)
	}
	defer closer.Close()
	return parseRow(seq, row)
}

// Scan yields the events after the given one, in order, as of one moment. An error ends it.
func (r Reader) Scan(after world.Seq) iter.Seq2[world.Record, error] {
	return func(yield func(world.Record, error) bool) {
		rows, err := r.rowsAfter(after)
		if err != nil {
			yield(world.Record{}, err)
			return
		}
		defer rows.Close()
		rows.First()
		for record, err := range r.archivedBefore(rows, after) {
			if after++; !yield(record, err) || err != nil {
				return
			}
		}
		for ; rows.Valid(); rows.Next() {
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

// archivedBefore yields the events between the given one and the row at which an iterator stands.
func (r Reader) archivedBefore(rows *pebble.Iterator, after world.Seq) iter.Seq2[world.Record, error] {
	older, is := r.db.(archived)
	var upTo world.Seq
	var err error
	if rows.Valid() {
		upTo = seqOf(rows.Key()) - 1
	} else if err = rows.Error(); err == nil {
		upTo, err = r.archivedThrough()
	}
	if is && err == nil && after < upTo {
		return older.ArchivedRecords(after, upTo)
	}
	return func(yield func(world.Record, error) bool) {
		if err != nil {
			yield(world.Record{}, err)
		}
	}
}

func (r Reader) rowsAfter(after world.Seq) (*pebble.Iterator, error) {
	return r.db.NewIter(&pebble.IterOptions{LowerBound: append(Key(after), 0), UpperBound: []byte{eventPrefix + 1}})
}
