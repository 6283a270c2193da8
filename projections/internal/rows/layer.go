package rows

import (
	"cmp"
	"encoding/binary"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog/world"
)

// A Layer is rows that were changed in memory, over those of a parent Layer or of
// a Source. It is for one goroutine.
type Layer struct {
	source  *Source
	parent  *Layer
	changed map[string]string // an empty row is a deleted one
	dropped []keyRange        // to be deleted before changed is written

	changedBytes int
	mostChanged  int         // the most rows that changed has held
	sorted       *sortedKeys // of changed; nil until a scan needs them
	staging      []stagedRow // empty outside Stage
}

type keyRange struct{ from, to string }

// Over returns a Layer with no changes over a Source.
func Over(source *Source) Layer { return Layer{source: source} }

// Source returns the committed rows beneath the Layer.
func (l *Layer) Source() *Source { return l.source }

// Fail gives an error to the Source, which keeps the first.
func (l *Layer) Fail(err error) { l.source.Fail(err) }

// Err returns the Source's first error.
func (l *Layer) Err() error { return l.source.err }

// ChangedRows counts the rows that this Layer has changed.
func (l *Layer) ChangedRows() int { return len(l.changed) }

// ChangedBytes returns the size of their keys and values.
func (l *Layer) ChangedBytes() int { return l.changedBytes }

// Fork returns a Layer with no changes over l. While it is in use, l must not change.
func (l *Layer) Fork() Layer { return Layer{source: l.source, parent: l} }

// Merge applies a fork's changes to its parent.
func (l *Layer) Merge() {
	for _, keys := range l.dropped {
		l.parent.Drop(keys.from, keys.to)
	}
	for key, row := range l.changed {
		l.parent.Put(key, row)
	}
}

// Get returns a row, or the empty string if it is absent.
func (l *Layer) Get(key string) string {
	if row, held := l.changedRow(key); held {
		return row
	}
	return l.source.Get(key)
}

// GetUnlessDropped is Get for a row that may lie in a range which waits to be deleted.
func (l *Layer) GetUnlessDropped(key string) string {
	for layer := l; layer != nil; layer = layer.parent {
		row, held := layer.changed[key]
		if held || slices.ContainsFunc(layer.dropped, func(keys keyRange) bool { return keys.from <= key && key < keys.to }) {
			return row
		}
	}
	return l.source.Get(key)
}

func (l *Layer) changedRow(key string) (row string, held bool) {
	for layer := l; layer != nil && !held; layer = layer.parent {
		row, held = layer.changed[key]
	}
	return row, held
}

// Put changes a row. The empty string deletes it.
func (l *Layer) Put(key, row string) {
	if l.changed == nil {
		l.changed = map[string]string{}
	}
	before, held := l.changed[key]
	l.changed[key] = row
	l.changedBytes += len(row) - len(before)
	if !held {
		l.changedBytes += len(key)
		l.sorted.add(key)
	}
}

// Drop deletes the rows from one key up to another. Until the commit, Get and Scan
// still see the committed ones, so only GetUnlessDropped may read that range.
func (l *Layer) Drop(from, to string) {
	keys := keyRange{from, to}
	changed := l.sortedKeys().between(keys, nil)
	for key, more := changed.next(); more; key, more = changed.next() {
		delete(l.changed, key)
	}
	l.dropped = append(l.dropped, keys)
}

// Scan yields in order the rows whose keys have the prefix, less that prefix.
// If after is not empty, it starts past that key. It costs only as much as is
// read of it, however many rows have changed. Rows that are added meanwhile are left out.
func (l *Layer) Scan(prefix, after string) iter.Seq2[string, string] {
	return l.ScanSpan(Span{Under: prefix, After: after})
}

// A Span is some of the rows whose keys begin with Under. Its other keys are without that part.
type Span struct {
	Under   string
	Prefix  string
	Reverse bool
	After   string // if set, the key past which to start
	Through string // if set, the last key
}

func (s Span) keys() keyRange {
	keys := keyRange{s.Under + s.Prefix, PastPrefix(s.Under + s.Prefix)}
	// A zero byte gives the least key above another.
	from, to := s.After+"\x00", s.Through+"\x00"
	hasFrom, hasTo := s.After != "", s.Through != ""
	if s.Reverse {
		from, to, hasFrom, hasTo = s.Through, s.After, hasTo, hasFrom
	}
	if hasFrom {
		keys.from = max(keys.from, s.Under+from)
	}
	if hasTo {
		keys.to = min(keys.to, s.Under+to)
	}
	return keys
}

// ScanSpan is Scan for a Span. It yields the keys less Under.
func (l *Layer) ScanSpan(span Span) iter.Seq2[string, string] {
	keys, scan, next, direction := span.keys(), l.source.Scan, keyRuns.next, +1
	if span.Reverse {
		scan, next, direction = l.source.scanBack, keyRuns.previous, -1
	}
	return func(yield func(string, string) bool) {
		if keys.from >= keys.to {
			return
		}
		var changed keyRuns
		for layer := l; layer != nil; layer = layer.parent {
			if len(layer.changed) > 0 {
				changed = layer.sortedKeys().between(keys, changed)
			}
		}
		emit := func(key, stored string) bool {
			row, held := l.changedRow(key)
			if !held {
				row = stored
			}
			return row == "" || yield(key[len(span.Under):], row)
		}
		waiting, more := next(changed)
		for key, row := range scan(keys.from, keys.to) {
			for ; more && strings.Compare(waiting, key) != direction; waiting, more = next(changed) {
				if waiting != key && !emit(waiting, "") {
					return
				}
			}
			if !emit(key, row) {
				return
			}
		}
		for more && emit(waiting, "") {
			waiting, more = next(changed)
		}
	}
}

// sortedKeys returns the keys of changed. They are kept in order only from the first scan on.
func (l *Layer) sortedKeys() *sortedKeys {
	if l.sorted == nil {
		l.sorted = &sortedKeys{added: slices.Collect(maps.Keys(l.changed))}
	}
	return l.sorted
}

// ScanAs is Scan, with each row made into a value.
func ScanAs[T any](l *Layer, prefix, after string, parse func(key, row string) T) iter.Seq[T] {
	return func(yield func(T) bool) {
		for key, row := range l.Scan(prefix, after) {
			if !yield(parse(key, row)) {
				return
			}
		}
	}
}

// Stage writes each changed row once, however many events changed it, and in
// order, which is the quickest way into Pebble's memtable. It appends their keys.
func (l *Layer) Stage(to *pebble.Batch, keys []string) []string {
	fail := l.source.Fail
	for _, dropped := range l.dropped {
		fail(to.DeleteRange([]byte(dropped.from), []byte(dropped.to), nil))
	}
	l.staging = slices.Grow(l.staging, len(l.changed))
	for key, row := range l.changed {
		var start [8]byte
		copy(start[:], key)
		l.staging = append(l.staging, stagedRow{binary.BigEndian.Uint64(start[:]), key, row})
	}
	slices.SortFunc(l.staging, func(a, b stagedRow) int {
		if a.start != b.start {
			return cmp.Compare(a.start, b.start)
		}
		return strings.Compare(a.key, b.key)
	})
	for _, staged := range l.staging {
		if keys = append(keys, staged.key); staged.row == "" {
			fail(to.Delete([]byte(staged.key), nil))
		} else {
			fail(to.Set([]byte(staged.key), []byte(staged.row), nil))
		}
	}
	clear(l.staging)
	l.staging = l.staging[:0]
	return keys
}

// A stagedRow holds the start of its key, so that sorting seldom has to fetch the key from memory.
type stagedRow struct {
	start    uint64
	key, row string
}

// AdvanceCache gives the changed rows to the Source's cache, as the commit that
// ends with the given event. It must come before the database has that commit.
func (l *Layer) AdvanceCache(seq world.Seq) {
	l.source.cache.advance(seq, l.changed)
	l.source.at = seq
}

// Clear forgets the changes, and keeps their memory for the next ones. A Go map never
// shrinks, and clearing it costs its size each time, so one that has become far too large is dropped.
func (l *Layer) Clear() {
	if l.mostChanged = max(l.mostChanged, len(l.changed)); l.mostChanged > max(4096, 32*len(l.changed)) {
		l.changed, l.staging, l.mostChanged = nil, nil, 0
	}
	clear(l.changed)
	l.dropped, l.changedBytes, l.sorted = nil, 0, nil
}

// MoveChangesTo moves the changes into an empty Layer, which becomes the parent.
// Another goroutine may then Stage that Layer while l goes on changing.
func (l *Layer) MoveChangesTo(empty *Layer) {
	spare := empty.changed
	empty.changed, empty.dropped = l.changed, l.dropped
	*l = Layer{source: l.source, parent: empty, changed: spare}
}

// ForgetParent ends what MoveChangesTo began, once the Source has the parent's rows.
func (l *Layer) ForgetParent() { l.parent = nil }
