package raftnode

import (
	"bytes"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/vfs"
	"github.com/hashicorp/raft"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/storage"
)

func onDisk(disk vfs.FS) func(*Config) { return func(c *Config) { c.FS = disk } }

// flush moves the state from memory into a table, as a larger world does by itself.
func (n *testNode) flush(t *testing.T) {
	t.Helper()
	store := n.storage.Machine.Hold()
	defer store.Release()
	if err := store.DB().Flush(); err != nil {
		t.Fatal(err)
	}
}

// cut takes a snapshot and truncates the log behind it.
func (n *testNode) cut(t *testing.T) {
	t.Helper()
	_, end := n.storage.Log.Ends()
	until(t, "the log is cut", func() bool {
		n.engine.CutTo(1)
		first, _ := n.storage.Log.Ends()
		return first == 0 || first >= end
	})
}

// sampled thins a sweep out under -short.
func sampled(n int) bool { return !testing.Short() || n%7 == 0 }

// eachCrash runs check on each crash of a disk, and fails unless the syncs
// include those of the given paths.
func eachCrash(t *testing.T, disk *tapedDisk, from int, paths []string, check func(*testing.T, crash)) {
	var covered []string
	for crash := range disk.crashes(t, from) {
		covered = append(covered, crash.when)
		if !sampled(len(covered)) {
			continue
		}
		if !t.Run(crash.when, func(t *testing.T) { check(t, crash) }) {
			return
		}
	}
	for _, path := range paths {
		if !strings.Contains(strings.Join(covered, "\n"), path) {
			t.Errorf("the workload never synced %s", path)
		}
	}
	t.Logf("%d crashes", len(covered))
}

func TestLeaderSurvivesPowerLossAtEverySync(t *testing.T) {
	t.Parallel()
	disk := newTapedDisk()
	node := newNode(t, "n1", onDisk(disk)).launch(t)
	history := map[world.Seq]string{}
	write := func() {
		for range 2 {
			seq := node.place(t)
			disk.promise(uint64(seq))
			history[seq] = node.localFingerprint(t)
		}
	}
	write()
	node.cut(t)
	write()
	node.flush(t)
	write()
	node.shut(t)
	node.launch(t).cut(t)
	write()
	node.shut(t)

	eachCrash(t, disk, 0, []string{"node.json", "wal/0", "state-first/0", ".sst", "MANIFEST"}, func(t *testing.T, crash crash) {
		revived := newNode(t, "n1", onDisk(crash.disk)).launch(t)
		seq := revived.seq(t, Freshness{})
		if got := revived.localFingerprint(t); uint64(seq) < crash.promised || seq > 1 && got != history[seq] {
			t.Fatalf("event %d was acknowledged, and it has %s\nin place of %s", crash.promised, got, history[seq])
		}
		if next := revived.place(t); next != seq+1 {
			t.Fatalf("event %d follows event %d", next, seq)
		}
	})
}

func TestFollowerSurvivesPowerLossAtEverySyncOfAnInstall(t *testing.T) {
	t.Parallel()
	disk := newTapedDisk()
	leader := newNode(t, "n1").launch(t)
	follower := newNode(t, "n2", onDisk(disk), nonVoter, joining(leader)).launch(t).await(t)
	follower.seq(t, Freshness{MinSeq: leader.place(t)})
	follower.shut(t)
	leader.place(t)
	leader.flush(t)
	leader.place(t)
	leader.cut(t)

	from := disk.length() // the install may begin before the launch returns
	follower.launch(t)
	for range 2 {
		leader.place(t)
		_, last := leader.storage.Log.Ends()
		until(t, "the follower acknowledges", func() bool {
			matched, _ := leader.engine.Matched(raft.ServerID(follower.ID()))
			disk.promise(matched)
			return matched >= last
		})
		follower.seq(t, Freshness{MinSeq: leader.storage.Machine.Seq()})
		follower.cut(t)
	}
	follower.shut(t)
	if !strings.Contains(follower.log.String(), "installed the snapshot") {
		t.Fatal("the workload has no install")
	}

	want := leader.localFingerprint(t)
	eachCrash(t, disk, from, []string{"current.new", ".sst", "wal/0"}, func(t *testing.T, crash crash) {
		revived := newNode(t, "n2", onDisk(crash.disk), func(c *Config) { c.Raft = follower.RaftAddress() })
		revived.alter(t, func(s *storage.Storage) error {
			if _, last := s.Log.Ends(); max(last, s.Machine.Recorded().Index) < crash.promised {
				t.Errorf("it acknowledged entry %d, and holds %d", crash.promised, max(last, s.Machine.Recorded().Index))
			}
			return nil
		})
		revived.launch(t).seq(t, Freshness{MinSeq: leader.storage.Machine.Seq()})
		if got := revived.localFingerprint(t); got != want {
			t.Fatalf("it has %s\nand the leader %s", got, want)
		}
	})
}

func TestRestoreSurvivesPowerLossAtEverySync(t *testing.T) {
	t.Parallel()
	original, disk := newNode(t, "n1").launch(t), newTapedDisk()
	saved, file := original.place(t), original.backup(t)
	restore := func(n *testNode) error {
		_, err := Restore(t.Context(), n.config, bytes.NewReader(file))
		return err
	}
	heir := newNode(t, "heir", onDisk(disk))
	if err := restore(heir); err != nil {
		t.Fatal(err)
	}
	disk.promise(1)
	heir.launch(t).shut(t)

	eachCrash(t, disk, 0, []string{"node.json"}, func(t *testing.T, crash crash) {
		revived := newNode(t, "heir", onDisk(crash.disk))
		if crash.promised == 0 { // the operator saw no success, and runs it again
			if err := restore(revived); err != nil {
				assertSays(t, err, "already holds data")
			}
		}
		if got, want := revived.launch(t).root(t, saved), original.root(t, saved); got != want || revived.storage.Machine.Seq() != saved+1 {
			t.Fatalf("at event %d, with the root %x in place of %x", revived.storage.Machine.Seq(), got, want)
		}
	})
}

func (n *testNode) root(t *testing.T, size world.Seq) (root eventlog.Hash) {
	n.view(t, Freshness{}, func(view *projections.View) {
		var err error
		if root, err = view.EventLog().Root(size); err != nil {
			t.Fatal(err)
		}
	})
	return root
}

func TestDirectoryThatWasJustMadeSurvivesPowerLoss(t *testing.T) {
	t.Parallel()
	node := newNode(t, "n1")
	if err := node.config.FS.MkdirAll(node.config.Dir, 0o700); err != nil {
		t.Fatal(err)
	}
	written := node.launch(t).place(t)
	node.cutPower(t)
	if seq := node.launch(t).seq(t, Freshness{}); seq != written {
		t.Fatalf("wrote event %d, and came back with %d", written, seq)
	}
}
