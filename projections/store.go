package projections

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble"
	"github.com/cockroachdb/pebble/vfs"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/archive"
	"example.com/cadastre/projections/internal/database"
	"example.com/cadastre/projections/internal/history"
	"example.com/cadastre/projections/internal/ranks"
	"example.com/cadastre/projections/internal/render"
	"example.com/cadastre/projections/internal/rows"
)

// Options say where a database lives and whom it tells. All may be left out.
type Options struct {
	FS     vfs.FS
	Logger *slog.Logger
	// Fatal is told of an error that the database cannot go on from, such as a
	// failed sync. It must not return. By default it logs and ends the process.
	Fatal func(error)
	// Damaged is told of stored bytes that fail their checksum. Unless the database
	// is writable it can still be read, but writes to it will come to block. If it
	// is nil, damage that leaves the database unwritable goes to Fatal.
	Damaged func(err error, writable bool)
	// Archive holds the events that the database has dropped. Without it, to read those is an error.
	Archive ObjectStore
}

func (o Options) forDatabase() database.Options {
	return database.Options{FS: o.FS, Logger: o.Logger, Fatal: o.Fatal, Damaged: o.Damaged}
}

func (o Options) withDefaults() database.Options { return o.forDatabase().WithDefaults() }

// PebbleOptions returns what every database of a node has in common.
//
// Deprecated: It is only for the node. To open a Store, use [Open].
func PebbleOptions(o Options) *pebble.Options { return database.CommonOptions(o.forDatabase()) }

// A Store is one Pebble database with the log and all views. Any goroutine may
// read it; one writes it, through its Writer.
type Store struct {
	db        *pebble.DB
	options   database.Options
	watcher   *database.Watcher
	snapshots *database.Snapshots
	writer    *Writer
	committed atomic.Pointer[commit]
	// committing is set while the database may be ahead of committed.
	committing atomic.Bool
	rowCache   *rows.Cache
	pages      *render.Cache
	history    *history.Worker
	archive    *archive.Archive
	sweeper    *rows.Sweeper
	counts     *ranks.Counts
	reports    recentReports
	splitting  atomic.Bool // while splitCrowded runs

	holders  atomic.Int64 // the opener is one; at 0 it is closed for good
	released chan struct{}
	close    func() error
}

// A commit is what the Store keeps in memory of its last commit.
type commit struct {
	head
	resumePoint []byte // see Writer.Commit
}

// Open opens or creates the database in dir. If its views are of another layout,
// or a rebuild was interrupted, it first folds them from the log.
func Open(dir string, o Options) (*Store, error) {
	watcher := database.NewWatcher(o.withDefaults())
	options := watcher.StateOptions()
	defer options.Cache.Unref()
	db, err := pebble.Open(dir, options)
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", dir, err)
	}
	s := &Store{db: db, options: watcher.Options, watcher: watcher, snapshots: database.NewSnapshots(db), released: make(chan struct{})}
	s.holders.Store(1)
	s.close = sync.OnceValue(s.shutDown)
	s.sweeper = rows.StartSweeper(db, recordPrefix+ownRecordPrefix)
	if err := s.load(o.Archive); err != nil {
		s.sweeper.Stop()
		return nil, errors.Join(fmt.Errorf("reading %s: %w", dir, err), db.Close())
	}
	return s, nil
}

func (s *Store) load(objects ObjectStore) (err error) {
	if s.archive, err = archive.New(s.archiveHost(), objects); err != nil {
		return err
	}
	s.writer = &Writer{store: s, staged: s.db.NewBatch()}
	return s.loadLogAndViews()
}

func (s *Store) loadLogAndViews() (err error) {
	if s.writer.log, err = eventlog.Open(s.whole()); err != nil {
		return err
	}
	if err := s.upgrade(); err != nil {
		return err
	}
	if err := s.loadViews(context.Background(), s.logRefold()); err != nil {
		return err
	}
	s.startHistory()
	return nil
}

// DB returns the database, for checkpoints and for the keys that begin with 'N'.
//
// Deprecated: It is only for the node. Use [Store.Read] for the views, and [Store.EventLog] for the log.
func (s *Store) DB() *pebble.DB { return s.db }

// EventLog returns the reader of the log, which sees each commit once it is made.
// The caller holds the Store while using it.
func (s *Store) EventLog() eventlog.Reader { return eventlog.NewReader(s.whole()) }

// Writer returns the Store's one Writer.
//
// Deprecated: It is only for the node. To change the world, submit commands to a raftnode.Node.
func (s *Store) Writer() *Writer { return s.writer }

// Seq returns the number of the last event that was committed.
func (s *Store) Seq() world.Seq { return s.committed.Load().seq }

// Position returns the resume point that the last [Writer.Commit] was given. It has
// nothing to do with a world.Position.
//
// Deprecated: It is only for the node. For the last event, use [Store.Seq].
func (s *Store) Position() []byte { return s.committed.Load().resumePoint }

// Format returns the newest format of any event that was committed.
//
// Deprecated: It is only for the node.
func (s *Store) Format() uint8 { return max(s.committed.Load().format, 1) }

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
	s.watcher.PrepareToClose(s.db)
	s.history.Stop()
	s.sweeper.Stop()
	return s.db.Close()
}

// A View is a State that does not change, with the log up to it.
type View struct {
	State
	snapshot *pebble.Snapshot
	archive  *archive.Archive
}

// EventLog returns the reader of the log up to the View's last event.
func (v *View) EventLog() eventlog.Reader { return eventlog.NewReader(v.whole()) }

// Log returns the database as the View sees it.
//
// Deprecated: Use [View.EventLog].
func (v *View) Log() pebble.Reader { return v.whole() }

// Read calls read with the Store as of now. If the storage fails meanwhile, it
// returns that error, and nothing that read found can be trusted.
func (s *Store) Read(read func(*View) error) error {
	last := s.committed.Load()
	snapshot := s.snapshots.Take()
	defer snapshot.Release()
	source := &rows.Source{DB: snapshot.DB, Sweeper: s.sweeper}
	view := &View{State{head: last.head, rows: rows.Over(source)}, snapshot.DB, s.archive}
	// The head need be read only if a commit may have come before the snapshot.
	if s.committing.Load() || s.committed.Load() != last {
		view.State = loadState(source, last.catalog)
	}
	source.UseCache(s.rowCache, view.seq)
	view.counting = counting{counts: s.counts, at: view.seq}
	err := read(view)
	if view.Err() != nil {
		err = view.Err()
	}
	if database.IsDamage(err) {
		s.options.Damaged(err, true)
	}
	return err
}

// Pace has the View call step at each row that it scans, which lets a long read
// pause or give up. An error from step is the read's own.
//
// Deprecated: It is only for the node.
func (v *View) Pace(step func() error) { v.rows.Source().Step = step }
