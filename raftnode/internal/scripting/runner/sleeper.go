package runner

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/clock"
	"example.com/cadastre/raftnode/internal/scripting/drafts"
)

const (
	never world.Time = math.MaxInt64
	// longestSleep bounds how late a step of the clock is noticed.
	longestSleep = time.Second
	// changeDelay is how long the leader sleeps through events that do not wake it.
	// Among them are a retry, an unban and the end of a pause.
	changeDelay = 100 * time.Millisecond
)

// A sleeper lets the leader sleep until the first timer is due. A batch that sets
// an earlier one wakes it.
type sleeper struct {
	until atomic.Int64 // a world.Time
	woken chan struct{}
}

func newSleeper() sleeper { return sleeper{woken: make(chan struct{}, 1)} }

// reset comes before each look at the timers, so that a timer which is set meanwhile ends the next sleep.
func (s *sleeper) reset() { s.until.Store(int64(never)) }

// sleep returns once the given time has passed, or an earlier timer may be due.
func (s *sleeper) sleep(ctx context.Context, due world.Time, changed <-chan struct{}) {
	s.until.Store(int64(due))
	now := clock.Now()
	wait := time.Duration(min(due, now.Add(longestSleep))+1-now) * time.Millisecond
	if s.wait(ctx, min(wait, changeDelay), nil) && wait > changeDelay {
		s.wait(ctx, wait-changeDelay, changed)
	}
}

// wait reports whether the whole time passed.
func (s *sleeper) wait(ctx context.Context, d time.Duration, changed <-chan struct{}) bool {
	select {
	case <-time.After(d):
		return true
	case <-changed:
	case <-s.woken:
	case <-ctx.Done():
	}
	return false
}

// wakeIfEarlier ends the sleep if a proposed draft sets a timer that is due before its end.
func (s *sleeper) wakeIfEarlier(draft *drafts.Draft) {
	for _, command := range draft.Commands {
		if timer, sets := command.(*world.Schedule); sets && int64(draft.Now)+timer.DelayMillis < s.until.Load() {
			select {
			case s.woken <- struct{}{}:
			default:
			}
		}
	}
}
