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
	// failurePause is how long timers wait when the node cannot commit them.
	failurePause = 100 * time.Millisecond
	// rewindInterval bounds the wait of a timer that was set behind the cursors, by a
	// step of the clock that went unseen or by an entry that was long on its way.
	rewindInterval = time.Minute
	// cutoffAge is how far the cutoff may trail the clock while timers keep the loop busy.
	cutoffAge = 100 * time.Millisecond
)

// A timerLoop fires timers for as long as the node leads.
type timerLoop struct {
	*Runner
	cursors
	format  rules.Format
	now     world.Time // at the last tick
	rewound time.Time
}

// FireTimers runs each timer when it is due, until the context ends. The node
// must lead. The state machine, and not this loop, makes sure that a timer fires once.
func (r *Runner) FireTimers(ctx context.Context) {
	r.firing.Lock()
	defer r.firing.Unlock()
	var correcting sync.WaitGroup
	defer correcting.Wait()
	correcting.Go(func() { r.correctDueTimes(ctx) })
	for loop := (timerLoop{Runner: r, cursors: newCursors()}); ctx.Err() == nil; {
		if err := loop.tick(ctx); err != nil {
			pause(ctx, failurePause)
		}
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// tick commits some timers that are due, or else sleeps until one may be.
func (l *timerLoop) tick(ctx context.Context) error {
	l.sleeper.reset()
	changed := l.node.Changed()
	l.readClock()
	var ready *cursor
	next := never
	err := l.node.Read(func(view *projections.View) error {
		if view.Settings().Paused {
			return nil
		}
		// No later entry has an earlier time, so the cutoff can move up to log time, unless that is ahead of the clock.
		if view.Time() <= l.now {
			l.cutoff = max(l.cutoff, view.Time())
		}
		ready, next = l.choose(&view.State)
		return nil
	})
	switch {
	case err != nil:
		l.rewind() // the cursors may have moved on a read that failed
		return l.asRejection(err)
	case next < l.now && (ready == nil || l.cutoff.Add(cutoffAge) < l.now):
		// The cutoff can move up to the clock once the entries in flight, which have earlier stamps, are applied.
		if err := l.node.Alone(ctx, func(Propose) error { return nil }); err != nil {
			return err
		}
		l.cutoff = l.now
		if ready == nil {
			return nil
		}
	case ready == nil:
		l.sleeper.sleep(ctx, next, changed)
		return nil
	}
	return l.fire(ctx, ready)
}

// readClock starts the cursors afresh if timers may lie behind them.
func (l *timerLoop) readClock() {
	now, format := clock.Now(), l.node.Format()
	if now < l.now || format != l.format || time.Since(l.rewound) > rewindInterval {
		l.rewind()
		l.rewound = time.Now()
	}
	l.now, l.format = now, format
}

// fire commits the next few timers of a cursor.
func (l *timerLoop) fire(ctx context.Context, from *cursor) error {
	began, group := time.Now(), newTimerGroup(l, from)
	p, err := l.commit(ctx, task{timers: true, waiting: ctx, compose: func(footing) (plan, error) { return group.compose(ctx) }})
	for _, player := range l.charge(from, group.costs, time.Since(began)) {
		l.runLog.setAside(player)
	}
	if err != nil {
		return err
	}
	for _, draft := range p.drafts {
		delete(l.unrecorded, draft.Timer)
		l.runLog.ran(draft)
	}
	return nil
}
