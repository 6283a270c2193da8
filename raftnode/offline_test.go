package raftnode

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/cockroachdb/pebble/vfs"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

func (n *testNode) epoch(t *testing.T) world.Identity {
	n.seq(t, Freshness{})
	store := n.storage.Machine.Hold()
	defer store.Release()
	return store.World()
}

func (n *testNode) backup(t *testing.T) []byte {
	store := n.storage.Machine.Hold()
	defer store.Release()
	var file bytes.Buffer
	if err := Backup(t.Context(), store, &file); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestRestoredNodeIsAClusterThatOthersJoin(t *testing.T) {
	t.Parallel()
	original := newNode(t, "n1").launch(t)
	original.place(t)
	saved, file := original.place(t), original.backup(t)
	original.place(t)

	epochs := map[string]bool{original.epoch(t).Epoch: true}
	for _, id := range []string{"heir", "twin"} {
		restored := newNode(t, id)
		if newest, err := Restore(t.Context(), restored.config, bytes.NewReader(file)); err != nil || newest.Seq != saved {
			t.Fatalf("restored up to event %d: %v", newest.Seq, err)
		}
		restored.cutPower(t)
		identity := restored.launch(t).epoch(t)
		if identity.ID != original.epoch(t).ID || epochs[identity.Epoch] || restored.seq(t, Freshness{}) != saved+1 {
			t.Fatalf("restored as %+v", identity)
		}
		epochs[identity.Epoch] = true
		joined := newNode(t, "n2", joining(restored)).launch(t)
		awaitVoters(t, 2, restored, joined)
		joined.place(t)
		assertAgree(t, restored, joined)
	}
}

func TestBadRestoreWritesNothing(t *testing.T) {
	t.Parallel()
	original := newNode(t, "n1").launch(t)
	original.place(t)
	file, before := original.backup(t), original.fingerprint(t)

	disk := vfs.NewMem()
	_, err := Restore(t.Context(), Config{Dir: "/data", FS: disk}, bytes.NewReader(file[:len(file)-1]))
	if assertSays(t, err, "cut short"); disk.String() != vfs.NewMem().String() {
		t.Fatalf("it left:\n%s", disk)
	}
	original.shut(t)
	_, err = Restore(t.Context(), original.config, bytes.NewReader(file))
	if assertSays(t, err, "already holds data"); original.launch(t).fingerprint(t) != before {
		t.Fatal("the world has changed")
	}
}

// vanishing is a file that is gone when it is read again.
type vanishing struct{ *bytes.Reader }

func (v vanishing) Seek(int64, int) (int64, error) { return v.Reader.Seek(0, io.SeekEnd) }

func TestInterruptedRestoreIsNotServedAndCanBeRepeated(t *testing.T) {
	t.Parallel()
	file, restored := newNode(t, "n1").launch(t).backup(t), newNode(t, "heir")
	if _, err := Restore(t.Context(), restored.config, vanishing{bytes.NewReader(file)}); err == nil {
		t.Fatal("restored from nothing")
	}
	assertSays(t, restored.tryLaunch(t), `"cadastre restore" was interrupted`)
	if _, err := Restore(t.Context(), restored.config, bytes.NewReader(file)); err != nil {
		t.Fatal(err)
	}
	restored.launch(t).place(t)
}

func TestSurvivorRecoversAllThatItHolds(t *testing.T) {
	t.Parallel()
	nodes := startCluster(t, 2)
	survivor, lost := nodes[1], nodes[0]
	written, epoch := lost.place(t), survivor.epoch(t) // of two voters, both hold it
	_, err := Recover(survivor.config)
	assertSays(t, err, "in use")
	lost.shut(t)
	survivor.cutPower(t)

	if seq, err := Recover(survivor.config); err != nil || seq != written+1 {
		t.Fatalf("wrote event %d, and recovered up to %d: %v", written, seq, err)
	}
	if survivor.launch(t).epoch(t).Epoch == epoch.Epoch {
		t.Error("the epoch is the same")
	}
	survivor.place(t)

	// A former member that comes back is shut out.
	assertSays(t, errors.New(lost.launch(t).member(t, survivor.ID()).Problem), "belongs to cluster")
	joined := newNode(t, "n3", joining(survivor)).launch(t)
	awaitVoters(t, 2, survivor, joined)
	assertAgree(t, survivor, joined)
}

func TestOfflineCommandsNeedADataDirectory(t *testing.T) {
	config := Config{Dir: "/typo", FS: vfs.NewMem()}
	_, err := Recover(config)
	assertSays(t, err, "not a node's data directory")
	assertSays(t, WithStore(config, func(*projections.Store) error { return nil }), "not a node's data directory")
}
