package rules_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

var players = []world.PlayerID{"ada", "bo", "cy", "di"}

func TestRandomCommandsLeaveTheViewsThatAPlainModelHas(t *testing.T) {
	outcomes := map[world.Code]int{}
	for seed := range uint64(20) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			d, m, g := dice{rand.New(rand.NewPCG(seed, 0))}, newModel(), newGame(t, modelSettings)
			everyCommit := newGame(t, modelSettings)
			for step := range 600 {
				by, command := d.request()
				want := m.apply(by, command)
				if got := codeOf(g.apply(by, command)); got != want {
					t.Fatalf("step %d: %s %T%+v gave %q; the model gives %q", step, by, command, command, got, want)
				}
				outcomes[want]++
				everyCommit.apply(by, command)
				everyCommit.commit()
				if d.IntN(8) == 0 {
					checkRecords(t, g.store.Writer().State(), m, d) // partly in rows that wait for the commit
					g.commit()
					checkViews(t, g.store, m)
				}
				if d.IntN(150) == 0 {
					g.reopen()
				}
			}
			if g.digest() != everyCommit.digest() {
				t.Error("the views depend on where commits and restarts fell")
			}
		})
	}
	for _, code := range []world.Code{"", world.Forbidden, world.NotFound, world.SpotTaken, world.MapFull, world.CityLimit, world.OutOfBounds, world.RecordLimit} {
		if outcomes[code] < 20 {
			t.Errorf("only %d commands came to %q", outcomes[code], code)
		}
	}
}

type dice struct{ *rand.Rand }

func pick[T any](d dice, options ...T) T { return options[d.IntN(len(options))] }

func (d dice) request() (world.Actor, world.Command) {
	player := pick(d, players...)
	switch d.IntN(24) {
	case 0:
		return admin, pick[world.Command](d, &world.Erase{Person: world.Person{Player: player}}, &world.SetBan{Person: world.Person{Player: player}, Banned: true})
	case 1, 2:
		return admin, &world.SetBan{Person: world.Person{Player: player}}
	case 3, 4:
		buddy := players[(slices.Index(players, player)+1+d.IntN(3))%4]
		return player.Actor(), &world.SetBuddy{Trust: world.Trust{Player: player, Buddy: buddy}, Listed: d.IntN(3) > 0}
	case 5, 6, 7:
		return server, &world.Group{Atomic: d.IntN(2) == 0, Commands: []world.Command{d.command(player), d.command(player), d.command(player)}}
	case 8, 9, 10, 11:
		return server, d.command(player)
	}
	return player.Actor(), d.command("")
}

// command names the player, if one is given.
func (d dice) command(player world.PlayerID) world.Command {
	target := world.Target{Spot: pick(d, allSpots...)}
	object := func() world.JSON { return pick[world.JSON](d, "", `{"a":1}`, `{"a":2,"b":3}`, `{"b":4}`) }
	entries := func() []world.Principal {
		return pick(d, nil, nil, []world.Principal{"*"}, []world.Principal{"buddies"}, []world.Principal{"player:ada", "player:bo"})
	}
	acl := world.ACL{Read: entries(), Write: entries(), Manage: entries()}
	switch d.IntN(15) {
	case 10, 11, 12, 13, 14:
		return d.recordCommand(player, object(), acl)
	case 0, 1, 2:
		within := target.Spot.Key().Up(world.Level(d.IntN(4)))
		return &world.Place{Within: within, Owner: pick(d, "", player), Name: pick(d, "Oak", `"Elm"`), Data: object(), Private: object(), ACL: acl}
	case 3, 4:
		return &world.Edit{Target: target, Name: pick(d, "", "Ash", "Yew"), Data: pick(d, object(), `{"a":null}`), Private: object()}
	case 5:
		return &world.Remove{Target: target}
	case 6:
		return &world.Transfer{Target: target, Owner: pick(d, append(players, "")...)}
	case 7:
		return &world.SetACL{Target: target, ACL: acl}
	}
	value := func() int64 { return pick[int64](d, 0, 1, -1, 5, 40, math.MaxInt64, math.MinInt64) }
	report := &world.Report{Player: player, Counters: world.Counters{{Stat: "gold", Value: value()}, {Stat: "score", Value: value()}}[d.IntN(2):], Absolute: d.IntN(3) == 0}
	if d.IntN(2) == 0 {
		report.Client, report.N = pick(d, "tab", "phone"), 1+d.Uint64N(30)
	}
	return report
}

func checkViews(t *testing.T, store *projections.Store, m *model) {
	t.Helper()
	for _, spot := range allSpots {
		checkCity(t, store, m, spot)
		for level := range world.LevelCity {
			if key := spot.Key().Up(level); key.Spot() == spot {
				checkMap(t, store, m, key)
			}
		}
	}
	checkStats(t, store, m)
	must(t, store.Read(func(v *projections.View) error {
		for _, player := range players {
			same(t, player, slices.Collect(v.Holdings(player, world.Key{})), m.holdings(player))
		}
		same(t, "the area", len(v.Area(world.Position{}, world.Size{4, 4})), len(m.cities))
		return nil
	}))
}

func checkCity(t *testing.T, store *projections.Store, m *model, spot world.Spot) {
	t.Helper()
	for _, player := range players {
		page, _, err := store.City(spot, player.Actor())
		city := m.cities[spot]
		if same(t, spot, page.Version != 0, city != nil); city == nil {
			return
		}
		type view struct {
			Owner         world.PlayerID
			Name          string
			Data, Private map[string]int
			ACL           world.ACL
		}
		got, want := view{}, view{Owner: city.owner, Name: city.name, Data: city.data}
		if m.right(player.Actor(), city) >= world.RightRead {
			want.Private, want.ACL = city.private, city.acl
		}
		must(t, cmp.Or(err, json.Unmarshal(page.Body, &got)))
		same(t, spot, got, want)
	}
}

func checkMap(t *testing.T, store *projections.Store, m *model, key world.Key) {
	t.Helper()
	var view struct {
		Cities, Free int
		Cells        []struct {
			Key, Owner, Name string
			Cities           int
		}
	}
	page, err := store.Map(key)
	must(t, cmp.Or(err, json.Unmarshal(page.Body, &view)))
	cities, shown := len(m.under(key)), 0
	same(t, key, []int{view.Cities, view.Free}, []int{cities, 16>>key.Level() - cities})
	for _, cell := range view.Cells {
		child, _ := world.ParseKey(cell.Key)
		if child.Level() == world.LevelCity {
			city := m.cities[child.Spot()]
			same(t, child, []string{cell.Owner, cell.Name}, []string{string(city.owner), city.name})
			cell.Cities = 1
		}
		same(t, child, cell.Cities, len(m.under(child)))
		shown += cell.Cities
	}
	same(t, key, shown, cities)
}

func checkStats(t *testing.T, store *projections.Store, m *model) {
	t.Helper()
	counted := slices.DeleteFunc(slices.Sorted(maps.Keys(m.shares)), func(p world.PlayerID) bool { return m.banned[p] })
	totals := map[string]*big.Int{"gold": new(big.Int), "score": new(big.Int)}
	for _, player := range counted {
		for stat, value := range m.shares[player] {
			totals[stat].Add(totals[stat], value)
		}
	}
	var view struct {
		Players int
		Totals  map[string]string
	}
	page, err := store.Stats()
	must(t, cmp.Or(err, json.Unmarshal(page.Body, &view)))
	same(t, "the totals", view.Totals, totals)
	same(t, "the players", view.Players, len(counted))

	slices.SortStableFunc(counted, func(a, b world.PlayerID) int { return m.shares[b]["score"].Cmp(m.shares[a]["score"]) })
	must(t, store.Read(func(v *projections.View) error {
		var ranked []world.PlayerID
		for ranking := range v.Leaderboard("score") {
			ranked = append(ranked, ranking.Player)
			same(t, ranking.Player, ranking.Value, m.shares[ranking.Player]["score"])
		}
		same(t, "the leaderboard", ranked, counted)
		return nil
	}))
}

func same(t *testing.T, what, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("%v: got %+v; want %+v", what, got, want)
	}
}
