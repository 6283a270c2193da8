package projections

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/history"
)

func init() { history.Spacing.TimedFrame = 4 }

func TestASeriesIsTheTotalsAsTheyWere(t *testing.T) {
	store, random := newTestStore(t), rand.New(rand.NewPCG(1, 0))
	state := store.writer.State()
	lived := []Point{{Total: new(big.Int)}} // after each event
	for i := range 900 {
		id := world.PlayerID(fmt.Sprint("p", random.IntN(40)))
		share, banned := state.Share(id), state.Player(id).Banned
		standing := world.Standing{Person: world.Person{Player: id}, Reported: share.Version != 0, Share: share.Values()}
		var change world.Change
		switch choice := random.IntN(12); {
		case i == 100:
			change = &world.ConfigChanged{Settings: `{"stats":{"gold":{},"score":{}}}`}
		case banned:
			change = &world.PlayerUnbanned{Standing: standing}
		case choice == 0:
			change = &world.PlayerBanned{Standing: standing}
		case choice == 1:
			change = &world.StatsCleared{Standing: standing}
		case i < 100:
			change = scoreReport(state, 99, 1)
		default:
			change = &world.StatsAdded{Player: id, First: share.Version == 0, Deltas: world.Counters{{Stat: "gold", Value: random.Int64N(math.MaxInt64) - share.Value("gold")}}}
		}
		store.stage(change, world.Text{})
		point := Point{Time: state.Time(), Total: new(big.Int)}
		for player := range state.Reporters("") {
			if share := state.Share(player); !state.Player(player).Banned {
				if point.Players++; i >= 100 {
					point.Total.Add(point.Total, big.NewInt(share.Value("gold")))
				}
			}
		}
		lived = append(lived, point)
	}
	store.commit()

	check := func(when string) {
		for _, step := range []world.Time{1000, 333, 7001, 50_000} {
			upTo := store.Seq() - world.Seq(random.IntN(2)*random.IntN(500))
			var times []world.Time
			var want []Point
			for time := -step; time < state.Time()+2*step; time += step {
				point := Point{Total: new(big.Int)}
				for _, later := range slices.Backward(lived[:upTo]) {
					if later.Time <= time {
						point = later
						break
					}
				}
				times, want = append(times, time), append(want, Point{time, point.Total, point.Players})
			}
			got, err := store.Series(t.Context(), "gold", times, upTo)
			store.check(err)
			for i := range want {
				if fmt.Sprint(got[i]) != fmt.Sprint(want[i]) {
					t.Fatalf("%s, by steps of %d up to event %d: %v; want %v", when, step, upTo, got[i], want[i])
				}
			}
		}
	}
	check("as the index is made")
	store.check(store.awaitHistory(t.Context()))
	check("with the whole index")
	// The first release makes no timed frames.
	store.check(store.db.DeleteRange([]byte("Hz\x80\x00\x00\x00\x00\x01"), []byte("Hz\x80\x00\x00\x00\x00\x03"), pebble.NoSync))
	check("with a stretch of the first release's")
	store.check(store.db.DeleteRange([]byte("Hz"), []byte("H{"), pebble.NoSync))
	check("with the index of the first release")
}
