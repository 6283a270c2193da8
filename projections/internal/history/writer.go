package history

import (
	"errors"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/rows"
)

// commitBytes keeps the index's commits small. Pebble publishes commits in
// order, so a large one would hold up the write that follows it.
const commitBytes = 32 << 10

// A Writer reads the database as it stands, and writes rows in order, in as many
// commits as they take. After a crash only the first of them may be there, so a
// cursor is written last.
type Writer struct {
	Reader
	db     *pebble.DB
	staged *pebble.Batch
}

// NewWriter returns a Writer for a database. It reads through whole, which is that database, and may be Archived.
func NewWriter(db *pebble.DB, whole pebble.Reader) *Writer {
	return &Writer{Reader: NewReader(whole), db: db}
}

// Staged returns where the next write goes.
func (w *Writer) Staged() pebble.Writer {
	if w.staged != nil && w.staged.Len() >= commitBytes {
		w.Flush()
	}
	if w.staged == nil {
		w.staged = w.db.NewBatch()
	}
	return w.staged
}

// Flush commits what is staged.
func (w *Writer) Flush() {
	if w.staged != nil {
		w.Fail(errors.Join(w.staged.Commit(pebble.NoSync), w.staged.Close()))
		w.staged = nil
	}
}

// Put stages a row. After a failed read it does nothing, as the row may depend on that read.
func (w *Writer) Put(key string, row []byte) {
	if w.Err() == nil {
		w.Fail(w.Staged().Set([]byte(key), row, nil))
	}
}

// Advance commits all that was staged, and then moves a cursor to the given event.
func (w *Writer) Advance(key string, seq world.Seq) error {
	w.Flush()
	w.Put(key, rows.New().Number(uint64(seq)))
	w.Flush()
	return w.Err()
}
