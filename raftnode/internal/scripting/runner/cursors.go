package runner

import (
	"iter"
	"time"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/scripting/drafts"
)

const (
	// playerBudget is how much running time one player's timers get, in one backlog,
	// before those of others may pass them.
	playerBudget = 250 * time.Millisecond
	// leastCost is the least time that a run counts for, as even a quick one must be committed.
	leastCost = playerBudget / 1000
	// heldPause is how long a cursor waits when its timers cannot run.
	heldPause = 100 * time.Millisecond
)

// A cursor is a place in the order of pending timers. It has run, or left to another
// cursor, all timers before it. A scan that starts there skips the deleted rows of those.
type cursor struct {
	player     *world.PlayerID // nil for the common cursor
	after      world.Timer
	waitsUntil time.Time
}

func (c *cursor) scan(state *projections.State) iter.Seq2[world.Timer, bool] {
	return state.ScanTimers(projections.TimerFilter{Player: c.player}, c.after)
}

// cursors decide which due timers run next. The common cursor runs all in order,
// except those of a player who has used up playerBudget or whose timers cannot run.
// Such a player is set aside: they have their own cursor until they have caught up.
// Timers for no player count as one player's.
type cursors struct {
	// Only timers that are due before the cutoff fire. No timer that is set later
	// can be due before it, so timers fire in order.
	cutoff world.Time
	common cursor
	aside  map[world.PlayerID]*cursor
	turns  []*cursor // those aside, the next first
	// used is each player's running time since the common cursor was last empty.
	used map[world.PlayerID]time.Duration
	// owed is how long the common cursor runs before one aside has its turn.
	owed time.Duration
	// unrecorded holds the failures that an entry of format 1 could only record by
	// dropping the timer. Those timers stay pending, and are passed over.
	unrecorded map[world.TimerID]*drafts.Draft
}

func newCursors() cursors {
	return cursors{aside: map[world.PlayerID]*cursor{}, used: map[world.PlayerID]time.Duration{}, unrecorded: map[world.TimerID]*drafts.Draft{}}
}

func (cs *cursors) rewind() {
	cs.cutoff, cs.common.after = 0, world.Timer{}
	for _, own := range cs.turns {
		own.after = world.Timer{}
	}
}

// isHeld reports whether a player's timers must wait, however long they have been due.
func isHeld(state *projections.State, player world.PlayerID) bool {
	return player != "" && (state.Player(player).Banned || state.Erasing(player))
}

// choose returns the cursor to run, if one has a timer before the cutoff, and when
// the first timer past the cutoff is due, of those that it saw.
func (l *timerLoop) choose(state *projections.State) (ready *cursor, next world.Time) {
	next = l.advance(state, &l.common)
	if next < l.cutoff {
		ready, next = &l.common, never
		if l.owed > 0 {
			return ready, next
		}
	} else {
		l.owed = 0
		if len(l.used) > 0 {
			l.used = map[world.PlayerID]time.Duration{}
		}
	}
	now := time.Now()
	for range len(l.turns) {
		own := l.turns[0]
		l.turns = append(l.turns[1:], own)
		switch {
		case now.Before(own.waitsUntil):
		case isHeld(state, *own.player):
			own.waitsUntil = now.Add(heldPause)
		case l.advance(state, own) < l.cutoff:
			return own, next
		default:
			// Their later timers are past the cutoff, which the common cursor has not crossed.
			delete(l.aside, *own.player)
			l.turns = l.turns[:len(l.turns)-1]
		}
	}
	return ready, next
}

// advance moves a cursor up to its first timer, or else to the cutoff, and returns
// when the next timer from there is due.
func (l *timerLoop) advance(state *projections.State, in *cursor) world.Time {
	due := never
	for timer, taken := range in.scan(state) {
		if timer.Due >= l.cutoff || taken && l.runsIn(state, in, timer) {
			due = timer.Due
			break
		}
		in.after = timer
	}
	if reached := min(due, l.cutoff); reached > in.after.Due {
		in.after = world.Timer{Due: reached}
	}
	return due
}

// runsIn reports whether a due timer that a cursor has come to is that cursor's to run.
func (l *timerLoop) runsIn(state *projections.State, in *cursor, timer world.Timer) bool {
	if in.player == nil && l.aside[timer.Player] != nil {
		return false
	}
	if isHeld(state, timer.Player) {
		l.setAside(timer.Player).waitsUntil = time.Now().Add(heldPause)
		return false
	}
	failure := l.unrecorded[timer.ID]
	return failure == nil || l.format.KeepsFailedTimers() || failure.Batch.Version != state.Batch(timer.Batch).Version
}

// setAside returns a player's own cursor. A new one starts where the common cursor is.
func (cs *cursors) setAside(player world.PlayerID) *cursor {
	if cs.aside[player] == nil {
		cs.aside[player] = &cursor{player: &player, after: cs.common.after}
		cs.turns = append(cs.turns, cs.aside[player])
	}
	return cs.aside[player]
}

// charge counts the time of a cursor's turn, and returns the players who have now used up playerBudget.
func (cs *cursors) charge(in *cursor, costs map[world.PlayerID]time.Duration, took time.Duration) (past []world.PlayerID) {
	if in.player != nil {
		cs.owed = took
		return nil
	}
	cs.owed -= took
	for player, cost := range costs {
		cs.used[player] += cost
		if cs.used[player] > playerBudget {
			delete(cs.used, player)
			cs.setAside(player)
			past = append(past, player)
		}
	}
	return past
}
