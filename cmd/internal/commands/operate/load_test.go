package operate

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// A load is players who found cities and report scores, each write through the
// next node, and who repeat a write until it is acknowledged.
type load struct {
	t              testing.TB
	cities, points atomic.Int64
	stopping       atomic.Bool
	players        sync.WaitGroup
	turns          sync.RWMutex // each turn of a player reads token under it
	token          string
}

func startLoad(t testing.TB, players int, nodes ...*harness.Node) *load {
	return startLoadWith(t, harness.AdminToken(t), players, nodes...)
}

func startLoadWith(t testing.TB, token string, players int, nodes ...*harness.Node) *load {
	var clients []*client.Client
	for i := range nodes {
		clients = append(clients, harness.Client(t, slices.Concat(nodes[i:], nodes[:i])...))
	}
	l := &load{t: t, token: token}
	ctx, abandon := context.WithCancel(context.Background())
	t.Cleanup(func() {
		abandon()
		l.stop()
	})
	for player := range players {
		l.players.Go(func() {
			for n := 1; !l.stopping.Load(); n++ {
				if err := l.play(ctx, clients[(player+n)%len(clients)], fmt.Sprint("player", player), n); err != nil {
					if ctx.Err() == nil {
						t.Errorf("a write failed for good: %v", err)
					}
					return
				}
			}
		})
	}
	l.flow()
	return l
}

// play uses both ways to make a repeat safe: an idempotency key, and a numbered report.
func (l *load) play(ctx context.Context, c *client.Client, player string, n int) error {
	l.turns.RLock()
	defer l.turns.RUnlock()
	c = c.WithToken(l.token)
	if _, err := c.Place(ctx, client.WorldKey, client.Placement{Name: player}); err != nil {
		return err
	}
	l.cities.Add(1)
	if _, err := c.Report(ctx, client.Report{Player: player, Client: "game", N: uint64(n), Deltas: map[string]int64{"score": 1}}); err != nil {
		return err
	}
	l.points.Add(1)
	return nil
}

// useToken returns once no write has the former token.
func (l *load) useToken(token string) {
	l.turns.Lock()
	defer l.turns.Unlock()
	l.token = token
}

// flow returns once more writes have been acknowledged.
func (l *load) flow() {
	l.t.Helper()
	target := l.points.Load() + 25
	harness.Until(l.t, "writes flow", func() bool { return l.points.Load() >= target || l.t.Failed() })
}

func (l *load) stop() {
	l.stopping.Store(true)
	l.players.Wait()
}

// assertExact stops the load, and checks that each node has every write once.
func (l *load) assertExact(nodes ...*harness.Node) {
	l.t.Helper()
	l.stop()
	for _, node := range nodes {
		cities, points := count(l.t, node)
		if cities != l.cities.Load() || points != l.points.Load() {
			l.t.Fatalf("%s has %d cities and %d points; %d and %d were acknowledged", node.ID, cities, points, l.cities.Load(), l.points.Load())
		}
	}
	assertAgree(l.t, nodes...)
}

func count(t testing.TB, node *harness.Node) (cities, points int64) {
	t.Helper()
	whole, err := node.Client().Map(t.Context(), client.WorldKey, client.Linearizable())
	check(t, err)
	stats, err := node.Client().Stats(t.Context(), client.Linearizable())
	check(t, err)
	return int64(whole.Cities), stats.Totals["score"].Int().Int64()
}

func assertAgree(t testing.TB, nodes ...*harness.Node) {
	t.Helper()
	want := fresh(t, nodes[0], "/v1/digest?")
	for _, node := range nodes[1:] {
		if got := fresh(t, node, "/v1/digest?"); got != want {
			t.Fatalf("%s has %s and %s has %s", nodes[0].ID, want, node.ID, got)
		}
	}
}

// fresh makes a linearizable read of a path that ends in ? or &.
func fresh(t testing.TB, node *harness.Node, path string) (body string) {
	t.Helper()
	var status int
	harness.Until(t, node.ID+" answers "+path, func() bool {
		status, body = send(t, http.MethodGet, node.URL()+path+"consistency=linearizable", "")
		return status != http.StatusServiceUnavailable
	})
	if status != http.StatusOK {
		t.Fatalf("%s at %s: %d %s", path, node.ID, status, body)
	}
	return body
}

// send makes one request as an admin, with no retry. Status 0 is no answer.
func send(t testing.TB, method, url, body string) (status int, answer string) {
	t.Helper()
	return sendWith(t, harness.AdminToken(t), method, url, body)
}

func sendWith(t testing.TB, token, method, url, body string) (status int, answer string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	check(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body) // what arrived is judged
	return response.StatusCode, string(text)
}

// metric reads one series, named with its labels.
func metric(t testing.TB, node *harness.Node, series string) float64 {
	t.Helper()
	_, page := send(t, http.MethodGet, node.URL()+"/metrics", "")
	match := regexp.MustCompile(`(?m)^cadastre_` + regexp.QuoteMeta(series) + ` (\S+)$`).FindStringSubmatch(page)
	if match == nil {
		t.Fatalf("%s has no metric %s:\n%s", node.ID, series, page)
	}
	value, err := strconv.ParseFloat(match[1], 64)
	check(t, err)
	return value
}

// administer repeats a cluster command that an election on a busy machine may refuse.
func administer(t testing.TB, node *harness.Node, args ...string) {
	t.Helper()
	harness.Until(t, fmt.Sprint(args, " succeeds"), func() bool {
		outcome := node.Run(append([]string{"cluster"}, args...)...)
		if outcome.Exit != 0 {
			t.Log(outcome.Stderr)
		}
		return outcome.Exit == 0 || args[0] == "remove" && strings.Contains(outcome.Stderr, "not_found")
	})
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
