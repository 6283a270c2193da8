package raftnode

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/raft"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/machine"
	"example.com/cadastre/raftnode/internal/rules"
	"example.com/cadastre/raftnode/internal/storage"
)

// appendEntries adds entries to the log of a node that is not running, and returns the first one's index.
func (n *testNode) appendEntries(t *testing.T, entries ...[]byte) (first uint64) {
	s, err := storage.Open(n.config.Dir, n.config.storeOptions())
	if err != nil {
		t.Fatal(err)
	}
	_, last := s.Log.Ends()
	first = max(last, s.Machine.Applied()) + 1
	for i, data := range entries {
		err = errors.Join(err, s.Log.StoreLog(&raft.Log{Index: first + uint64(i), Term: max(s.Machine.Position().Term, 1), Data: data}))
	}
	if err := errors.Join(err, s.Dir.Save(s.Dir.Identity), s.Close()); err != nil {
		t.Fatal(err)
	}
	return first
}

func entryIn(t *testing.T, format rules.Format, command world.Command) []byte {
	request, _, err := machine.AppendRequest(nil, &world.Request{Actor: world.System, Command: command})
	if err != nil {
		t.Fatal(err)
	}
	return machine.NewEntry(byte(format), 1000, request)
}

func TestARecoveryPassesOverAnEntryThatCannotBeApplied(t *testing.T) {
	t.Parallel()
	node := newNode(t, "n1").launch(t)
	acknowledged := node.place(t)
	node.shut(t)
	sound := entryIn(t, rules.Newest, &world.Place{Name: "Elm"})
	bad := 1 + node.appendEntries(t, sound, sound[:len(sound)-1], sound)

	for _, index := range []uint64{1, bad + 2} {
		if _, err := RecoverSkipping(node.config, index); err == nil || !strings.Contains(err.Error(), "cannot be skipped") {
			t.Fatalf("skipping entry %d gave %v", index, err)
		}
	}
	if _, err := Recover(node.config); err == nil || !strings.Contains(err.Error(), fmt.Sprint("--skip-entry ", bad)) {
		t.Fatalf("a plain recovery gave %v", err)
	}
	if seq, err := RecoverSkipping(node.config, bad); err != nil || seq != acknowledged+3 {
		t.Fatalf("recovered up to event %d: %v; want the two sound entries and a new epoch", seq, err)
	}
	node.launch(t).place(t)
}

func TestARestoreAndARecoveryKeepTheFormatOfTheWorld(t *testing.T) {
	t.Parallel()
	for format := rules.First; format <= rules.Newest; format++ {
		original, restored := newNode(t, "n1"), newNode(t, "n2")
		original.appendEntries(t, entryIn(t, format, &world.CreateWorld{ID: "w"}), entryIn(t, format, &world.Place{Name: "Elm"}))
		var file bytes.Buffer
		_, err := Recover(original.config)
		if err == nil {
			err = WithStore(original.config, func(store *projections.Store) error { return Backup(t.Context(), store, &file) })
		}
		if err == nil {
			_, err = Restore(t.Context(), restored.config, bytes.NewReader(file.Bytes()))
		}
		if err != nil {
			t.Fatal(err)
		}
		err = WithStore(restored.config, func(store *projections.Store) error {
			for record, err := range store.EventLog().Scan(0) {
				event, openErr := record.Open()
				if err != nil || openErr != nil || rules.Format(max(event.Format, 1)) != format {
					t.Errorf("in a world of format %d, event %d has format %d: %v, %v", format, event.Seq, event.Format, err, openErr)
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		if seq := restored.launch(t).place(t); seq != 5 {
			t.Errorf("the first write after two new epochs is event %d", seq)
		}
	}
}
