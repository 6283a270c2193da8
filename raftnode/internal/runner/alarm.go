package runner

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/drafts"
)

const (
	never world.Time = math.MaxInt64
	// longestSleep covers what rings no alarm: a step of the clock, and a timer
	// that was committed after its caller had given up.
	longestSleep = time.Second
)

// An alarm lets the leader sleep until the first timer is due. Only batches set
// timers, so it need not watch other writes, and they cost it nothing.
type alarm struct {
	setFor atomic.Int64 // a world.Time
	rung   chan struct{}
}

func newAlarm() alarm { return alarm{rung: make(chan struct{}, 1)} }

// reset comes before each look at the timers, so that one which the look misses rings.
func (a *alarm) reset() { a.setFor.Store(int64(never)) }

// sleep returns once the given time has passed, or an earlier timer may have been set.
func (a *alarm) sleep(ctx context.Context, due world.Time) {
	a.setFor.Store(int64(due))
	due = min(due, world.TimeOf(time.Now().Add(longestSleep)))
	select {
	case <-time.After(time.Until((due + 1).UTC())):
	case <-a.rung:
	case <-ctx.Done():
	}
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
