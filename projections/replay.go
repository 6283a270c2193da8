package projections

import (
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog/world"
)

// A Replay holds about this much of its changed rows in memory.
const (
	replayRows  = 1 << 20
	replayBytes = 128 << 20
)

// A Replay folds a history of any length in bounded memory. It keeps only the
// views, in a database that is of no use once it is closed.
type Replay struct {
	state   State
	db      *pebble.DB
	bytes   int  // of text, since the last spill
	settled bool // a city has been placed
}

// NewReplay starts before event 1, in an empty directory that the caller removes.
func NewReplay(dir string, o Options) (*Replay, error) {
	options := stateOptions(o.withDefaults())
	defer options.Cache.Unref()
	options.DisableWAL = true
	db, err := pebble.Open(dir, options)
	if err != nil {
		return nil, err
	}
	return &Replay{state: *NewState(), db: db}, nil
}

// Fold applies the next event.
func (r *Replay) Fold(e *world.Event) error {
	grid, settled := r.state.settings.Grid, r.settled
	if err := r.admit(e); err != nil {
		return err
	}
	if r.state.Fold(e); settled && r.state.settings.Grid != grid {
		return errors.New("it changes the grid under the cities")
	}
	r.bytes += len(e.Text.Data) + len(e.Text.Private) + len(e.Text.Args)
	if len(r.state.changed) >= replayRows || r.bytes >= replayBytes {
		r.spill()
	}
	return r.state.Err()
}

// admit refuses what no rule lets through, and so no fold expects. A file may come from anyone.
func (r *Replay) admit(e *world.Event) error {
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
		if _, known := r.state.statNumbers[counter.Stat]; !known {
			return fmt.Errorf("the stat %.64q was never declared", counter.Stat)
		}
	}
	city := e.Change.About().City
	r.settled = r.settled || city.Level() == world.LevelCity
	return r.state.settings.Grid.Check(city)
}

// State returns the views as of the last event. Look at its Err after reading.
func (r *Replay) State() *State {
	r.spill()
	return &r.state
}

func (r *Replay) spill() {
	staged := r.db.NewBatch()
	r.state.stage(staged, nil)
	r.state.source.fail(errors.Join(staged.Commit(pebble.NoSync), staged.Close()))
	r.state.source.reader, r.bytes = r.db, 0
}

// Close lets go of the directory.
func (r *Replay) Close() error { return r.db.Close() }
