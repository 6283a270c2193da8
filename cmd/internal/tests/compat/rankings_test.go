package compat

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

// The released build keeps no counts of a leaderboard, and no frames for a series.
func TestRanksAndSeriesAreRightAfterEachTurnOfTheReleasedBuild(t *testing.T) {
	t.Parallel()
	const players = 1500
	// A second member that stays on the released build holds the cluster at the first format.
	n1 := oldNode(t, "n1", "--election-timeout", "2s").Start()
	n2 := oldNode(t, "n2", "--join", n1.URL(), "--election-timeout", "2s").Start()
	harness.Until(t, "n2 is a member", func() bool { return strings.Contains(read(t, n1, "/v1/cluster"), `"n2"`) })
	n2.Args = n1.Args
	values, total := make([]int64, players), int64(0)
	for turn, program := range []string{released(t), thisBuild, released(t), thisBuild} {
		if n2.Program != program {
			n2.Stop()
			n2.Program = program
			n2.Start()
		}
		api := harness.Client(t, n2)
		var reports []client.Command
		for player := turn % 2; player < players; player += 2 {
			gain := int64(1 + player*(turn+3)%7)
			values[player], total = values[player]+gain, total+gain
			reports = append(reports, client.ReportCommand(client.Report{Player: fmt.Sprint("p", player), Deltas: map[string]int64{"score": gain}}))
		}
		_, err := api.Atomically(t.Context(), reports)
		must(t, err)
		if program != thisBuild {
			continue
		}
		for player := 0; player < players; player += 49 {
			want := 1
			for _, value := range values {
				if value > values[player] {
					want++
				}
			}
			page, err := api.Rankings(t.Context(), "score", client.RankingsQuery{Around: fmt.Sprint("p", player), Limit: 1})
			if err != nil || page.Entries[0].Rank != want {
				t.Fatalf("in turn %d, player %d has %v, %v; want rank %d", turn, player, page.Entries, err, want)
			}
		}
		points, err := api.Series(t.Context(), "score", client.SeriesSpan{To: time.Now().Add(time.Second)})
		must(t, err)
		if last := points[len(points)-1]; last.Total.Int().Int64() != total || last.Players != players {
			t.Fatalf("in turn %d, the series ends with %v; want %d", turn, last, total)
		}
	}
}
