package projections

import (
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog/world"
)

// A list is the numbers of all events of one sort, in rows of at most this many.
// A row's key is the list's name and its last number, so one seek finds the row
// for any event. That holds even where a run that a crash cut short, and its
// repeat, have left rows that overlap.
const postingsPerRow = 512

// never is past every event.
const never = world.Seq(math.MaxUint64)

// A posting is one event in a list.
type posting struct {
	seq  world.Seq
	mark mark // in a shape list
}

// levelled names something of one map or city. With the level, no name begins another.
func levelled(prefix string, key world.Key) string {
	return string(appendLevelled(make([]byte, 0, 16), prefix, key))
}

func appendLevelled(b []byte, prefix string, key world.Key) []byte {
	return key.AppendPath(append(append(b, prefix...), byte(key.Level())))
}

// A listWriter gathers what one run adds to each list.
type listWriter struct {
	lists map[string]*[]posting
	name  []byte
}

func (w *listWriter) addUnder(prefix string, key world.Key, p posting) {
	w.name = appendLevelled(w.name[:0], prefix, key)
	w.add(p)
}

func (w *listWriter) addNamed(prefix, name string, seq world.Seq) {
	if name != "" {
		w.name = append(append(append(w.name[:0], prefix...), name...), 0)
		w.add(posting{seq: seq})
	}
}

func (w *listWriter) add(p posting) {
	switch list := w.lists[string(w.name)]; {
	case list == nil:
		w.lists[string(w.name)] = &[]posting{p}
	case (*list)[len(*list)-1].seq != p.seq:
		*list = append(*list, p)
	}
}

// write stores each posting as its distance from the one before. The first counts back from the last.
func (w *listWriter) write(to *scribe) {
	row := newRow()
	for _, name := range slices.Sorted(maps.Keys(w.lists)) {
		for postings := range slices.Chunk(*w.lists[name], postingsPerRow) {
			last := postings[len(postings)-1].seq
			row = row[:0].number(uint64(last - postings[0].seq)).number(uint64(postings[0].mark))
			for i, p := range postings[1:] {
				row = row.number(uint64(p.seq - postings[i].seq)).number(uint64(p.mark))
			}
			to.put(frameKey(name, last), row)
		}
	}
}

// A listReader moves forwards through one list.
type listReader struct {
	posting // where it stands: at 0 before the first seek, and at never after the end
	name    string
	rows    *pebble.Iterator
	rest    rowReader
	last    world.Seq // of the current row
	fail    func(error)
}

// list opens a list, which the caller closes.
func (a archive) list(name string) *listReader {
	rows, err := a.reader.NewIter(&pebble.IterOptions{LowerBound: []byte(name), UpperBound: []byte(pastPrefix(name))})
	if a.fail(err); err != nil {
		return &listReader{posting: posting{seq: never}}
	}
	return &listReader{name: name, rows: rows, fail: a.fail}
}

func (l *listReader) close() {
	if l.rows != nil {
		l.fail(l.rows.Close())
	}
}

// seek moves to the first event that is not before the given one, and returns it.
func (l *listReader) seek(seq world.Seq) world.Seq {
	if l.seq < seq && l.last < seq {
		if !l.rows.SeekGE([]byte(frameKey(l.name, seq))) {
			l.seq = never
			return never
		}
		l.last, l.rest = world.Seq(unordered(string(l.rows.Key()[len(l.name):]))), rowReader(l.rows.Value())
		l.posting = posting{l.last - l.rest.seq(), mark(l.rest.number())}
	}
	for l.seq < seq {
		l.posting = posting{l.seq + l.rest.seq(), mark(l.rest.number())}
	}
	return l.seq
}

// postings yields a list's events after one and up to another.
func (a archive) postings(name string, after, upTo world.Seq) iter.Seq[posting] {
	return func(yield func(posting) bool) {
		list := a.list(name)
		defer list.close()
		for list.seek(after+1) <= upTo && yield(list.posting) {
			after = list.seq
		}
	}
}
