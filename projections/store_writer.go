package projections

import (
	"fmt"
	"slices"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/rows"
)

// resumePointKey holds what the last Commit was given.
const resumePointKey = "P"

// A Writer gathers events and their effects, and commits them as one. It is for
// one goroutine, and of no use after an error.
//
// Deprecated: It is only for the node. To change the world, submit commands to a raftnode.Node.
type Writer struct {
	store  *Store
	state  State
	log    *eventlog.Log
	staged *pebble.Batch
	keys   []string
}

// State returns the views with all that has been folded, committed or not.
//
// Deprecated: It is only for the node. See [Writer].
func (w *Writer) State() *State { return &w.state }

// Append stages events that have been folded into State. Their salts derive from seed.
//
// Deprecated: It is only for the node. See [Writer].
func (w *Writer) Append(events []world.Event, seed [32]byte) {
	for i := range events {
		w.state.rows.Fail(w.log.Append(w.staged, events[i].Seal(seed)))
		w.store.reports.note(&events[i])
	}
}

// Note stages one of the caller's own rows, whose keys begin with 'N'. No value deletes it.
//
// Deprecated: It is only for the node. See [Writer].
func (w *Writer) Note(key, value []byte) {
	if value == nil {
		w.state.rows.Fail(w.staged.Delete(key, nil))
	} else {
		w.state.rows.Fail(w.staged.Set(key, value, nil))
	}
}

// PendingBytes returns about how much memory the next commit would free.
//
// Deprecated: It is only for the node. See [Writer].
func (w *Writer) PendingBytes() int { return w.staged.Len() + w.state.rows.ChangedBytes() }

// Replay folds and stages a record that was sealed elsewhere.
//
// Deprecated: It is only for the node. See [Writer].
func (w *Writer) Replay(record world.Record) error {
	event, err := record.Open()
	if err != nil {
		return err
	}
	w.state.Fold(&event)
	w.state.rows.Fail(w.log.Append(w.staged, record))
	return w.state.Err()
}

// Commit writes the events, the views and the caller's resume point at once. It does
// not sync: after a crash the Store is at an earlier commit, whole, and the caller
// goes on from that point.
//
// Deprecated: It is only for the node. See [Writer].
func (w *Writer) Commit(resumePoint []byte) error {
	if w.log.Last() < w.state.seq {
		return fmt.Errorf("the views are at event %d, but the log ends at %d", w.state.seq, w.log.Last())
	}
	fail := w.state.rows.Fail
	if w.state.seq != w.store.Seq() {
		w.state.rows.Put(headKey, w.state.row())
	}
	w.state.storeTotals()
	w.state.rows.AdvanceCache(w.state.seq)
	crowded := w.advanceCounts()
	w.keys = w.state.rows.Stage(w.staged, w.keys[:0])
	w.state.rows.Clear()
	fail(w.staged.Set([]byte(resumePointKey), resumePoint, nil))
	if w.state.Err() == nil {
		// Pages expire first, so that none is served once a newer row can be read.
		w.store.expirePages(w.keys, w.state.seq)
		w.store.committing.Store(true)
		fail(w.staged.Commit(pebble.NoSync))
	}
	if err := w.state.Err(); err != nil {
		return err
	}
	w.store.committed.Store(&commit{w.state.head, slices.Clone(resumePoint)})
	w.store.committing.Store(false)
	if crowded {
		w.store.splitCrowded(w.state.counting.counts)
	}
	fail(w.staged.Close())
	w.staged = w.store.db.NewBatch()
	return w.state.Err()
}

// PositionOf is Store.Position for a database that is not open as a Store.
//
// Deprecated: It is only for the node.
func PositionOf(r pebble.Reader) ([]byte, error) {
	source := &rows.Source{DB: r}
	resumePoint := source.Read(resumePointKey)
	return []byte(resumePoint), source.Err()
}
