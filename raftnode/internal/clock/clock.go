// Package clock is where a node reads the time of day that it stamps entries
// with, fires timers by and compares with its peers'. Durations need none of it.
package clock

import (
	"time"

	"example.com/cadastre/eventlog/world"
)

// Now returns the time by this machine's clock, which may be wrong or go back.
func Now() world.Time { return world.TimeOf(time.Now()) }
