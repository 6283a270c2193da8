package rules_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/vfs"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/rules"
)

func keyed(id string, by world.Actor, command world.Command) world.Request {
	return world.Request{Actor: by, Retry: world.RetryKey{ID: id, Fingerprint: "f"}, Command: command}
}

// decideIn is submit in a given format, with the events.
func (g *game) decideIn(format rules.Format, request world.Request) (world.Result, []world.Event) {
	result, events := rules.Apply(g.store.Writer().State(), rules.Stamp{Format: format, Time: g.now}, request)
	g.store.Writer().Append(events, [32]byte{})
	return result, events
}

func (g *game) rebuildKeepsTheViews() {
	g.t.Helper()
	before := g.digest()
	must(g.t, g.store.Rebuild(g.t.Context(), func(world.Seq) {}))
	same(g.t, "the rebuilt views", g.digest(), before)
}

func TestASuccessThatChangedNothingSettlesItsRepeats(t *testing.T) {
	g, person := newGame(t, "{}"), world.Person{Player: "ada"}
	unban := keyed("a", admin, &world.SetBan{Person: person})
	first := g.submit(unban)
	g.expect("", admin, &world.SetBan{Person: person, Banned: true})
	g.rebuildKeepsTheViews()
	repeat := g.submit(unban)
	same(t, "the repeat", []any{repeat.Repeated, repeat.Seq}, []any{true, first.Seq})
	same(t, "the ban", g.store.Writer().State().Player("ada").Banned, true)

	for _, request := range []world.Request{
		{Actor: admin, Command: &world.SetBan{Person: person, Banned: true}},
		keyed("b", server, &world.Remove{}),
		keyed("c", server, &world.Group{Commands: []world.Command{&world.Remove{}}}),
	} {
		_, events := g.decideIn(rules.Newest, request)
		same(t, fmt.Sprintf("the events of a %T with no key or no success", request.Command), len(events), 0)
	}
}

func TestALeafHoldsNoWordingAndARepeatStillGetsSome(t *testing.T) {
	list := func(detail string) world.Request {
		return keyed("k", server, &world.Group{Commands: []world.Command{
			&world.Refuse{Rejection: world.Rejection{Code: world.Invalid, Detail: detail}},
			&world.Remove{Target: world.Target{Spot: allSpots[1]}},
			&world.Remove{},
			&world.Place{Name: "Oakford"},
		}})
	}
	g := newGame(t, "{}")
	first, events := g.decideIn(rules.Newest, list("as one build says it"))
	_, reworded := newGame(t, "{}").decideIn(rules.Newest, list("as another does"))
	leaf := events[0].Seal([32]byte{}).Leaf
	if leaf != reworded[0].Seal([32]byte{}).Leaf || strings.Contains(leaf, "holds no") {
		t.Fatalf("the leaf holds wording: %q", leaf)
	}
	g.rebuildKeepsTheViews()
	before, repeat := g.digest(), g.submit(list("as one build says it"))
	for i := range 2 {
		same(t, "a refusal that still stands", *repeat.Results[i].Rejection, *first.Results[i].Rejection)
	}
	// By now there is a city to remove.
	if refusal := repeat.Results[2].Rejection; refusal.Code != world.NotFound || !strings.Contains(refusal.Detail, "first applied") {
		t.Errorf("a refusal that no longer stands is repeated as %+v", refusal)
	}
	same(t, "the views after the repeat", g.digest(), before)
}

func TestAReceiptLastsADayOfTheClockWhileLogTimeIsAhead(t *testing.T) {
	for _, ahead := range []time.Duration{5 * time.Hour, 1000 * time.Hour} {
		g := newGame(t, "{}")
		g.wait(ahead)
		g.expect("", ada, gain("score", 1))
		g.wait(-ahead)
		request := keyed("k", ada, gain("score", 1))
		g.submit(request)
		for hour := 1; hour <= 100; hour++ {
			g.wait(time.Hour)
			same(t, fmt.Sprint("whether it is a repeat after hour ", hour), g.submit(request).Repeated, hour%25 != 0)
			g.commit()
		}
		g.rebuildKeepsTheViews()
	}
}

func TestSettingsAreStoredAsTheMergeOfTheirTextAndThePatch(t *testing.T) {
	g := newGame(t, `{"stats":null,"derived":null}`)
	g.expect("", admin, &world.Configure{Patch: `{"guests":false,"paused":true,"stats":{"gold":{"server_only":false}},"writes_per_second":2.50}`})
	g.expect("", admin, &world.Configure{Patch: `{"grid":{"cities":null},"guests":null}`})
	const want = `{"anonymous_reads":true,"candybox":false,"collections":{},"derived":{},"grid":{"cities":[20,20],"countries":[10,10],"regions":[10,10]},` +
		`"guest_logins_per_hour":120,"guests":true,"logins":{},"map_reads":"anyone","max_cities_per_player":1,"max_timers_per_player":0,"on_erase":"","paused":true,` +
		`"player_writes":["place","edit","remove","acl","social","stats"],"stats":{"gold":{"server_only":false}},` +
		`"tokens_not_before":null,"update_interval":1,"writes_per_second":2.50}`
	state := g.store.Writer().State()
	same(t, "the settings", state.StoredSettings(), want)
	before := state.Seq()
	g.expect("", admin, &world.Configure{Patch: `{"stats":{"gold":{"leaderboard":false}},"writes_per_second":25e-1}`})
	same(t, "the events of a change of spelling", state.Seq()-before, 0)
	g.expect(world.Invalid, admin, &world.Configure{Patch: `{"max_timers_per_player":-1}`})
	g.expect(world.TooLarge, admin, &world.Configure{Patch: world.JSON(`{"player_writes":[` + strings.Repeat(`"acl",`, 100_000) + `"acl"]}`)})
}

func TestANewWorldHasTheDefaultsThatThisBuildStates(t *testing.T) {
	same(t, "the settings", newGame(t, "{}").store.Writer().State().StoredSettings(), world.DefaultSettings().JSON())
}

func TestDotsAreRefusedAsNewNamesOnly(t *testing.T) {
	for _, dots := range []string{".", ".."} {
		player := world.PlayerID(dots)
		lasting := []world.Request{
			{Actor: player.Actor(), Command: gain("score", 1)},
			{Actor: server, Command: &world.Place{Name: "A", Owner: player}},
			{Actor: server, Command: &world.SetBuddy{Trust: world.Trust{Player: "ada", Buddy: player}, Listed: true}},
			{Actor: admin, Command: &world.StoreBatch{Script: world.Script{Name: dots, Source: "#"}}},
			{Actor: admin, Command: &world.Configure{Patch: world.JSON(`{"stats":{"` + dots + `":{}}}`)}},
		}
		g := newGame(t, "{}")
		for _, request := range lasting {
			g.expect(world.Invalid, request.Actor, request.Command)
		}
		g.expect(world.Invalid, ada, &world.FoundClan{Membership: world.Membership{Clan: world.ClanID(dots)}})
		g.expect("", server, &world.Place{Name: dots, Owner: "..."})

		g = &game{t: t, disk: vfs.NewMem()}
		g.open()
		for _, format := range []rules.Format{rules.First, rules.Newest} {
			g.decideIn(format, world.Request{Actor: world.System, Command: &world.CreateWorld{ID: "old"}})
			for _, request := range lasting {
				result, _ := g.decideIn(format, request)
				same(t, fmt.Sprintf("a %T in format %d", request.Command, format), codeOf(result), "")
			}
		}
		must(t, g.store.Close())
	}
}

func TestAListEndsOnceItHasCostWhatARequestMay(t *testing.T) {
	full := world.JSON(`{"a":"` + strings.Repeat("x", world.MaxDataBytes-100) + `"}`)
	for _, command := range []world.Command{
		&world.Transfer{Owner: "bo"},
		&world.Edit{Data: `{"b":1}`},
		&world.Edit{Data: world.JSON(`{"b":"` + strings.Repeat("x", 100) + `"}`)}, // refused, once it has been tried
	} {
		g, commands := newGame(t, "{}"), slices.Repeat([]world.Command{command}, world.MaxCommands)
		g.expect("", server, &world.Place{Name: "Oakford", Data: full, Private: full})
		g.expect(world.TooLarge, server, &world.Group{Atomic: true, Commands: commands})
		same(t, "the events after an atomic list", g.store.Writer().State().Seq(), 2)

		result := g.apply(server, &world.Group{Commands: commands})
		if result.Cost < rules.MaxRequestCost || result.Cost > rules.MaxRequestCost+5*world.MaxDataBytes || result.Logged > result.Cost {
			t.Errorf("a list of %T costs %d, and logs %d", command, result.Cost, result.Logged)
		}
		request := keyed("k", server, &world.Group{Commands: commands})
		first := g.submit(request)
		if repeat := g.submit(request); !repeat.Repeated || len(repeat.Results) != len(first.Results) || len(first.Results) > 100 {
			t.Errorf("a list of %T ended after %d, and its repeat after %d", command, len(first.Results), len(repeat.Results))
		}
	}
}

func TestAFullListOfOrdinaryCommandsIsWithinTheCost(t *testing.T) {
	g := newGame(t, "{}")
	g.expect("", server, &world.Place{Name: "Oakford", Data: world.JSON(`{"a":"` + strings.Repeat("x", 8000) + `"}`)})
	g.expect("", server, &world.Group{Atomic: true, Commands: slices.Repeat([]world.Command{&world.Edit{Data: `{"b":{"c":1}}`}}, world.MaxCommands)})
}
