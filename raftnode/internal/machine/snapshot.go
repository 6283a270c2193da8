package machine

import (
	"errors"
	"fmt"
	"io"

	"github.com/cockroachdb/pebble"
	"github.com/hashicorp/raft"

	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/datadir"
	"example.com/cadastre/raftnode/internal/snapshots"
)

// recordKey holds the position of the last snapshot. It lives in the state
// itself, so the one synced write that stores it makes all before it durable.
var recordKey = []byte("Nsnapshot")

var errClosed = errors.New("the node is closed")

func readRecord(db pebble.Reader) (snapshots.Position, error) {
	value, closer, err := db.Get(recordKey)
	if errors.Is(err, pebble.ErrNotFound) {
		return snapshots.Position{}, nil
	}
	if err != nil {
		return snapshots.Position{}, err
	}
	defer closer.Close()
	return snapshots.ParsePosition(value)
}

// Snapshot implements raft.FSM.
func (m *Machine) Snapshot() (raft.FSMSnapshot, error) { return snapshots.InPlace{}, nil }

// Recorded implements snapshots.State.
func (m *Machine) Recorded() snapshots.Position {
	m.recordMu.Lock()
	defer m.recordMu.Unlock()
	return m.recorded
}

// Record implements snapshots.State.
func (m *Machine) Record(position snapshots.Position) error {
	defer datadir.OnDiskPanic(m.options.Fatal)
	m.recordMu.Lock()
	defer m.recordMu.Unlock()
	if position.Index <= m.recorded.Index {
		return nil
	}
	if err := m.store.Load().DB().Set(recordKey, position.Append(nil), pebble.Sync); err != nil {
		return err
	}
	m.recorded = position
	return nil
}

// Found declares the state to be a snapshot at position, which is past all that
// has been applied. Raft must not be running.
func (m *Machine) Found(position snapshots.Position) error {
	m.position = position
	m.applied.Store(position.Index)
	return m.Record(position)
}

// Checkpoint implements snapshots.State. Entries go on being applied meanwhile,
// so the position is read from the copy.
func (m *Machine) Checkpoint(dir string) (snapshots.Position, error) {
	store := m.Hold()
	if store == nil {
		return snapshots.Position{}, errClosed
	}
	defer store.Release()
	if err := store.DB().Checkpoint(dir, pebble.WithFlushedWAL()); err != nil {
		return snapshots.Position{}, err
	}
	options := projections.PebbleOptions(m.options)
	options.ReadOnly = true
	copied, err := pebble.Open(dir, options)
	if err != nil {
		return snapshots.Position{}, err
	}
	defer copied.Close()
	encoded, err := projections.PositionOf(copied)
	if err != nil {
		return snapshots.Position{}, err
	}
	position, positionErr := snapshots.ParsePosition(encoded)
	recorded, recordErr := readRecord(copied)
	return position.Later(recorded), errors.Join(positionErr, recordErr)
}

// Restore switches to a state that a peer sent. Until the switch a crash leaves
// the old state whole, and after it the new one.
func (m *Machine) Restore(from io.ReadCloser) error {
	received, err := snapshots.ReadReceived(from)
	if err != nil {
		return err
	}
	store, err := m.openReceived(received)
	if err != nil {
		return errors.Join(err, m.dir.FS.RemoveAll(received.Dir))
	}
	m.recordMu.Lock()
	defer m.recordMu.Unlock()
	if err := m.dir.Switch(received.Dir); err != nil {
		// Nothing tells which of the two the next start will find.
		m.options.Fatal(fmt.Errorf("cannot switch to the snapshot: %w", err))
		panic(err)
	}
	old, oldPath := m.store.Load(), m.path
	m.adopt(store, received.Dir, received.Position, received.Position)
	m.retiring.Go(func() {
		if err := errors.Join(old.Close(), m.dir.FS.RemoveAll(oldPath)); err != nil {
			m.options.Logger.Warn("the former state stays on disk until the next start", "error", err)
		}
	})
	return nil
}

func (m *Machine) openReceived(received snapshots.Received) (*projections.Store, error) {
	store, err := projections.Open(received.Dir, m.options)
	if err != nil {
		return nil, err
	}
	if err := store.DB().Set(recordKey, received.Position.Append(nil), pebble.Sync); err != nil {
		return nil, errors.Join(err, store.Close())
	}
	return store, nil
}
