package projections

import (
	"cmp"
	"iter"
	"sync"
	"time"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/digest"
	"example.com/cadastre/projections/internal/rows"
)

// The view of the timers, pending and failed.
//
// Each timer has a row under timerPrefix, the only one with its arguments, and an
// entry under ownTimerPrefix if it has a player. One that an entry of format 1 set
// is also under duePrefix, and nothing else is stored for it, since a build that
// knows only that format may open the store. All others are indexed and counted
// in the rows that begin with "f".
const (
	timerPrefix      = "u"  // timer
	ownTimerPrefix   = "w"  // player / timer
	duePrefix        = "q"  // due time, timer
	timerIndexPrefix = "fi" // state, kind of index, name / due time, timer
	timerCountsKey   = "fn"
	ownCountPrefix   = "fp" // player; only while max_timers_per_player is set
)

// A PendingTimer is a timer that has not yet fired or been cancelled.
type PendingTimer struct {
	world.Timer
	Version world.Seq // the event that set or retried it; 0 if there is no such timer
	Actor   world.Actor
	Args    world.JSON
	// SetAt is the time from which its delay counts. It is 0 for a timer of entry
	// format 1, whose delay counts from the time of the event Version.
	SetAt world.Time
	Code  world.Code // why it failed, if it has
	form  timerForm
}

// A timerForm says in which indexes a timer is. Its number is stored.
type timerForm byte

const (
	unindexed timerForm = iota // pending, and of format 1
	indexedPending
	indexedFailed
)

// Failed reports whether the timer waits to be retried or cancelled.
func (t PendingTimer) Failed() bool { return t.form == indexedFailed }

// Timer returns a timer if it is pending, and has not failed.
func (s *State) Timer(id world.TimerID) PendingTimer {
	if timer := s.KeptTimer(id); !timer.Failed() {
		return timer
	}
	return PendingTimer{Timer: world.Timer{ID: id}}
}

// KeptTimer returns a timer that is pending or has failed.
func (s *State) KeptTimer(id world.TimerID) PendingTimer {
	row := rows.Reader(s.rows.Get(timerPrefix + string(id)))
	timer := world.Timer{ID: id, Due: world.Time(row.Signed()), Batch: row.Text(), Player: world.PlayerID(row.Text())}
	return PendingTimer{timer, row.Seq(), world.Actor{Role: world.Role(row.Number()), Name: row.Text()}, world.JSON(row.Text()),
		world.Time(row.Signed()), world.Code(row.Text()), timerForm(row.Number())}
}

func (t PendingTimer) row() string {
	row := rows.New().Signed(int64(t.Due)).Text(t.Batch).Text(string(t.Player)).
		Number(uint64(t.Version)).Number(uint64(t.Actor.Role)).Text(t.Actor.Name).Text(string(t.Args))
	if t.form != unindexed {
		row = row.Signed(int64(t.SetAt)).Text(string(t.Code)).Number(uint64(t.form))
	}
	return string(row)
}

// TimersOf yields a player's timers, pending and failed, by id.
func (s *State) TimersOf(player world.PlayerID) iter.Seq[PendingTimer] {
	return rows.ScanAs(&s.rows, rows.Under(ownTimerPrefix, player), "", func(id, _ string) PendingTimer { return s.KeptTimer(world.TimerID(id)) })
}

// The kinds of index of timers. Each is in order of due time and then id.
const (
	ofAll    = 'a'
	ofBatch  = 'b'
	ofPlayer = 'p' // also for the timers of no player
)

func timerIndex(form timerForm, kind byte, name string) string {
	return timerIndexPrefix + string([]byte{byte(form), kind}) + name + "\x00"
}

func dueOrder(t world.Timer) string { return rows.Ordered(uint64(t.Due)) + string(t.ID) }

// A TimerFilter chooses among timers. The zero one takes all that are pending.
type TimerFilter struct {
	Failed bool            // those that have failed, in place of those that are pending
	Batch  string          // empty for any
	Player *world.PlayerID // nil for any
}

func (f TimerFilter) takes(t world.Timer) bool {
	return (f.Batch == "" || f.Batch == t.Batch) && (f.Player == nil || *f.Player == t.Player)
}

func (f TimerFilter) index() string {
	form := indexedPending
	if f.Failed {
		form = indexedFailed
	}
	switch {
	case f.Player != nil:
		return timerIndex(form, ofPlayer, string(*f.Player))
	case f.Batch != "":
		return timerIndex(form, ofBatch, f.Batch)
	}
	return timerIndex(form, ofAll, "")
}

// Timers yields the pending timers that come after the given one, by due time and then id.
func (s *State) Timers(after world.Timer) iter.Seq[PendingTimer] {
	return func(yield func(PendingTimer) bool) {
		for timer := range s.ScanTimers(TimerFilter{}, after) {
			if !yield(s.Timer(timer.ID)) {
				return
			}
		}
	}
}

// ScanTimers yields each timer that it looks at after the given one, by due time
// and then id, and whether the filter takes it. So a caller can bound its work.
// It looks at no others than those, except among the timers of entry format 1, and
// among a player's when the filter names a batch too.
func (s *State) ScanTimers(filter TimerFilter, after world.Timer) iter.Seq2[world.Timer, bool] {
	return func(yield func(world.Timer, bool) bool) {
		from := dueOrder(after)
		nextOld, stop := iter.Pull2(s.rows.Scan(duePrefix, from))
		defer stop()
		old, more := "", false
		if !filter.Failed {
			old, _, more = nextOld()
		}
		// yieldOld yields those of format 1 before a place, or all that are left.
		yieldOld := func(before string) bool {
			for ; more && (before == "" || old < before); old, _, more = nextOld() {
				if timer := s.Timer(world.TimerID(old[8:])).Timer; !yield(timer, filter.takes(timer)) {
					return false
				}
			}
			return true
		}
		for place, entry := range s.rows.Scan(filter.index(), from) {
			row := rows.Reader(entry)
			timer := world.Timer{ID: world.TimerID(place[8:]), Due: world.Time(rows.Unordered(place)), Batch: row.Text(), Player: world.PlayerID(row.Text())}
			if !yieldOld(place) || !yield(timer, filter.takes(timer)) {
				return
			}
		}
		yieldOld("")
	}
}

func (s *State) foldTimers(e *world.Event) bool {
	switch change := e.Change.(type) {
	case *world.TimerSet:
		timer := PendingTimer{Timer: change.Timer, Version: s.seq, Actor: e.Actor, Args: e.Text.Args, SetAt: change.Clock}
		if e.Format > 1 {
			timer.form = indexedPending
			// A timer that one player set for another must not depend on the first, who may be erased.
			if by := e.Actor.Player(); by != "" && by != change.Player {
				timer.Actor = world.System
			}
		}
		s.replaceTimer(PendingTimer{}, timer)
	case *world.BatchRan:
		if change.Timer != "" {
			s.replaceTimer(s.KeptTimer(change.Timer), PendingTimer{})
		}
	case *world.TimerCancelled:
		s.replaceTimer(s.KeptTimer(change.ID), PendingTimer{})
		s.advanceErasure(change.Player, func(e *Erasure) { e.timer = max(e.timer, change.ID) })
	case *world.TimerFailed:
		before, after := s.KeptTimer(change.ID), PendingTimer{}
		if change.Kept {
			after = before
			after.form, after.Code = indexedFailed, change.Code
		}
		s.replaceTimer(before, after)
	case *world.TimerRetried:
		before := s.KeptTimer(change.ID)
		if after := before; before.Version != 0 {
			after.form, after.Code, after.Version, after.Due, after.SetAt = indexedPending, "", s.seq, change.Due, change.Due
			s.replaceTimer(before, after)
		}
	default:
		return false
	}
	return true
}

// replaceTimer writes all rows of a timer that changes. One with no version is absent.
func (s *State) replaceTimer(before, after PendingTimer) {
	s.recountTimers(before, after)
	if before.Version != 0 {
		s.putTimer(before, "", "", "")
	}
	if after.Version != 0 {
		s.putTimer(after, after.row(), rows.Marked, string(rows.New().Text(after.Batch).Text(string(after.Player))))
	}
}

func (s *State) putTimer(t PendingTimer, row, mark, entry string) {
	s.rows.Put(timerPrefix+string(t.ID), row)
	if t.Player != "" {
		s.rows.Put(rows.Under(ownTimerPrefix, t.Player)+string(t.ID), mark)
	}
	place := dueOrder(t.Timer)
	if t.form == unindexed {
		s.rows.Put(duePrefix+place, mark)
		return
	}
	s.rows.Put(timerIndex(t.form, ofAll, "")+place, entry)
	s.rows.Put(timerIndex(t.form, ofBatch, t.Batch)+place, entry)
	s.rows.Put(timerIndex(t.form, ofPlayer, string(t.Player))+place, entry)
}

// timerCounts is the row that comes with the first indexed timer. From then on no
// unindexed one is set, so those that are left and those that have gone have a fixed sum.
type timerCounts struct {
	stored                         bool
	pending, failed, unindexedGone int64
}

func (s *State) timerCounts() timerCounts {
	row := rows.Reader(s.rows.Get(timerCountsKey))
	stored := row != ""
	return timerCounts{stored, row.Signed(), row.Signed(), row.Signed()}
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
	s.rows.Put(timerCountsKey, string(rows.New().Signed(counts.pending).Signed(counts.failed).Signed(counts.unindexedGone)))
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
	if s.rows.Get(key) == "" && (limit <= 0 || change < 0) {
		return
	}
	row := ""
	if count := s.CountTimersOf(player, limit) + change; count > 0 {
		row = string(rows.New().Signed(count))
	}
	s.rows.Put(key, row)
}

// CountTimersOf returns how many timers a player has, pending or failed. It may
// stop counting once it is past most.
//
// Deprecated: It is only for the node's rules. Use [State.TimersOf].
func (s *State) CountTimersOf(player world.PlayerID, most int64) (count int64) {
	if row := rows.Reader(s.rows.Get(ownCountPrefix + string(player))); row != "" {
		return row.Signed()
	}
	for range s.rows.Scan(rows.Under(ownTimerPrefix, player), "") {
		count++
		if count > most {
			break
		}
	}
	return count
}

// A count of the unindexed timers is reused for recountRatio times as long as it took.
const recountRatio = 50

// A TimerCounter counts the timers of one world. Its zero value is ready, and
// safe for concurrent use.
//
// No row counts the timers of entry format 1, so it counts their keys: once, if
// no more can be set, and otherwise in at most a fiftieth of the time.
//
// Deprecated: It is only for the node's metrics. Use [State.ScanTimers].
type TimerCounter struct {
	mu        sync.Mutex
	unindexed int64 // including those that had gone
	final     bool
	seq       world.Seq
	expires   time.Time
}

// Count returns how many timers are pending, and how many have failed.
//
// Deprecated: It is only for the node's metrics. Use [State.ScanTimers].
func (c *TimerCounter) Count(s *State) (pending, failed int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	counts, began := s.timerCounts(), time.Now()
	if counts.stored != c.final || !c.final && c.seq != s.seq && began.After(c.expires) {
		unindexed := counts.unindexedGone
		for range s.rows.Scan(duePrefix, "") {
			unindexed++
		}
		if s.Err() == nil {
			c.unindexed, c.final, c.seq, c.expires = unindexed, counts.stored, s.seq, began.Add(recountRatio*time.Since(began))
		}
	}
	return counts.pending + c.unindexed - counts.unindexedGone, counts.failed
}

// timerRowsWithText returns the row in which an event has put a timer's arguments.
func timerRowsWithText(e *world.Event) []string {
	if timer, set := e.Change.(*world.TimerSet); set {
		return []string{timerPrefix + string(timer.ID)}
	}
	return nil
}

func (s *State) digestTimers(d *digest.Hasher) {
	for _, failed := range []bool{false, true} {
		for place := range s.ScanTimers(TimerFilter{Failed: failed}, world.Timer{}) {
			t := s.KeptTimer(place.ID)
			d.Fact("timer", d.Fields().Text(string(t.ID)).Signed(int64(t.Due)).Text(t.Batch).
				Text(string(t.Player)).Text(t.Actor.String()).Text(string(t.Args)))
			if t.form != unindexed {
				d.Fact("timer state", d.Fields().Signed(int64(t.SetAt)).Flag(t.Failed()).Text(string(t.Code)))
			}
		}
	}
}
