package compat

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/cadastre/cmd/internal/tests/harness"
)

const loadSettings = `{"writes_per_second": 100000, "max_cities_per_player": 1000, "stats": {"gold": {"max": 100}, "arrivals": {}}}`

// loadScript sets a timer that arrives, one that is refused and one that crashes.
const loadScript = `
def run(ctx, args):
    if args.get("refuse"):
        ctx.reject("too_late", "The gate is shut.")
    if args.get("crash"):
        return 1 // 0
    if args.get("overdue"):
        return ctx.cancel(ctx.schedule(-1, "march", {}))
    if ctx.timer:
        return ctx.add_stats({"arrivals": 1})
    ctx.cancel(ctx.schedule(60, "march", {}))
    ctx.schedule(0.001, "march", {"refuse": True})
    ctx.schedule(0.001, "march", {"crash": True})
    return ctx.schedule(0.05, "march", {})
`

// loadRound is what each player does again and again. A line is STATUS WHO METHOD PATH
// BODY, and has a key of its own. # is the round's number, and @ a spot for that round.
//
// A status with a star marks a request that leaves an event, so that a repeat must get
// the same answer for good. A request with no status is one on which the formats may differ.
// A round leaves two cities, adds 2 to the score, and sets one timer that arrives and two that fail.
const loadRound = `
201* player POST   /v1/maps/@ {"name":"Oakford #","data":{"walls":1,"城":{"b":1.50}},"private":{"troops":4}}
409  admin  POST   /v1/maps/@ {"name":"Too late"}
200* player PATCH  /v1/maps/@ {"data":{"walls":null,"moat":[#],"城":{"a":2}}}
403  player POST   /v1/maps/@/transfer {"owner":"bo"}
200* admin  POST   /v1/commands {"commands":[{"op":"place","key":"Map","name":"Ruin"},{"op":"place","key":"@","name":"Taken"},{"op":"fly"},{"op":"edit","key":"@","colour":1},{"op":"remove","key":"Map_9,9_9,9_19,19"},{"op":"place","key":"Map_99,0","name":"Far"},{"op":"stats","player":"bo","deltas":{"wood":1}},{"op":"stats","player":"bo","deltas":{"gold":101}},{"op":"transfer","key":"@","owner":"a/b"},{"op":"stats","player":"bo","deltas":{"score":1}}]}
409  admin  POST   /v1/commands {"atomic":true,"commands":[{"op":"place","key":"Map","name":"Undone"},{"op":"place","key":"@","name":"Taken"}]}
200* admin  POST   /v1/maps/@/transfer {"owner":"heir#"}
200* player POST   /v1/batches/march {}
422  player POST   /v1/batches/march {"refuse":true}
-    player POST   /v1/batches/march {"overdue":true}
200* admin  PATCH  /v1/config {"guest_logins_per_hour":1000#}
422  admin  PATCH  /v1/config {"update_interval":0}
200  admin  PATCH  /v1/config {"stats":{"gold":{"leaderboard":true}}}
200* player POST   /v1/stats {"deltas":{"score":1}}
200  admin  POST   /v1/stats {"player":"heir#","values":{"gold":10},"client":"tab","n":1}
200  admin  POST   /v1/stats {"player":"heir#","values":{"gold":10},"client":"tab","n":3}
200  admin  POST   /v1/stats {"player":"heir#","values":{"gold":7},"client":"tab","n":2}
200  admin  PATCH  /v1/config {"stats":{"gold":{"leaderboard":false}}}
200  admin  DELETE /v1/players/heir#/ban
200* admin  PUT    /v1/players/heir#/ban
-    admin  POST   /v1/stats {"player":"..","deltas":{"gold":0}}
-    admin  POST   /v1/commands {"commands":[{"op":"transfer","key":"@","owner":".."},{"op":"transfer","key":"@","owner":"heir#"}]}
201* admin  POST   /v1/maps/Map {"name":"Forgotten","owner":"gone#","private":{"diary":"dear"}}
200* admin  POST   /v1/players/gone#/erase
`

// A load is players who send each request to any node, until one settles it.
type load struct {
	t       *testing.T
	nodes   []*harness.Node
	playing sync.RWMutex // held for reading during a round
	started atomic.Int64
	rounds  atomic.Int64 // that are complete

	mu           sync.Mutex
	acknowledged []exchange
}

type exchange struct {
	request
	answer
}

// startLoad plays until the test ends.
func startLoad(t *testing.T, nodes ...*harness.Node) *load {
	l, admin := &load{t: t, nodes: nodes}, harness.AdminToken(t)
	ask(t, nodes[0], admin, "PATCH", "/v1/config", loadSettings)
	ask(t, nodes[0], admin, "PUT", "/v1/batches/march?callable_by=players", loadScript)
	var players sync.WaitGroup
	t.Cleanup(players.Wait)
	for i, player := range []string{"ada", "cy"} {
		tokens, random := map[string]string{"admin": admin, "player": harness.Token(t, "--player", player)}, rand.New(rand.NewPCG(1, uint64(i)))
		players.Go(func() {
			for t.Context().Err() == nil && !t.Failed() {
				l.playRound(tokens, random)
			}
		})
	}
	l.flow()
	return l
}

func (l *load) playRound(tokens map[string]string, random *rand.Rand) {
	l.playing.RLock()
	defer l.playing.RUnlock()
	round := l.started.Add(1)
	// These spots are in the last region, and "Map" fills the first.
	spot := fmt.Sprintf("Map_9,9_%d,%d_%d,%d", round/4000, round/400%10, round/20%20, round%20)
	script := strings.NewReplacer("#", fmt.Sprint(round), "@", spot).Replace(strings.TrimSpace(loadRound))
	for i, line := range strings.Split(script, "\n") {
		words := strings.Fields(line)
		r := request{tokens[words[1]], fmt.Sprint(round, "/", i), words[2], words[3], strings.Join(words[4:], " ")}
		time.Sleep(5 * time.Millisecond) // so that the load leaves room for other tests
		got := l.settle(r, random)
		status, lasting := strings.CutSuffix(words[0], "*")
		switch {
		case !got.isSettled():
			return
		case got.status >= 500 || status != "-" && status != strconv.Itoa(got.status):
			l.t.Errorf("%v gave %v, not %s", r, got, status)
			return
		case lasting:
			l.mu.Lock()
			l.acknowledged = append(l.acknowledged, exchange{r, got})
			earlier := l.acknowledged[random.IntN(len(l.acknowledged))]
			l.mu.Unlock()
			l.repeat(earlier, random)
		}
	}
	l.rounds.Add(1)
}

// settle gives up only when the test ends or fails.
func (l *load) settle(r request, random *rand.Rand) (got answer) {
	ctx, cancel := context.WithTimeout(l.t.Context(), harness.Patience)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		if got = r.send(ctx, l.nodes[random.IntN(len(l.nodes))]); got.isSettled() {
			return got
		}
	}
	if l.t.Context().Err() == nil {
		l.t.Errorf("%v was never settled: %v", r, got)
	}
	return got
}

var details = regexp.MustCompile(`,"detail":"(\\.|[^"])*"`)

func (l *load) repeat(first exchange, random *rand.Rand) {
	got := l.settle(first.request, random)
	if got.isSettled() && (got.status != first.status || details.ReplaceAllString(got.body, "") != details.ReplaceAllString(first.answer.body, "")) {
		l.t.Errorf("a repeat of %v gave %v\nand the first answer was %v", first.request, got, first.answer)
	}
}

// repeatAll sends every request again that left an event.
func (l *load) repeatAll() {
	l.mu.Lock()
	all := l.acknowledged
	l.mu.Unlock()
	random := rand.New(rand.NewPCG(2, 0))
	for i := 0; i < len(all) && !l.t.Failed(); i++ {
		l.repeat(all[i], random)
	}
}

// flow returns once a whole round has been played from start to end.
func (l *load) flow() {
	l.t.Helper()
	target := l.started.Load() + 1
	harness.Until(l.t, "a round is played", func() bool { return l.rounds.Load() >= target || l.t.Failed() })
	if l.t.Failed() {
		l.t.FailNow()
	}
}

// pause calls do between rounds, once the timers have run.
func (l *load) pause(do func()) {
	l.t.Helper()
	l.playing.Lock()
	defer l.playing.Unlock()
	harness.Until(l.t, "the timers have run", func() bool {
		return l.t.Failed() || l.tally(l.nodes[0]).arrivals >= l.rounds.Load()
	})
	do()
}

type tally struct{ cities, score, arrivals int64 }

func (l *load) tally(node *harness.Node) tally {
	l.t.Helper()
	totals := decode[struct {
		Totals struct {
			Score, Arrivals int64 `json:",string"`
		}
	}](l.t, read(l.t, node, "/v1/stats")).Totals
	return tally{decode[struct{ Cities int64 }](l.t, read(l.t, node, "/v1/maps/Map")).Cities, totals.Score, totals.Arrivals}
}

// checkExact holds, during a pause, that every node has each acknowledged write once, and the same views and root.
func (l *load) checkExact() {
	l.t.Helper()
	// A timer that fails may still run late, so the states count only if no event came between them.
	var states []string
	harness.Until(l.t, "the world stands still", func() bool {
		before := read(l.t, l.nodes[0], "/v1/checkpoint")
		states = nil
		for _, node := range l.nodes {
			states = append(states, stateOf(l.t, node))
		}
		return read(l.t, l.nodes[0], "/v1/checkpoint") == before
	})
	rounds := l.rounds.Load()
	for i, node := range l.nodes {
		if got, want := l.tally(node), (tally{2 * rounds, 2 * rounds, rounds}); got != want {
			l.t.Fatalf("%s has %+v, and %+v were acknowledged", node.ID, got, want)
		}
		if states[i] != states[0] {
			l.t.Fatalf("%s has\n%s\nand %s has\n%s", l.nodes[0].ID, states[0], node.ID, states[i])
		}
	}
}

// stateOf returns a node's signed root and its digest.
func stateOf(t *testing.T, node *harness.Node) string {
	t.Helper()
	return read(t, node, "/v1/checkpoint") + fmt.Sprint(decode[digest](t, read(t, node, "/v1/digest")))
}
