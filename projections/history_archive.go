package projections

import (
	"iter"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/world"
)

// An archive reads the log and the history index. Like its source it keeps the
// first error, and reads on as if there were nothing more.
type archive struct{ *source }

func (a archive) cursor(key string) world.Seq {
	row := rowReader(a.read(key))
	return row.seq()
}

func frameKey(prefix string, seq world.Seq) string { return prefix + ordered(uint64(seq)) }

// frame returns the newest row under a prefix that is not after the given event.
func (a archive) frame(prefix string, at world.Seq) (seq world.Seq, row string) {
	rows, err := a.reader.NewIter(&pebble.IterOptions{LowerBound: []byte(prefix), UpperBound: []byte(frameKey(prefix, at+1))})
	if err != nil {
		a.fail(err)
		return 0, ""
	}
	if rows.Last() {
		seq, row = world.Seq(unordered(string(rows.Key()[len(prefix):]))), string(rows.Value())
	}
	a.fail(rows.Close())
	return seq, row
}

func (a archive) record(seq world.Seq) world.Record {
	record, err := eventlog.Get(a.reader, seq)
	a.fail(err)
	return record
}

func (a archive) open(record world.Record) (event world.Event, ok bool) {
	event, err := record.Open()
	a.fail(err)
	return event, a.err == nil
}

// outline opens a record without its text, which saves hashing that. The event
// is then marked Erased if it ever had any.
func (a archive) outline(record world.Record) (event world.Event, ok bool) {
	return a.open(world.Record{Leaf: record.Leaf})
}

// records yields the events after one and up to another, in order.
func (a archive) records(after, upTo world.Seq) iter.Seq[world.Record] {
	return func(yield func(world.Record) bool) {
		if after >= upTo {
			return
		}
		for record, err := range eventlog.Scan(a.reader, after) {
			a.fail(err)
			if after++; a.err != nil || !yield(record) || after == upTo {
				return
			}
		}
	}
}
