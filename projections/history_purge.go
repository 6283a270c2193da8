package projections

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/world"
)

const readersInterval = 20 * time.Millisecond

// A snapshot is Pebble's, counted: while one is open, a compaction keeps the rows that it can see.
type snapshot struct {
	*pebble.Snapshot
	readers *atomic.Int64
}

func (s *Store) snapshot() snapshot {
	readers := s.readers.Load()
	readers.Add(1)
	return snapshot{s.db.NewSnapshot(), readers}
}

func (s snapshot) close() {
	s.Close()
	s.readers.Add(-1)
}

// purge has Pebble rewrite the tables in which scrubbed text may lie. Until then
// they keep a row's former values, beneath the current one.
func (s *Store) purge(ctx context.Context) error {
	to := s.newScribe()
	scrubbed := to.cursor(scrubbedKey)
	if scrubbed == to.cursor(purgedKey) {
		return to.err
	}
	for earlier := s.readers.Swap(new(atomic.Int64)); earlier.Load() > 0; {
		if !rest(ctx, readersInterval, nil) {
			return ctx.Err()
		}
	}
	for erasure, player := range to.erasures(purgedKey) {
		if erasure > scrubbed {
			break
		}
		for event := range to.covered(ctx, erasure, player) {
			for _, key := range rowsWithTextOf(event) {
				to.stir(key)
			}
		}
	}
	to.flush()
	log := string(eventlog.Key(0)[:1])
	for _, prefix := range []string{log, cityFramePrefix, cityPrefix, mapPrefix, timerPrefix} {
		if to.fail(ctx.Err()); to.err == nil {
			to.fail(s.db.Compact([]byte(prefix), []byte(pastPrefix(prefix)), false))
		}
	}
	return to.advance(purgedKey, scrubbed)
}

// rowsWithTextOf returns the keys of all rows that an event's outline may have put text in.
func rowsWithTextOf(e *world.Event) (keys []string) {
	if e.Erased {
		keys = append(keys, string(eventlog.Key(e.Seq)))
	}
	if timer, set := e.Change.(*world.TimerSet); set {
		keys = append(keys, timerPrefix+string(timer.ID))
	}
	if city := e.Change.About().City; city.Level() == world.LevelCity {
		keys = append(keys, cityKey(city.Spot()), mapKey(city), frameKey(cityFrames(city.Spot()), e.Seq))
	}
	return keys
}

// stir deletes a key on each side of a row, of a form that no row has. Compact
// rewrites a table of the last level only when something comes down on it, and a
// row's old and new value both lie there if they were compacted under a snapshot.
func (s *scribe) stir(key string) {
	before := []byte(key[:len(key)-1])
	if last := key[len(key)-1]; last > 0 {
		before = append(before, last-1, 0xff)
	}
	s.fail(s.writer().Delete(before, nil))
	s.fail(s.writer().Delete([]byte(key+"\x00"), nil))
}

// A shredder deletes the files that Pebble is done with. Left alone, Pebble keeps
// old journals to write over, erased text and all, which speeds up only syncs. It
// does not for a cleaner that has ArchiveCleaner's unexported marker.
type shredder struct {
	pebble.DeleteCleaner
	archiveMarker
}

// Embedded one level deeper, its Clean gives way to DeleteCleaner's.
type archiveMarker struct{ pebble.ArchiveCleaner }
