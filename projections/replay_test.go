package projections

import (
	"testing"

	"example.com/cadastre/eventlog/world"
)

func TestAReplayThatSpillsGivesTheSameDigest(t *testing.T) {
	store := newTestStore(t)
	for n := range 30 {
		store.putAndPatch(nthNote(n%7, []world.PlayerID{"ada", "bo", ""}[n%3]), "note", n%4)
		if store.placeAndEdit(nthPlot(n, "ada"), "town", 3); n%3 == 0 {
			store.record(&world.CityRemoved{Plot: nthPlot(n, "ada")}, world.Text{})
		}
	}
	offline, err := NewReplay("replay", Options{FS: store.options.FS})
	store.check(err)
	defer offline.Close()
	for _, record := range store.collect(store.EventLog().Scan(0)) {
		event, err := record.Open()
		if store.check(err); event.Seq%7 == 0 {
			offline.storage.Spill()
		}
		store.check(offline.Fold(&event))
	}
	if digest := offline.State().Digest(); digest != store.digest() {
		t.Errorf("the replay has the digest %s, and the store %s", digest, store.digest())
	}
}
