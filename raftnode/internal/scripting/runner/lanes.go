package runner

import (
	"iter"
	"time"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/scripting/drafts"
)

const (
	// fairShare is how much running time one player's timers get, in one backlog,
	// before those of others may pass them.
	fairShare = 250 * time.Millisecond
	// leastCost is what a run counts for, however quick its script: it is also committed.
	leastCost = fairShare / 1000
	// heldPause is how long a lane rests when its timers cannot run.
	heldPause = 100 * time.Millisecond
)

// A lane is a place among the pending timers. None before it is the lane's to run.
// To seek from there skips the tombstones of those that have fired.
type lane struct {
	player     *world.PlayerID // nil for the common lane
	after      world.Timer
	restsUntil time.Time
}

func (l *lane) scan(state *projections.State) iter.Seq2[world.Timer, bool] {
	return state.ScanTimers(projections.TimerFilter{Player: l.player}, l.after)
}

// lanes decide which due timers run next. All go through the common lane, in order,
// except those of a player who has had more than their share or whose timers cannot
// run. Such a player has a lane of their own until they have caught up. Timers for
// no player count as one player's.
type lanes struct {
	// Only timers that are due before the horizon fire, and none that is set later
	// can be: so they keep their order.
	horizon world.Time
	common  lane
	aside   map[world.PlayerID]*lane
	turns   []*lane // those aside, the next first
	// used is each player's running time since the common lane was last empty.
	used map[world.PlayerID]time.Duration
	// owed is how long the common lane runs before one aside has its turn.
	owed time.Duration
	// unrecorded holds the failures that an entry of format 1 could only record by
	// dropping the timer. Those timers stay pending, and are passed over.
	unrecorded map[world.TimerID]*drafts.Draft
}

func newLanes() lanes {
	return lanes{aside: map[world.PlayerID]*lane{}, used: map[world.PlayerID]time.Duration{}, unrecorded: map[world.TimerID]*drafts.Draft{}}
}

func (ls *lanes) rewind() {
	ls.horizon, ls.common.after = 0, world.Timer{}
	for _, l := range ls.turns {
		l.after = world.Timer{}
	}
}

// isHeld reports whether a player's timers must wait, however long they have been due.
func isHeld(state *projections.State, player world.PlayerID) bool {
	return player != "" && (state.Player(player).Banned || state.Erasing(player))
}

// choose returns the lane to run, if one has a timer before the horizon, and when
// the first timer past the horizon is due, of those that it saw.
func (l *timerLoop) choose(state *projections.State) (ready *lane, next world.Time) {
	next = l.advance(state, &l.common)
	if next < l.horizon {
		if ready, next = &l.common, never; l.owed > 0 {
			return ready, next
		}
	} else if l.owed = 0; len(l.used) > 0 {
		l.used = map[world.PlayerID]time.Duration{}
	}
	now := time.Now()
	for range len(l.turns) {
		own := l.turns[0]
		l.turns = append(l.turns[1:], own)
		switch {
		case now.Before(own.restsUntil):
		case isHeld(state, *own.player):
			own.restsUntil = now.Add(heldPause)
		case l.advance(state, own) < l.horizon:
			return own, next
		default:
			// Their later timers are past the horizon, which the common lane has not crossed.
			delete(l.aside, *own.player)
			l.turns = l.turns[:len(l.turns)-1]
		}
	}
	return ready, next
}

// advance moves a lane up to its first timer, or else to the horizon, and returns
// when the next timer from there is due.
func (l *timerLoop) advance(state *projections.State, in *lane) world.Time {
	due := never
	for timer, taken := range in.scan(state) {
		if timer.Due >= l.horizon || taken && l.runsIn(state, in, timer) {
			due = timer.Due
			break
		}
		in.after = timer
	}
	if reached := min(due, l.horizon); reached > in.after.Due {
		in.after = world.Timer{Due: reached}
	}
	return due
}

// runsIn reports whether a due timer that a lane has come to is that lane's to run.
func (l *timerLoop) runsIn(state *projections.State, in *lane, timer world.Timer) bool {
	if in.player == nil && l.aside[timer.Player] != nil {
		return false
	}
	if isHeld(state, timer.Player) {
		l.setAside(timer.Player).restsUntil = time.Now().Add(heldPause)
		return false
	}
	failure := l.unrecorded[timer.ID]
	return failure == nil || l.format.KeepsFailedTimers() || failure.Batch.Version != state.Batch(timer.Batch).Version
}

// setAside returns a player's own lane. A new one starts where the common lane is.
func (ls *lanes) setAside(player world.PlayerID) *lane {
	if ls.aside[player] == nil {
		ls.aside[player] = &lane{player: &player, after: ls.common.after}
		ls.turns = append(ls.turns, ls.aside[player])
	}
	return ls.aside[player]
}

// charge books a lane's turn, and returns the players whom it took past their share.
func (ls *lanes) charge(in *lane, costs map[world.PlayerID]time.Duration, took time.Duration) (past []world.PlayerID) {
	if in.player != nil {
		ls.owed = took
		return nil
	}
	ls.owed -= took
	for player, cost := range costs {
		if ls.used[player] += cost; ls.used[player] > fairShare {
			delete(ls.used, player)
			ls.setAside(player)
			past = append(past, player)
		}
	}
	return past
}
