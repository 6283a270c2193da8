// Package machine is the replicated state machine. It puts each committed
// request to the rules, and commits the events, the views and its own place in
// Raft's log as one write. It owns the node's current store, and decides nothing
// itself.
package machine

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/datadir"
	"example.com/cadastre/raftnode/internal/scrub"
	"example.com/cadastre/raftnode/internal/snapshots"
)

// A Machine implements raft.BatchingFSM and snapshots.State.
type Machine struct {
	dir     *datadir.Dir
	options projections.Options

	store   atomic.Pointer[projections.Store]
	changed atomic.Pointer[chan struct{}]
	// applied is published after the commit. Raft's own AppliedIndex counts
	// entries that are only queued.
	applied atomic.Uint64
	mark    atomic.Pointer[Mark]
	halted  atomic.Bool
	digests digests
	path    atomic.Pointer[string] // of the state in use

	// Only the goroutine that applies entries uses these.
	writer   *projections.Writer
	position snapshots.RaftPosition

	recordMu sync.Mutex // also held across a change of store
	recorded snapshots.RaftPosition

	retiring sync.WaitGroup
	replaced atomic.Int32 // states that are out of use, and still open
}

// An Outcome is what came of one entry.
type Outcome struct {
	Results []world.Result
	Seq     world.Seq // the newest event once the entry is applied
}

// Open opens the state in dir. The options need a Logger, and a Fatal that does not return.
func Open(dir *datadir.Dir, options projections.Options) (*Machine, error) {
	path, err := dir.State()
	if err != nil {
		return nil, err
	}
	m := &Machine{dir: dir, options: options}
	m.path.Store(&path)
	store, err := projections.Open(path, m.optionsFor(path))
	if err != nil {
		return nil, err
	}
	position, positionErr := snapshots.ParseRaftPosition(store.Position())
	recorded, recordErr := readRecord(store.DB())
	if err := errors.Join(positionErr, recordErr); err != nil {
		return nil, errors.Join(err, store.Close())
	}
	m.changed.Store(new(make(chan struct{})))
	m.adopt(store, path, position.Later(recorded), recorded)
	return m, nil
}

func (m *Machine) adopt(store *projections.Store, path string, position, recorded snapshots.RaftPosition) {
	m.path.Store(&path)
	m.writer, m.position, m.recorded = store.Writer(), position, recorded
	m.store.Store(store)
	if checkWhole(store.DB(), position) == nil {
		m.publishMark()
	} else {
		m.mark.Store(new(Mark)) // which is compared with nothing
	}
	m.applied.Store(position.Index)
	m.wake()
}

// Close waits for those who hold a store. Raft must have stopped.
func (m *Machine) Close() error {
	defer m.retiring.Wait()
	m.digests.stop()
	return m.store.Load().Close()
}

// Hold returns the current store, which the caller must release, or nil once
// the machine is closed.
func (m *Machine) Hold() *projections.Store {
	for {
		store := m.store.Load()
		if store.Hold() {
			return store
		}
		if store == m.store.Load() {
			return nil
		}
	}
}

// Seq returns the newest event.
func (m *Machine) Seq() world.Seq { return m.store.Load().Seq() }

// Settings returns the current settings.
func (m *Machine) Settings() *world.Settings { return m.store.Load().Settings() }

// Applied returns the index of the last entry whose effects can be read.
func (m *Machine) Applied() uint64 { return m.applied.Load() }

// Position returns the place of the last entry applied. Raft must not be running.
func (m *Machine) Position() snapshots.RaftPosition { return m.position }

// Changed returns a channel that is closed at the next event or change of store.
func (m *Machine) Changed() <-chan struct{} { return *m.changed.Load() }

func (m *Machine) wake() { close(*m.changed.Swap(new(make(chan struct{})))) }

// Apply implements raft.FSM.
func (m *Machine) Apply(log *raft.Log) any { return m.ApplyBatch([]*raft.Log{log})[0] }

// ApplyBatch answers each command entry with an Outcome, or with ErrHalted. An
// entry that cannot be applied for another reason than damage stops the node:
// to go on would be to differ from the others.
func (m *Machine) ApplyBatch(logs []*raft.Log) []any {
	defer datadir.OnDiskPanic(m.options.Fatal)
	if !m.halted.Load() {
		outcomes, err := m.Replay(logs)
		if err == nil {
			return outcomes
		}
		if !scrub.IsDamage(err) || m.options.Damaged == nil {
			m.options.Fatal(err)
			panic(err)
		}
		m.Halt()
		m.options.Damaged(err, false)
	}
	return slices.Repeat([]any{ErrHalted}, len(logs))
}

// Replay is ApplyBatch for a caller other than Raft. After an error the machine
// is good only for closing.
func (m *Machine) Replay(logs []*raft.Log) ([]any, error) {
	outcomes := make([]any, len(logs))
	for i, log := range logs {
		// At a start Raft replays from the last snapshot, and the state is past that.
		if log.Index <= m.position.Index {
			continue
		}
		before := m.position
		m.position.Index, m.position.Term = log.Index, log.Term
		switch log.Type {
		case raft.LogConfiguration:
			// A batching state machine gets these here, not in StoreConfiguration.
			m.position.MembersIndex, m.position.Members = log.Index, log.Data
		case raft.LogCommand:
			if segment, found := cutSegment(log.Data); found {
				if err := m.recordSegment(log.Data, segment, before); err != nil {
					return nil, err
				}
				outcomes[i] = Outcome{Seq: m.Seq()}
				continue
			}
			entry, err := parseEntry(log.Data)
			if err != nil {
				return nil, cannotApply(log.Index, err)
			}
			if err := m.dir.RaiseFormat(int(entry.stamp.Format)); err != nil {
				return nil, err
			}
			if outcomes[i], err = m.applyEntry(entry, before); err != nil {
				return nil, err
			}
			if isDigestEntry(log.Data) {
				if err := m.commit(); err != nil {
					return nil, err
				}
				m.digests.start(m.store.Load(), log.Index)
			}
		}
	}
	return outcomes, m.commit()
}

// commit writes all that has been decided, and lets readers see it.
func (m *Machine) commit() error {
	if m.position.Index == m.Applied() {
		return nil
	}
	before := m.Mark().Seq
	if err := m.writer.Commit(m.position.Append(nil)); err != nil {
		return fmt.Errorf("cannot commit entry %d to the state: %w", m.position.Index, err)
	}
	m.publishMark()
	m.applied.Store(m.position.Index)
	if m.Seq() != before {
		m.wake()
	}
	return nil
}
