package projections

import (
	"sync"
	"sync/atomic"
	"testing"

	"example.com/cadastre/eventlog/world"
)

func TestViewsReadThroughTheCacheWhatTheirSnapshotHolds(t *testing.T) {
	store := newTestStore(t)
	var done atomic.Bool
	var readers sync.WaitGroup
	for range 3 {
		readers.Go(func() {
			for !done.Load() && !t.Failed() {
				store.check(store.Read(func(v *View) error {
					for n := range 6 {
						key := cityKey(nthPlot(n, "ada").Spot)
						if cached, stored := v.rows.Get(key), v.rows.Source().Read(key); cached != stored {
							t.Errorf("at event %d the cache has %q, and the snapshot %q", v.seq, cached, stored)
						}
					}
					return nil
				}))
			}
		})
	}
	for n := range 300 {
		store.placeAndEdit(nthPlot(n%6, "ada"), "town", 2)
		store.record(&world.CityRemoved{Plot: nthPlot(n%6, "ada")}, world.Text{})
	}
	done.Store(true)
	readers.Wait()
}
