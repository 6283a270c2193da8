package projections

import (
	"errors"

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
	state State
	db    *pebble.DB
	bytes int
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
	r.state.Fold(e)
	r.bytes += len(e.Text.Data) + len(e.Text.Private) + len(e.Text.Args)
	if len(r.state.changed) >= replayRows || r.bytes >= replayBytes {
		r.spill()
	}
	return r.state.Err()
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
