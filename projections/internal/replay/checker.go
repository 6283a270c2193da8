package replay

import (
	"errors"
	"fmt"

	"example.com/cadastre/eventlog/world"
)

// A Checker refuses events that no rule lets through, and so no fold expects: a
// file of events may come from anyone. The zero Checker stands before event 1.
type Checker struct{ hadCity bool }

// CheckEvent checks the next event against the grid and the stats that were ever declared.
func (c *Checker) CheckEvent(e *world.Event, grid world.Grid, statNumbers map[string]int) error {
	var counters world.Counters
	switch change := e.Change.(type) {
	case *world.StatsAdded:
		counters = change.Deltas
	case *world.PlayerBanned:
		counters = change.Share
	case *world.PlayerUnbanned:
		counters = change.Share
	}
	for _, counter := range counters {
		if _, known := statNumbers[counter.Stat]; !known {
			return fmt.Errorf("the stat %.64q was never declared", counter.Stat)
		}
	}
	city := e.Change.About().City
	c.hadCity = c.hadCity || city.Level() == world.LevelCity
	return grid.Check(city)
}

// CheckGrid checks the grid after an event against the one before it.
func (c *Checker) CheckGrid(before, after world.Grid) error {
	if c.hadCity && before != after {
		return errors.New("it changes the grid under the cities")
	}
	return nil
}
