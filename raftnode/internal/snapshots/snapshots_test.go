package snapshots

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/vfs"
	"github.com/hashicorp/raft"

	"example.com/cadastre/raftnode/internal/datadir"
	"example.com/cadastre/raftnode/internal/scrub"
)

// files is a state of plain files, which has moved on since its last snapshot.
type files struct {
	disk              vfs.FS
	content           map[string]string
	recorded, applied RaftPosition
}

func (f *files) Recorded() RaftPosition { return f.recorded }

func (f *files) Notice(error) {}

func (f *files) Record(position RaftPosition) error {
	f.recorded = position
	return nil
}

func (f *files) Checkpoint(dir string) (RaftPosition, error) {
	err := f.disk.MkdirAll(dir, 0o700)
	for name, content := range f.content {
		file, _ := f.disk.Create(f.disk.PathJoin(dir, name))
		_, failed := io.WriteString(file, content)
		err = errors.Join(err, failed, file.Close())
	}
	return f.applied, err
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var members = raft.Configuration{Servers: []raft.Server{{ID: "n1", Address: "a"}}}

func newStore() (*Store, *files) {
	state := &files{
		disk:    vfs.NewStrictMem(),
		content: map[string]string{"OPTIONS-04": "options", "LOCK": "", "marker.manifest": "a marker"},
		applied: RaftPosition{Index: 90, Term: 3, MembersIndex: 1, Members: raft.EncodeConfiguration(members)},
	}
	return New(must(datadir.Open(state.disk, "/data")), state, slog.New(slog.DiscardHandler)), state
}

func (s *Store) copies() []string {
	return slices.DeleteFunc(must(s.dir.FS.List(s.dir.Path)), func(name string) bool { return !strings.HasPrefix(name, "state-") })
}

func send(t testing.TB) (*raft.SnapshotMeta, []byte) {
	store, _ := newStore()
	meta, stream, err := store.Open(latest)
	if err != nil || !store.Sending() {
		t.Fatalf("not sending: %v", err)
	}
	archive := must(io.ReadAll(stream))
	if err := errors.Join(stream.Close(), stream.Close()); err != nil || store.Sending() || len(store.copies()) > 0 {
		t.Fatalf("the checkpoint outlives its stream: %v, %v", store.copies(), err)
	}
	return meta, archive
}

func receive(store *Store, meta *raft.SnapshotMeta, archive []byte) (string, error) {
	sink := must(store.Create(meta.Version, meta.Index, meta.Term, meta.Configuration, meta.ConfigurationIndex, nil))
	if _, err := io.Copy(sink, bytes.NewReader(archive)); err != nil {
		return "", errors.Join(err, sink.Cancel())
	}
	return sink.ID(), sink.Close()
}

func TestTakingASnapshotCopiesNothing(t *testing.T) {
	store, _ := newStore()
	sink := must(store.Create(1, 40, 2, members, 1, nil))
	if err := errors.Join(InPlace{}.Persist(sink), sink.Close()); err != nil {
		t.Fatal(err)
	}
	if listed := must(store.List()); len(listed) != 1 || listed[0].Index != 40 || len(listed[0].Configuration.Servers) != 1 || len(store.copies()) > 0 {
		t.Fatalf("listed %+v, with the copies %v", listed, store.copies())
	}
}

func TestSnapshotArrivesWholeAndSurvivesAPowerCut(t *testing.T) {
	meta, archive := send(t)
	if meta.Size != int64(len(archive)) || meta.Index != 90 {
		t.Fatalf("%d bytes of the state at 90 are labelled %+v", len(archive), meta)
	}
	store, state := newStore()
	_, note, err := store.Open(must(receive(store, meta, archive)))
	if err != nil {
		t.Fatal(err)
	}
	received := must(ReadReceived(note))
	state.disk.(*vfs.MemFS).ResetToSyncedState()
	got := map[string]string{}
	for _, name := range must(state.disk.List(received.Dir)) {
		got[name] = string(must(io.ReadAll(must(state.disk.Open(state.disk.PathJoin(received.Dir, name))))))
	}
	if !maps.Equal(got, state.content) || received.Position.Index != 90 {
		t.Fatalf("received %v at %d", got, received.Position.Index)
	}
}

func TestDamagedSnapshotLeavesNothingBehind(t *testing.T) {
	meta, archive := send(t)
	store, _ := newStore()
	for i := range archive {
		damaged := slices.Clone(archive)
		damaged[i] ^= 1
		for _, bad := range [][]byte{damaged, archive[:max(i, 1)]} {
			if _, err := receive(store, meta, bad); err == nil || len(store.copies()) > 0 {
				t.Fatalf("at byte %d: %v, and %v are left", i, err, store.copies())
			}
		}
	}
}

func TestNeitherEndPassesOnADamagedTable(t *testing.T) {
	sender, state := newStore()
	state.content = map[string]string{"000004.sst": "no table"}
	meta, stream, _ := sender.Open(latest)
	defer stream.Close()
	if _, err := io.ReadAll(stream); !scrub.IsDamage(err) {
		t.Errorf("the sender: %v", err)
	}

	// A sender that does not look, as an older build, gives the damage a sound checksum.
	archive := append(must(binary.Append([]byte{1, 0, 0, 0, 1}, binary.BigEndian, fileHeader{10, 8})), "000004.sstno table"...)
	archive = binary.BigEndian.AppendUint32(archive, crc32.Checksum(archive, castagnoli))
	receiver, _ := newStore()
	if _, err := receive(receiver, meta, archive); !scrub.IsDamage(err) || len(receiver.copies()) > 0 {
		t.Errorf("the receiver: %v", err)
	}
}
