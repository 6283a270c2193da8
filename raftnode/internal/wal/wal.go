// Package wal is Raft's write-ahead log and its few stable values, in a Pebble
// of their own. Every write is synced before it returns. It does not know what
// an entry means.
//
// The keys are:
//
//	'e' index(8)  ->  term(8) type(1) data
//	's' name      ->  value
package wal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble"
	"github.com/cockroachdb/pebble/vfs"
	"github.com/hashicorp/raft"

	"example.com/cadastre/raftnode/internal/datadir"
	"example.com/cadastre/raftnode/internal/scrub"
)

const (
	entryPrefix      = 'e'
	entryHeaderBytes = 9
)

// A Log is a run of entries without gaps. It is safe for concurrent use.
type Log struct {
	// Unreadable is told of an entry or a value that cannot be read. It may return
	// only once nothing that Raft does next reaches a peer or the state machine.
	// Open sets it to end the process.
	Unreadable func(error)

	dir     string
	files   vfs.FS
	fatal   func(error)
	written atomic.Uint64

	// replacing is held to use db from outside Raft, which is stopped while it is replaced.
	replacing sync.RWMutex
	db        *pebble.DB
	voteTerm  []byte // until the candidate is set too

	// writing orders appends and deletions. It is held across the sync, and mu
	// is not, so that replication never waits for the disk to read.
	writing sync.Mutex

	mu          sync.RWMutex
	first, last uint64 // both 0 when the log is empty
	recent      recent
}

// Open opens or creates the log in dir. It takes over options, whose logger
// must end the process on Fatalf: Pebble reports a failed sync in no other way.
func Open(dir string, options *pebble.Options) (*Log, error) {
	l := &Log{dir: dir, files: options.FS, fatal: func(err error) { options.Logger.Fatalf("%v", err) }}
	l.Unreadable = l.fatal
	if err := l.open(options); err != nil {
		return nil, err
	}
	return l, nil
}

func (l *Log) open(options *pebble.Options) (err error) {
	// A small memtable has Pebble soon write over its old journals, which halves
	// the cost of a sync: a file that does not grow has no metadata to sync.
	options.MemTableSize, options.MemTableStopWritesThreshold = 1<<20, 32
	// Entries arrive in key order, are seldom read back and die young: not worth compressing or filtering.
	options.Levels = []pebble.LevelOptions{{Compression: pebble.NoCompression, BlockSize: 32 << 10, TargetFileSize: 32 << 20}}
	if l.db, err = pebble.Open(l.dir, options); err != nil {
		return fmt.Errorf("open the write-ahead log: %w", err)
	}
	if err := l.findEnds(); err != nil {
		return errors.Join(fmt.Errorf("read the write-ahead log: %w", err), l.db.Close())
	}
	return nil
}

// Replace closes the log, lets takeAway move its files, and goes on as an empty
// log. Raft must not be running. After an error the log is of no use.
func (l *Log) Replace(takeAway func() error, options *pebble.Options) error {
	l.replacing.Lock()
	defer l.replacing.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.first, l.last, l.recent = 0, 0, recent{}
	if err := errors.Join(l.db.Close(), takeAway()); err != nil {
		return err
	}
	return l.open(options)
}

// Files lists what a scrub should read.
func (l *Log) Files() ([]string, error) {
	l.replacing.RLock()
	defer l.replacing.RUnlock()
	return scrub.Files(l.files, l.dir, l.db)
}

func (l *Log) findEnds() error {
	entries, err := l.db.NewIter(&pebble.IterOptions{LowerBound: []byte{entryPrefix}, UpperBound: []byte{entryPrefix + 1}})
	if err != nil {
		return err
	}
	if entries.First() {
		l.first = binary.BigEndian.Uint64(entries.Key()[1:])
	}
	if entries.Last() {
		l.last = binary.BigEndian.Uint64(entries.Key()[1:])
	}
	return entries.Close()
}

// Close closes the log. Raft must have stopped.
func (l *Log) Close() error { return l.db.Close() }

func entryKey(index uint64) []byte {
	return binary.BigEndian.AppendUint64(append(make([]byte, 0, 9), entryPrefix), index)
}

// Ends returns the first index and the last, or zeros for an empty log.
func (l *Log) Ends() (first, last uint64) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.first, l.last
}

// FirstIndex implements raft.LogStore.
func (l *Log) FirstIndex() (uint64, error) {
	first, _ := l.Ends()
	return first, nil
}

// LastIndex implements raft.LogStore.
func (l *Log) LastIndex() (uint64, error) {
	_, last := l.Ends()
	return last, nil
}

// IsMonotonic makes Raft empty the log when it installs a snapshot, where it
// would otherwise leave stale entries and a gap.
func (l *Log) IsMonotonic() bool { return true }

// WrittenBytes counts the data appended since Open.
func (l *Log) WrittenBytes() uint64 { return l.written.Load() }

// DiskBytes is the room that the log takes.
func (l *Log) DiskBytes() uint64 {
	l.replacing.RLock()
	defer l.replacing.RUnlock()
	return datadir.DiskBytes(l.db)
}

// GetLog implements raft.LogStore. Raft compares ErrLogNotFound with ==, so it
// is never wrapped.
func (l *Log) GetLog(index uint64, entry *raft.Log) error {
	l.mu.RLock()
	held := index != 0 && l.first <= index && index <= l.last
	cached := held && l.recent.get(index, entry)
	l.mu.RUnlock()
	if !held {
		return raft.ErrLogNotFound
	}
	if cached {
		return nil
	}
	value, closer, err := l.db.Get(entryKey(index))
	if errors.Is(err, pebble.ErrNotFound) {
		return raft.ErrLogNotFound
	}
	if err != nil {
		// Given the error, Raft would panic, or try again for ever.
		l.Unreadable(fmt.Errorf("cannot read entry %d of the write-ahead log: %w", index, err))
		*entry = raft.Log{Index: index, Type: raft.LogNoop}
		return nil
	}
	defer closer.Close()
	if len(value) < entryHeaderBytes {
		return fmt.Errorf("entry %d of the write-ahead log is damaged", index)
	}
	*entry = raft.Log{
		Index: index,
		Term:  binary.BigEndian.Uint64(value),
		Type:  raft.LogType(value[8]),
		Data:  bytes.Clone(value[entryHeaderBytes:]),
	}
	return nil
}

// Holds reports whether the log has an entry of that index and term.
func (l *Log) Holds(index, term uint64) (bool, error) {
	var entry raft.Log
	err := l.GetLog(index, &entry)
	if errors.Is(err, raft.ErrLogNotFound) {
		return false, nil
	}
	return err == nil && entry.Term == term, err
}

// StoreLog implements raft.LogStore.
func (l *Log) StoreLog(entry *raft.Log) error { return l.StoreLogs([]*raft.Log{entry}) }

// StoreLogs appends entries with one sync. An empty log may start at any index.
func (l *Log) StoreLogs(entries []*raft.Log) error {
	defer datadir.OnDiskPanic(l.fatal)
	l.writing.Lock()
	defer l.writing.Unlock()
	_, last := l.Ends()
	write := l.db.NewBatch()
	defer write.Close()
	for _, entry := range entries {
		if last != 0 && entry.Index != last+1 {
			return fmt.Errorf("entry %d cannot follow entry %d in the write-ahead log", entry.Index, last)
		}
		last = entry.Index
		set := write.SetDeferred(9, entryHeaderBytes+len(entry.Data))
		copy(set.Key, entryKey(entry.Index))
		binary.BigEndian.PutUint64(set.Value, entry.Term)
		set.Value[8] = byte(entry.Type)
		copy(set.Value[entryHeaderBytes:], entry.Data)
		if err := set.Finish(); err != nil {
			return err
		}
	}
	l.written.Add(uint64(write.Len()))
	if err := write.Commit(pebble.Sync); err != nil {
		return err
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	for _, entry := range entries {
		if l.first == 0 {
			l.first = entry.Index
		}
		l.recent.put(entry)
	}
	l.last = last
	return nil
}

// DeleteRange removes the entries from one index through another, at either
// end of the log.
func (l *Log) DeleteRange(from, through uint64) error {
	defer datadir.OnDiskPanic(l.fatal)
	l.writing.Lock()
	defer l.writing.Unlock()
	first, last := l.Ends()
	from, through = max(from, first), min(through, last)
	switch {
	case last == 0 || from > through:
		return nil
	case from == first && through == last:
		first, last = 0, 0
	case from == first:
		first = through + 1
	case through == last:
		last = from - 1
	default:
		return fmt.Errorf("deleting entries %d to %d would leave a gap in the write-ahead log", from, through)
	}
	// Raft's range includes its end, and Pebble's does not.
	if err := l.db.DeleteRange(entryKey(from), entryKey(through+1), pebble.Sync); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.first, l.last = first, last
	return nil
}

// Clear removes every entry.
func (l *Log) Clear() error { return l.DeleteRange(l.Ends()) }
