// Package snapshots is Raft's snapshot store for a state that already lives on
// disk. Taking a snapshot copies nothing: it records that the state is durable
// up to a position. Files move only when a peer needs them, as a stream of a
// checkpoint made for that peer. It does not know what the files hold.
package snapshots

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"example.com/cadastre/raftnode/internal/datadir"
)

// latest is the id of the one snapshot that the store lists.
const latest = "latest"

// State is the database that snapshots are of.
type State interface {
	// Recorded returns the position of the last snapshot, or zero.
	Recorded() RaftPosition
	// Record makes the state durable and notes position, unless a later one is noted.
	Record(position RaftPosition) error
	// Checkpoint copies the state to dir, and returns the position that the copy holds.
	Checkpoint(dir string) (RaftPosition, error)
	// Notice is told why a checkpoint could not be made or read.
	Notice(err error)
}

// A Received is a peer's snapshot, unpacked, checked and synced. It is all that
// the state machine's Restore gets to read.
type Received struct {
	Dir      string
	Position RaftPosition
	Format   int // of the data directory that it came from
}

// ReadReceived reads what Raft passes to Restore.
func ReadReceived(from io.Reader) (received Received, err error) {
	err = json.NewDecoder(from).Decode(&received)
	return received, err
}

// A Store implements raft.SnapshotStore.
type Store struct {
	dir    *datadir.Dir
	state  State
	logger *slog.Logger

	sending  atomic.Int32
	received atomic.Pointer[Received] // between a sink's Close and the Open that follows
}

// New returns the store for a state that lives in dir.
func New(dir *datadir.Dir, state State, logger *slog.Logger) *Store {
	return &Store{dir: dir, state: state, logger: logger}
}

// Sending reports whether a snapshot is on its way to a peer, who will need
// every entry after it.
func (s *Store) Sending() bool { return s.sending.Load() > 0 }

// List implements raft.SnapshotStore.
func (s *Store) List() ([]*raft.SnapshotMeta, error) {
	if recorded := s.state.Recorded(); recorded.Index > 0 {
		return []*raft.SnapshotMeta{recorded.meta(latest, 0)}, nil
	}
	return nil, nil
}

// Open implements raft.SnapshotStore. Raft calls it to send the latest snapshot
// to a peer, and to hand one that it has just received to the state machine.
func (s *Store) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	if id == latest {
		position, size, stream, err := s.openCheckpoint()
		if err != nil {
			return nil, nil, err
		}
		return position.meta(latest, size), stream, nil
	}
	received := s.received.Swap(nil)
	if received == nil || received.Dir != id {
		return nil, nil, fmt.Errorf("no snapshot was received in %s", id)
	}
	text, err := json.Marshal(received)
	return received.Position.meta(id, int64(len(text))), io.NopCloser(bytes.NewReader(text)), err
}

// openCheckpoint labels the stream by what the checkpoint holds, which may be
// far past the snapshot that Raft asked for. Raft goes by the label.
func (s *Store) openCheckpoint() (_ RaftPosition, size int64, _ io.ReadCloser, _ error) {
	s.sending.Add(1)
	dir := s.dir.NewState()
	finish := func() error {
		defer s.sending.Add(-1)
		return s.dir.FS.RemoveAll(dir)
	}
	position, err := s.state.Checkpoint(dir)
	if err != nil {
		s.state.Notice(err)
		return position, 0, nil, errors.Join(err, finish())
	}
	files, err := measure(s.dir.FS, dir)
	if err != nil {
		return position, 0, nil, errors.Join(err, finish())
	}
	s.logger.Info("sending a snapshot", "index", position.Index, "bytes", files.size)

	reader, writer := io.Pipe()
	var packing sync.WaitGroup
	packing.Go(func() {
		err := files.pack(writer, s.dir.Format())
		s.state.Notice(err)
		writer.CloseWithError(err)
	})
	return position, files.size, outgoing{reader, sync.OnceValue(func() error {
		reader.Close()
		packing.Wait()
		return finish()
	})}, nil
}

type outgoing struct {
	io.Reader
	close func() error
}

func (o outgoing) Close() error { return o.close() }

// Create implements raft.SnapshotStore.
func (s *Store) Create(_ raft.SnapshotVersion, index, term uint64, members raft.Configuration, membersIndex uint64, _ raft.Transport) (raft.SnapshotSink, error) {
	position := RaftPosition{Index: index, Term: term, MembersIndex: membersIndex, Members: raft.EncodeConfiguration(members)}
	return &sink{store: s, dir: s.dir.NewState(), position: position}, nil
}

// InPlace is the state machine's snapshot: the state as it lies on disk.
type InPlace struct{}

// Persist syncs the state first: Raft drops its own copy of the entries as soon
// as it returns.
func (InPlace) Persist(to raft.SnapshotSink) error {
	k := to.(*sink)
	return k.store.state.Record(k.position)
}

// Release implements raft.FSMSnapshot.
func (InPlace) Release() {}
