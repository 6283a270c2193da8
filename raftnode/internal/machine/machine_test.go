package machine

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble"
	"github.com/cockroachdb/pebble/vfs"
	"github.com/hashicorp/raft"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/datadir"
	"example.com/cadastre/raftnode/internal/snapshots"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type rig struct {
	*Machine
	t         *testing.T
	disk      *vfs.MemFS
	snapshots *snapshots.Store
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, disk: vfs.NewStrictMem()}
	r.open()
	t.Cleanup(func() { r.Close() })
	return r
}

func (r *rig) open() {
	dir, err := datadir.Open(r.disk, "/data")
	must(r.t, err)
	logger := slog.New(slog.DiscardHandler)
	r.Machine, err = Open(dir, projections.Options{FS: r.disk, Logger: logger, Fatal: func(err error) { panic(err) }})
	must(r.t, err)
	r.snapshots = snapshots.New(dir, r.Machine, logger)
}

func (r *rig) cutPower() {
	r.disk.SetIgnoreSyncs(true)
	must(r.t, errors.Join(r.Close(), r.dir.Close()))
	r.disk.ResetToSyncedState()
	r.disk.SetIgnoreSyncs(false)
	r.open()
}

func (r *rig) expect(applied uint64, seq world.Seq) {
	r.t.Helper()
	if r.Applied() != applied || r.Seq() != seq {
		r.t.Fatalf("at entry %d and event %d, not at %d and %d", r.Applied(), r.Seq(), applied, seq)
	}
}

func entryOf(t *testing.T, command world.Command) []byte {
	encoded, format, err := AppendRequest(nil, &world.Request{Actor: world.System, Command: command})
	must(t, err)
	return NewEntry(format, 1000, encoded)
}

var members = raft.Configuration{Servers: []raft.Server{{ID: "n1", Address: "a"}}}

// history is a membership, a world, and then a city in each entry.
func history(t *testing.T, length uint64) []*raft.Log {
	logs := []*raft.Log{
		{Index: 1, Term: 1, Type: raft.LogConfiguration, Data: raft.EncodeConfiguration(members)},
		{Index: 2, Term: 2, Data: entryOf(t, &world.CreateWorld{ID: "w"})},
	}
	for index := uint64(3); index <= length; index++ {
		logs = append(logs, &raft.Log{Index: index, Term: 2, Data: entryOf(t, &world.Place{Name: "Oakford"})})
	}
	return logs
}

func TestEntriesThatAreReplayedApplyOnce(t *testing.T) {
	r, logs := newRig(t), history(t, 6)
	r.ApplyBatch(logs[:4])
	must(t, errors.Join(r.Close(), r.dir.Close()))
	r.open()
	r.ApplyBatch(logs)
	r.expect(6, 5)
	if position := r.Position(); position.MembersIndex != 1 || !bytes.Equal(position.Members, logs[0].Data) {
		t.Fatalf("the membership is lost: %+v", position)
	}
}

func TestSnapshotMakesTheStateDurableAndNeverGoesBack(t *testing.T) {
	r, logs := newRig(t), history(t, 6)
	r.ApplyBatch(logs[:4])
	must(t, r.Record(r.Position()))
	must(t, r.Record(snapshots.RaftPosition{Index: 2}))
	r.cutPower()
	r.expect(4, 3)
	if r.Recorded().Index != 4 {
		t.Fatalf("the snapshot is at %d", r.Recorded().Index)
	}
}

func TestInstallCarriesWhatTheCheckpointHolds(t *testing.T) {
	leader, follower, logs := newRig(t), newRig(t), history(t, 6)
	leader.ApplyBatch(logs[:3])
	must(t, leader.Record(leader.Position()))
	leader.ApplyBatch(logs[3:])
	follower.ApplyBatch(logs[:2])
	reader, changed := follower.Hold(), follower.Changed()

	listed, err := leader.snapshots.List()
	must(t, err)
	meta, stream, err := leader.snapshots.Open(listed[0].ID)
	must(t, err)
	defer stream.Close()
	sink, err := follower.snapshots.Create(meta.Version, meta.Index, meta.Term, meta.Configuration, meta.ConfigurationIndex, nil)
	must(t, err)
	_, err = io.Copy(sink, stream)
	must(t, errors.Join(err, sink.Close()))
	_, note, err := follower.snapshots.Open(sink.ID())
	must(t, err)
	must(t, follower.Restore(note))

	<-changed
	follower.expect(6, 5)
	must(t, reader.Read(func(view *projections.View) error {
		if view.Seq() != 1 {
			t.Errorf("a reader from before the install sees event %d", view.Seq())
		}
		return nil
	}))
	reader.Release()
	follower.cutPower()
	follower.expect(6, 5)
	if version := follower.store.Load().DB().FormatMajorVersion(); version != pebble.FormatVirtualSSTables {
		t.Errorf("the state has Pebble's format %s", version)
	}
}

func TestEntryThatCannotBeReadStopsTheNode(t *testing.T) {
	valid := entryOf(t, &world.Place{Name: "Oakford"})
	for cause, data := range map[string][]byte{
		"run a newer cadastre": append([]byte{Format + 1}, valid[1:]...),
		"damaged":              valid[:len(valid)-1],
		"newer version":        NewEntry(1, 0, []byte{0, 0, 0, 3, 0xfa, 0x07, 0}), // command 127
	} {
		r := newRig(t)
		func() {
			defer func() {
				if err, _ := recover().(error); err == nil || !strings.Contains(err.Error(), cause) {
					t.Errorf("got %v, want %q", err, cause)
				}
			}()
			r.Apply(&raft.Log{Index: 1, Data: data})
		}()
		r.expect(0, 0)
	}
}

func TestEachEntryHasItsOwnSeed(t *testing.T) {
	if bytes.Equal(NewEntry(1, 0, nil), NewEntry(1, 0, nil)) {
		t.Fatal("two entries are alike, so salts could be guessed")
	}
}
