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
	// longestSleep covers a step of the clock.
	longestSleep = time.Second
	// changeDelay is how long the leader sleeps through events that ring no alarm.
	// Among them are a retry, an unban and the end of a pause.
	changeDelay = 100 * time.Millisecond
)

// An alarm lets the leader sleep until the first timer is due. A batch that sets
// an earlier one rings it.
type alarm struct {
	setFor atomic.Int64 // a world.Time
	rung   chan struct{}
}

func newAlarm() alarm { return alarm{rung: make(chan struct{}, 1)} }

// reset comes before each look at the timers, so that one which the look misses rings.
func (a *alarm) reset() { a.setFor.Store(int64(never)) }

// sleep returns once the given time has passed, or an earlier timer may be due.
func (a *alarm) sleep(ctx context.Context, due world.Time, changed <-chan struct{}) {
	a.setFor.Store(int64(due))
	now := clock.Now()
	wait := time.Duration(min(due, now.Add(longestSleep))+1-now) * time.Millisecond
	if a.wait(ctx, min(wait, changeDelay), nil) && wait > changeDelay {
		a.wait(ctx, wait-changeDelay, changed)
	}
}

// wait reports whether the whole time passed.
func (a *alarm) wait(ctx context.Context, d time.Duration, changed <-chan struct{}) bool {
	select {
	case <-time.After(d):
		return true
	case <-changed:
	case <-a.rung:
	case <-ctx.Done():
	}
	return false
}

// hearOf takes note of the timers in a draft that has been proposed.
func (a *alarm) hearOf(draft *drafts.Draft) {
	for _, command := range draft.Commands {
		if timer, sets := command.(*world.Schedule); sets && int64(draft.Now)+timer.DelayMillis < a.setFor.Load() {
			select {
			case a.rung <- struct{}{}:
			default:
			}
		}
	}
}
