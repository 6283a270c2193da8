package history

import (
	"iter"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/rows"
)

// A Reader reads the log and the index. Like its Source it keeps the first error,
// and reads on as if there were nothing more.
type Reader struct {
	*rows.Source
	log eventlog.Reader
	// The rows up to the event archived are read from older. The database may still hold some of them.
	older    Archived
	archived world.Seq
}

// NewReader returns a Reader of the index and the log in a database or a snapshot, which may be Archived.
func NewReader(db pebble.Reader) Reader {
	r := Reader{Source: &rows.Source{DB: db}, log: eventlog.NewReader(db)}
	if older, is := db.(Archived); is {
		through, err := older.ArchivedThrough()
		r.older, r.archived = older, through
		r.Fail(err)
	}
	return r
}

// Cursor returns the event that Writer.Advance last stored under a key, or 0.
func (r Reader) Cursor(key string) world.Seq {
	row := rows.Reader(r.Read(key))
	return row.Seq()
}

// lastRow is Newest for the rows that may be in the archive.
func (r Reader) lastRow(name string, at world.Seq) (seq world.Seq, row string) {
	if at > r.archived {
		if seq, row = r.Newest(name, at); seq > r.archived || r.archived == 0 {
			return seq, row
		}
	}
	if r.archived == 0 || r.Err() != nil {
		return 0, ""
	}
	seq, row, err := r.older.ArchivedRowUpTo(name, min(at, r.archived))
	r.Fail(err)
	return seq, row
}

// Newest returns the database's newest row under a prefix that is not after the given event.
func (r Reader) Newest(prefix string, at world.Seq) (seq world.Seq, row string) {
	iterator, err := r.DB.NewIter(&pebble.IterOptions{LowerBound: []byte(prefix), UpperBound: []byte(rows.SeqKey(prefix, at+1))})
	if err != nil {
		r.Fail(err)
		return 0, ""
	}
	if iterator.Last() {
		seq, row = world.Seq(rows.Unordered(string(iterator.Key()[len(prefix):]))), string(iterator.Value())
	}
	r.Fail(iterator.Close())
	return seq, row
}

// Record returns one event as it is stored.
func (r Reader) Record(seq world.Seq) world.Record {
	if r.Err() != nil { // so that a read waits only once for an archive that is down
		return world.Record{}
	}
	record, err := r.log.Get(seq)
	r.Fail(err)
	return record
}

// Open decodes a record. It is false after any error.
func (r Reader) Open(record world.Record) (event world.Event, ok bool) {
	event, err := record.Open()
	r.Fail(err)
	return event, r.Err() == nil
}

// OpenWithoutText opens a record without its text, which saves hashing that. The event
// is then marked Erased if it ever had any.
func (r Reader) OpenWithoutText(record world.Record) (event world.Event, ok bool) {
	return r.Open(world.Record{Leaf: record.Leaf})
}

// Records yields the events after one and up to another, in order.
func (r Reader) Records(after, upTo world.Seq) iter.Seq[world.Record] {
	return func(yield func(world.Record) bool) {
		if after >= upTo {
			return
		}
		for record, err := range r.log.Scan(after) {
			r.Fail(err)
			if r.Step != nil {
				r.Fail(r.Step())
			}
			after++
			if r.Err() != nil || !yield(record) || after == upTo {
				return
			}
		}
	}
}
