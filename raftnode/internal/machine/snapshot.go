package machine

import (
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble"
	"github.com/hashicorp/raft"

	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/datadir"
	"example.com/cadastre/raftnode/internal/scrub"
	"example.com/cadastre/raftnode/internal/snapshots"
)

// recordKey holds the position of the last snapshot. It lives in the state
// itself, so the one synced write that stores it makes all before it durable.
var recordKey = []byte("Nsnapshot")

var errClosed = errors.New("the node is closed")

func readRecord(db pebble.Reader) (snapshots.RaftPosition, error) {
	value, closer, err := db.Get(recordKey)
	if errors.Is(err, pebble.ErrNotFound) {
		return snapshots.RaftPosition{}, nil
	}
	if err != nil {
		return snapshots.RaftPosition{}, err
	}
	defer closer.Close()
	return snapshots.ParseRaftPosition(value)
}

// Snapshot implements raft.FSM.
func (m *Machine) Snapshot() (raft.FSMSnapshot, error) {
	if m.halted.Load() {
		return nil, ErrHalted // Raft would drop entries that the state lacks
	}
	return snapshots.InPlace{}, nil
}

// Recorded implements snapshots.State.
func (m *Machine) Recorded() snapshots.RaftPosition {
	m.recordMu.Lock()
	defer m.recordMu.Unlock()
	return m.recorded
}

// Record implements snapshots.State.
func (m *Machine) Record(position snapshots.RaftPosition) error {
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
func (m *Machine) Found(position snapshots.RaftPosition) error {
	m.position = position
	m.applied.Store(position.Index)
	return m.Record(position)
}

// Checkpoint implements snapshots.State. Entries go on being applied meanwhile,
// so the position is read from the copy.
func (m *Machine) Checkpoint(dir string) (snapshots.RaftPosition, error) {
	store := m.Hold()
	if store == nil {
		return snapshots.RaftPosition{}, errClosed
	}
	defer store.Release()
	applied := m.Applied()
	if err := store.DB().Checkpoint(dir, pebble.WithFlushedWAL()); err != nil {
		return snapshots.RaftPosition{}, err
	}
	options := projections.PebbleOptions(m.options)
	options.ReadOnly = true
	copied, err := pebble.Open(dir, options)
	if err != nil {
		return snapshots.RaftPosition{}, err
	}
	defer copied.Close()
	encoded, err := projections.PositionOf(copied)
	if err != nil {
		return snapshots.RaftPosition{}, err
	}
	position, positionErr := snapshots.ParseRaftPosition(encoded)
	recorded, recordErr := readRecord(copied)
	position, err = position.Later(recorded), errors.Join(positionErr, recordErr)
	if err == nil {
		err = checkWhole(copied, position)
	}
	if err == nil && position.Index < applied && store == m.store.Load() {
		err = &scrub.Damage{Path: dir, Cause: fmt.Errorf("the state holds entry %d, and its files end at entry %d", applied, position.Index)}
	}
	return position, err
}
