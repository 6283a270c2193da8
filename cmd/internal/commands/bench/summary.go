package bench

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
)

type summary struct {
	Connections int      `json:"connections"`
	Players     int      `json:"players"`
	Rate        uint     `json:"rate,omitzero"`
	Results     []result `json:"results"`
	Checks      []check  `json:"checks,omitzero"`
}

// A result is how one workload went. Its rate and latencies are those of the successes.
type result struct {
	Workload  string           `json:"workload"`
	Seconds   float64          `json:"seconds"`
	Succeeded int64            `json:"succeeded"`
	PerSecond float64          `json:"per_second"`
	Latency   latency          `json:"latency_ms"`
	Failed    int64            `json:"failed"`
	Failures  map[string]int64 `json:"failures"` // by code
	// Unsent requests were due at the fixed rate, but still waiting when time was up.
	Unsent     int64 `json:"unsent"`
	OutOfSpots bool  `json:"out_of_spots"`
}

type latency struct {
	P50  float64 `json:"p50"`
	P90  float64 `json:"p90"`
	P99  float64 `json:"p99"`
	P999 float64 `json:"p99.9"`
	Max  float64 `json:"max"`
}

func (s summary) print(out io.Writer, asJSON bool) error {
	if asJSON {
		return json.NewEncoder(out).Encode(s)
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "workload\tper second\tsucceeded\tfailed\tp50 ms\tp90 ms\tp99 ms\tp99.9 ms\tmax ms\t")
	for _, r := range s.Results {
		l := r.Latency
		fmt.Fprintf(table, "%s\t%.0f\t%d\t%d\t%.2f\t%.2f\t%.2f\t%.2f\t%.2f\t\n", r.Workload, r.PerSecond, r.Succeeded, r.Failed, l.P50, l.P90, l.P99, l.P999, l.Max)
	}
	for _, r := range s.Results {
		for _, code := range slices.Sorted(maps.Keys(r.Failures)) {
			fmt.Fprintf(table, "%s: %d failed with %s\n", r.Workload, r.Failures[code], code)
		}
		if r.Unsent > 0 {
			fmt.Fprintf(table, "%s: fell behind --rate, with %d requests still waiting at the end\n", r.Workload, r.Unsent)
		}
		if r.OutOfSpots {
			fmt.Fprintf(table, "%s: ran out of spots after %.1f s\n", r.Workload, r.Seconds)
		}
	}
	var found []string
	for _, c := range s.Checks {
		if c.OK {
			found = append(found, fmt.Sprintf("%d %s", c.Found, c.What))
		}
	}
	if len(found) > 0 && len(found) == len(s.Checks) {
		fmt.Fprintf(table, "The world matches what was acknowledged: %s.\n", strings.Join(found, ", "))
	}
	return table.Flush()
}

// verdict is the reason, if there is one, why the figures are not to be trusted.
func (s summary) verdict() error {
	for _, c := range s.Checks {
		if !c.OK {
			return fmt.Errorf("the world holds %d %s of this run, but %d were acknowledged and %d more left in doubt", c.Found, c.What, c.Acknowledged, c.InDoubt)
		}
	}
	for _, r := range s.Results {
		if r.Succeeded == 0 {
			return fmt.Errorf("no request of the workload %s succeeded", r.Workload)
		}
	}
	return nil
}
