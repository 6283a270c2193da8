package database

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble"
)

const snapshotPollInterval = 20 * time.Millisecond

// Snapshots counts the open snapshots of a database. While one is open, a
// compaction keeps the rows that it can see, so a purge has to wait for it.
type Snapshots struct {
	db   *pebble.DB
	open atomic.Pointer[atomic.Int64] // of those taken since AwaitEarlier was last called
}

// NewSnapshots returns the Snapshots of a database.
func NewSnapshots(db *pebble.DB) *Snapshots {
	s := &Snapshots{db: db}
	s.open.Store(new(atomic.Int64))
	return s
}

// A Snapshot is one of Pebble's that is counted until Release.
type Snapshot struct {
	DB   *pebble.Snapshot
	open *atomic.Int64
}

// Take returns the database as it is now.
func (s *Snapshots) Take() Snapshot {
	open := s.open.Load()
	open.Add(1)
	return Snapshot{s.db.NewSnapshot(), open}
}

// Release closes the Snapshot.
func (s Snapshot) Release() {
	s.DB.Close()
	s.open.Add(-1)
}

// AwaitEarlier returns once the snapshots taken before the call are released.
func (s *Snapshots) AwaitEarlier(ctx context.Context) error {
	earlier := s.open.Swap(new(atomic.Int64))
	for earlier.Load() > 0 {
		select {
		case <-time.After(snapshotPollInterval):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
