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

func TestPlayersMoveEveryStatAndLeaveVisitorsAlone(t *testing.T) {
	ctx, server := t.Context(), harness.Serve(t).Client()
	for _, patch := range []any{json.RawMessage(Settings), map[string]any{"grid": smallGrid}} {
		if _, err := server.PatchSettings(ctx, patch); err != nil {
			t.Fatal(err)
		}
	}
	var visitors []client.Ack
	for _, site := range newPlan(smallGrid).extend(20) {
		ack, err := server.Place(ctx, smallGrid.Key(site), client.Placement{Name: "Mine", Owner: "visitor"})
		if err != nil {
			t.Fatal(err)
		}
		visitors = append(visitors, ack)
	}

	g := newGame(server, smallGrid, 0)
	for range 40 {
		if err := g.playRound(ctx); err != nil {
			t.Fatal(err)
		}
	}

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
