// Package erasure owns the removal of an erased player's text from the log, the
// history index and Pebble's files.
//
// Text goes in three steps. From the commit of the erasure, Withhold keeps it from
// readers. Then Remove takes it out of the rows, and Purge out of the files.
//
// It must not change a leaf, or a row of a view: the events before an erasure have
// already emptied the views.
package erasure

import (
	"context"
	"iter"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/history"
	"example.com/cadastre/projections/internal/rows"
)

// The cursors of this package. They lie among the keys of the history index, so that a rebuild resets them.
const (
	purgedKey  = "HP" // the last erasure whose text has left the files
	removedKey = "HS" // the last erasure whose text has left the rows
)

// An Eraser is told where the views keep erasures and text. It has no state of its own.
type Eraser struct {
	// ListPrefix begins the rows of the erasures: the event's number in the key, and the player as the value.
	ListPrefix string
	// TextPrefixes begin all rows of the views that may hold text.
	TextPrefixes []string
	// NamePrefix begins the rows that have a player's name in their key.
	NamePrefix string
	// RowsWithText returns the keys of those rows in which an event may have put text.
	RowsWithText func(*world.Event) []string
}

// after yields in order the erasures that come after a cursor.
func (e *Eraser) after(r history.Reader, cursor string) iter.Seq2[world.Seq, world.PlayerID] {
	return func(yield func(world.Seq, world.PlayerID) bool) {
		for key, player := range r.Scan(rows.SeqKey(e.ListPrefix, r.Cursor(cursor)+1), rows.PastPrefix(e.ListPrefix)) {
			if !yield(world.Seq(rows.Unordered(key[len(e.ListPrefix):])), world.PlayerID(player)) {
				return
			}
		}
	}
}

// covered yields each of some events that erasing a player covers, opened without its text, and its record.
func covered(ctx context.Context, r history.Reader, events iter.Seq[world.Seq], player world.PlayerID) iter.Seq2[*world.Event, world.Record] {
	return func(yield func(*world.Event, world.Record) bool) {
		for seq := range events {
			r.Fail(ctx.Err())
			record := r.Record(seq)
			if event, ok := r.OpenWithoutText(record); !ok || event.Change.About().Player == player && !yield(&event, record) {
				return
			}
		}
	}
}

// Withhold yields records that r has read, without the text that Remove has yet
// to take out of them. If r fails or ctx ends, it yields that error last.
func (e *Eraser) Withhold(ctx context.Context, r history.Reader, records iter.Seq[world.Record], yield func(world.Record, error) bool) {
	lastErasure := map[world.PlayerID]world.Seq{}
	for seq, player := range e.after(r, removedKey) {
		lastErasure[player] = seq
	}
	for record := range records {
		if record.Text != "" && len(lastErasure) > 0 {
			if event, ok := r.OpenWithoutText(record); ok && event.Seq < lastErasure[event.Change.About().Player] {
				record.Text = ""
			}
		}
		r.Fail(ctx.Err())
		if r.Err() != nil {
			break
		}
		if !yield(record, nil) {
			return
		}
	}
	if r.Err() != nil {
		yield(world.Record{}, r.Err())
	}
}

// Remove takes the text out of the rows, for the erasures up to an event that the index covers.
func (e *Eraser) Remove(ctx context.Context, w *history.Writer, upTo world.Seq) error {
	for erasure, player := range e.after(w.Reader, removedKey) {
		if erasure > upTo {
			break
		}
		for event, record := range covered(ctx, w.Reader, w.LocalEventsOf(player, erasure), player) {
			removeText(w, event, record)
		}
		if err := w.Advance(removedKey, erasure); err != nil {
			return err
		}
	}
	return w.Err()
}

// removeText removes an event's text, and that of the frame made at it.
func removeText(w *history.Writer, event *world.Event, record world.Record) {
	if record.Text != "" {
		w.Fail(eventlog.EraseText(w.Staged(), event.Seq, record))
	}
	for _, key := range framesWithText(event) {
		if frame := w.Read(key); frame != "" {
			_, erased := w.WithoutText(key, frame)
			w.Put(key, []byte(erased))
		}
	}
}

// framesWithText returns the key of the frame of a city or a record that may have been made at an event.
func framesWithText(event *world.Event) []string {
	if city := event.Change.About().City; city.Level() == world.LevelCity {
		return []string{history.CityFrameKey(city.Spot(), event.Seq)}
	}
	if edit, is := event.Change.(*world.RecordEdited); is {
		return []string{history.RecordFrameKey(edit.RecordID, event.Seq)}
	}
	return nil
}
