package rules

import (
	"cmp"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

func (t *turn) schedule(c *world.Schedule) error {
	if err := cmp.Or(t.inScript(), c.ID.Check(), c.Args.CheckSize("a timer's args")); err != nil {
		return err
	}
	switch {
	case c.DelayMillis < 0 || c.DelayMillis > world.MaxTimerDelay.Milliseconds():
		return world.Reject(world.Invalid, "a timer's delay must be 0 to %d seconds", world.MaxTimerDelay.Milliseconds()/1000)
	case t.Batch(c.Batch).Version == 0:
		return world.Reject(world.NotFound, "there is no batch %.64q to schedule", c.Batch)
	case t.Timer(c.ID).Version != 0:
		return world.Reject(world.Invalid, "the timer %q is pending already", c.ID)
	}
	timer := world.Timer{ID: c.ID, Due: t.now + world.Time(c.DelayMillis), Batch: c.Batch, Player: t.batch.Player}
	t.emit(&world.TimerSet{Timer: timer}, world.Text{Args: c.Args})
	return nil
}

func (t *turn) cancelTimer(c *world.CancelTimer) error {
	err := t.inScript()
	if timer := t.Timer(c.ID); err == nil && timer.Version != 0 {
		t.record(&world.TimerCancelled{Timer: timer.Timer})
	}
	return err
}

func (t *turn) failTimer(c *world.FailTimer) error {
	timer, err := t.dueTimer(c.ID)
	if err = cmp.Or(err, t.unchanged(t.Batch(timer.Batch), c.Version, c.Reads)); err == nil {
		defer t.actAs(t.actor)
		t.actor = timer.Actor
		t.record(&world.TimerFailed{Timer: timer.Timer, Code: c.Code})
	}
	return err
}

// dueTimer makes a timer fire once: its row goes with its effects, so a second try finds none.
func (t *turn) dueTimer(id world.TimerID) (projections.PendingTimer, error) {
	timer, err := t.Timer(id), t.require(world.RoleSystem)
	switch {
	case err != nil:
	case timer.Version == 0:
		err = world.Reject(world.NotFound, "the timer %q is not pending", id)
	case timer.Due > t.now:
		err = world.Reject(world.Stale, "the timer %q is not due", id)
	}
	return timer, err
}

func (t *turn) inScript() error {
	if t.batch == nil {
		return world.Reject(world.Forbidden, "only a batch sets and cancels timers")
	}
	return nil
}

func (t *turn) retryTimer(c *world.RetryTimer) error {
	return cmp.Or(t.require(world.RoleAdmin), world.Reject(world.NotFound, "the timer %q has not failed", c.ID))
}
