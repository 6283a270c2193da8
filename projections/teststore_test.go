package projections

import (
	"iter"
	"log/slog"
	"math"
	"strconv"
	"testing"

	"github.com/cockroachdb/pebble/vfs"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/history"
)

const lastPossibleSeq = world.Seq(math.MaxUint64)

// With these, a history of some hundred events has many runs and frames of each kind.
func init() {
	spacing := &history.Spacing
	spacing.Run, spacing.Scan, spacing.TotalsFrame, spacing.MapFrame, spacing.CityFrame = 97, 5, 16, 8, 3
}

// A testStore is a Store in memory, to which a test writes events of its own making.
type testStore struct {
	*Store
	t  testing.TB
	fs vfs.FS
}

func newTestStore(t testing.TB) *testStore {
	store := &testStore{t: t, fs: vfs.NewMem()}
	store.reopen()
	t.Cleanup(func() { store.check(store.Close()) })
	store.record(&world.WorldCreated{Identity: world.Identity{ID: "w", Epoch: "e"}, Settings: world.DefaultSettings().JSON()}, world.Text{})
	return store
}

func (store *testStore) check(err error) {
	store.t.Helper()
	if err != nil {
		store.t.Fatal(err)
	}
}

func (store *testStore) reopen() {
	store.t.Helper()
	if store.Store != nil {
		store.check(store.Close())
	}
	opened, err := Open("store", Options{FS: store.fs, Logger: slog.New(slog.DiscardHandler)})
	store.check(err)
	store.Store = opened
}

func (store *testStore) stage(change world.Change, text world.Text) world.Seq {
	state := store.writer.State()
	event := world.Event{Seq: state.Seq() + 1, Time: world.Time(state.Seq() / 3 * 1000), Actor: world.System, Change: change, Text: text}
	state.Fold(&event)
	store.writer.Append([]world.Event{event}, [32]byte{})
	return event.Seq
}

func (store *testStore) record(change world.Change, text world.Text) world.Seq {
	store.t.Helper()
	seq := store.stage(change, text)
	store.check(store.writer.Commit([]byte("position")))
	return seq
}

// nthPlot spreads cities over the first country of each region.
func nthPlot(n int, owner world.PlayerID) world.Plot {
	return world.Plot{Spot: world.Spot{{X: uint8(n % 10), Y: uint8(n / 10 % 10)}, {}, {X: uint8(n / 100 % 20), Y: uint8(n / 2000)}}, Owner: owner}
}

// placeAndEdit places a city and edits it, and puts the word in all its text.
func (store *testStore) placeAndEdit(plot world.Plot, word string, edits int) {
	data := world.JSON(`{"a":"` + word + `"}`)
	store.stage(&world.CityPlaced{Plot: plot}, world.Text{Name: word, Private: data})
	for revision := range uint64(edits) {
		store.stage(&world.CityEdited{Plot: plot, Revision: revision + 1}, world.Text{Data: data})
	}
	store.check(store.writer.Commit([]byte("position")))
}

func nthNote(n int, owner world.PlayerID) world.OwnedRecord {
	return world.OwnedRecord{RecordID: world.RecordID{Collection: "notes", Key: strconv.Itoa(n)}, Owner: owner}
}

// putAndPatch is placeAndEdit for a record.
func (store *testStore) putAndPatch(record world.OwnedRecord, word string, edits int) {
	text := world.Text{Data: world.JSON(`{"a":"` + word + `"}`)}
	put := store.stage(&world.RecordPut{OwnedRecord: record}, text)
	for revision := range uint64(edits) {
		store.stage(&world.RecordEdited{OwnedRecord: record, PutAt: put, Revision: revision + 1}, text)
	}
	store.check(store.writer.Commit([]byte("position")))
}

func (store *testStore) erase(plot world.Plot) {
	store.stage(&world.CityRemoved{Plot: plot}, world.Text{})
	store.record(&world.PlayerErased{Person: world.Person{Player: plot.Owner}}, world.Text{})
}

func (store *testStore) collect(records iter.Seq2[world.Record, error]) (all []world.Record) {
	store.t.Helper()
	for record, err := range records {
		store.check(err)
		all = append(all, record)
	}
	return all
}

func (store *testStore) digest() (digest string) {
	store.check(store.Read(func(v *View) error { digest = v.Digest(); return nil }))
	return digest
}
