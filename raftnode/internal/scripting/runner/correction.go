package runner

import (
	"cmp"
	"context"
	"time"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/rules"
)

const (
	correctionInterval = 100 * time.Millisecond
	correctionTimers   = 1000 // looked at for one entry
)

// A correction begins when the leader finds log time ahead of its clock. A timer
// that was set in that future is due too late by as much, and a repeating one would
// stand still. Such a timer had its due time less log time left to wait. Once that
// has passed, by a duration that no step of the clock changes, it is made due.
type correction struct {
	logTime, clock world.Time
	seq            world.Seq
	began          time.Time
	after          world.Timer
	open           bool // timers may be left
}

// correctDueTimes runs until the context ends.
func (r *Runner) correctDueTimes(ctx context.Context) {
	for c := (correction{}); ctx.Err() == nil; {
		next, retries, more := c, &world.Group{}, false
		err := r.asRejection(r.node.Read(func(view *projections.View) (err error) {
			next.notice(view, r.stamp())
			retries.Commands, more, err = next.collect(view)
			return err
		}))
		if err == nil && len(retries.Commands) > 0 {
			_, err = r.node.Propose(ctx, world.Request{Actor: world.System, Command: retries})
		}
		if err == nil {
			c = next
		}
		if err != nil || !more {
			pause(ctx, correctionInterval)
		}
	}
}

// notice begins anew if log time has been left ahead again.
func (c *correction) notice(view *projections.View, stamp rules.Stamp) {
	if now := rules.Clock(&view.State, stamp); now < view.Time() && view.Time() != c.logTime {
		*c = correction{logTime: view.Time(), clock: now, seq: view.Seq(), began: time.Now(), after: world.Timer{Due: now}, open: true}
	}
}

// collect returns commands for some timers whose wait is over, and whether there may be more.
func (c *correction) collect(view *projections.View) (retries []world.Command, more bool, err error) {
	if !c.open {
		return nil, false, nil
	}
	reached, seen := c.logTime.Add(time.Since(c.began)), 0
	for timer := range view.Timers(c.after) {
		if timer.Due >= reached || seen == correctionTimers {
			return retries, timer.Due < reached, nil
		}
		c.after, seen = timer.Timer, seen+1
		if timer.Version > c.seq {
			continue
		}
		set, err := setAt(view, timer)
		if err != nil {
			return nil, false, err
		}
		if set > c.clock.Add(rules.ClockTolerance) {
			retries = append(retries, &world.RetryTimer{ID: timer.ID})
		}
	}
	c.open = false
	return retries, false, nil
}

func setAt(view *projections.View, timer projections.PendingTimer) (world.Time, error) {
	if timer.SetAt != 0 {
		return timer.SetAt, nil
	}
	record, err := view.EventLog().Get(timer.Version)
	event, openErr := record.Open()
	return event.Time, cmp.Or(err, openErr)
}
