package projections

import (
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/replay"
)

// A Replay folds a history of any length in bounded memory. It keeps only the
// views, in a database that is of no use once it is closed.
type Replay struct {
	state   State
	storage *replay.Storage
	checker replay.Checker
}

// NewReplay starts before event 1, in an empty directory that the caller removes.
func NewReplay(dir string, o Options) (*Replay, error) {
	r := &Replay{state: *NewState()}
	storage, err := replay.Open(dir, o.withDefaults(), &r.state.rows)
	if err != nil {
		return nil, err
	}
	r.storage = storage
	return r, nil
}

// Fold applies the next event.
func (r *Replay) Fold(e *world.Event) error {
	grid := r.state.settings.Grid
	if err := r.checker.CheckEvent(e, grid, r.state.statNumbers); err != nil {
		return err
	}
	r.state.Fold(e)
	if err := r.checker.CheckGrid(grid, r.state.settings.Grid); err != nil {
		return err
	}
	if r.storage.Full() {
		r.storage.Spill()
	}
	return r.state.Err()
}

// State returns the views as of the last event. Look at its Err after reading.
func (r *Replay) State() *State {
	r.storage.Flush()
	return &r.state
}

// Close closes the database, after which the directory can be removed.
func (r *Replay) Close() error { return r.storage.Close() }
