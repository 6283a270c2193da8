package projections

import (
	"cmp"
	"sync"
	"time"

	"example.com/cadastre/eventlog/world"
)

// timerCounts is the row that comes with the first indexed timer. From then on no
// unindexed one is set, so those that are left and those that have gone have a fixed sum.
type timerCounts struct {
	stored                         bool
	pending, failed, unindexedGone int64
}

func (s *State) timerCounts() timerCounts {
	row := rowReader(s.get(timerCountsKey))
	stored := row != ""
	return timerCounts{stored, row.signed(), row.signed(), row.signed()}
}

func (c *timerCounts) add(t PendingTimer, change int64) {
	switch {
	case t.Version == 0:
	case t.form == indexedPending:
		c.pending, c.stored = c.pending+change, true
	case t.form == indexedFailed:
		c.failed, c.stored = c.failed+change, true
	default:
		c.unindexedGone -= change
	}
}

// recountTimers comes before the timer's rows change.
func (s *State) recountTimers(before, after PendingTimer) {
	counts := s.timerCounts()
	counts.add(before, -1)
	counts.add(after, +1)
	if !counts.stored {
		return
	}
	s.put(timerCountsKey, string(newRow().signed(counts.pending).signed(counts.failed).signed(counts.unindexedGone)))
	switch player := cmp.Or(before.Player, after.Player); {
	case player == "":
	case before.Version == 0:
		s.recountTimersOf(player, +1)
	case after.Version == 0:
		s.recountTimersOf(player, -1)
	}
}

// recountTimersOf keeps a player's count if they have one. They get one with the
// first timer that they set under a limit, when the rules have seen that they have few.
func (s *State) recountTimersOf(player world.PlayerID, change int64) {
	key, limit := ownCountPrefix+string(player), s.settings.MaxTimersPerPlayer
	if s.get(key) == "" && (limit <= 0 || change < 0) {
		return
	}
	row := ""
	if count := s.CountTimersOf(player, limit) + change; count > 0 {
		row = string(newRow().signed(count))
	}
	s.put(key, row)
}

// CountTimersOf returns how many timers a player has, pending or failed. It may
// stop counting once it is past most.
func (s *State) CountTimersOf(player world.PlayerID, most int64) (count int64) {
	if row := rowReader(s.get(ownCountPrefix + string(player))); row != "" {
		return row.signed()
	}
	for range s.scan(under(ownTimerPrefix, player), "") {
		if count++; count > most {
			break
		}
	}
	return count
}

// recountRatio is how many times as long as it took a count of unindexed timers stands.
const recountRatio = 50

// A TimerCounter counts the timers of one world. Its zero value is ready, and
// safe for concurrent use.
//
// No row counts the timers of entry format 1, so it counts their keys: once, if
// no more can be set, and otherwise in at most a fiftieth of the time.
type TimerCounter struct {
	mu        sync.Mutex
	unindexed int64 // with those that had gone
	final     bool
	seq       world.Seq
	expires   time.Time
}

// Count returns how many timers are pending, and how many have failed.
func (c *TimerCounter) Count(s *State) (pending, failed int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	counts, began := s.timerCounts(), time.Now()
	if counts.stored != c.final || !c.final && c.seq != s.seq && began.After(c.expires) {
		unindexed := counts.unindexedGone
		for range s.scan(duePrefix, "") {
			unindexed++
		}
		if s.Err() == nil {
			c.unindexed, c.final, c.seq, c.expires = unindexed, counts.stored, s.seq, began.Add(recountRatio*time.Since(began))
		}
	}
	return counts.pending + c.unindexed - counts.unindexedGone, counts.failed
}
