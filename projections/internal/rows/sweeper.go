package rows

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/cockroachdb/pebble"
)

const (
	// A scan that passes over this many deleted and replaced rows takes about a millisecond longer.
	maxLitter = 4096
	// A compaction also rewrites rows around its range. So the rest after one is long, beside the time that it took.
	restFactor = 20
	leastRest  = 2 * time.Second
)

// A Sweeper compacts the ranges in which scans pass over many deleted rows. Pebble keeps
// a mark for each until a compaction happens by, so the head of a queue would get ever slower to read.
type Sweeper struct {
	firstBytes string // of the keys that it looks after
	littered   chan keyRange
	cancel     context.CancelFunc
	work       sync.WaitGroup
}

// StartSweeper starts a Sweeper for the keys that begin with one of the given bytes. The caller stops it.
func StartSweeper(db *pebble.DB, firstBytes string) *Sweeper {
	ctx, cancel := context.WithCancel(context.Background())
	s := &Sweeper{firstBytes: firstBytes, littered: make(chan keyRange), cancel: cancel}
	s.work.Go(func() { s.run(ctx, db) })
	return s
}

// Stop returns once no compaction of the Sweeper's is under way.
func (s *Sweeper) Stop() {
	s.cancel()
	s.work.Wait()
}

func (s *Sweeper) run(ctx context.Context, db *pebble.DB) {
	for ctx.Err() == nil {
		select {
		case keys := <-s.littered:
			began := time.Now()
			_ = db.Compact([]byte(keys.from), []byte(keys.to), false) // the database's listener is told of a failure
			select {
			case <-time.After(max(leastRest, restFactor*time.Since(began))):
			case <-ctx.Done():
			}
		case <-ctx.Done():
		}
	}
}

// inspect looks at a scan that has ended. If the Sweeper is busy, a later scan will report the same range.
func (s *Sweeper) inspect(scan *pebble.Iterator, keys keyRange, backward bool, found uint64) {
	if s == nil || keys.from == "" || strings.IndexByte(s.firstBytes, keys.from[0]) < 0 || scan.Stats().InternalStats.PointCount < 2*found+maxLitter {
		return
	}
	switch {
	case !scan.Valid():
	case backward:
		keys.from = string(scan.Key())
	default:
		keys.to = string(scan.Key()) + "\x00"
	}
	select {
	case s.littered <- keys:
	default:
	}
}
