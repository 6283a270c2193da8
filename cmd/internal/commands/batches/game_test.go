package batches

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

const (
	oakford, elmstead = "Map_0,0_0,0_1,1", "Map_0,0_0,0_2,1"
	farhold, outpost  = "Map_9,9_9,9_1,1", "Map_0,0_0,0_1,2"
)

func founded(key string) string { return fmt.Sprintf(`{"key":%q}`, key) }

func TestTheExampleGame(t *testing.T) {
	t.Parallel()
	node := harness.Serve(t)
	game := newTable(t, node)
	ada, bo, cy := game.seat("ada"), game.seat("bo"), game.seat("cy")

	ada.plays("found", args{"at": oakford, "name": "Oakford"}, founded(oakford))
	bo.plays("found", args{"at": oakford, "name": "Elmstead"}, "spot_taken")
	bo.plays("found", args{"at": elmstead, "name": "Elmstead"}, founded(elmstead))
	cy.plays("found", args{"at": farhold, "name": "Farhold"}, founded(farhold))
	ada.plays("found", args{"at": outpost, "name": "Outpost", "from": elmstead}, "not_yours")
	ada.plays("found", args{"at": elmstead, "name": "Outpost", "from": oakford}, "spot_taken")
	ada.plays("found", args{"at": outpost, "name": "Outpost", "from": oakford}, founded(outpost))
	game.expect(oakford, town{Owner: "ada", Gold: 50, Troops: 10})

	if _, err := ada.Edit(t.Context(), oakford, client.Patch{Private: args{"gold": 1000}}); !errors.Is(err, client.ErrForbidden) {
		t.Fatalf("ada minted gold: %v", err)
	}
	ada.plays("built", args{"city": oakford}, "forbidden")
	ada.plays("send_gold", args{"from": elmstead, "to": oakford, "gold": 5}, "not_yours")
	ada.plays("send_gold", args{"from": oakford, "to": elmstead, "gold": -5}, "bad_amount")
	ada.plays("send_gold", args{"from": oakford, "to": elmstead, "gold": 0.5}, "bad_amount")
	ada.plays("send_gold", args{"from": oakford, "to": elmstead, "gold": 51}, "too_poor")
	ada.plays("send_gold", args{"from": oakford, "to": oakford, "gold": 5}, "no_target")
	ada.plays("send_gold", args{"from": oakford}, "batch_failed")
	ada.plays("send_gold", args{"from": oakford, "to": elmstead, "gold": 5}, `{"left":45}`)

	cy.plays("build", args{"city": oakford}, "not_yours")
	ada.plays("appoint", args{"city": oakford, "stewards": []string{"cy"}}, "null")
	cy.plays("appoint", args{"city": oakford, "stewards": []string{"bo"}}, "not_yours")
	for viewer, sees := range map[player]bool{ada: true, cy: true, bo: false} {
		if city, err := viewer.City(t.Context(), oakford); err != nil || (city.Private != nil) != sees {
			t.Fatalf("%s sees the stores %s: %v", viewer.id, city.Private, err)
		}
	}

	march := ada.begins("attack", args{"from": oakford, "to": farhold, "troops": 10})
	cy.begins("build", args{"city": oakford})
	node.Kill()
	node.Start()
	harness.Until(t, "the barracks stand", func() bool { return game.town(oakford).Barracks > 0 })
	game.expect(oakford, town{Owner: "ada", Barracks: 1, Gold: 25, Troops: 10})
	bo.plays("recall", args{"from": elmstead, "march": march}, "no_march")
	ada.plays("recall", args{"from": oakford, "march": march}, "null")
	ada.plays("recall", args{"from": oakford, "march": march}, "no_march")

	ada.plays("attack", args{"from": oakford, "to": elmstead, "troops": 21}, "bad_amount")
	ada.begins("attack", args{"from": oakford, "to": elmstead, "troops": 15})
	harness.Until(t, "Elmstead falls", func() bool { return game.town(elmstead).Owner == "ada" })
	game.expect(elmstead, town{Owner: "ada", Gold: 105, Troops: 5})
	game.expect(oakford, town{Owner: "ada", Barracks: 1, Gold: 25, Troops: 5})
	bo.plays("found", args{"at": "Map", "name": "Second purse"}, "not_yours")
	if ranks, err := bo.Leaderboard(t.Context(), "conquests", 1); err != nil || fmt.Sprint(ranks) != "[{1 ada 1}]" {
		t.Fatalf("the conquerors are %v: %v", ranks, err)
	}
}

// Each march is a fleet that must not arrive twice, as in lanedirt/OGameX#251.
func TestGoldAndTroopsAreConservedWhileTheLeaderDies(t *testing.T) {
	t.Parallel()
	const callers, gifts, marches = 32, 10, 5
	nodes := harness.Cluster(t, 3)
	game := newTable(t, nodes...)
	const capital, garrison = "Map_0,0_0,0_3,3", 1000
	game.seat("queen").plays("found", args{"at": capital, "name": "Capital"}, founded(capital))
	if _, err := game.admin.Edit(t.Context(), capital, client.Patch{Private: args{"troops": garrison}}); err != nil {
		t.Fatal(err)
	}
	homes := map[string]player{}
	for i := 0; len(homes) < callers; i++ { // all within three spots of the capital, so that marches are short
		if home := fmt.Sprintf("Map_0,0_0,0_%d,%d", i%6, i/6); home != capital {
			homes[home] = game.seat(fmt.Sprint("p", i))
			homes[home].plays("found", args{"at": home, "name": "Home"}, founded(home))
		}
	}

	var sent atomic.Int64
	round := func(left int, marching bool) (group *sync.WaitGroup) {
		group = new(sync.WaitGroup)
		for home, p := range homes {
			group.Go(func() {
				for i := range gifts {
					got := p.call("send_gold", args{"from": home, "to": capital, "gold": 1})
					if sent.Add(1); got != fmt.Sprintf(`{"left":%d}`, left-i-1) {
						t.Errorf("%s had %d gold, sent 1, and got %s", p.id, left-i, got)
					}
					if marching && i < marches {
						if got := p.call("attack", args{"from": home, "to": capital, "troops": 1}); !strings.Contains(got, `"march"`) {
							t.Errorf("%s marched, and got %s", p.id, got)
						}
					}
				}
			})
		}
		return group
	}
	round(100, false).Wait()
	game.expect(capital, town{Owner: "queen", Gold: 100 + callers*gifts, Troops: garrison})

	// The leader dies once amid the calls, and the next one amid the arrivals.
	leader, _ := harness.Leader(t, nodes...)
	second := round(100-gifts, true)
	harness.Until(t, "the second round is under way", func() bool { return sent.Load() > callers*(gifts+2) })
	leader.Kill()
	leader.Start()
	leader, _ = harness.Leader(t, nodes...)
	harness.Until(t, "a march arrives", func() bool { return game.town(capital).Troops < garrison })
	leader.Kill()
	second.Wait()

	for home, p := range homes {
		harness.Until(t, "all marches have arrived", func() bool {
			city, err := game.admin.City(t.Context(), home, client.Linearizable())
			return err == nil && strings.Contains(string(city.Private), `"marches":{}`)
		})
		game.expect(home, town{Owner: p.id, Gold: 100 - 2*gifts, Troops: 10 - marches})
	}
	game.expect(capital, town{Owner: "queen", Gold: 100 + 2*callers*gifts, Troops: garrison - callers*marches})
}
