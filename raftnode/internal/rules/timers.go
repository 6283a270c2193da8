package rules

import (
	"cmp"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

func init() {
	register(rule[*world.Schedule]{
		decide: noResult((*turn).schedule),
		needs: func(c *world.Schedule, _ bool) Format {
			if c.NamesPlayer {
				return second
			}
			return First
		},
		writesFor: func(_ *turn, c *world.Schedule) []world.PlayerID { return players(c.Player) },
		checkNames: func(t *turn, c *world.Schedule) error {
			if isDots(c.ID) {
				return refuseDots("a timer's id", c.ID)
			}
			return t.checkNewPlayerAndSender(c.Player)
		},
	})
	register(rule[*world.CancelTimer]{
		decide: noResult((*turn).cancelTimer),
		needs: func(_ *world.CancelTimer, inScript bool) Format {
			if inScript {
				return First
			}
			return second
		},
		writesFor: func(t *turn, c *world.CancelTimer) []world.PlayerID { return players(t.KeptTimer(c.ID).Player) },
	})
	register(rule[*world.FailTimer]{
		decide:    noResult((*turn).failTimer),
		writesFor: func(t *turn, c *world.FailTimer) []world.PlayerID { return players(t.KeptTimer(c.ID).Player) },
		// The leader bounds the lists of timers that it makes.
		traits: traits{ignoresCostLimit: true},
	})
	register(rule[*world.RetryTimer]{
		decide:    noResult((*turn).retryTimer),
		needs:     since[*world.RetryTimer](second),
		writesFor: func(t *turn, c *world.RetryTimer) []world.PlayerID { return players(t.KeptTimer(c.ID).Player) },
	})
}

func (t *turn) schedule(c *world.Schedule) error {
	if err := cmp.Or(t.inScript(), c.ID.Check(), c.Args.CheckSize("a timer's args")); err != nil {
		return err
	}
	switch {
	case c.DelayMillis < 0 || c.DelayMillis > world.MaxTimerDelay.Milliseconds():
		return world.Reject(world.Invalid, "a timer's delay must be 0 to %d seconds", world.MaxTimerDelay.Milliseconds()/1000)
	case t.Batch(c.Batch).Version == 0:
		return world.Reject(world.NotFound, "there is no batch %.64q to schedule", c.Batch)
	case t.Batch(c.Batch).ReadOnly:
		return world.Reject(world.Invalid, "the batch %q is read-only, so a timer of it could do nothing", c.Batch)
	case c.Player != "" && c.Player.Check() != nil:
		return c.Player.Check()
	case t.KeptTimer(c.ID).Version != 0:
		return world.Reject(world.Invalid, "the timer %q is pending already", c.ID)
	}
	set := &world.TimerSet{Timer: world.Timer{ID: c.ID, Due: t.clock() + world.Time(c.DelayMillis), Batch: c.Batch, Player: t.playerOf(c)}}
	if t.stamp.Format.MeasuresByStamp() {
		set.Clock = t.clock()
	}
	t.emit(set, world.Text{Args: c.Args})
	return nil
}

// playerOf returns for whom a script's timer will run.
func (t *turn) playerOf(c *world.Schedule) world.PlayerID {
	if c.NamesPlayer {
		return c.Player
	}
	return t.batch.Player
}

// CheckTimerLimit refuses one more timer for a player who is at max_timers_per_player.
// The timer that is firing, if any, makes room for its successor. Failed timers count,
// or a script that multiplies at the limit would leave failed ones without end.
func CheckTimerLimit(state *projections.State, player world.PlayerID, firing world.TimerID) error {
	limit := state.Settings().MaxTimersPerPlayer
	if limit <= 0 || player == "" {
		return nil
	}
	held := state.CountTimersOf(player, limit)
	if firing != "" && state.Timer(firing).Player == player {
		held--
	}
	if held >= limit {
		return world.Reject(world.TimerLimit, "player %q has as many timers as max_timers_per_player allows, which is %d", player, limit)
	}
	return nil
}

func (t *turn) cancelTimer(c *world.CancelTimer) error {
	if t.batch == nil && t.stamp.Format.KeepsFailedTimers() {
		return t.cancelAsAdmin(c.ID)
	}
	err := t.inScript()
	if timer := t.Timer(c.ID); err == nil && timer.Version != 0 {
		t.record(&world.TimerCancelled{Timer: timer.Timer})
	}
	return err
}

func (t *turn) cancelAsAdmin(id world.TimerID) error {
	timer, err := t.timerForAdmin(id)
	if err == nil {
		t.record(&world.TimerCancelled{Timer: timer.Timer})
	}
	return err
}

func (t *turn) retryTimer(c *world.RetryTimer) error {
	timer, err := t.timerForAdmin(c.ID)
	switch {
	case err != nil:
		return err
	case t.actor.Role == world.RoleSystem:
		// The leader only brings a pending timer forward. One that has failed waits for an admin.
		if timer.Failed() || timer.Due <= t.clock() {
			return nil
		}
	case !timer.Failed():
		return world.Reject(world.NotFound, "the timer %q is pending, and has not failed", c.ID)
	}
	timer.Due = t.clock()
	t.record(&world.TimerRetried{Timer: timer.Timer})
	return nil
}

func (t *turn) timerForAdmin(id world.TimerID) (projections.PendingTimer, error) {
	timer, err := t.KeptTimer(id), cmp.Or(t.require(world.RoleAdmin), id.Check())
	if err == nil && timer.Version == 0 {
		err = world.Reject(world.NotFound, "there is no timer %q; it may have fired, or been cancelled", id)
	}
	return timer, err
}

func (t *turn) failTimer(c *world.FailTimer) error {
	timer, err := t.dueTimer(c.ID)
	if err = cmp.Or(err, t.unchanged(t.Batch(timer.Batch), c.Version, c.Reads)); err == nil {
		defer t.actAs(t.actor)
		t.actor = timer.Actor
		t.record(&world.TimerFailed{Timer: timer.Timer, Code: c.Code, Kept: t.stamp.Format.KeepsFailedTimers()})
	}
	return err
}

// dueTimer makes a timer fire once: it stops being pending with its effects, so a second try finds none.
func (t *turn) dueTimer(id world.TimerID) (projections.PendingTimer, error) {
	timer, err := t.Timer(id), t.require(world.RoleSystem)
	now := t.now
	if t.stamp.Format.MeasuresByStamp() {
		now = t.stamp.Time
	}
	switch {
	case err != nil:
	case timer.Version == 0:
		err = world.Reject(world.NotFound, "the timer %q is not pending", id)
	case timer.Due > now:
		err = world.Reject(world.Stale, "the timer %q is not due", id)
	case t.Settings().Paused:
		err = world.Reject(world.Stale, "the timer %q waits while the world is paused", id)
	case t.stamp.Format.KeepsFailedTimers() && t.Player(timer.Player).Banned:
		err = world.Reject(world.Stale, "the timer %q waits while its player is banned", id)
	}
	return timer, err
}

func (t *turn) inScript() error {
	if t.batch == nil {
		return world.Reject(world.Forbidden, "only a batch sets and cancels timers")
	}
	return nil
}
