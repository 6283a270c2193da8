package projections

import (
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/cadastre/eventlog/world"
)

// A name is also in a key. It lies between two others, as Pebble's manifest keeps the first and the last key of each table.
func TestAnErasedNameAndReasonLeaveTheFiles(t *testing.T) {
	store := newTestStore(t)
	name := func(player world.PlayerID, name string) {
		store.record(&world.PlayerNamed{Person: world.Person{Player: player}}, world.Text{Name: name, NameKey: strings.ToLower(name)})
	}
	former, last, reason, kept := "M"+rand.Text(), "M"+rand.Text(), rand.Text(), "Z"+rand.Text()
	ada := world.Person{Player: "ada"}
	name("bo", "A")
	name("cy", kept)
	name("ada", former)
	store.record(&world.PlayerBanned{Standing: world.Standing{Person: ada}}, world.Text{Reason: reason})
	holding := func() (files []string) {
		for _, text := range []string{former, last, strings.ToLower(former[1:]), strings.ToLower(last[1:]), reason} {
			files = append(files, store.filesWith(text)...)
		}
		return slices.Compact(files)
	}
	compact := func() error { return store.db.Compact([]byte{0}, []byte{0xff}, false) }
	store.check(errors.Join(store.awaitHistory(t.Context()), compact()))
	if len(store.filesWith(strings.ToLower(former[1:]))) == 0 {
		t.Fatal("the key cannot be seen in the files, so this test shows nothing")
	}
	// A long backup has Pebble carry the old rows down to its last level, beside the new.
	store.check(store.Read(func(*View) error {
		name("ada", last)
		store.record(&world.PlayerErased{Person: ada}, world.Text{})
		return errors.Join(store.awaitHistory(t.Context()), compact())
	}))
	store.check(store.purge(t.Context()))
	for deadline := time.Now().Add(30 * time.Second); len(holding()) > 0 && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond) // Pebble deletes the replaced files in the background.
	}
	if left := holding(); len(left) > 0 || len(store.filesWith(kept)) == 0 {
		t.Errorf("the erased text is in %q, and the other in %q", left, store.filesWith(kept))
	}
}
