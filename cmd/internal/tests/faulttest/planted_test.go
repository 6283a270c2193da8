//go:build unix

package faulttest

import (
	"bytes"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

// A lie stands between the clients and a sound node, and makes it look like one with a bug.
type lie func(r *http.Request, truth http.RoundTripper) (*http.Response, error)

// applyTwice sends a write once more, as a node would that forgot its receipts.
func applyTwice(r *http.Request, truth http.RoundTripper) (*http.Response, error) {
	body, _ := io.ReadAll(r.Body) // from memory
	again := r.Clone(r.Context())
	again.Header.Del("Idempotency-Key")
	r.Body, again.Body = io.NopCloser(bytes.NewReader(body)), io.NopCloser(bytes.NewReader(body))
	answer, err := truth.RoundTrip(r)
	if second, err := truth.RoundTrip(again); err == nil {
		second.Body.Close()
	}
	return answer, err
}

// loseWrite acknowledges a write that it never sends, with a plausible seq.
func loseWrite(r *http.Request, truth http.RoundTripper) (*http.Response, error) {
	harmless, _ := http.NewRequestWithContext(r.Context(), http.MethodGet, "http://"+r.URL.Host+"/v1/stats", nil) // the host is sound
	return truth.RoundTrip(harmless)
}

// readStale answers each read of a spot as the first successful one was answered.
func readStale() lie {
	var first sync.Map
	return func(r *http.Request, truth http.RoundTripper) (*http.Response, error) {
		return rewrite(func(body string) string {
			old, _ := first.LoadOrStore(r.URL.Path, body)
			return old.(string)
		})(r, truth)
	}
}

func rewrite(change func(string) string) lie {
	return func(r *http.Request, truth http.RoundTripper) (*http.Response, error) {
		answer, err := truth.RoundTrip(r)
		if err != nil || answer.StatusCode != http.StatusOK {
			return answer, err
		}
		defer answer.Body.Close()
		body, err := io.ReadAll(answer.Body)
		changed := *answer
		changed.Body = io.NopCloser(strings.NewReader(change(string(body))))
		return &changed, err
	}
}

// miscount adds a digit to a map's count of cities, or to a digest.
var miscount = rewrite(strings.NewReplacer(`"cities":0`, `"cities":1`, `"cities":`, `"cities":1`, `"digest":"`, `"digest":"1`).Replace)

// losePlace starts a stream at event 8, whatever its cursor, the first two times.
func losePlace() lie {
	var resumed atomic.Int64
	return func(r *http.Request, truth http.RoundTripper) (*http.Response, error) {
		if resumed.Add(1) <= 2 {
			r = r.Clone(r.Context())
			epoch, _, _ := strings.Cut(r.Header.Get("Last-Event-ID"), "-")
			r.Header.Set("Last-Event-ID", epoch+"-8")
		}
		return truth.RoundTrip(r)
	}
}

// A liar tells its lie to the requests whose method and path match.
type liar struct {
	truth    http.RoundTripper
	requests *regexp.Regexp
	lie      lie
}

func (l *liar) RoundTrip(r *http.Request) (*http.Response, error) {
	if !l.requests.MatchString(r.Method + " " + r.URL.Path) {
		return l.truth.RoundTrip(r)
	}
	return l.lie(r, l.truth)
}

func TestTheChecksCatchPlantedBugs(t *testing.T) {
	t.Parallel()
	const aCity = `/v1/maps/Map(_\d+,\d+){3}$`
	for _, bug := range []struct {
		name, requests string
		lie            lie
		caughtBy       []string
	}{
		{"a double apply", "POST /v1/(stats|batches/)|PUT /v1/records/|PATCH " + aCity, applyTwice, []string{"linearizability", "log", "totals", "gold", "trades"}},
		{"a lost write", "POST /v1/(stats|batches/pay)|PATCH " + aCity, loseWrite, []string{"linearizability", "log", "totals", "gold"}},
		{"a stale read", "GET " + aCity, readStale(), []string{"linearizability"}},
		{"a wrong count and a wrong digest", `GET /v1/(maps/Map|digest)$`, miscount, []string{"maps", "replicas"}},
		{"a stream that loses its place", "GET /v1/maps/Map/stream", losePlace(), []string{"streams"}},
	} {
		t.Run(bug.name, func(t *testing.T) {
			c := newCluster(t, 1)
			for _, way := range []*http.Client{c.http, c.overSockets} {
				way.Transport = &liar{truth: way.Transport, requests: regexp.MustCompile(bug.requests), lie: bug.lie}
			}
			g := newGame(c)
			g.start(*seed, 8, time.Microsecond)
			harness.Until(t, "the game has gone on for a while", func() bool { return g.answered.Load() > 1000 })

			_, found := g.judge()
			for _, check := range bug.caughtBy {
				if found[check] == nil {
					t.Errorf("the check of %s passed", check)
				}
			}
		})
	}
}

// Each history is of one spot, and its operations do not overlap.
func TestTheModelTakesATimeoutAsUnknown(t *testing.T) {
	placed := operation{request: request{verb: place, actor: server, player: "ada", mark: 1}, answer: answer{seq: 10}}
	count := request{verb: tally, actor: server}
	timedOut := operation{request: count, answer: answer{code: client.ErrOutcomeUnknown}}
	counted := operation{request: count, answer: answer{seq: 20, city: city{tally: 1}}}
	saw := func(version uint64, tally int64) operation {
		return operation{request: request{verb: read, actor: server}, answer: answer{city: city{exists: true, owner: "ada", mark: 1, tally: tally, version: version}}}
	}
	for _, history := range []struct {
		name       string
		possible   bool
		operations []operation
	}{
		{"it happened", true, []operation{placed, timedOut, saw(20, 1)}},
		{"it never happened", true, []operation{placed, timedOut, saw(10, 0)}},
		{"it happened late", true, []operation{placed, timedOut, saw(10, 0), saw(20, 1)}},
		{"it happened twice", false, []operation{placed, timedOut, saw(20, 2)}},
		{"it happened, and was undone", false, []operation{placed, timedOut, saw(20, 1), saw(10, 0)}},
		{"it happened before it was sent", false, []operation{placed, saw(20, 1), timedOut}},
		{"an answered write is not in doubt", false, []operation{placed, counted, saw(10, 0)}},
		{"a spot has one owner", false, []operation{placed, {request: placed.request, answer: answer{seq: 20}}}},
	} {
		for i := range history.operations {
			history.operations[i].began, history.operations[i].ended = time.Duration(2*i), time.Duration(2*i+1)
		}
		if err := checkSpot("the spot", history.operations); (err == nil) != history.possible {
			t.Errorf("%s: possible is %t, and the checker says: %v", history.name, history.possible, err)
		}
	}
}
