package projections

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/world"
)

// A Store is one Pebble database with the log and all views. Any goroutine may
// read it; one writes it, through its Writer.
type Store struct {
	db         *pebble.DB
	options    Options
	background *background
	writer     *Writer
	committed  atomic.Pointer[commit]
	// committing is set while the database may be ahead of committed.
	committing atomic.Bool
	rows       *rowCache
	pages      *pageCache
	history    *history
	readers    atomic.Pointer[atomic.Int64] // of the snapshots taken since the last purge began

	holders  atomic.Int64 // the opener is one; at 0 it is closed for good
	released chan struct{}
	close    func() error
}

// A commit is where the Store stood after one.
type commit struct {
	head
	position []byte
}

// Open opens or creates the database in dir. If its views are of another layout,
// or a rebuild was interrupted, it first folds them from the log.
func Open(dir string, o Options) (*Store, error) {
	o = o.withDefaults()
	work := newBackground(o, stateCompactions)
	options := work.stateOptions()
	defer options.Cache.Unref()
	db, err := pebble.Open(dir, options)
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", dir, err)
	}
	s := &Store{db: db, options: o, background: work, released: make(chan struct{})}
	s.holders.Store(1)
	s.readers.Store(new(atomic.Int64))
	s.close = sync.OnceValue(s.shutDown)
	if err := s.load(); err != nil {
		return nil, errors.Join(fmt.Errorf("reading %s: %w", dir, err), db.Close())
	}
	return s, nil
}

func (s *Store) load() error {
	log, err := eventlog.Open(s.db)
	if err != nil {
		return err
	}
	s.writer = &Writer{store: s, log: log, staged: s.db.NewBatch()}
	if err := s.upgrade(); err != nil {
		return err
	}
	if err := s.loadViews(context.Background(), s.logRefold()); err != nil {
		return err
	}
	s.history = startHistory(s)
	return nil
}

// DB returns the database, for checkpoints and for the keys that begin with 'N'.
func (s *Store) DB() *pebble.DB { return s.db }

// EventLog returns the reader of the log, which sees each commit once it is made.
// The caller holds the Store while using it.
func (s *Store) EventLog() eventlog.Reader { return eventlog.NewReader(s.db) }

// Writer returns the Store's one Writer.
func (s *Store) Writer() *Writer { return s.writer }

// Seq returns the number of the last event that was committed.
func (s *Store) Seq() world.Seq { return s.committed.Load().seq }

// Position returns what the last commit was given.
func (s *Store) Position() []byte { return s.committed.Load().position }

// World returns the world's identity, which is empty before event 1.
func (s *Store) World() world.Identity { return s.committed.Load().identity }

// Settings returns the current settings, which must not be changed.
func (s *Store) Settings() *world.Settings { return s.committed.Load().settings }

// Hold keeps the Store open until Release. It is false once the Store has closed.
func (s *Store) Hold() bool {
	for {
		holders := s.holders.Load()
		if holders == 0 || s.holders.CompareAndSwap(holders, holders+1) {
			return holders != 0
		}
	}
}

// Release ends a Hold.
func (s *Store) Release() {
	if s.holders.Add(-1) == 0 {
		close(s.released)
	}
}

// Close waits for all holders, as Pebble panics when it is used after closing.
func (s *Store) Close() error { return s.close() }

func (s *Store) shutDown() error {
	s.Release()
	<-s.released
	s.background.resume(s.db)
	s.history.stop()
	return s.db.Close()
}

// A View is a State that stands still, with the log up to it.
type View struct {
	State
	snapshot *pebble.Snapshot
}

// EventLog returns the reader of the log up to the View's last event.
func (v *View) EventLog() eventlog.Reader { return eventlog.NewReader(v.snapshot) }

// Log returns the database as the View sees it.
//
// Deprecated: Use [View.EventLog].
func (v *View) Log() pebble.Reader { return v.snapshot }

// Read calls read with the Store as of now. If the storage fails meanwhile, it
// returns that error, and whatever read found is void.
func (s *Store) Read(read func(*View) error) error {
	last := s.committed.Load()
	snapshot := s.snapshot()
	defer snapshot.close()
	view := &View{State{head: last.head, source: &source{reader: snapshot.Snapshot}}, snapshot.Snapshot}
	// The head need be read only if a commit may have come before the snapshot.
	if s.committing.Load() || s.committed.Load() != last {
		view.State = loadState(view.source, last.catalog)
	}
	view.source.cache, view.source.at = s.rows, view.seq
	err := read(view)
	if view.Err() != nil {
		err = view.Err()
	}
	if isDamage(err) {
		s.options.Damaged(err, true)
	}
	return err
}

// Pace has the View call step at each row that it scans, which lets a long read
// rest or give up. An error from step is the read's own.
func (v *View) Pace(step func() error) { v.source.step = step }
