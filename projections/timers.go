package projections

import (
	"iter"

	"example.com/cadastre/eventlog/world"
)

// Each timer has a row under timerPrefix, the only one with its arguments, and an
// entry under ownTimerPrefix if it has a player. One that an entry of format 1 set
// is also under duePrefix, and nothing else is stored for it, since a build that
// knows only that format may open the store. All others are indexed and counted
// in the rows below.
const (
	timerIndexPrefix = "fi" // state, kind of index, name / due time, timer
	timerCountsKey   = "fn"
	ownCountPrefix   = "fp" // player; only while max_timers_per_player is set
	correctionKey    = "fc"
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
	row := rowReader(s.get(timerPrefix + string(id)))
	timer := world.Timer{ID: id, Due: world.Time(row.signed()), Batch: row.text(), Player: world.PlayerID(row.text())}
	return PendingTimer{timer, row.seq(), world.Actor{Role: world.Role(row.number()), Name: row.text()}, world.JSON(row.text()),
		world.Time(row.signed()), world.Code(row.text()), timerForm(row.number())}
}

func (t PendingTimer) row() string {
	row := newRow().signed(int64(t.Due)).text(t.Batch).text(string(t.Player)).
		number(uint64(t.Version)).number(uint64(t.Actor.Role)).text(t.Actor.Name).text(string(t.Args))
	if t.form != unindexed {
		row = row.signed(int64(t.SetAt)).text(string(t.Code)).number(uint64(t.form))
	}
	return string(row)
}

// TimersOf yields a player's timers, pending and failed, by id.
func (s *State) TimersOf(player world.PlayerID) iter.Seq[PendingTimer] {
	return scanAs(s, under(ownTimerPrefix, player), "", func(id, _ string) PendingTimer { return s.KeptTimer(world.TimerID(id)) })
}

func (s *State) foldTimer(e *world.Event) {
	switch change := e.Change.(type) {
	case *world.TimerSet:
		timer := PendingTimer{Timer: change.Timer, Version: s.seq, Actor: e.Actor, Args: e.Text.Args, SetAt: change.Clock}
		if e.Format > 1 {
			timer.form = indexedPending
		}
		s.replaceTimer(PendingTimer{}, timer)
	case *world.BatchRan:
		if change.Timer != "" {
			s.replaceTimer(s.KeptTimer(change.Timer), PendingTimer{})
		}
	case *world.TimerCancelled:
		s.replaceTimer(s.KeptTimer(change.ID), PendingTimer{})
		s.advanceErasure(change.Player, "", change.ID)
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
	}
}

// replaceTimer writes all rows of a timer that changes. One with no version is absent.
func (s *State) replaceTimer(before, after PendingTimer) {
	s.recountTimers(before, after)
	if before.Version != 0 {
		s.putTimer(before, "", "", "")
	}
	if after.Version != 0 {
		s.putTimer(after, after.row(), marked, string(newRow().text(after.Batch).text(string(after.Player))))
	}
}

func (s *State) putTimer(t PendingTimer, row, mark, entry string) {
	s.put(timerPrefix+string(t.ID), row)
	if t.Player != "" {
		s.put(under(ownTimerPrefix, t.Player)+string(t.ID), mark)
	}
	place := dueOrder(t.Timer)
	if t.form == unindexed {
		s.put(duePrefix+place, mark)
		return
	}
	s.put(timerIndex(t.form, ofAll, "")+place, entry)
	s.put(timerIndex(t.form, ofBatch, t.Batch)+place, entry)
	s.put(timerIndex(t.form, ofPlayer, string(t.Player))+place, entry)
}

func (s *State) digestTimers(d *digester) {
	for _, failed := range []bool{false, true} {
		for place := range s.ScanTimers(TimerFilter{Failed: failed}, world.Timer{}) {
			t := s.KeptTimer(place.ID)
			d.fact("timer", d.start().text(string(t.ID)).signed(int64(t.Due)).text(t.Batch).
				text(string(t.Player)).text(t.Actor.String()).text(string(t.Args)))
			if t.form != unindexed {
				d.fact("timer state", d.start().signed(int64(t.SetAt)).flag(t.Failed()).text(string(t.Code)))
			}
		}
	}
	if correction := s.ClockCorrection(); correction != (ClockCorrection{}) {
		d.fact("clock correction", d.start().signed(int64(correction.LogTime)).signed(int64(correction.Clock)))
	}
}
