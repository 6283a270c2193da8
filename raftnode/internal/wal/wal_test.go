package wal

import (
	"bytes"
	"errors"
	"log/slog"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/vfs"
	"github.com/hashicorp/raft"
	"pgregory.net/rapid"

	"example.com/cadastre/projections"
)

type failer interface{ Fatal(...any) }

func must(t failer, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

var errFatal = errors.New("the process ends here")

func open(t failer, disk vfs.FS) *Log {
	log, err := Open("", projections.PebbleOptions(projections.Options{FS: disk, Logger: slog.New(slog.DiscardHandler), Fatal: func(error) { panic(errFatal) }}))
	must(t, err)
	return log
}

func TestLogMatchesASliceAcrossPowerCuts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		disk := vfs.NewStrictMem()
		log := open(t, disk)
		defer func() { log.Close() }()
		var model []raft.Log
		var term uint64
		pick := func() int {
			if len(model) == 0 {
				t.Skip()
			}
			return rapid.IntRange(0, len(model)-1).Draw(t, "place")
		}
		t.Repeat(map[string]func(*rapid.T){
			"append": func(t *rapid.T) {
				next := rapid.Uint64Range(1, 600).Draw(t, "start")
				if len(model) > 0 {
					next = model[len(model)-1].Index + 1
				}
				term++
				var entries []*raft.Log
				for i := range rapid.Uint64Range(1, 150).Draw(t, "count") {
					entry := raft.Log{Index: next + i, Term: term, Type: raft.LogType(i % 6), Data: []byte{byte(term), byte(i)}}
					model, entries = append(model, entry), append(entries, &entry)
				}
				must(t, log.StoreLogs(entries))
				must(t, log.RaiseTerm(term))
			},
			"cut the start": func(t *rapid.T) {
				through := pick()
				must(t, log.DeleteRange(model[0].Index, model[through].Index))
				model = model[through+1:]
			},
			"cut the end": func(t *rapid.T) {
				from := pick()
				must(t, log.DeleteRange(model[from].Index, model[len(model)-1].Index))
				model = model[:from]
			},
			"cut the power": func(t *rapid.T) {
				disk.SetIgnoreSyncs(true)
				must(t, log.Close())
				disk.ResetToSyncedState()
				disk.SetIgnoreSyncs(false)
				log = open(t, disk)
			},
			"": func(t *rapid.T) { assertHolds(t, log, model, term) },
		})
	})
}

func assertHolds(t *rapid.T, log *Log, model []raft.Log, term uint64) {
	var first, last uint64
	if len(model) > 0 {
		first, last = model[0].Index, model[len(model)-1].Index
	}
	if gotFirst, gotLast := log.Ends(); gotFirst != first || gotLast != last {
		t.Fatalf("the log runs from %d to %d, not from %d to %d", gotFirst, gotLast, first, last)
	}
	var got raft.Log
	for _, want := range model {
		if must(t, log.GetLog(want.Index, &got)); got.Index != want.Index || got.Term != want.Term || got.Type != want.Type || !bytes.Equal(got.Data, want.Data) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	}
	for _, outside := range []uint64{0, first - 1, last + 1} {
		if err := log.GetLog(outside, &got); err != raft.ErrLogNotFound { //nolint:errorlint // Raft compares with ==
			t.Fatalf("entry %d: %v", outside, err)
		}
	}
	if stored, err := log.Term(); stored != term || err != nil {
		t.Fatalf("the term is %d (%v), not %d", stored, err, term)
	}
}

func TestGapsAreRefused(t *testing.T) {
	log := open(t, vfs.NewMem())
	defer log.Close()
	must(t, log.StoreLogs([]*raft.Log{{Index: 7}, {Index: 8}, {Index: 9}}))
	if log.StoreLog(&raft.Log{Index: 11}) == nil || log.DeleteRange(8, 8) == nil {
		t.Fatal("the log accepted a gap")
	}
	if !raft.MonotonicLogStore(log).IsMonotonic() {
		t.Fatal("Raft would leave a gap after a snapshot")
	}
}

func TestMissingStableValuesAreNoError(t *testing.T) {
	log := open(t, vfs.NewMem())
	defer log.Close()
	if value, err := log.Get([]byte("absent")); value != nil || err != nil {
		t.Errorf("Get: %v, %v", value, err)
	}
	if value, err := log.GetUint64([]byte("absent")); value != 0 || err != nil {
		t.Errorf("GetUint64: %v, %v", value, err)
	}
}

func TestTermIsTheOneThatRaftKeeps(t *testing.T) {
	log := open(t, vfs.NewMem())
	defer log.Close()
	must(t, log.RaiseTerm(3))
	if found, err := raft.HasExistingState(log, log, raft.NewDiscardSnapshotStore()); !found || err != nil {
		t.Fatalf("Raft does not see the term: %v", err)
	}
}

func TestRecentEntriesAreBoundedInBytes(t *testing.T) {
	var cache recent
	data := make([]byte, 5<<20)
	for index := range uint64(20) {
		cache.put(&raft.Log{Index: index + 1, Data: data})
	}
	if !cache.get(20, new(raft.Log)) || cache.get(16, new(raft.Log)) || cache.bytes > recentBytes {
		t.Fatalf("the cache holds %d bytes, or not the newest", cache.bytes)
	}
}

// failingDisk fails SyncData, which Pebble's own errorfs leaves alone.
type failingDisk struct {
	vfs.FS
	broken atomic.Bool
}

type failingFile struct {
	vfs.File
	disk *failingDisk
}

func (d *failingDisk) Create(name string) (vfs.File, error) {
	file, err := d.FS.Create(name)
	return failingFile{file, d}, err
}

func (f failingFile) SyncData() error {
	if f.disk.broken.Load() {
		return syscall.EIO
	}
	return f.File.SyncData()
}

func TestFailedSyncIsFatal(t *testing.T) {
	disk := &failingDisk{FS: vfs.NewMem()}
	log := open(t, disk)
	disk.broken.Store(true)
	defer func() {
		if fatal, _ := recover().(error); !errors.Is(fatal, errFatal) {
			t.Fatalf("got %v", fatal)
		}
	}()
	t.Errorf("the append returned %v", log.StoreLog(&raft.Log{Index: 1}))
}

func TestAVoteIsStoredWholeOrNotAtAll(t *testing.T) {
	disk := vfs.NewStrictMem()
	log := open(t, disk)
	// As Raft does it, with a crash before the second vote has its candidate.
	must(t, errors.Join(log.SetUint64(lastVoteTerm, 3), log.Set(lastVoteFor, []byte("ada")), log.SetUint64(lastVoteTerm, 4), log.Close()))
	log = open(t, disk)
	defer log.Close()
	if got := log.Promises(); got.VoteTerm != 3 || string(got.VotedFor) != "ada" {
		t.Fatalf("%s has the vote of term %d", got.VotedFor, got.VoteTerm)
	}
}
