package demo

import (
	"encoding/json"
	"slices"
	"testing"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

var smallGrid = client.Grid{Regions: [2]int{1, 1}, Countries: [2]int{2, 2}, Cities: [2]int{10, 10}}

func TestARestartGoesOnWithTheSamePlan(t *testing.T) {
	whole := newPlan(smallGrid).extend(30)
	resumed := newGame(nil, smallGrid, 20).plan.extend(10)
	if len(whole) != 30 || !slices.Equal(resumed, whole[20:]) {
		t.Fatalf("after 20 of %v the plan goes on with %v", whole, resumed)
	}
}

func smallWorld(t *testing.T) *client.Client {
	t.Helper()
	server := harness.Serve(t).Client()
	for _, patch := range []any{json.RawMessage(Settings), map[string]any{"grid": smallGrid}} {
		if _, err := server.PatchSettings(t.Context(), patch); err != nil {
			t.Fatal(err)
		}
	}
	return server
}

func play(t *testing.T, g *game, rounds int) {
	t.Helper()
	for range rounds {
		if err := g.playRound(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
}

func TestPlayersHaveNamesAndClansThatARestartLeavesAlone(t *testing.T) {
	ctx, server := t.Context(), smallWorld(t)
	sites := newPlan(smallGrid).extend(keenSettlers)
	first := settlerAt(sites[0])
	if _, err := server.SetName(ctx, "visitor", first.name); err != nil {
		t.Fatal(err)
	}
	play(t, newGame(server, smallGrid, 0), 10)

	players, err := server.Rankings(ctx, "gold mined", client.RankingsQuery{Limit: 100})
	if err != nil || len(players.Entries) < 2 {
		t.Fatalf("the board of players is %+v (%v)", players, err)
	}
	for _, entry := range players.Entries {
		if (entry.Name == "") != (entry.Player == first.id) {
			t.Errorf("%s is called %q, and only %s should find their name taken", entry.Player, entry.Name, first.id)
		}
	}

	if _, err := server.SetName(ctx, first.id, "Renamed"); err != nil {
		t.Fatal(err)
	}
	if _, err := server.SetName(ctx, "visitor", "Visitor"); err != nil {
		t.Fatal(err)
	}
	restarted := newGame(server, smallGrid, len(sites))
	if err := restarted.introduce(ctx, first); err != nil {
		t.Fatal(err)
	}
	if player, err := server.Player(ctx, first.id); err != nil || player.Name != "Renamed" || player.Clan != first.clan {
		t.Errorf("after a restart the renamed settler is %+v (%v)", player, err)
	}
	play(t, restarted, 2)
	if clans, err := server.Rankings(ctx, "score", client.RankingsQuery{Period: "month", Clans: true}); err != nil || len(clans.Entries) < 2 {
		t.Errorf("this month's board of clans is %+v (%v)", clans, err)
	}
}

func TestPlayersMoveEveryStatAndLeaveVisitorsAlone(t *testing.T) {
	ctx, server := t.Context(), smallWorld(t)
	var visitors []client.Ack
	for _, site := range newPlan(smallGrid).extend(20) {
		ack, err := server.Place(ctx, smallGrid.Key(site), client.Placement{Name: "Mine", Owner: "visitor"})
		if err != nil {
			t.Fatal(err)
		}
		visitors = append(visitors, ack)
	}

	play(t, newGame(server, smallGrid, 0), 40)

	for _, placed := range visitors {
		if city, err := server.City(ctx, placed.Key); err != nil || city.Version != placed.Seq {
			t.Errorf("a visitor's city became %+v (%v)", city, err)
		}
	}
	if view, err := server.Map(ctx, client.WorldKey); err != nil || view.Cities <= len(visitors) {
		t.Errorf("the world holds %d cities (%v), want more than the visitor's", view.Cities, err)
	}
	stats, err := server.Stats(ctx)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"score", "gold mined", "caravans on the road", "battles fought", "battles won", "guild members"} {
		if stats.Totals[name].Int().Sign() <= 0 {
			t.Errorf("%q stands at %q", name, stats.Totals[name])
		}
	}
}
