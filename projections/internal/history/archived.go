package history

import (
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/rows"
)

// Archived is a database that has dropped the oldest part of the index, and knows where to find it.
// For a row that is not there, each method returns 0.
type Archived interface {
	// ArchivedThrough returns the last event of that part.
	ArchivedThrough() (world.Seq, error)
	// ArchivedRowFrom returns the first row of a name from one event through another.
	ArchivedRowFrom(name string, from, through world.Seq) (world.Seq, string, error)
	// ArchivedRowUpTo returns the last row of a name up to an event.
	ArchivedRowUpTo(name string, at world.Seq) (world.Seq, string, error)
	// ArchivedTimedFrame returns the last timed frame up to a time and an event, if one lies near.
	ArchivedTimedFrame(time world.Time, through world.Seq) (world.Seq, string, error)
}

// NameOf returns the list or the frames that a row is part of.
func NameOf(key string) string { return key[:len(key)-8] }

// SeqOf returns the event that a row ends with, or was made at.
func SeqOf(key string) world.Seq { return world.Seq(rows.Unordered(key[len(key)-8:])) }

// IsTimedFrame reports whether a row is one.
func IsTimedFrame(key string) bool { return strings.HasPrefix(key, timedFramePrefix) }

// HoldsText reports whether a row is the frame of a city or a record.
func HoldsText(key string) bool {
	return strings.HasPrefix(key, CityFramePrefix) || strings.HasPrefix(key, RecordFramePrefix)
}

// MayBeBeforeText reports whether a row that holds text could have this key or a later one.
func MayBeBeforeText(key string) bool { return key < rows.PastPrefix(RecordFramePrefix) }

// TextListOf names the list of the events that have had text which erasing a player removes.
func TextListOf(player world.PlayerID) string { return rows.Under(textListPrefix, player) }

// WithoutText returns the owner in the frame of a city or a record, and the frame as their erasure leaves it.
func (r Reader) WithoutText(key, frame string) (world.PlayerID, string) {
	if strings.HasPrefix(key, CityFramePrefix) {
		city := r.ParseCityFrame(world.Spot{}, frame)
		city.Name, city.Data, city.Private, city.Erased = "", "", "", true
		return city.Owner, string(world.Encode(nil, &city))
	}
	record := r.ParseRecordFrame(world.RecordID{}, frame)
	record.Data, record.Erased = "", true
	return record.Owner, string(world.Encode(nil, &record))
}

// A Part gathers the index of a stretch of the log that the local index covers. It makes
// the lists anew, so that no row reaches past the stretch, and copies the frames.
type Part struct{ run }

// NewPart returns one that has no events.
func NewPart(r Reader) *Part { return &Part{newRun(&Writer{Reader: r})} }

// Add takes the next event, which was opened without its text.
func (p *Part) Add(e *world.Event) {
	p.addToLists(e)
	if e.Erased || len(p.due) > 0 && p.due[len(p.due)-1].at == e.Seq {
		p.lists.addNamed(textListPrefix, string(e.Change.About().Player), e.Seq)
	}
}

// Rows yields them in order, for the events after one and up to another. The frames of the settings are left out: nodes keep those.
func (p *Part) Rows(after, upTo world.Seq) iter.Seq2[string, string] {
	var all [][2]string
	p.lists.each(func(key string, row []byte) { all = append(all, [2]string{key, string(row)}) })
	for _, frame := range p.due {
		if row := p.Read(frame.rowKey()); row != "" {
			all = append(all, [2]string{frame.rowKey(), row})
		}
	}
	first, _ := p.OpenWithoutText(p.Record(after + 1))
	last, _ := p.OpenWithoutText(p.Record(upTo))
	for _, keys := range [][2]string{
		{rows.SeqKey(totalsFramePrefix, after+1), rows.SeqKey(totalsFramePrefix, upTo+1)},
		{TimedFrameKey(first.Time, after+1), TimedFrameKey(last.Time, upTo+1)},
	} {
		for key, row := range p.Scan(keys[0], keys[1]) {
			all = append(all, [2]string{key, row})
		}
	}
	slices.SortFunc(all, func(a, b [2]string) int { return strings.Compare(a[0], b[0]) })
	return func(yield func(string, string) bool) {
		for _, row := range all {
			if !yield(row[0], row[1]) {
				return
			}
		}
	}
}

// DropFramesWithText stages the deletion of the frames of cities and records up to an event.
func DropFramesWithText(db pebble.Reader, staged pebble.Writer, through world.Seq) error {
	source := &rows.Source{DB: db}
	for _, prefix := range []string{CityFramePrefix, RecordFramePrefix} {
		for key := range source.Scan(prefix, rows.PastPrefix(prefix)) {
			if SeqOf(key) <= through {
				source.Fail(staged.Delete([]byte(key), nil))
			}
		}
	}
	return source.Err()
}

// Sweep deletes the rows up to an event, but for the frames of the settings.
func Sweep(w *Writer, through world.Seq) {
	for key := range w.Scan(batchListPrefix, KeysTo) {
		if SeqOf(key) <= through && !strings.HasPrefix(key, settingsFramePrefix) {
			w.Fail(w.Staged().Delete([]byte(key), nil))
		}
	}
}

// Lasting are the ranges of keys that no segment holds: the cursors of package erasure, and the frames of the settings.
var Lasting = [][2]string{{"HP", "HT"}, {settingsFramePrefix, rows.PastPrefix(settingsFramePrefix)}}

// StartAfter has an empty index go on after the last event that the archive's covers.
func StartAfter(to pebble.Writer, archived world.Seq) error {
	return to.Set([]byte(indexedKey), rows.New().Number(uint64(archived)), pebble.NoSync)
}

// Drop stages the deletion of the index, to be made again from the events after the last that is archived.
func Drop(staged pebble.Writer, archived world.Seq) error {
	kept := rows.SeqKey(settingsFramePrefix, archived+1)
	return errors.Join(
		staged.DeleteRange([]byte(KeysFrom), []byte(settingsFramePrefix), nil),
		staged.DeleteRange([]byte(kept), []byte(KeysTo), nil),
		StartAfter(staged, archived),
	)
}
