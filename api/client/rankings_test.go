package client_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"example.com/cadastre/api/client"
)

func TestRankingsAndSeries(t *testing.T) {
	t.Parallel()
	admin, ctx := adminOf(startCluster(t, 1)[0].url), t.Context()
	gold := client.StatSettings{Leaderboard: true, Clans: true, Periods: client.Periods{Day: true, Month: true}}
	must(admin.PatchSettings(ctx, map[string]any{"stats": map[string]any{"gold": gold}}))
	want(t, must(admin.Settings(ctx)).Stats["gold"] == gold, "true")
	for i := range 5 {
		must(admin.Report(ctx, client.Report{Player: fmt.Sprint("p&", i), Deltas: map[string]int64{"gold": int64(1 + i/2)}}))
	}
	must(login(t, admin, "p&4").FoundClan(ctx, "owls"))

	want(t, all(admin.AllRankings(ctx, "gold", client.RankingsQuery{Limit: 2})), "[{1 p&4   3} {2 p&2   2} {2 p&3   2} {4 p&0   1} {4 p&1   1}]")
	want(t, must(admin.Rankings(ctx, "gold", client.RankingsQuery{Around: "p&3", Limit: 1})).Entries, "[{2 p&3   2}]")
	want(t, must(admin.Rankings(ctx, "gold", client.RankingsQuery{Clans: true})).Entries, "[{1   owls 3}]")
	want(t, must(admin.Rankings(ctx, "gold", client.RankingsQuery{Period: "2999-01"})), "{2999-01 [] }")
	if _, err := admin.Rankings(ctx, "gold", client.RankingsQuery{Around: "nobody"}); !errors.Is(err, client.ErrNotFound) {
		t.Errorf("the rank of a stranger gave %v", err)
	}

	from := time.Now().Add(-time.Hour).Truncate(time.Millisecond)
	points := must(admin.Series(ctx, "gold", client.SeriesSpan{From: from, To: from.Add(3 * time.Hour), Step: 2 * time.Hour}))
	want(t, points, fmt.Sprintf("[{%v 0 0} {%v 9 5}]", from.UTC(), from.Add(2*time.Hour).UTC()))
}
