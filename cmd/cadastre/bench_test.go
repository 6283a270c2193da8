package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

type benchSummary struct {
	Results []struct {
		Workload          string
		Succeeded, Failed int
		OutOfSpots        bool `json:"out_of_spots"`
	}
}

func smallBench(args ...string) []string {
	return append([]string{"bench", "--duration", "300ms", "--connections", "4", "--players", "10"}, args...)
}

func TestBenchCountsWhatTheWorldHolds(t *testing.T) {
	t.Parallel()
	node := harness.Serve(t)
	succeeded := map[string]int{}
	for _, result := range decoded[benchSummary](t, node.Run(smallBench("place", "edit", "read", "stats", "--json")...).OK(t)).Results {
		if succeeded[result.Workload] = result.Succeeded; result.Failed > 0 {
			t.Errorf("%+v", result)
		}
	}
	overview, _ := node.Client().Map(t.Context(), client.WorldKey)
	stats, _ := node.Client().Stats(t.Context())
	if overview.Cities != 10+succeeded["place"] || stats.Totals["score"].Int().Int64() != int64(succeeded["stats"]) || len(succeeded) != 4 {
		t.Errorf("after %v the world holds %d cities and the totals %v", succeeded, overview.Cities, stats.Totals)
	}

	node.Run(smallBench("mix")...).Fails(t, "this world is in use", "--yes")
	node.Run(smallBench("read")...).OK(t)
	if after, _ := node.Client().Stats(t.Context()); after.Seq != stats.Seq {
		t.Errorf("without --yes the world went from event %d to %d", stats.Seq, after.Seq)
	}
	if table := node.Run(smallBench("--rate", "200", "--yes")...).OK(t); !regexp.MustCompile(`(?s)p99 ms.*place.*edit.*read.*stats.*mix`).MatchString(table) || !strings.Contains(table, "The world matches") {
		t.Errorf("the table reads:\n%s", table)
	}
}

func TestBenchStopsWhenTheWorldIsFull(t *testing.T) {
	t.Parallel()
	node := harness.Serve(t, "--config", saved(t, "tiny.json", `{"grid":{"regions":[1,1],"countries":[2,1],"cities":[3,4]}}`))
	node.Run("import", saved(t, "one.csv", "x,y\n1,1")).OK(t)
	result := decoded[benchSummary](t, node.Run("bench", "place", "--duration", "1h", "--connections", "2", "--yes", "--json").OK(t)).Results[0]
	if result.Succeeded != 23 || result.Failed != 1 || !result.OutOfSpots {
		t.Errorf("on 24 spots, one of them taken: %+v", result)
	}
}

func TestBenchNoticesWritesThatWereAcknowledgedAndLost(t *testing.T) {
	t.Parallel()
	relay := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: harness.Serve(t).HTTP})
	liar := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPatch {
			_, _ = io.WriteString(w, `{"seq":1}`)
		} else {
			relay.ServeHTTP(w, r)
		}
	}))
	defer liar.Close()
	harness.Run(t, smallBench("edit", "--url", liar.URL)...).Fails(t, "the world holds 0 edits of this run")
}
