package projections

import (
	"fmt"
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
	w.stageViews()
	fail(w.staged.Set([]byte(positionKey), position, nil))
	if w.state.Err() == nil {
		// Pages go stale first, so that none is served once a newer row can be read.
		w.store.pages.expire(w.keys, w.state.seq)
		fail(w.staged.Commit(pebble.NoSync))
	}
	if err := w.state.Err(); err != nil {
		return err
	}
	w.store.committed.Store(&commit{w.state.head, slices.Clone(position)})
	fail(w.staged.Close())
	w.staged = w.store.db.NewBatch()
	return w.state.Err()
}

// stageViews writes each changed row once, however many events changed it, and
// in order, which is the quickest way into Pebble's memtable.
func (w *Writer) stageViews() {
	state, fail := &w.state, w.state.source.fail
	for _, keys := range state.dropped {
		fail(w.staged.DeleteRange([]byte(keys.from), []byte(keys.to), nil))
	}
	if state.seq != w.store.Seq() {
		state.put(headKey, state.head.row())
	}
	w.keys = w.keys[:0]
	for key := range state.changed {
		w.keys = append(w.keys, key)
	}
	slices.Sort(w.keys)
	for _, key := range w.keys {
		row := state.changed[key]
		if state.source.cache.update(key, row); row == "" {
			fail(w.staged.Delete([]byte(key), nil))
		} else {
			fail(w.staged.Set([]byte(key), []byte(row), nil))
		}
	}
	// A map keeps the room of its largest hour, and clearing it costs that much each time.
	if clear(state.changed); len(w.keys) > 4096 {
		state.changed = nil
	}
	state.dropped = nil
}
