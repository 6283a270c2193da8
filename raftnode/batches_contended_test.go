package raftnode

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

// Each script of the market names its cities, and returns the gold that it found in them.
var market = []*world.StoreBatch{
	script("pay",
		`a, b = [ctx.city(args[side])["data"]["gold"] for side in ("from", "to")]`,
		`if a < args["gold"]: ctx.reject("too_poor")`,
		`ctx.edit(args["from"], data = {"gold": a - args["gold"]})`,
		`ctx.edit(args["to"], data = {"gold": b + args["gold"]})`,
		`return {args["from"]: a, args["to"]: b}`),
	script("save",
		`a, bank = ctx.city(args["from"])["data"]["gold"], ctx.record("offers", "bank")["data"]["gold"]`,
		`if a < 1: ctx.reject("too_poor")`,
		`ctx.edit(args["from"], data = {"gold": a - 1})`,
		`ctx.put("offers", "bank", {"gold": bank + 1})`,
		`return {args["from"]: a, "bank": bank}`),
	script("withdraw",
		`b, bank = ctx.city(args["to"])["data"]["gold"], ctx.records("offers")[0]["data"]["gold"]`,
		`ctx.edit(args["to"], data = {"gold": b + bank})`,
		`ctx.put("offers", "bank", {"gold": 0})`,
		`return {args["to"]: b, "bank": bank}`),
	script("later", `ctx.schedule(0, "tithe", args)`, `return {}`),
	script("tithe",
		`a, b = [ctx.city(args[side])["data"]["gold"] for side in ("from", "to")]`,
		`ctx.edit(args["from"], data = {"gold": a - a // 10})`,
		`ctx.edit(args["to"], data = {"gold": b + a // 10})`,
		`return {args["from"]: a, args["to"]: b}`),
}

// The oracle is the log itself: each run must have found what the events before its own had left.
func TestContendedCallsAreSerializable(t *testing.T) {
	const seed, callers, each, towns, stake = 17, 24, 25, 6, 20
	nodes := startCluster(t, 3)
	nodes[0].must(t, testAdmin, &world.Configure{Patch: offers})
	nodes[0].stock(t, market...)
	nodes[0].must(t, testAdmin, &world.PutRecord{RecordID: world.RecordID{Collection: "offers", Key: "bank"}, Data: `{"gold":0}`})
	var keys []world.Key
	for range towns {
		keys = append(keys, nodes[0].must(t, testAdmin, &world.Place{Name: "Town", Data: world.JSON(fmt.Sprintf(`{"gold":%d}`, stake))}).Key)
	}

	var answers sync.Map // by seq
	var done, minted atomic.Int64
	var group sync.WaitGroup
	for caller := range callers {
		group.Go(func() {
			chance, node := rand.New(rand.NewPCG(seed, uint64(caller))), nodes[caller%3]
			for range each {
				order := chance.Perm(towns)
				pair := []world.Key{keys[order[0]], keys[order[1]]}
				if chance.IntN(5) > 0 {
					pair[chance.IntN(2)] = treasurySpot.Key()
				}
				kind := slices.Concat(slices.Repeat([]string{"pay"}, 24), []string{"save", "save", "save", "save", "withdraw", "later", "mint", "mint"})[chance.IntN(32)]
				if kind == "mint" {
					minted.Add(node.mint(t, pair[0].Spot()))
				} else {
					args := fmt.Sprintf(`{"from":%q,"to":%q,"gold":%d}`, pair[0], pair[1], 1+chance.IntN(stake))
					if result := node.once(t, ada, &world.Call{Name: kind, Args: world.JSON(args)}); result.Rejection == nil {
						answers.Store(result.Seq, result.Value)
					} else {
						expect(t, "a refusal", outcome(result), "too_poor")
					}
				}
				done.Add(1)
			}
		})
	}
	until(t, "a third of the calls are done", func() bool { return done.Load() > callers*each/3 })
	leader, _ := splitLeader(t, nodes...)
	if err := persistently(t, func(ctx context.Context) error { return leader.StepDown(ctx) }); err != nil {
		t.Error(err)
	}
	group.Wait()
	until(t, "the timers have fired", func() bool { return nodes[0].pendingTimers(t) == 0 })

	gold, results := nodes[0].followGold(t)
	var sum int64
	for _, held := range gold {
		sum += held
	}
	expect(t, "all gold", sum, towns*stake+minted.Load())
	for seq, answer := range answers.Range {
		expect(t, fmt.Sprint("the answer at event ", seq), answer.(world.JSON), results[seq.(world.Seq)])
	}
	assertAgree(t, nodes...)
}

// mint adds gold to a city with a plain write, and returns how much.
func (n *testNode) mint(t testing.TB, spot world.Spot) int64 {
	const amount = 1000
	for range 10 {
		var city world.City
		n.view(t, Freshness{Linearizable: true}, func(view *projections.View) { city = view.City(spot) })
		richer := world.JSON(fmt.Sprintf(`{"gold":%d}`, goldIn(t, city.Data)["gold"]+amount))
		if n.once(t, testAdmin, &world.Edit{Target: world.Target{Spot: spot, IfMatch: []world.Seq{city.Version}}, Data: richer}).Rejection == nil {
			return amount
		}
	}
	// The calls leave no gap, so spoil them without touching the gold.
	n.must(t, testAdmin, &world.Edit{Target: world.Target{Spot: spot}, Name: randomName(8)})
	return 0
}

// followGold checks each run against the log, and returns who holds gold at its end, and the result of each run.
func (n *testNode) followGold(t testing.TB) (gold map[string]int64, results map[world.Seq]world.JSON) {
	gold, results = map[string]int64{}, map[world.Seq]world.JSON{}
	beforeRun := map[string]int64{}
	n.view(t, Freshness{Linearizable: true}, func(view *projections.View) {
		for record, err := range view.EventLog().Scan(0) {
			event, openErr := record.Open()
			if err != nil || openErr != nil {
				t.Fatal(err, openErr)
			}
			if event.Text.Data != "" {
				holder := event.Change.About().Record.Key
				if holder == "" {
					holder = event.Change.About().City.String()
				}
				beforeRun[holder], gold[holder] = gold[holder], goldIn(t, event.Text.Data)["gold"]
			}
			if _, ran := event.Change.(*world.BatchRan); ran {
				results[event.Seq] = event.Text.Result
				for holder, found := range goldIn(t, event.Text.Result) {
					expect(t, fmt.Sprint("the gold of ", holder, " before the run at event ", event.Seq), found, beforeRun[holder])
				}
			}
		}
	})
	return gold, results
}

func goldIn(t testing.TB, object world.JSON) (amounts map[string]int64) {
	if err := json.Unmarshal([]byte(object), &amounts); err != nil {
		t.Error(err)
	}
	return amounts
}
