package projections

import (
	"errors"
	"fmt"
	"sync"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog/world"
)

// A Replay holds up to twice this much of its changed rows in memory.
const (
	replayRows  = 1 << 19
	replayBytes = 64 << 20
)

// A Replay folds a history of any length in bounded memory. It keeps only the
// views, in a database that is of no use once it is closed.
type Replay struct {
	state   State
	db      *pebble.DB
	settled bool // a city has been placed

	spilling sync.WaitGroup
	keys     []string          // of the last spill
	spare    map[string]string // emptied, to take the next rows without growing
}

// NewReplay starts before event 1, in an empty directory that the caller removes.
func NewReplay(dir string, o Options) (*Replay, error) {
	options := stateOptions(o.withDefaults())
	defer options.Cache.Unref()
	options.DisableWAL = true
	// Few reads get past the sieve, so compacting often would cost more than it saves.
	options.L0CompactionThreshold, options.L0StopWritesThreshold = 96, 192
	db, err := pebble.Open(dir, options)
	if err != nil {
		return nil, err
	}
	r := &Replay{state: *NewState(), db: db}
	r.state.source.reader, r.state.source.written = db, newSieve()
	return r, nil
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
	if len(r.state.changed) >= replayRows || r.state.changedBytes >= replayBytes {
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
	r.settle()
	return &r.state
}

// spill writes the changed rows in the background. Until settle, they are read as a parent's.
func (r *Replay) spill() {
	r.settle()
	spilled := &State{source: &source{}, changed: r.state.changed, dropped: r.state.dropped}
	r.state.parent, r.state.changed, r.state.dropped = spilled, r.spare, nil
	r.state.changedBytes, r.state.sorted = 0, nil
	r.spilling.Go(func() {
		staged := r.db.NewBatch()
		r.keys = spilled.stage(staged, r.keys[:0])
		spilled.source.fail(errors.Join(staged.Commit(pebble.NoSync), staged.Close()))
	})
}

func (r *Replay) settle() {
	r.spilling.Wait()
	if spilled := r.state.parent; spilled != nil {
		for _, key := range r.keys {
			r.state.source.written.add(key)
		}
		clear(spilled.changed)
		r.state.source.fail(spilled.Err())
		r.state.parent, r.spare = nil, spilled.changed
	}
}

// Close lets go of the directory.
func (r *Replay) Close() error {
	r.spilling.Wait()
	return r.db.Close()
}
