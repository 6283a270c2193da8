// Package replay owns what folding a history outside a node needs: a temporary
// database that bounds the memory used, and the checks on events from a file.
//
// It must not fold events, and never opens a node's database.
package replay

import (
	"errors"
	"sync"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/projections/internal/database"
	"example.com/cadastre/projections/internal/rows"
)

// Storage holds up to twice this much of the changed rows in memory.
const (
	spillRows  = 1 << 19
	spillBytes = 64 << 20
)

// Storage bounds the memory of a Layer by moving its rows to a temporary database.
type Storage struct {
	db      *pebble.DB
	layer   *rows.Layer
	written *keyFilter

	spilling sync.WaitGroup
	spilled  rows.Layer // the rows that are being written; empty between spills
	keys     []string   // of spilled
}

// Open makes a database in an empty directory, and puts it beneath an empty Layer.
func Open(dir string, o database.Options, layer *rows.Layer) (*Storage, error) {
	options := database.NewWatcher(o).StateOptions()
	defer options.Cache.Unref()
	options.DisableWAL = true
	// Few reads get past the key filter, so compacting often would cost more than it saves.
	options.L0CompactionThreshold, options.L0StopWritesThreshold = 96, 192
	db, err := pebble.Open(dir, options)
	if err != nil {
		return nil, err
	}
	s := &Storage{db: db, layer: layer, written: newKeyFilter(), spilled: rows.Over(&rows.Source{})}
	*layer = rows.Over(&rows.Source{DB: db, MayHold: s.written.mayHold})
	return s, nil
}

// Full reports whether it is time to Spill.
func (s *Storage) Full() bool {
	return s.layer.ChangedRows() >= spillRows || s.layer.ChangedBytes() >= spillBytes
}

// Spill writes the changed rows in the background. The Layer can still read them meanwhile.
func (s *Storage) Spill() {
	s.finishSpill()
	s.layer.MoveChangesTo(&s.spilled)
	s.spilling.Go(func() {
		staged := s.db.NewBatch()
		s.keys = s.spilled.Stage(staged, s.keys)
		s.spilled.Fail(errors.Join(staged.Commit(pebble.NoSync), staged.Close()))
	})
}

// Flush returns once the database has every row. An error goes to the Layer.
func (s *Storage) Flush() {
	s.Spill()
	s.finishSpill()
}

func (s *Storage) finishSpill() {
	s.spilling.Wait()
	for _, key := range s.keys {
		s.written.add(key)
	}
	s.keys = s.keys[:0]
	s.layer.Fail(s.spilled.Err())
	s.layer.ForgetParent()
	s.spilled.Clear()
}

// Close closes the database.
func (s *Storage) Close() error {
	s.spilling.Wait()
	return s.db.Close()
}
