package machine

import (
	"errors"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/scrub"
)

// ErrHalted is the answer to each entry that a damaged state does not take.
var ErrHalted = errors.New("the node's state is damaged, and takes no entry")

// A Mark is how far the state had come after one entry. Sound nodes agree on it.
type Mark struct {
	Index, Term uint64
	Seq         world.Seq
	Time        world.Time `json:"-"`
}

// Mark returns the newest.
func (m *Machine) Mark() Mark { return *m.mark.Load() }

func (m *Machine) publishMark() {
	state := m.writer.State()
	m.mark.Store(&Mark{m.position.Index, m.position.Term, state.Seq(), state.Time()})
}

// Root returns the Merkle root of the first size events.
func (m *Machine) Root(size world.Seq) (eventlog.Hash, error) {
	store := m.Hold()
	if store == nil {
		return eventlog.Hash{}, errClosed
	}
	defer store.Release()
	root, err := store.EventLog().Root(size)
	m.Notice(err)
	return root, err
}

// Files lists what a scrub should read.
func (m *Machine) Files() ([]string, error) {
	store := m.Hold()
	if store == nil {
		return nil, errClosed
	}
	defer store.Release()
	m.recordMu.Lock()
	path, current := *m.path.Load(), store == m.store.Load()
	m.recordMu.Unlock()
	if !current {
		return m.Files()
	}
	return scrub.Files(m.dir.FS, path, store.DB())
}

// Notice implements snapshots.State. It passes on an error that means damage,
// unless that may have come from a state which has been replaced.
func (m *Machine) Notice(err error) {
	if scrub.IsDamage(err) && m.options.Damaged != nil && m.replaced.Load() == 0 {
		m.options.Damaged(err, true)
	}
}

// optionsFor has a state tell of its damage only while it is in use.
func (m *Machine) optionsFor(path string) projections.Options {
	options := m.options
	if options.Damaged == nil {
		return options
	}
	options.Damaged = func(err error, writable bool) {
		if *m.path.Load() != path {
			return
		}
		if !writable {
			m.Halt()
		}
		m.options.Damaged(err, writable)
	}
	return options
}

// Halt leaves the state as it is, to be read, until it is replaced. Raft goes on,
// so the node still counts towards the quorum, and its log keeps what the state lacks.
func (m *Machine) Halt() { m.halted.Store(true) }
