package erasure

import (
	"context"
	"iter"
	"slices"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/database"
	"example.com/cadastre/projections/internal/history"
	"example.com/cadastre/projections/internal/rows"
)

// Purge has Pebble rewrite the tables in which removed text may lie. Until then
// they keep a row's former values, beneath the current one.
//
// It reads the history through what pin returns, until it calls the function that comes with that.
func (e *Eraser) Purge(ctx context.Context, db *pebble.DB, snapshots *database.Snapshots, pin func() (*history.Writer, func())) error {
	w := history.NewWriter(db, db)
	removed := w.Cursor(removedKey)
	if removed == w.Cursor(purgedKey) {
		return w.Err()
	}
	if err := snapshots.AwaitEarlier(ctx); err != nil {
		return err
	}
	pinned, unpin := pin()
	e.markTables(ctx, pinned, db, removed)
	unpin()
	w.Fail(pinned.Err())
	logPrefix := string(eventlog.Key(0)[:1])
	for _, prefix := range append([]string{logPrefix, history.CityFramePrefix, history.RecordFramePrefix}, e.TextPrefixes...) {
		w.Fail(ctx.Err())
		if w.Err() == nil {
			w.Fail(db.Compact([]byte(prefix), []byte(rows.PastPrefix(prefix)), false))
		}
	}
	return w.Advance(purgedKey, removed)
}

// markTables has the next compaction rewrite every table that may hold text of the erasures up to the given one.
func (e *Eraser) markTables(ctx context.Context, w *history.Writer, db *pebble.DB, removed world.Seq) {
	named := false
	for erasure, player := range e.after(w.Reader, purgedKey) {
		if erasure > removed {
			break
		}
		for _, events := range []iter.Seq[world.Seq]{w.ArchivedTextOf(player, erasure), w.LocalEventsOf(player, erasure)} {
			for event := range covered(ctx, w.Reader, events, player) {
				for _, key := range e.allRowsWithText(event) {
					forceRewrite(w, key)
				}
				_, names := event.Change.(*world.PlayerNamed)
				named = named || names
			}
		}
	}
	if named {
		e.forceRewriteOfNames(w, db)
	}
	w.Flush()
}

// allRowsWithText adds the rows of the log and the index to those of the views.
// The event was opened without its text, so Erased says whether it ever had any.
func (e *Eraser) allRowsWithText(event *world.Event) []string {
	keys := e.RowsWithText(event)
	if event.Erased {
		keys = append(keys, string(eventlog.Key(event.Seq)))
	}
	return append(keys, framesWithText(event)...)
}

// forceRewrite makes the next compaction rewrite the table that holds a row, by
// deleting an unused key on each side of it. Pebble rewrites a table of the last
// level only if newer keys overlap it, and a row's old and new values both lie
// there if they were compacted while a snapshot was open.
func forceRewrite(w *history.Writer, key string) {
	before := []byte(key[:len(key)-1])
	if last := key[len(key)-1]; last > 0 {
		before = append(before, last-1, 0xff)
	}
	w.Fail(w.Staged().Delete(before, nil))
	w.Fail(w.Staged().Delete([]byte(key+"\x00"), nil))
}

// forceRewriteOfNames does so for every table of names, as the key that held a name went with the text.
func (e *Eraser) forceRewriteOfNames(w *history.Writer, db *pebble.DB) {
	levels, err := db.SSTables(pebble.WithKeyRangeFilter([]byte(e.NamePrefix), []byte(rows.PastPrefix(e.NamePrefix))))
	w.Fail(err)
	for _, table := range slices.Concat(levels...) {
		forceRewrite(w, max(string(table.Smallest.UserKey), e.NamePrefix+" "))
	}
}
