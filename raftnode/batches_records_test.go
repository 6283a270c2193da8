package raftnode

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

const offers = `{"collections":{"offers":{}}}`

// race has each of some players make a call at once, through all nodes, and counts the outcomes.
func race(t *testing.T, nodes []*testNode, players int, call *world.Call) map[string]int {
	var mu sync.Mutex
	var group sync.WaitGroup
	outcomes := map[string]int{}
	for i := range players {
		group.Go(func() {
			result := nodes[i%len(nodes)].once(t, world.PlayerID(fmt.Sprint("p", i)).Actor(), call)
			mu.Lock()
			defer mu.Unlock()
			outcomes[outcome(result)]++
		})
	}
	group.Wait()
	return outcomes
}

func TestRivalsForRecordsAndClansAreSerialized(t *testing.T) {
	const players = 12
	nodes := startCluster(t, 3)
	nodes[0].must(t, testAdmin, &world.Configure{Patch: offers})
	nodes[0].stock(t,
		script("buy", `offer = ctx.record("offers", "iron/1") or ctx.reject("sold")`, `ctx.put("offers", "iron/1", {}, ctx.player)`,
			`offer["owner"] and ctx.reject("sold")`, `return 1`),
		script("list", `n = len(ctx.records("offers", "wood/"))`, `n < 3 or ctx.reject("full")`, `ctx.put("offers", "wood/" + ctx.player, {})`, `return n`),
		script("join", `ctx.clan("owls") or ctx.found_clan("owls")`, `ctx.add_member("owls")`, `n = ctx.clan("owls")["size"]`, `return n if n <= 3 else ctx.reject("full")`))
	nodes[0].must(t, testAdmin, &world.PutRecord{RecordID: world.RecordID{Collection: "offers", Key: "iron/1"}, Data: "{}"})
	for name, want := range map[string]map[string]int{
		"buy":  {"1": 1, "sold": players - 1},
		"list": {"0": 1, "1": 1, "2": 1, "full": players - 3},
		"join": {"1": 1, "2": 1, "3": 1, "full": players - 3},
	} {
		if got := race(t, nodes, players, &world.Call{Name: name}); !maps.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
	assertAgree(t, nodes...)
}

// Plain writes take no claims, so only the check of the range can catch them.
func TestAListIsAsOfItsCommit(t *testing.T) {
	node := newNode(t, "n1").launch(t)
	node.must(t, testAdmin, &world.Configure{Patch: offers})
	node.stock(t, script("newest", `last = ctx.records("offers", reverse = True, limit = 1)`, `for i in range(20000): pass`, `return last[0]["version"] if last else 0`))
	var group sync.WaitGroup
	inserting, stop := context.WithCancel(t.Context())
	group.Go(func() {
		for i := 0; inserting.Err() == nil; i++ {
			node.must(t, testAdmin, &world.PutRecord{RecordID: world.RecordID{Collection: "offers", Key: fmt.Sprintf("%09d", i)}, Data: "{}"})
		}
	})
	until(t, "inserts have spoiled some runs", func() bool {
		node.must(t, ada, &world.Call{Name: "newest"})
		return node.conflicts(t) >= 5
	})
	stop()
	group.Wait()
	puts := node.eventsOfType(t, "record_put")
	for _, run := range node.eventsOfType(t, "batch_ran") {
		var newest world.Seq
		for _, put := range puts {
			if put.Seq < run.Seq {
				newest = put.Seq
			}
		}
		expect(t, fmt.Sprint("the newest record at event ", run.Seq), string(run.Text.Result), fmt.Sprint(newest))
	}
}

func (n *testNode) offerKeys(t testing.TB) (keys []string) {
	n.view(t, Freshness{Linearizable: true}, func(view *projections.View) {
		for record := range view.GameRecords(world.RecordRange{Collection: "offers"}) {
			keys = append(keys, record.ID.Key)
		}
	})
	return keys
}

func TestTimersThatShareACommitSeeEachOthersRecords(t *testing.T) {
	node := newNode(t, "n1").launch(t)
	node.must(t, testAdmin, &world.Configure{Patch: offers})
	node.stock(t,
		script("next", `first = ctx.records("offers", limit = 1)[0]["key"]`, `ctx.record("offers", first)`, `ctx.delete("offers", first)`, `ctx.put("offers", str(int(first) + 1), {})`),
		script("start", `ctx.put("offers", "0", {})`, `[ctx.schedule(0, "next") for _ in range(20)]`))
	node.must(t, ada, &world.Call{Name: "start"})
	until(t, "each timer has counted once", func() bool { return fmt.Sprint(node.offerKeys(t)) == "[20]" })
}

func TestATimerForAnotherOutlivesThePlayerWhoSetIt(t *testing.T) {
	node := newNode(t, "n1").launch(t)
	node.must(t, testAdmin, &world.Configure{Patch: offers})
	node.stock(t, script("finish", `ctx.put("offers", ctx.player + "/" + args["what"], {})`),
		script("begin", `return ctx.schedule(3600, "finish", {"what": "wall"}, player = "bo")`))
	id := world.TimerID(strings.Trim(string(node.must(t, ada, &world.Call{Name: "begin"}).Value), `"`))
	node.must(t, testAdmin, &world.Erase{Person: world.Person{Player: "ada"}})
	node.must(t, world.System, &world.RetryTimer{ID: id}) // which makes it due
	until(t, "the timer has run for bo", func() bool { return fmt.Sprint(node.offerKeys(t)) == "[bo/wall]" })
}
