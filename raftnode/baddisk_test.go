package raftnode

import (
	"context"
	"errors"
	"path"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/vfs"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/consensus"
)

// haltOnFatal ends the goroutine that meets a fatal error, where the program
// would end the process, and passes the first such error on.
func haltOnFatal(fatal chan<- error) func(*Config) {
	return func(c *Config) {
		c.Fatal = func(err error) {
			select {
			case fatal <- err:
			default:
			}
			runtime.Goexit()
		}
	}
}

var errDisk = errors.New("the disk has failed")

// A failingDisk fails every sync of the files that match a pattern, once it has one.
type failingDisk struct {
	*vfs.MemFS
	pattern atomic.Pointer[string]
}

type failingFile struct {
	vfs.File
	disk *failingDisk
	path string
}

func (d *failingDisk) Create(path string) (vfs.File, error) {
	file, err := d.MemFS.Create(path)
	return failingFile{file, d, path}, err
}

func (f failingFile) SyncData() error { return f.Sync() }

func (f failingFile) Sync() error {
	if pattern := f.disk.pattern.Load(); pattern != nil {
		if fails, _ := path.Match(*pattern, f.path); fails {
			return errDisk
		}
	}
	return f.File.Sync()
}

// A doomedNode has a disk that can be made to fail.
type doomedNode struct {
	*testNode
	disk  *failingDisk
	fatal chan error
}

func newDoomedNode(t *testing.T, id string, adjust ...func(*Config)) doomedNode {
	n := doomedNode{disk: &failingDisk{MemFS: vfs.NewStrictMem()}, fatal: make(chan error, 1)}
	n.testNode = newNode(t, id, append(adjust, onDisk(n.disk), haltOnFatal(n.fatal))...).launch(t)
	return n
}

// awaitDeath returns the disk as a restart would find it.
func (n doomedNode) awaitDeath(t *testing.T) vfs.FS {
	t.Helper()
	until(t, n.ID()+" stops", func() bool { return len(n.fatal) > 0 })
	assertSays(t, <-n.fatal, errDisk.Error())
	n.disk.SetIgnoreSyncs(true)
	_ = n.Close() // reports the failure again
	n.Node = nil
	n.disk.ResetToSyncedState()
	n.disk.SetIgnoreSyncs(false)
	return n.disk.MemFS
}

func TestFailedSyncStopsTheNodeBeforeItAcknowledges(t *testing.T) {
	t.Parallel()
	for _, role := range []string{"leader", "follower"} {
		t.Run(role, func(t *testing.T) {
			t.Parallel()
			leader := newDoomedNode(t, "n1", steady)
			doomed := leader
			if role == "follower" { // of two voters, so that a write needs it
				doomed = newDoomedNode(t, "n2", steady, joining(leader.testNode))
				awaitVoters(t, 2, leader.testNode, doomed.testNode)
			}
			written, node := leader.place(t), leader.Node

			doomed.disk.pattern.Store(new("/data/wal/*.log"))
			if result, err := node.Submit(t.Context(), placement()); !consensus.HasCode(err, world.OutcomeUnknown) {
				t.Fatalf("answered %+v, %v", result, err)
			}
			if seq := node.storage.Machine.Seq(); seq != written {
				t.Fatalf("readers see event %d, which no majority has synced", seq)
			}
			if seq, err := Recover(Config{Dir: "/data", FS: doomed.awaitDeath(t)}); err != nil || seq != written+1 {
				t.Fatalf("event %d was acknowledged, and the disk yields %d with the new epoch: %v", written, seq, err)
			}
		})
	}
}

func TestFailedSyncOfTheStateStopsTheNodeBeforeItCutsTheLog(t *testing.T) {
	t.Parallel()
	node := newDoomedNode(t, "n1")
	node.place(t)
	want := node.fingerprint(t)
	node.disk.pattern.Store(new("/data/state-*/*.log"))
	node.tasks.Go(func() { node.engine.CutTo(0) })
	if got := newNode(t, "n1", onDisk(node.awaitDeath(t))).launch(t).fingerprint(t); got != want {
		t.Fatalf("had %s\nand has %s", want, got)
	}
}

// smallDisk reports as much room as it is told to.
type smallDisk struct {
	vfs.FS
	free atomic.Uint64
}

func (d *smallDisk) GetDiskUsage(string) (vfs.DiskUsage, error) {
	return vfs.DiskUsage{AvailBytes: d.free.Load()}, nil
}

func TestNearlyFullDiskRefusesWritesAndServesReads(t *testing.T) {
	t.Parallel()
	const reserve = 1 << 20
	disk := &smallDisk{FS: vfs.NewMem()}
	disk.free.Store(reserve)
	leader := newNode(t, "n1", onDisk(disk), func(c *Config) { c.MinFreeBytes = reserve }).launch(t)
	nodes := []*testNode{leader, newNode(t, "n2", nonVoter, joining(leader)).launch(t).await(t)}
	written := leader.place(t)

	disk.free.Store(reserve - 1)
	until(t, "it is noticed", func() bool { return strings.Contains(leader.log.String(), "nearly full") })
	for _, node := range nodes {
		err := persistently(t, func(ctx context.Context) error {
			_, err := node.Submit(ctx, placement())
			return err
		})
		if seq := node.seq(t, Freshness{Linearizable: true}); !consensus.HasCode(err, world.DiskFull) || seq != written {
			t.Fatalf("%s answered %v, and is at event %d", node.ID(), err, seq)
		}
	}

	disk.free.Store(reserve)
	until(t, "the room is noticed", func() bool { return strings.Contains(leader.log.String(), "has room again") })
	if seq := nodes[1].place(t); seq != written+1 {
		t.Fatalf("event %d follows event %d", seq, written)
	}
}
