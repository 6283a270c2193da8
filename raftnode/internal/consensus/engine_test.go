package consensus

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/vfs"
	"github.com/hashicorp/raft"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/datadir"
	"example.com/cadastre/raftnode/internal/findings"
	"example.com/cadastre/raftnode/internal/storage"
	"example.com/cadastre/raftnode/internal/tasks"
	"example.com/cadastre/raftnode/internal/transport"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// lead starts a cluster of one on a disk, for the first time or again, and commits an entry.
func lead(t *testing.T, disk vfs.FS) (_ *Engine, stop func()) {
	logger, fatal := slog.New(slog.DiscardHandler), func(err error) { panic(err) }
	stored, err := storage.Open("/data", projections.Options{FS: disk, Logger: logger, Fatal: fatal})
	must(t, err)
	self := transport.Member{ID: "n1", Instance: "i"}
	if blank, _ := stored.IsBlank(); blank {
		must(t, errors.Join(stored.Dir.Save(datadir.Identity{ID: self.ID}), stored.Bootstrap(raft.Server{ID: "n1", Address: self.Address()})))
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	port, err := transport.Open(listener, transport.Keys{Current: bytes.Repeat([]byte{1}, 32)}, "ours", self, logger)
	must(t, err)
	group := tasks.New()
	e, err := Start(port, stored, findings.New(group.Alive, stored.Dir, logger), group,
		Options{Self: self, ElectionTimeout: time.Second, SnapshotEntries: 1, TrailingEntries: 1000, Logger: logger, Fatal: fatal})
	must(t, err)
	stop = sync.OnceFunc(func() {
		group.Stop()
		must(t, port.Close())
		e.Stop()
		must(t, stored.Close())
	})
	t.Cleanup(stop)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	must(t, WaitFor(ctx, func() bool {
		_, err := e.Commit(nil)
		return err == nil
	}))
	return e, stop
}

func TestSnapshotOfThePastIsNotInstalled(t *testing.T) {
	e, _ := lead(t, vfs.NewMem())
	offer := &raft.InstallSnapshotRequest{Term: e.Raft().CurrentTerm(), LastLogIndex: e.storage.Machine.Applied() - 1}
	response := raftHost{e}.Install(offer, func() raft.RPCResponse {
		t.Fatal("installing it would drop an acknowledged write")
		return raft.RPCResponse{}
	})
	if !response.Response.(*raft.InstallSnapshotResponse).Success {
		t.Fatalf("the leader would offer it again: %+v", response)
	}
}

func TestLogIsNotCutDuringATransfer(t *testing.T) {
	disk := vfs.NewMem()
	e, stop := lead(t, disk)
	_, transfer, err := e.Snapshots.Open("latest")
	must(t, err)
	overdue := cuts{byAge: cut{index: e.storage.Machine.Applied()}} // the last cut was ages ago, and nothing has been written since
	if e.cutLog(overdue, time.Now()) != overdue {
		t.Error("the log was cut under a peer who needs it")
	}
	transfer.Close()
	e.cutLog(overdue, time.Now())
	if first, _ := e.storage.Log.Ends(); first != 0 {
		t.Errorf("entries from %d on, and the text in them, outlive the hour", first)
	}
	stop()
	lead(t, disk)
}

func TestAnEntryLeavesTheLogWithinTwoHoursWhateverElseHappens(t *testing.T) {
	disk, began := vfs.NewMem(), time.Now()
	var entry, first uint64
	// Every twenty minutes there is a restart, and a cut by count that leaves all entries.
	for at := began; at.Sub(began) <= 2*time.Hour; at = at.Add(20 * time.Minute) {
		e, stop := lead(t, disk)
		if next := e.cutLog(e.lastCuts(), at); next.last.index != e.storage.Machine.Applied() {
			t.Fatal("there was no cut by count")
		}
		if at.Equal(began) { // it just misses the start of the first hour
			_, err := e.Commit(nil)
			must(t, err)
			entry = e.storage.Machine.Applied()
		}
		if first, _ = e.storage.Log.Ends(); first > entry && at.Sub(began) <= time.Hour {
			t.Fatalf("it was cut after %s", at.Sub(began))
		}
		stop()
	}
	if first <= entry {
		t.Fatalf("the log still starts at entry %d", first)
	}
}

func TestNotAppliedIsNeverConfusedWithUnknown(t *testing.T) {
	for cause, code := range map[error]world.Code{
		raft.ErrNotLeader:                    notLeader,
		raft.ErrLeadershipTransferInProgress: notLeader,
		raft.ErrEnqueueTimeout:               world.Unavailable,
		raft.ErrLeadershipLost:               world.OutcomeUnknown,
		raft.ErrRaftShutdown:                 world.OutcomeUnknown,
		context.DeadlineExceeded:             world.OutcomeUnknown,
	} {
		if err := fromRaft(cause); !HasCode(err, code) {
			t.Errorf("%v became %v, not %s", cause, err, code)
		}
	}
}
