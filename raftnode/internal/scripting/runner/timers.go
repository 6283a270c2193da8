package runner

import (
	"context"
	"sync"
	"time"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/clock"
	"example.com/cadastre/raftnode/internal/rules"
)

const (
	// failurePause is how long timers rest when the node cannot commit them.
	failurePause = 100 * time.Millisecond
	// rewindInterval bounds the wait of a timer that was set behind the lanes, by a
	// step of the clock that went unseen or by an entry that was long on its way.
	rewindInterval = time.Minute
	// horizonAge is how far the horizon may trail the clock while timers keep the loop busy.
	horizonAge = 100 * time.Millisecond
)

// A timerLoop is one lead's work on the timers.
type timerLoop struct {
	*Runner
	lanes
	format  rules.Format
	now     world.Time // at the last tick
	rewound time.Time
}

// FireTimers runs each timer when it is due, until the context ends. The node
// must lead. That a timer fires once is the state machine's doing, not this loop's.
func (r *Runner) FireTimers(ctx context.Context) {
	r.firing.Lock()
	defer r.firing.Unlock()
	var correcting sync.WaitGroup
	defer correcting.Wait()
	correcting.Go(func() { r.correctDueTimes(ctx) })
	for loop := (timerLoop{Runner: r, lanes: newLanes()}); ctx.Err() == nil; {
		if err := loop.tick(ctx); err != nil {
			rest(ctx, failurePause)
		}
	}
}

func rest(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// tick commits some timers that are due, or else sleeps until one may be.
func (l *timerLoop) tick(ctx context.Context) error {
	l.alarm.reset()
	changed := l.node.Changed()
	l.readClock()
	var ready *lane
	next := never
	err := l.node.Read(func(view *projections.View) error {
		if view.Settings().Paused {
			return nil
		}
		// Log time is a horizon, unless it is ahead of the clock.
		if view.Time() <= l.now {
			l.horizon = max(l.horizon, view.Time())
		}
		ready, next = l.choose(&view.State)
		return nil
	})
	switch {
	case err != nil:
		l.rewind() // what the lanes passed over is void
		return l.unapplied(err)
	case next < l.now && (ready == nil || l.horizon.Add(horizonAge) < l.now):
		// The clock is a horizon as soon as the entries in flight, with their earlier stamps, have landed.
		if err := l.node.Alone(ctx, func(Propose) error { return nil }); err != nil {
			return err
		}
		l.horizon = l.now
		if ready == nil {
			return nil
		}
	case ready == nil:
		l.alarm.sleep(ctx, next, changed)
		return nil
	}
	return l.fire(ctx, ready)
}

// readClock starts the lanes afresh if timers may lie behind them.
func (l *timerLoop) readClock() {
	now, format := clock.Now(), l.node.Format()
	if now < l.now || format != l.format || time.Since(l.rewound) > rewindInterval {
		l.rewind()
		l.rewound = time.Now()
	}
	l.now, l.format = now, format
}

// fire commits the next few timers of a lane.
func (l *timerLoop) fire(ctx context.Context, from *lane) error {
	began, group := time.Now(), newTimerGroup(l, from)
	p, err := l.settle(ctx, task{timers: true, waiting: ctx, compose: func(bool) (plan, error) { return group.compose(ctx) }})
	for _, player := range l.charge(from, group.costs, time.Since(began)) {
		l.journal.setAside(player)
	}
	if err != nil {
		return err
	}
	for _, draft := range p.drafts {
		delete(l.unrecorded, draft.Timer)
		l.journal.ran(draft)
	}
	return nil
}
