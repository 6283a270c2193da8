package projections

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/cadastre/eventlog/world"
)

func mentions(records []world.Record, word string) (count int) {
	for _, record := range records {
		if strings.Contains(record.Text, word) {
			count++
		}
	}
	return count
}

func TestErasedTextIsWithheldBeforeItIsScrubbed(t *testing.T) {
	store := newTestStore(t)
	store.history.Stop()
	store.placeAndEdit(nthPlot(0, "ada"), "before", 2)
	store.placeAndEdit(nthPlot(1, "bo"), "bystander", 0)
	store.erase(nthPlot(0, "ada"))
	store.placeAndEdit(nthPlot(0, "ada"), "afterwards", 0)

	if mentions(store.collect(store.EventLog().Scan(0)), "before") != 3 {
		t.Fatal("the text was removed, so this test shows nothing")
	}
	withheld := store.collect(store.Events(t.Context(), Filter{}, 0, lastPossibleSeq))
	if mentions(withheld, "before") != 0 || mentions(withheld, "bystander") != 1 || mentions(withheld, "afterwards") != 1 {
		t.Errorf("the events are %q", withheld)
	}
	store.reopen()
	store.check(store.awaitHistory(t.Context()))
	if stored := store.collect(store.EventLog().Scan(0)); !slices.Equal(stored, withheld) {
		t.Errorf("after the removal the log is %q", stored)
	}
}

func TestAViewKeepsTextThatALaterErasureTakes(t *testing.T) {
	store := newTestStore(t)
	store.placeAndEdit(nthPlot(0, "ada"), "kept", 1)
	store.check(store.Read(func(v *View) error {
		store.erase(nthPlot(0, "ada"))
		store.check(store.awaitHistory(t.Context()))
		if records := store.collect(v.Records(t.Context())); len(records) != 3 || mentions(records, "kept") != 2 {
			t.Errorf("the view's log is %q", records)
		}
		return nil
	}))
}

// filesWith returns the files that hold a word. It must be random, as compression would hide a repetitive one.
func (store *testStore) filesWith(word string) (names []string) {
	all, err := store.fs.List("store")
	store.check(err)
	for _, name := range all {
		file, err := store.fs.Open("store/" + name)
		if err != nil {
			continue // compacted away meanwhile
		}
		content, err := io.ReadAll(file)
		if store.check(errors.Join(err, file.Close())); bytes.Contains(content, []byte(word)) {
			names = append(names, name)
		}
	}
	return names
}

func TestErasedTextLeavesTheFiles(t *testing.T) {
	for _, reading := range []bool{false, true} {
		store, secret, kept := newTestStore(t), rand.Text(), rand.Text()
		store.placeAndEdit(nthPlot(0, "ada"), secret, 7)
		store.placeAndEdit(nthPlot(1, "bo"), kept, 7)
		note, gift := nthNote(0, "ada"), nthNote(1, "ada")
		store.putAndPatch(note, secret, 7)
		store.putAndPatch(gift, secret, 7)
		store.record(&world.RecordPut{OwnedRecord: nthNote(1, "bo"), From: "ada"}, world.Text{Data: `{"a":1}`})
		timer := world.Timer{ID: "t", Batch: "b", Player: "ada"}
		store.record(&world.TimerSet{Timer: timer}, world.Text{Args: world.JSON(`"` + secret + `"`)})
		failed := world.Timer{ID: "u", Batch: "b", Player: "ada"}
		store.record(&world.TimerSet{Timer: failed}, world.Text{Args: world.JSON(`"` + secret + `"`)})
		store.record(&world.TimerFailed{Timer: failed, Code: world.BatchFailed, Kept: true}, world.Text{})
		store.check(store.awaitHistory(t.Context()))
		store.check(store.db.Compact([]byte{0}, []byte{0xff}, false))
		if len(store.filesWith(secret)) == 0 {
			t.Fatal("the text cannot be seen in the files, so this test shows nothing")
		}
		erase := func(*View) error {
			store.record(&world.ErasureBegan{Person: world.Person{Player: "ada"}}, world.Text{})
			store.record(&world.TimerCancelled{Timer: timer}, world.Text{})
			store.record(&world.TimerCancelled{Timer: failed}, world.Text{})
			store.record(&world.RecordDeleted{OwnedRecord: note}, world.Text{})
			store.erase(nthPlot(0, "ada"))
			return store.awaitHistory(t.Context())
		}
		purged := make(chan error, 1)
		if reading {
			// A long backup has Pebble carry the old rows down to its last level, beside the new.
			store.check(store.Read(func(v *View) error {
				err := errors.Join(erase(v), store.db.Compact([]byte{0}, []byte{0xff}, false))
				go func() { purged <- store.purge(t.Context()) }()
				return err
			}))
		} else {
			purged <- errors.Join(erase(nil), store.purge(t.Context()))
		}
		store.check(<-purged)
		// Pebble deletes the replaced files in the background.
		for deadline := time.Now().Add(30 * time.Second); len(store.filesWith(secret)) > 0 && time.Now().Before(deadline); {
			time.Sleep(time.Millisecond)
		}
		if left := store.filesWith(secret); len(left) > 0 || len(store.filesWith(kept)) == 0 {
			t.Errorf("reading %t: the erased text is in %q, and the other in %q", reading, left, store.filesWith(kept))
		}
	}
}
