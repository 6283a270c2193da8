package projections

import (
	"fmt"
	"maps"
	"slices"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/world"
)

// A Writer gathers events and their effects, and commits them as one. It is for
// one goroutine, and of no use after an error.
type Writer struct {
	store  *Store
	state  State
	log    *eventlog.Log
	staged *pebble.Batch
	keys   []string
}

// State returns the views with all that has been folded, committed or not.
func (w *Writer) State() *State { return &w.state }

// Append stages events that have been folded into State. Their salts derive from seed.
func (w *Writer) Append(events []world.Event, seed [32]byte) {
	for i := range events {
		w.state.source.fail(w.log.Append(w.staged, events[i].Seal(seed)))
	}
}

// Note stages one of the caller's own rows, whose keys begin with 'N'. No value deletes it.
func (w *Writer) Note(key, value []byte) {
	if value == nil {
		w.state.source.fail(w.staged.Delete(key, nil))
	} else {
		w.state.source.fail(w.staged.Set(key, value, nil))
	}
}

// PendingBytes returns about how much memory the next commit would free.
func (w *Writer) PendingBytes() int { return w.staged.Len() + w.state.changedBytes }

// Replay folds and stages a record that was sealed elsewhere.
func (w *Writer) Replay(record world.Record) error {
	event, err := record.Open()
	if err != nil {
		return err
	}
	w.state.Fold(&event)
	w.state.source.fail(w.log.Append(w.staged, record))
	return w.state.Err()
}

// Commit writes the events, the views and the caller's position at once. It does
// not sync: after a crash the Store is at an earlier commit, whole, and the caller
// goes on from that position.
func (w *Writer) Commit(position []byte) error {
	if w.log.Last() < w.state.seq {
		return fmt.Errorf("the views are at event %d, but the log ends at %d", w.state.seq, w.log.Last())
	}
	fail := w.state.source.fail
	if w.state.seq != w.store.Seq() {
		w.state.put(headKey, w.state.row())
	}
	w.store.rows.advance(w.state.seq, w.state.changed)
	w.state.source.at = w.state.seq
	w.keys = w.state.stage(w.staged, w.keys[:0])
	// A Go map never shrinks, and clearing it costs its size each time, so drop it after a large commit.
	if clear(w.state.changed); len(w.keys) > 4096 {
		w.state.changed = nil
	}
	w.state.dropped, w.state.changedBytes, w.state.sorted = nil, 0, nil
	fail(w.staged.Set([]byte(positionKey), position, nil))
	if w.state.Err() == nil {
		// Pages go stale first, so that none is served once a newer row can be read.
		w.store.pages.expire(w.keys, w.state.seq)
		w.store.committing.Store(true)
		fail(w.staged.Commit(pebble.NoSync))
	}
	if err := w.state.Err(); err != nil {
		return err
	}
	w.store.committed.Store(&commit{w.state.head, slices.Clone(position)})
	w.store.committing.Store(false)
	fail(w.staged.Close())
	w.staged = w.store.db.NewBatch()
	return w.state.Err()
}

// stage writes each changed row once, however many events changed it, and in
// order, which is the quickest way into Pebble's memtable. It appends their keys.
func (s *State) stage(to *pebble.Batch, keys []string) []string {
	fail := s.source.fail
	for _, dropped := range s.dropped {
		fail(to.DeleteRange([]byte(dropped.from), []byte(dropped.to), nil))
	}
	keys = slices.AppendSeq(slices.Grow(keys, len(s.changed)), maps.Keys(s.changed))
	slices.Sort(keys)
	for _, key := range keys {
		row := s.changed[key]
		if row == "" {
			fail(to.Delete([]byte(key), nil))
		} else {
			fail(to.Set([]byte(key), []byte(row), nil))
		}
	}
	return keys
}
