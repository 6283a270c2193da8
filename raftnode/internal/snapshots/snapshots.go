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
	"time"

	"github.com/hashicorp/raft"

	"example.com/cadastre/raftnode/internal/datadir"
)

// latest is the id of the one snapshot that the store lists.
const latest = "latest"

// State is the database that snapshots are of.
type State interface {
	// Recorded returns the position of the last snapshot, or zero.
	Recorded() Position
	// Record makes the state durable and notes position, unless a later one is noted.
	Record(position Position) error
	// Checkpoint copies the state to dir, and returns the position that the copy holds.
	Checkpoint(dir string) (Position, error)
}

// A Received is a peer's snapshot, unpacked, checked and synced. It is all that
// the state machine's Restore gets to read.
type Received struct {
	Dir      string
	Position Position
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
		return s.openCheckpoint()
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
func (s *Store) openCheckpoint() (*raft.SnapshotMeta, io.ReadCloser, error) {
	s.sending.Add(1)
	dir := s.dir.NewState()
	finish := func() error {
		defer s.sending.Add(-1)
		return s.dir.FS.RemoveAll(dir)
	}
	position, err := s.state.Checkpoint(dir)
	if err != nil {
		return nil, nil, errors.Join(err, finish())
	}
	files, err := measure(s.dir.FS, dir)
	if err != nil {
		return nil, nil, errors.Join(err, finish())
	}
	s.logger.Info("sending a snapshot", "index", position.Index, "bytes", files.size)

	reader, writer := io.Pipe()
	var packing sync.WaitGroup
	packing.Go(func() { writer.CloseWithError(files.pack(writer)) })
	return position.meta(latest, files.size), outgoing{reader, sync.OnceValue(func() error {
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
	position := Position{Index: index, Term: term, MembersIndex: membersIndex, Members: raft.EncodeConfiguration(members)}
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

// A sink unpacks a peer's snapshot as it arrives. For a snapshot of this node's
// own state nothing is written, and it has nothing to do.
type sink struct {
	store    *Store
	dir      string
	position Position

	pipe     *io.PipeWriter
	unpacked chan error
	bytes    int64
	reported time.Time
}

const progressInterval = 2 * time.Second

func (k *sink) ID() string { return k.dir }

func (k *sink) Write(data []byte) (int, error) {
	if k.pipe == nil {
		reader, writer := io.Pipe()
		k.pipe, k.unpacked, k.reported = writer, make(chan error, 1), time.Now()
		go func() {
			err := unpack(reader, k.store.dir.FS, k.dir)
			if err != nil {
				err = fmt.Errorf("unpack the snapshot: %w", err)
			}
			reader.CloseWithError(err)
			k.unpacked <- err
		}()
	}
	if k.bytes += int64(len(data)); time.Since(k.reported) > progressInterval {
		k.reported = time.Now()
		k.store.logger.Info("still receiving the snapshot", "received_bytes", k.bytes)
	}
	return k.pipe.Write(data)
}

func (k *sink) Close() error {
	if k.pipe == nil {
		return nil
	}
	err := k.endStream()
	if err == nil {
		err = errors.Join(k.store.dir.Sync(k.dir), k.store.dir.Sync(k.store.dir.Path))
	}
	if err != nil {
		return errors.Join(err, k.store.dir.FS.RemoveAll(k.dir))
	}
	k.store.received.Store(&Received{k.dir, k.position})
	return nil
}

func (k *sink) Cancel() error {
	if k.pipe == nil {
		return nil
	}
	_ = k.endStream() // fails, for the stream is cut short
	return k.store.dir.FS.RemoveAll(k.dir)
}

func (k *sink) endStream() error {
	k.pipe.Close()
	k.pipe = nil
	return <-k.unpacked
}
