package projections

import (
	"context"
	"errors"
	"testing"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/rows"
)

// writeManyEvents writes more events than a rebuild commits at once.
func (store *testStore) writeManyEvents() {
	for n := range refoldCommitEvents + 100 {
		store.stage(&world.StatsAdded{Deltas: world.Counters{{Stat: "score", Value: int64(n)}}}, world.Text{})
	}
	store.placeAndEdit(nthPlot(0, "ada"), "town", 4)
}

func TestAnInterruptedRebuildIsFinishedAtOpen(t *testing.T) {
	store := newTestStore(t)
	store.writeManyEvents()
	store.check(store.db.Set([]byte("Nnode"), []byte("the node's"), nil))
	digest, last := store.digest(), store.Seq()

	ctx, cancel := context.WithCancel(t.Context())
	if err := store.Rebuild(ctx, func(world.Seq) { cancel() }); !errors.Is(err, context.Canceled) || store.Seq() == 0 || store.Seq() >= last {
		t.Fatalf("the rebuild stopped at event %d of %d: %v", store.Seq(), last, err)
	}
	store.reopen()
	if store.digest() != digest || string(store.Position()) != "position" || (&rows.Source{DB: store.db}).Read("Nnode") == "" {
		t.Errorf("the store is at event %d and position %q, with another digest or without the node's row", store.Seq(), store.Position())
	}
	store.placeAndEdit(nthPlot(1, "bo"), "it goes on", 0)
}

func TestViewsOfAnotherLayoutAreRebuiltAtOpen(t *testing.T) {
	for _, stored := range []uint64{layout - 1, layout, layout + 1} {
		store := newTestStore(t)
		store.placeAndEdit(nthPlot(0, "ada"), "town", 20)
		store.check(store.awaitHistory(t.Context()))
		digest := store.digest()
		store.check(errors.Join(
			store.db.Set([]byte(playerPrefix+"ghost"), []byte{1}, nil),
			store.db.DeleteRange([]byte("Hp"), []byte("Hq"), nil), // the index's lists of players
			store.db.Set([]byte(layoutKey), rows.New().Number(stored), nil),
		))
		store.reopen()
		store.check(store.awaitHistory(t.Context()))
		views, index := store.digest() == digest, len(store.collect(store.Events(t.Context(), Filter{Player: "ada"}, 0, lastPossibleSeq))) == 21
		if rebuilt := stored != layout; views != rebuilt || index != rebuilt {
			t.Errorf("from layout %d: views rebuilt %t, index rebuilt %t", stored, views, index)
		}
	}
}
