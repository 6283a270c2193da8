package history

import (
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/rows"
)

// A list is the numbers of all events of one sort, in rows of at most this many.
// A row's key is the list's name and its last number, so one seek finds the row
// for any event. That holds even where a run that a crash cut short, and its
// repeat, have left rows that overlap.
const entriesPerRow = 512

// never is past every event.
const never = world.Seq(math.MaxUint64)

// An entry is one event in a list.
type entry struct {
	seq        world.Seq
	cellChange cellChange // in a shape list
}

// A listWriter gathers what one run adds to each list.
type listWriter struct {
	lists map[string]*[]entry
	name  []byte
}

func (w *listWriter) addUnder(prefix string, key world.Key, e entry) {
	w.name = appendNameAt(w.name[:0], prefix, key)
	w.add(e)
}

func (w *listWriter) addNamed(prefix, name string, seq world.Seq) {
	if name != "" {
		w.name = append(append(append(w.name[:0], prefix...), name...), 0)
		w.add(entry{seq: seq})
	}
}

func (w *listWriter) add(e entry) {
	switch list := w.lists[string(w.name)]; {
	case list == nil:
		w.lists[string(w.name)] = &[]entry{e}
	case (*list)[len(*list)-1].seq != e.seq:
		*list = append(*list, e)
	}
}

// each gives the rows in order. They hold each entry as its distance from the one before. The first counts back from the last.
func (w *listWriter) each(put func(key string, row []byte)) {
	row := rows.New()
	for _, name := range slices.Sorted(maps.Keys(w.lists)) {
		for entries := range slices.Chunk(*w.lists[name], entriesPerRow) {
			last := entries[len(entries)-1].seq
			row = row[:0].Number(uint64(last - entries[0].seq)).Number(uint64(entries[0].cellChange))
			for i, e := range entries[1:] {
				row = row.Number(uint64(e.seq - entries[i].seq)).Number(uint64(e.cellChange))
			}
			put(rows.SeqKey(name, last), row)
		}
	}
}

// A listReader moves forwards through one list.
type listReader struct {
	entry    // where it stands: at 0 before the first seek, and at never after the end
	name     string
	iterator *pebble.Iterator
	rest     rows.Reader
	last     world.Seq // of the current row
	reader   Reader
}

// list opens a list, which the caller closes.
func (r Reader) list(name string) *listReader {
	iterator, err := r.DB.NewIter(&pebble.IterOptions{LowerBound: []byte(name), UpperBound: []byte(rows.PastPrefix(name))})
	if err != nil {
		r.Fail(err)
		return &listReader{entry: entry{seq: never}}
	}
	return &listReader{name: name, iterator: iterator, reader: r}
}

func (l *listReader) close() {
	if l.iterator != nil {
		l.reader.Fail(l.iterator.Close())
	}
}

// seek moves to the first event that is not before the given one, and returns it.
func (l *listReader) seek(seq world.Seq) world.Seq {
	if l.seq < seq && l.last < seq {
		if l.last, l.rest = l.rowFrom(seq); l.last == 0 {
			l.seq = never
			return never
		}
		l.entry = entry{l.last - l.rest.Seq(), cellChange(l.rest.Number())}
	}
	for l.seq < seq {
		l.entry = entry{l.seq + l.rest.Seq(), cellChange(l.rest.Number())}
	}
	return l.seq
}

// rowFrom returns the first row that ends at or after an event, and that end. For no row it is 0.
func (l *listReader) rowFrom(seq world.Seq) (world.Seq, rows.Reader) {
	if r := l.reader; seq <= r.archived {
		if r.Err() != nil {
			return 0, ""
		}
		last, row, err := r.older.ArchivedRowFrom(l.name, seq, r.archived)
		if r.Fail(err); last != 0 || err != nil {
			return last, rows.Reader(row)
		}
		seq = r.archived + 1
	}
	if !l.iterator.SeekGE([]byte(rows.SeqKey(l.name, seq))) {
		return 0, ""
	}
	return SeqOf(string(l.iterator.Key())), rows.Reader(l.iterator.Value())
}

// entries yields a list's events after one and up to another.
func (r Reader) entries(name string, after, upTo world.Seq) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		list := r.list(name)
		defer list.close()
		for after < upTo && list.seek(after+1) <= upTo && yield(list.entry) {
			after = list.seq
		}
	}
}

// lastEntry returns a list's last event up to the given one, or 0.
func (r Reader) lastEntry(name string, upTo world.Seq) world.Seq {
	last, _ := r.lastRow(name, upTo)
	for e := range r.entries(name, last, upTo) {
		last = e.seq
	}
	return last
}

// EventsOf yields in order the events of a player, up to the given one. See Filter.Player.
func (r Reader) EventsOf(player world.PlayerID, upTo world.Seq) iter.Seq[world.Seq] {
	return r.events(rows.Under(playerListPrefix, player), 0, upTo)
}

// LocalEventsOf is EventsOf without those that only the archive holds.
func (r Reader) LocalEventsOf(player world.PlayerID, upTo world.Seq) iter.Seq[world.Seq] {
	return r.events(rows.Under(playerListPrefix, player), r.archived, upTo)
}

// ArchivedTextOf yields the events that only the archive holds, and that have had text which erasing a player removes.
func (r Reader) ArchivedTextOf(player world.PlayerID, upTo world.Seq) iter.Seq[world.Seq] {
	return r.events(TextListOf(player), 0, min(upTo, r.archived))
}

// LastOfType returns the last event of a type up to the given one, or 0.
func (r Reader) LastOfType(name string, upTo world.Seq) world.Seq {
	return r.lastEntry(rows.Under(typeListPrefix, name), upTo)
}

func (r Reader) events(name string, after, upTo world.Seq) iter.Seq[world.Seq] {
	return func(yield func(world.Seq) bool) {
		for e := range r.entries(name, after, upTo) {
			if !yield(e.seq) {
				return
			}
		}
	}
}
