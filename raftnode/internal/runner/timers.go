package runner

import (
	"context"
	"time"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/drafts"
)

// failurePause is how long timers rest when the node cannot commit them.
const failurePause = 100 * time.Millisecond

// A clock is one lead's place among the timers.
type clock struct {
	*Runner
	// No pending timer is due before this, nor will any be. To seek from here
	// skips the tombstones of those that have fired.
	from world.Time
}

// FireTimers runs each timer when it is due, until the context ends. The node
// must lead. That a timer fires once is the state machine's doing, not this loop's.
func (r *Runner) FireTimers(ctx context.Context) {
	r.firing.Lock()
	defer r.firing.Unlock()
	for c := (clock{Runner: r}); ctx.Err() == nil; {
		if err := c.tick(ctx); err != nil {
			select {
			case <-time.After(failurePause):
			case <-ctx.Done():
			}
		}
	}
}

// tick commits some timers that are due, or else sleeps until one may be.
func (c *clock) tick(ctx context.Context) error {
	c.alarm.reset()
	first, horizon, err := c.look()
	if err != nil {
		return c.unapplied(err)
	}
	// Only timers that are due before the horizon fire, and none that is set later
	// can be: so they keep their order. Log time is such a horizon. The wall clock
	// is one as soon as the entries in flight, with their earlier stamps, have landed.
	if first >= horizon {
		if horizon = world.TimeOf(time.Now()); first >= horizon {
			c.alarm.sleep(ctx, first)
			return nil
		}
		if err := c.node.Alone(ctx, func(Propose) error { return nil }); err != nil {
			return err
		}
	}

	v := volley{Runner: c.Runner, from: c.from, horizon: horizon, failures: map[world.TimerID]*drafts.Draft{}}
	p, err := c.settle(ctx, task{timers: true, waiting: ctx, compose: func(bool) (plan, error) { return v.compose(ctx) }})
	if err != nil {
		return err
	}
	for _, draft := range p.drafts {
		c.journal.ran(draft)
	}
	return nil
}

// look returns when the first timer is due, and the log's time.
func (c *clock) look() (first, logTime world.Time, err error) {
	err = c.node.Read(func(view *projections.View) error {
		first, logTime = never, view.Time()
		for timer := range view.Timers(world.Timer{Due: c.from}) {
			first = timer.Due
			break
		}
		return nil
	})
	if err == nil {
		c.from = min(first, logTime)
	}
	return first, logTime, err
}
