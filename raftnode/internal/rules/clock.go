package rules

import (
	"time"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

// ClockTolerance is how far a stamp may lie behind log time and still be taken
// for it. Entries are not stamped quite in order, and no two clocks quite agree.
const ClockTolerance = time.Second

// Clock returns the time from which an entry with this stamp measures delays and
// allowances. That is log time, unless a clock that was ahead has left it in the future.
func Clock(state *projections.State, stamp Stamp) world.Time {
	if stamp.Format.MeasuresByStamp() && stamp.Time.Add(ClockTolerance) < state.Time() {
		return stamp.Time
	}
	return max(stamp.Time, state.Time())
}

func (t *turn) clock() world.Time { return Clock(t.State, t.stamp) }
