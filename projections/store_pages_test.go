package projections

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/cadastre/eventlog/world"
)

// Some names look like the JSON around them, and one is erased.
var trickyNames = []string{"Oakford", "", `{"key":"Map_0,0","x":1,"y":1}`, "{", `"cells":[`, "]}", `\`, "[", "Åsgård,"}

// changeAnyCity stages a random change at one of the spots.
func (store *testStore) changeAnyCity(random *rand.Rand, spots []world.Spot) {
	city := store.writer.State().City(spots[random.IntN(len(spots))])
	plot, owner := world.Plot{Spot: city.Spot, Owner: city.Owner}, []world.PlayerID{"", "ada", "bo"}[random.IntN(3)]
	text := world.Text{Name: trickyNames[random.IntN(len(trickyNames))]}
	switch choice := random.IntN(6); {
	case !city.Exists():
		store.stage(&world.CityPlaced{Plot: world.Plot{Spot: city.Spot, Owner: owner}}, text)
	case choice == 0:
		store.stage(&world.CityEdited{Plot: plot, Revision: city.Revision + 1, Renamed: true}, text)
	case choice == 1:
		store.stage(&world.CityEdited{Plot: plot, Revision: city.Revision + 1}, world.Text{Data: `{"a":1}`})
	case choice == 2:
		store.stage(&world.CityTransferred{Plot: world.Plot{Spot: city.Spot, Owner: owner}, From: city.Owner}, text)
	default:
		store.stage(&world.CityRemoved{Plot: plot}, world.Text{})
		if choice == 3 && city.Owner != "" {
			store.stage(&world.PlayerErased{Person: world.Person{Player: city.Owner}}, world.Text{})
		}
	}
}

func TestAPatchedMapIsThePlainOneAndNeverOlderThanARow(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { checkPatchedMaps(t, seed) })
	}
}

func checkPatchedMaps(t *testing.T, seed uint64) {
	store, random := newTestStore(t), rand.New(rand.NewPCG(seed, 0))
	var spots []world.Spot
	maps := []world.Key{{}}
	for _, country := range []world.Spot{{}, {{}, {X: 9, Y: 9}}, {{X: 9, Y: 3}, {X: 1}}} {
		maps = append(maps, country.Key().Up(world.LevelRegion), country.Key().Up(world.LevelCountry))
		for range 2 + 8*seed {
			country[2] = world.Cell{X: uint8(random.IntN(20)), Y: uint8(random.IntN(20))}
			spots = append(spots, country)
		}
	}
	type moment struct {
		key world.Key
		seq world.Seq
	}
	var plain sync.Map // of each moment, before it can be read
	commit := func() {
		for state, i := store.writer.State(), 0; i < len(maps); i++ {
			body, version := state.AppendMap(nil, maps[i])
			plain.Store(moment{maps[i], state.Seq()}, Page{Body: body, Version: version})
		}
		store.check(store.writer.Commit([]byte("position")))
	}
	read := func(key world.Key) {
		var readable world.Seq
		readErr := store.Read(func(v *View) error { readable = v.tally(key).version; return nil })
		page, err := store.Map(key)
		found, _ := plain.Load(moment{key, page.Seq})
		want, _ := found.(Page)
		if readErr != nil || err != nil || page.Version < readable || page.Version != want.Version ||
			!bytes.Equal(page.Body, want.Body) || !bytes.Equal(page.Compressed(bytes.Clone), want.Body) {
			t.Errorf("%s at event %d, after version %d was read (%v, %v):\n got %s\nwant %s", key, page.Seq, readable, readErr, err, page.Body, want.Body)
		}
	}
	commit()

	var readers sync.WaitGroup
	var done atomic.Bool
	defer readers.Wait()
	defer done.Store(true)
	for reader := range 2 * int(seed%2) {
		readers.Go(func() {
			for n := reader; !done.Load() && !t.Failed(); n++ {
				read(maps[n%len(maps)])
				runtime.Gosched()
			}
		})
	}
	for n := 0; n < 200 && !t.Failed(); n++ {
		for range 1 + random.IntN(1<<random.IntN(6)) {
			store.changeAnyCity(random, spots)
		}
		commit()
		for range 4 {
			read(maps[random.IntN(len(maps))])
		}
	}
}

func TestAMapIsCompressedOnceForEachVersion(t *testing.T) {
	store, plot, runs := newTestStore(t), nthPlot(0, "ada"), 0
	expect := func(want int) {
		t.Helper()
		for range 2 {
			page, err := store.Map(plot.Spot.Key().Up(world.LevelRegion))
			store.check(err)
			page.Compressed(func(body []byte) []byte { runs++; return body })
		}
		if runs != want {
			t.Fatalf("it was compressed %d times; want %d", runs, want)
		}
	}
	store.record(&world.CityPlaced{Plot: plot}, world.Text{Name: "Oakford"})
	expect(1)
	store.record(&world.CityEdited{Plot: plot, Revision: 1, Renamed: true}, world.Text{Name: "Elmstead"})
	expect(1)
	store.record(&world.CityRemoved{Plot: plot}, world.Text{})
	expect(2)
}

func TestAnErasedNameLeavesTheCacheWithoutARead(t *testing.T) {
	store, plot := newTestStore(t), nthPlot(0, "ada")
	country := plot.Spot.Key().Up(world.LevelCountry)
	isHeld := func() bool { held, _ := store.pages.Get(mapPageID(country)); return held.Page != nil }
	store.record(&world.CityPlaced{Plot: plot}, world.Text{Name: "Oakford"})
	if _, err := store.Map(country); err != nil || !isHeld() {
		t.Fatal("the country is not cached: ", err)
	}
	store.erase(plot)
	for deadline := time.Now().Add(time.Minute); isHeld(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the cache still holds the country")
		}
	}
}

// BenchmarkMapAfterPlacement gives as read-ns/op the time of the first read of a map after a city was placed or removed in a full country.
func BenchmarkMapAfterPlacement(b *testing.B) {
	plot := func(n int) world.Plot {
		return world.Plot{Spot: world.Spot{2: {X: uint8(n % 20), Y: uint8(n / 20)}}, Owner: world.PlayerID("p" + strconv.Itoa(n))}
	}
	for _, level := range []world.Level{world.LevelCountry, world.LevelRegion} {
		for _, way := range []string{"plain", "patched"} {
			b.Run(level.String()+"/"+way, func(b *testing.B) {
				store, key := newTestStore(b), plot(0).Spot.Key().Up(level)
				for n := range 400 {
					store.stage(&world.CityPlaced{Plot: plot(n)}, world.Text{Name: "City " + strconv.Itoa(n)})
				}
				var reading time.Duration
				for n := 0; b.Loop(); n++ {
					if n%2 == 0 {
						store.stage(&world.CityRemoved{Plot: plot(n / 2 % 400)}, world.Text{})
					} else {
						store.stage(&world.CityPlaced{Plot: plot(n / 2 % 400)}, world.Text{Name: "Oakford"})
					}
					store.check(store.writer.Commit(nil))
					if way == "plain" {
						store.pages.ExpireAll(store.Seq())
					}
					began := time.Now()
					_, err := store.Map(key)
					reading += time.Since(began)
					store.check(err)
				}
				b.ReportMetric(float64(reading)/float64(b.N), "read-ns/op")
			})
		}
	}
}
