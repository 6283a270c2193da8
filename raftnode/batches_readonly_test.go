package raftnode

import (
	"context"
	"strings"
	"sync"
	"testing"

	"example.com/cadastre/eventlog/world"
)

func query(name string, lines ...string) *world.StoreBatch {
	store := script(name, lines...)
	store.ReadOnly = true
	return store
}

func TestAReadOnlyBatchNeedsNoLeader(t *testing.T) {
	leader, followers := splitLeader(t, startCluster(t, 2)...)
	guarded := query("guarded", `return 1`)
	guarded.ForPlayers = false
	leader.stock(t, guarded, query("gold", `return [ctx.player, ctx.city(T)["data"]["gold"], args]`),
		query("refuse", `ctx.reject("hidden")`), query("write", `ctx.cancel("none")`))
	leader.must(t, testAdmin, &world.SetBan{Person: world.Person{Player: "eve"}, Banned: true})
	seq := leader.must(t, testAdmin, &world.Configure{Patch: `{"paused":true}`}).Seq
	node := followers[0]
	node.seq(t, Freshness{MinSeq: seq})
	leader.cutPower(t)

	for _, row := range []struct {
		by   world.Actor
		call world.Call
		want string
	}{
		{ada, world.Call{Name: "gold", Args: "1"}, `["ada",0,1]`},
		{ada, world.Call{Name: "gold", Args: "2"}, `["ada",0,2]`},
		{testAdmin, world.Call{Name: "gold", Player: "bo"}, `["bo",0,{}]`},
		{ada, world.Call{Name: "gold", Player: "bo"}, "forbidden"},
		{world.PlayerID("eve").Actor(), world.Call{Name: "gold"}, "forbidden"},
		{ada, world.Call{Name: "guarded"}, "forbidden"},
		{ada, world.Call{Name: "refuse"}, "hidden"},
		{ada, world.Call{Name: "write"}, "batch_failed"},
	} {
		result := node.keyed(t, "one key for all", row.by, &row.call)
		expect(t, row.call.Name, outcome(result), row.want)
		expect(t, "its seq", result.Seq, seq)
	}
	if want := "write.star:3:13: ctx.cancel: the batch is read-only"; !strings.Contains(node.log.String(), want) {
		t.Errorf("the log lacks %q", want)
	}
}

func TestACallFromBeforeABatchWasReadOnlyKeepsItsReceipt(t *testing.T) {
	node, call := newNode(t, "n1").launch(t).stock(t, deposit), &world.Call{Name: "deposit"}
	expect(t, "the call", outcome(node.keyed(t, "k", ada, call)), "1")
	node.must(t, testAdmin, query("deposit", `return "closed"`))
	expect(t, "its repeat", outcome(node.keyed(t, "k", ada, call)), "1")
	expect(t, "another call", outcome(node.once(t, ada, call)), `"closed"`)
}

// Were the workers shared, the deposit would wait behind many seconds of queries, and be refused.
func TestReadOnlyBatchesCannotStarveOthers(t *testing.T) {
	const slow = `while True: sorted(range(100000))`
	node := newNode(t, "n1").launch(t).stock(t, deposit, query("a", slow), query("b", slow))
	ctx, stop := context.WithCancel(t.Context())
	var calling, sent sync.WaitGroup
	for i := range 200 {
		sent.Add(1)
		calling.Go(func() {
			sent.Done()
			_, _ = node.Submit(ctx, world.Request{Actor: ada, Command: &world.Call{Name: []string{"a", "b"}[i%2]}})
		})
	}
	sent.Wait()
	result, err := node.Submit(t.Context(), world.Request{Actor: ada, Command: &world.Call{Name: "deposit"}})
	if err != nil || outcome(result) != "1" {
		t.Errorf("the deposit gives %s, %v", outcome(result), err)
	}
	stop()
	calling.Wait()
}
