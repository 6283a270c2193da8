package machine

import (
	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/datadir"
)

// Rotated returns the event that last rotated the secret, or 0 if none has.
func (m *Machine) Rotated() world.Seq { return m.store.Load().Rotated() }

// Sync keeps a crash from setting the state back past what it holds now. Until the
// write-ahead log was replayed, that would bring a retired secret back into use.
func (m *Machine) Sync() error {
	defer datadir.OnDiskPanic(m.options.Fatal)
	store := m.Hold()
	if store == nil {
		return errClosed
	}
	defer store.Release()
	return store.DB().LogData(nil, pebble.Sync)
}
