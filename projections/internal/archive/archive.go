// Package archive keeps old history in an object store, and reads it back. It owns
// the objects, whose format docs/archive.md describes, and the keys that begin with 'K'.
//
// It must not fold an event, and knows nothing of Raft: the node tells it when it leads.
package archive

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/history"
	"example.com/cadastre/projections/internal/rows"
)

// The keys. Only the segments are the same on every node.
const (
	filteredKey   = "Ka" // the last event of the segments whose filters are here
	filterPrefix  = "Kf" // slice, the segment's first event
	droppedKey    = "Ko" // the last event that only the archive holds
	segmentPrefix = "Ks" // first event; the row is the piece as JSON
	sweptKey      = "Kw" // the last event whose rows have left the local index
)

// A Place is where the log stands.
type Place struct {
	World world.Identity
	Seq   world.Seq
	Time  world.Time
}

// A Host is what an Archive needs of the store that it belongs to.
type Host struct {
	DB     *pebble.DB
	Logger *slog.Logger
	// Fatal is told of a failure of the disk that Pebble has raised as a panic.
	Fatal func(error)
	// ErasedPrefix begins the rows of the erasures: the event's number in the key, and the player as the value.
	ErasedPrefix string
	// Views are the ranges of keys that saved views hold, beside this package's own.
	Views [][2]string
	Place func() Place
	// Read calls read with a snapshot of one commit.
	Read func(read func(pebble.Reader, Place) error) error
	// AwaitIndex returns once the history index covers an event.
	AwaitIndex func(context.Context, world.Seq) error
	// Reload calls change while nothing else uses the database, and then reads the log and the views anew.
	Reload func(change func() error) error
}

// An Archive is one store's view of the archive. Any goroutine may use it.
type Archive struct {
	host     Host
	objects  objects
	erasures erasures
	// Refolding is set while the views are behind the log, and so do not know every erasure.
	Refolding atomic.Bool

	segments atomic.Pointer[[]piece] // all that are recorded, in order
	dropped  atomic.Uint64           // it is raised before the database has the drop
	// dropping is held to drop events, and for reading by work that reads the log and the index with no snapshot.
	dropping  sync.RWMutex
	filtering sync.Mutex
}

// New returns the Archive of a store. Without a place for objects, it refuses to read what has been dropped.
func New(host Host, store Objects) (*Archive, error) {
	a := &Archive{host: host, objects: newObjects(store)}
	return a, a.load()
}

func (a *Archive) load() error {
	source := &rows.Source{DB: a.host.DB}
	var segments []piece
	for _, row := range source.Scan(segmentPrefix, rows.PastPrefix(segmentPrefix)) {
		segments = append(segments, piece{})
		source.Fail(json.Unmarshal([]byte(row), &segments[len(segments)-1]))
	}
	dropped, err := cursor(a.host.DB, droppedKey)
	a.segments.Store(&segments)
	a.dropped.Store(uint64(dropped))
	return errors.Join(source.Err(), err)
}

func cursor(db pebble.Reader, key string) (world.Seq, error) {
	source := rows.Source{DB: db}
	row := rows.Reader(source.Read(key))
	return row.Seq(), source.Err()
}

func setCursor(to pebble.Writer, key string, seq world.Seq) error {
	return to.Set([]byte(key), rows.New().Number(uint64(seq)), pebble.NoSync)
}

// Sealed returns the last event of the last segment that is recorded.
func (a *Archive) Sealed() world.Seq {
	if last := a.lastSegment(); last != nil {
		return last.Last
	}
	return 0
}

// Dropped returns the last event that only the archive holds.
func (a *Archive) Dropped() world.Seq { return world.Seq(a.dropped.Load()) }

// LocalSize returns the largest size of the tree, up to the given one, whose root needs no object.
func (a *Archive) LocalSize(size world.Seq) world.Seq {
	if size >= a.Dropped() {
		return size
	}
	return a.segmentsFrom(size + 1)[0].First - 1
}

func (a *Archive) lastSegment() *piece {
	segments := *a.segments.Load()
	if len(segments) == 0 {
		return nil
	}
	return &segments[len(segments)-1]
}

// segmentsFrom returns the segment that holds an event, and all after it.
func (a *Archive) segmentsFrom(seq world.Seq) []piece {
	segments := *a.segments.Load()
	return segments[sort.Search(len(segments), func(i int) bool { return segments[i].Last >= seq }):]
}

// Record takes a segment that the leader has sealed, in log order. It passes over one that
// does not follow the last, as when an entry is applied again. The store's next commit makes it last.
func (a *Archive) Record(encoded []byte) error {
	var segment piece
	if err := json.Unmarshal(encoded, &segment); err != nil {
		return fmt.Errorf("reading the record of a segment: %w", err)
	}
	if segment.First != a.Sealed()+1 || segment.Last > a.host.Place().Seq {
		return nil
	}
	if err := a.host.DB.Set([]byte(rows.SeqKey(segmentPrefix, segment.First)), encoded, pebble.NoSync); err != nil {
		return err
	}
	a.segments.Store(new(append(*a.segments.Load(), segment)))
	return nil
}

// Pin keeps any event from being dropped until the function that it returns is called.
func (a *Archive) Pin() (unpin func()) {
	a.dropping.RLock()
	return a.dropping.RUnlock
}

// historyOf returns a reader of the index and the log, archive included, as a snapshot has them.
func (a *Archive) historyOf(snapshot pebble.Reader, at world.Seq) history.Reader {
	return history.NewReader(a.Over(snapshot, at))
}
