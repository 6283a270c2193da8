package raftnode

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/hashicorp/raft"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/consensus"
	"example.com/cadastre/raftnode/internal/storage"
	"example.com/cadastre/raftnode/internal/transport"
	"example.com/cadastre/raftnode/internal/writes"
)

func assertSays(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Fatalf("got %v, want an error that says %q", err, phrase)
	}
}

func shortLog(c *Config) { c.SnapshotEntries, c.TrailingEntries = 8, 4 }

// placeUntilCut writes until the node's log no longer reaches back to where it now ends.
func (n *testNode) placeUntilCut(t *testing.T) {
	t.Helper()
	_, end := n.storage.Log.Ends()
	until(t, "the log is cut", func() bool {
		n.place(t)
		first, _ := n.storage.Log.Ends()
		return first > end+1
	})
}

// alter changes the directory of a node that is not running.
func (n *testNode) alter(t *testing.T, change func(*storage.Storage) error) {
	t.Helper()
	if err := withStorage(n.config, change); err != nil {
		t.Fatal(err)
	}
}

func TestAcknowledgedWritesSurvivePowerCuts(t *testing.T) {
	t.Parallel()
	node := newNode(t, "n1", shortLog).launch(t)
	for round := range 4 {
		if node.place(t); round%2 == 1 {
			node.placeUntilCut(t)
		}
		written, before := node.place(t), node.fingerprint(t)
		node.cutPower(t)
		// Ready, and so asking for no freshness, it must already be back where it was.
		if seq := node.launch(t).seq(t, Freshness{}); seq != written || node.fingerprint(t) != before {
			t.Fatalf("wrote event %d, and came back with %s", written, node.fingerprint(t))
		}
	}
}

func TestConcurrentWritesShareEntries(t *testing.T) {
	t.Parallel()
	node := newNode(t, "n1").launch(t)
	const writers = 200
	_, before := node.storage.Log.Ends()
	var seqs sync.Map
	var writing sync.WaitGroup
	release, _ := node.engine.Entries.Hold(t.Context()) // stands in for a slow disk
	for range writers {
		writing.Go(func() { seqs.Store(node.place(t), true) })
	}
	until(t, "most wait", func() bool { return node.writes.Depth() > writers/2 })
	release()
	writing.Wait()
	for seq := range world.Seq(writers) {
		if _, answered := seqs.Load(seq + 2); !answered {
			t.Fatalf("nobody was answered with event %d", seq+2)
		}
	}
	if _, after := node.storage.Log.Ends(); after-before > writers/2 {
		t.Fatalf("%d writes took %d entries", writers, after-before)
	}
}

func TestLogAndStateAreCheckedAgainstEachOther(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(*testing.T, *testNode){
		"the log lost its end": func(t *testing.T, n *testNode) {
			n.alter(t, func(s *storage.Storage) error {
				_, last := s.Log.Ends()
				return s.Log.DeleteRange(s.Machine.Applied(), last)
			})
		},
		"the state is gone": func(t *testing.T, n *testNode) {
			if err := errors.Join(n.config.FS.RemoveAll("/data/current"), n.config.FS.RemoveAll("/data/state-first")); err != nil {
				t.Fatal(err)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			node := newNode(t, "n1", shortLog).launch(t)
			node.placeUntilCut(t)
			node.shut(t)
			node.config.SnapshotEntries = 0
			node.launch(t).place(t)
			node.shut(t)
			damage(t, node)
			assertSays(t, node.tryLaunch(t), "is damaged")
		})
	}
}

func TestLogFromBeforeAnInstallIsCleared(t *testing.T) {
	t.Parallel()
	for name, term := range map[string]uint64{"it ends before the snapshot": 0, "it conflicts with the snapshot": 1} {
		t.Run(name, func(t *testing.T) {
			node := newNode(t, "n1").launch(t)
			node.place(t)
			want := node.fingerprint(t)
			node.shut(t)
			node.alter(t, func(s *storage.Storage) error {
				stale := []*raft.Log{{Index: 1, Term: 1, Type: raft.LogNoop}}
				for index := uint64(2); term > 0 && index < 100; index++ {
					stale = append(stale, &raft.Log{Index: index, Term: term, Data: []byte("never committed")})
				}
				return errors.Join(s.Machine.Record(s.Machine.Position()), s.Log.Clear(), s.Log.StoreLogs(stale))
			})
			if got := node.launch(t).fingerprint(t); got != want {
				t.Fatalf("had %s, and has %s", want, got)
			}
		})
	}
}

func TestDirectoryBelongsToOneNode(t *testing.T) {
	t.Parallel()
	node := newNode(t, "n1").launch(t)
	_, err := Start(t.Context(), node.config)
	assertSays(t, err, "in use by another cadastre process")
	node.shut(t)

	node.config.ID = "n2"
	assertSays(t, node.tryLaunch(t), "belongs to the node n1")
	node.config.ID = "n 2"
	assertSays(t, node.tryLaunch(t), "letters, digits")

	node.config.ID = ""
	file, _ := node.config.FS.Create("/data/node.json")
	if _, err := io.WriteString(file, `{"format": 99, "id": {"of": "another shape"}}`); errors.Join(err, file.Close()) != nil {
		t.Fatal(err)
	}
	assertSays(t, node.tryLaunch(t), "run a newer cadastre")
}

func TestRefusedSettingsMakeNoWorld(t *testing.T) {
	t.Parallel()
	node := newNode(t, "n1", func(c *Config) { c.Settings = `{"max_cities_per_playr": 3}` })
	assertSays(t, node.tryLaunch(t), "max_cities_per_playr")
	node.config.Settings = `{"max_cities_per_player": 3}`
	store, err := node.launch(t).Store(t.Context(), Freshness{})
	if err != nil {
		t.Fatal(err)
	}
	defer store.Release()
	if store.Seq() != 1 || store.Settings().MaxCitiesPerPlayer != 3 {
		t.Fatalf("at event %d the settings are %+v", store.Seq(), store.Settings())
	}
}

func TestRequestsThatTheLogCannotCarryAreRefused(t *testing.T) {
	t.Parallel()
	node := newNode(t, "n1").launch(t)
	for code, command := range map[world.Code]world.Command{
		world.TooLarge: &world.Place{Name: strings.Repeat("x", writes.MaxRequestBytes)},
		world.Invalid:  nil,
	} {
		if _, err := node.Submit(t.Context(), world.Request{Actor: testAdmin, Command: command}); !consensus.HasCode(err, code) {
			t.Errorf("got %v, want %s", err, code)
		}
	}
}

func TestClosedNodeRefuses(t *testing.T) {
	t.Parallel()
	node := newNode(t, "n1").launch(t)
	node.shut(t)
	_, writeErr := node.Submit(t.Context(), placement())
	_, readErr := node.Store(t.Context(), Freshness{})
	for _, err := range []error{writeErr, readErr, node.Ready()} {
		if !consensus.HasCode(err, world.Unavailable) {
			t.Errorf("got %v", err)
		}
	}
}

func TestNewCommandWaitsForEveryMember(t *testing.T) {
	knowing := func(id string, format int) raft.Server {
		return raft.Server{ID: raft.ServerID(id), Suffrage: raft.Nonvoter, Address: transport.Member{ID: id, Format: format}.Address()}
	}
	servers := []raft.Server{knowing("new", 2), knowing("old", 1)}
	assertSays(t, consensus.CheckFormat(servers, 2), "the node old knows 1")
	if err := errors.Join(consensus.CheckFormat(servers, 1), consensus.CheckFormat(servers[:1], 2)); err != nil {
		t.Fatal(err)
	}
}

func TestSecretStaysOutOfPrint(t *testing.T) {
	if _, err := ParseSecret(" too short \n"); err == nil {
		t.Error("accepted a short secret")
	}
	if printed := fmt.Sprintf("%v %+v %#v", testSecret, Config{Secret: testSecret}, testSecret); strings.Contains(printed, "tests know") {
		t.Errorf("printed %s", printed)
	}
	if bytes.Equal(testSecret.Derive("one"), testSecret.Derive("another")) {
		t.Error("two purposes share a key")
	}
}
