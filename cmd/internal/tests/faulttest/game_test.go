//go:build unix

package faulttest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

const (
	// Play moves over the map, a few spots at a time. So clients contend for each
	// spot, and yet no spot's history grows too long to check.
	fewestHotSpots, clientsEachSpot = 32, 3
	// A write in doubt counts as many turns, for it costs the check as much, and an outage brings nothing else.
	turnsEachDoubt = 25
	turnsEachSpot  = 200
	// The first spots are banks, between which batches move gold.
	banks = 8
)

var players = []string{"ada", "bo", "cy"}

var scripts = map[string]string{
	"tally": `
def run(ctx, args):
    city = ctx.city(args["key"])
    if not city:
        ctx.reject("not_found", "The spot is free.")
    count = city["data"].get("tally", 0) + 1
    ctx.edit(args["key"], data = {"tally": count})
    return count
`,
	"remind": `
def run(ctx, args):
    if ctx.timer:
        ctx.edit(args["key"], data = {"mark": args["mark"]})
    else:
        ctx.schedule(0.1, "remind", args)
`,
	"sell": sellScript,
	"buy":  buyScript,
	"pay": `
def run(ctx, args):
    for key, change in [(args["from"], -args["gold"]), (args["to"], args["gold"])]:
        ctx.edit(key, data = {"gold": ctx.city(key)["data"]["gold"] + change})
`,
}

// spotKey scatters the spots over all regions and countries.
func spotKey(spot int) string {
	const stride = 7919 // a prime
	width, height := grid.Size()
	cell := spot * stride % (width * height)
	return grid.Key(client.Position{X: cell % width, Y: cell / width})
}

var bankKeys = func() (keys [banks]string) {
	for bank := range keys {
		keys[bank] = spotKey(bank)
	}
	return keys
}()

// A game is clients at play on a cluster, and the record of what they were told.
type game struct {
	*cluster
	tokens   map[string]string
	began    time.Time
	watchers *watchers
	// patienceForRepair is how long the nodes may sign different checkpoints in the end.
	patienceForRepair time.Duration

	stop     context.CancelFunc
	playing  sync.WaitGroup
	marks    atomic.Int64
	hotSpots int
	// tradesInHundred is how many turns are spent at the market.
	tradesInHundred int

	// answered counts the operations with a known outcome, and written those that changed something.
	answered, written, unknown, repeated atomic.Int64

	mutex     sync.Mutex
	spots     map[string][]operation
	scores    map[string]int64
	gold      [banks]int64
	trades    map[int64]bool // by mark, whether it was acknowledged or refused
	surprises []error
}

func newGame(c *cluster) *game {
	g := &game{cluster: c, tokens: map[string]string{server: c.admin}, began: time.Now(), patienceForRepair: harness.Patience, spots: map[string][]operation{}, scores: map[string]int64{}}
	g.trades, g.tradesInHundred = map[int64]bool{}, 3
	ctx, admin := c.t.Context(), c.at(c.nodes...)
	succeed := func(_ client.Ack, err error) { must(c.t, err) }
	g.watchers = watch(c)
	for name, source := range scripts {
		succeed(admin.PutBatch(ctx, name, source, client.CallableByPlayers))
	}
	for _, key := range bankKeys {
		succeed(admin.Place(ctx, key, client.Placement{Name: "Bank", Data: map[string]int{"gold": 0}}))
	}
	for i, player := range players {
		g.tokens[player] = c.playerToken(player)
		for _, other := range []int{i + 1, i + 2} {
			succeed(admin.AddBuddy(ctx, player, players[other%len(players)]))
		}
	}
	return g
}

// start sets clients playing, spread over all nodes. Each rests between its turns.
func (g *game) start(seed uint64, clients int, rest time.Duration) {
	ctx, stop := context.WithCancel(g.t.Context())
	g.stop, g.hotSpots = stop, max(fewestHotSpots, clients/clientsEachSpot)
	g.t.Cleanup(g.finish)
	for i := range clients {
		name := fmt.Sprint("reporter-", i)
		p := &participant{game: g, home: i, name: name, token: g.playerToken(name), random: rand.New(rand.NewPCG(seed, uint64(i)))}
		g.playing.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(rest) {
				p.takeTurn()
			}
		})
	}
}

// awaitAnswers takes as long as the machine needs, and gives up only if the game stands still.
func (g *game) awaitAnswers(total int64) {
	for g.answered.Load() < total {
		next := min(total, g.answered.Load()+500)
		harness.Until(g.t, "clients get answers", func() bool { return g.answered.Load() >= next })
	}
}

// finish lets each client end its turn.
func (g *game) finish() {
	g.stop()
	g.playing.Wait()
}

func (g *game) hotSpot(random *rand.Rand) string {
	width, height := grid.Size()
	first := int((g.answered.Load() + turnsEachDoubt*g.unknown.Load()) / turnsEachSpot)
	return spotKey(banks + (first+random.IntN(g.hotSpots))%(width*height-banks))
}

func (g *game) note(write func()) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	write()
}

// surprise records an answer that no fault excuses.
func (g *game) surprise(what string, err error) {
	g.note(func() { g.surprises = append(g.surprises, fmt.Errorf("%s: %w", what, err)) })
}
