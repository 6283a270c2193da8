package game

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

const oakford, elmstead = "Map_0,0_0,0_1,1", "Map_0,0_0,0_2,1"

func founded(key string) string { return fmt.Sprintf(`{"key":%q}`, key) }

func TestTheExamplePassesItsOwnTests(t *testing.T) {
	t.Parallel()
	lookAt(t, example(t))
	matches(t, harness.Run(t, "game", "test", example(t)).OK(t), `^ok  .*marches  \d\d tests\n$`)
}

func TestTheExampleOnANode(t *testing.T) {
	t.Parallel()
	node := harness.Serve(t)
	game := newTable(t, node)
	ada, bo := game.seat("ada"), game.seat("bo")
	ada.plays("found", args{"at": oakford, "name": "Oakford"}, founded(oakford))
	bo.plays("found", args{"at": elmstead, "name": "Elmstead"}, founded(elmstead))
	bo.plays("use", args{"city": elmstead, "item": "chest"}, "null")
	if _, err := game.admin.Edit(t.Context(), oakford, client.Patch{Private: args{"troops": 20}}); err != nil {
		t.Fatal(err)
	}
	if _, err := ada.City(t.Context(), elmstead); !errors.Is(err, client.ErrNotFound) {
		t.Fatalf("ada read a city through the fog: %v", err)
	}
	ada.plays("scout", args{"city": oakford}, `[{"distance":1,"key":"`+elmstead+`","name":"Elmstead","owner":"bo"}]`)

	before, err := bo.Player(t.Context(), "bo")
	if err != nil {
		t.Fatal(err)
	}
	matches(t, ada.call("attack", args{"city": oakford, "to": elmstead, "troops": 15}), `"march"`)
	node.Kill()
	node.Start()
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	var messages string
	for change, err := range bo.PlayerChanges(ctx, "bo", before.Cursor) {
		if err != nil {
			t.Fatalf("after %s: %v", messages, err)
		}
		if change.Collection == "inbox" {
			messages += string(change.Data)
		}
		if strings.Contains(messages, "battle") {
			break
		}
	}
	matches(t, messages, `^{[^}]*"attacker":"ada"[^}]*"kind":"alert"[^}]*}{[^}]*"conquered":true[^}]*}$`)
	game.expect(elmstead, town{Owner: "ada", Gold: 150, Troops: 5})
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
					got := p.call("send_gold", args{"city": home, "to": capital, "gold": 1})
					if sent.Add(1); got != fmt.Sprintf(`{"left":%d}`, left-i-1) {
						t.Errorf("%s had %d gold, sent 1, and got %s", p.id, left-i, got)
					}
					if marching && i < marches {
						if got := p.call("attack", args{"city": home, "to": capital, "troops": 1}); !strings.Contains(got, `"march"`) {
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

	game.awaitArrivals()
	for home, p := range homes {
		game.expect(home, town{Owner: p.id, Gold: 100 - 2*gifts, Troops: 10 - marches})
	}
	game.expect(capital, town{Owner: "queen", Gold: 100 + 2*callers*gifts, Troops: garrison - callers*marches})
}
