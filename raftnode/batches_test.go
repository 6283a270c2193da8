package raftnode

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/consensus"
)

// treasury is the city that the scripts of these tests fight over.
const treasury = "Map_0,0_0,0_0,0"

var (
	ada          = world.PlayerID("ada").Actor()
	treasurySpot = world.Spot{}
)

// once has a request decided exactly once, through any elections.
func (n *testNode) once(t testing.TB, by world.Actor, command world.Command) world.Result {
	t.Helper()
	return n.keyed(t, randomName(16), by, command)
}

func (n *testNode) keyed(t testing.TB, key string, by world.Actor, command world.Command) (result world.Result) {
	t.Helper()
	request := world.Request{Actor: by, Retry: world.RetryKey{ID: key, Fingerprint: fmt.Sprint(command)}, Command: command}
	err := persistently(t, func(ctx context.Context) (err error) {
		result, err = n.Submit(ctx, request)
		return err
	})
	if err != nil {
		result.Rejection = world.AsRejection(err)
	}
	return result
}

func (n *testNode) must(t testing.TB, by world.Actor, command world.Command) world.Result {
	t.Helper()
	result := n.once(t, by, command)
	if result.Rejection != nil {
		t.Errorf("%+v: %s: %v", command, result.Rejection.Code, result.Rejection)
	}
	return result
}

// script returns a batch for players, given the lines of its function run.
func script(name string, lines ...string) *world.StoreBatch {
	source := fmt.Sprintf("T = %q\ndef run(ctx, args):\n  %s\n", treasury, strings.Join(lines, "\n  "))
	return &world.StoreBatch{Script: world.Script{Name: name, ForPlayers: true, Source: source}}
}

// stock founds the treasury and stores scripts.
func (n *testNode) stock(t testing.TB, scripts ...*world.StoreBatch) *testNode {
	t.Helper()
	n.must(t, testAdmin, &world.Place{Within: treasurySpot.Key(), Name: "Treasury", Data: `{"gold":0}`})
	for _, store := range scripts {
		n.must(t, testAdmin, store)
	}
	return n
}

func (n *testNode) treasuryData(t testing.TB) (data world.JSON) {
	t.Helper()
	n.view(t, Freshness{Linearizable: true}, func(view *projections.View) { data = view.City(treasurySpot).Data })
	return data
}

func (n *testNode) eventsOfType(t testing.TB, kind string) (events []world.Event) {
	t.Helper()
	n.view(t, Freshness{Linearizable: true}, func(view *projections.View) {
		for record, err := range view.EventLog().Scan(0) {
			event, openErr := record.Open()
			if err != nil || openErr != nil {
				t.Fatal(err, openErr)
			}
			if event.Change.Type() == kind {
				events = append(events, event)
			}
		}
	})
	return events
}

func (n *testNode) conflicts(t testing.TB) (count int) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(n.Metrics()...)
	families, _ := registry.Gather()
	for _, family := range families {
		if family.GetName() == "cadastre_batch_conflicts_total" {
			return int(family.GetMetric()[0].GetCounter().GetValue())
		}
	}
	t.Fatal("the node does not count conflicts")
	return 0
}

// outcome is a result's value, or the code of its rejection.
func outcome(result world.Result) string {
	if result.Rejection != nil {
		return string(result.Rejection.Code)
	}
	return string(result.Value)
}

func expect[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

var deposit = script("deposit", `gold = ctx.city(T)["data"]["gold"] + 1`, `ctx.edit(T, data = {"gold": gold})`, `return gold`)

func TestCallersOfOneCityEachSeeTheLast(t *testing.T) {
	const callers, each = 32, 5
	nodes := startCluster(t, 3)
	nodes[0].stock(t, deposit)
	var seen sync.Map
	var group sync.WaitGroup
	for caller := range callers {
		group.Go(func() {
			for range each {
				gold := nodes[caller%3].must(t, ada, &world.Call{Name: "deposit"}).Value
				if _, twice := seen.LoadOrStore(gold, true); twice {
					t.Errorf("two calls returned %s", gold)
				}
			}
		})
	}
	group.Wait()
	expect(t, "the treasury", nodes[1].treasuryData(t), `{"gold":160}`)
	// Only a call's first run, which has no claim, can be spoiled by another call.
	if conflicts := nodes[0].conflicts(t); conflicts > callers*each {
		t.Errorf("%d calls had %d conflicts", callers*each, conflicts)
	}
	assertAgree(t, nodes...)
}

func TestPlainWritesCannotStarveABatch(t *testing.T) {
	node := newNode(t, "n1").launch(t).stock(t, script("slow",
		`gold = ctx.city(T)["data"]["gold"]`, `for i in range(50000): pass`, `ctx.edit(T, data = {"gold": gold + 1})`))
	var noise atomic.Int64
	var done atomic.Bool
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for !done.Load() {
				node.must(t, testAdmin, &world.Edit{Target: world.Target{Spot: treasurySpot}, Private: world.JSON(fmt.Sprintf(`{"n":%d}`, noise.Add(1)))})
			}
		})
	}
	calls := 0
	until(t, "a call is spoiled so often that it runs alone", func() bool {
		before := node.conflicts(t)
		result, err := node.Submit(t.Context(), world.Request{Actor: ada, Command: &world.Call{Name: "slow"}})
		if calls++; err != nil || result.Rejection != nil {
			t.Errorf("the call failed: %v, %v", err, result.Rejection)
		}
		return t.Failed() || node.conflicts(t)-before == 3
	})
	done.Store(true)
	group.Wait()
	expect(t, "the treasury", string(node.treasuryData(t)), fmt.Sprintf(`{"gold":%d}`, calls))
}

// A script's reads are checked against one moment, so a view must not mix two.
func TestAViewsHeadIsThatOfItsRows(t *testing.T) {
	node := newNode(t, "n1").launch(t)
	var done atomic.Bool
	go func() {
		defer done.Store(true)
		for range 200 {
			node.must(t, testAdmin, &world.Place{Name: "Oakford"})
		}
	}()
	for !done.Load() {
		node.view(t, Freshness{}, func(view *projections.View) {
			if last, err := view.EventLog().Last(); err != nil || last != view.Seq() {
				t.Errorf("a view at event %d has the log up to %d: %v", view.Seq(), last, err)
			}
		})
	}
}

func TestARepeatedCallGetsTheFirstResult(t *testing.T) {
	node := newNode(t, "n1").launch(t).stock(t, deposit)
	call := &world.Call{Name: "deposit"}
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() { expect(t, "a call among its twins", outcome(node.keyed(t, "k", ada, call)), "1") })
	}
	group.Wait()
	first := node.seq(t, Freshness{})

	node.must(t, testAdmin, script("deposit", `fail("a repeat runs nothing")`))
	node.cutPower(t)
	repeat := node.launch(t).keyed(t, "k", ada, call)
	expect(t, "the repeat after a restart", outcome(repeat), "1")
	expect(t, "its seq", repeat.Seq, first)
	expect(t, "other arguments", outcome(node.keyed(t, "k", ada, &world.Call{Name: "deposit", Args: "2"})), "key_reused")

	node.must(t, testAdmin, &world.Erase{Person: world.Person{Player: "ada"}})
	repeat = node.keyed(t, "k", ada, call)
	expect(t, "the repeat once ada is erased", outcome(repeat), "")
	expect(t, "its seq", repeat.Seq, first)
	expect(t, "the treasury", node.treasuryData(t), `{"gold":1}`)
}

func TestWhoMayCallABatch(t *testing.T) {
	node := newNode(t, "n1").launch(t)
	guarded := script("guarded", `return ctx.player`)
	guarded.ForPlayers = false
	node.stock(t, script("open", `return ctx.player`), guarded)
	node.must(t, testAdmin, &world.SetBan{Person: world.Person{Player: "eve"}, Banned: true})
	server, auditor := world.Actor{Role: world.RoleServer, Name: "game"}, world.Actor{Role: world.RoleAuditor, Name: "audit"}
	for _, row := range []struct {
		by   world.Actor
		call world.Call
		want string
	}{
		{ada, world.Call{Name: "open"}, `"ada"`},
		{ada, world.Call{Name: "open", Player: "bo"}, "forbidden"},
		{ada, world.Call{Name: "guarded"}, "forbidden"},
		{ada, world.Call{Name: "absent"}, "not_found"},
		{ada, world.Call{Name: "a/b"}, "invalid"},
		{world.PlayerID("eve").Actor(), world.Call{Name: "open"}, "forbidden"},
		{server, world.Call{Name: "guarded"}, "null"},
		{server, world.Call{Name: "guarded", Player: "bo"}, `"bo"`},
		{server, world.Call{Name: "open", Player: "eve"}, "forbidden"},
		{auditor, world.Call{Name: "open"}, "forbidden"},
		{world.Actor{}, world.Call{Name: "open"}, "forbidden"},
	} {
		expect(t, fmt.Sprint(row.by, " calls ", row.call), outcome(node.once(t, row.by, &row.call)), row.want)
	}
	expect(t, "a server stores a script", outcome(node.once(t, server, deposit)), "forbidden")
	_, err := node.TryBatch(t.Context(), server, world.Call{Name: "open"}, "")
	expect(t, "a server is forbidden to try one", consensus.HasCode(err, world.Forbidden), true)
}

func TestABrokenScriptCostsOnlyItsCall(t *testing.T) {
	node := newNode(t, "n1").launch(t).stock(t, deposit)
	for _, row := range []struct{ line, code, logged string }{
		{`print("classified"); return {}["classified"]`, "batch_failed", `broken.star:4:\d+: key .*classified.* not in dict.*Traceback.*printed="classified`},
		{`while True: pass`, "batch_failed", `too many steps|ran for more than 1s`},
		{`while True: sorted(range(100000))`, "batch_failed", `ran for more than 1s`},
		{`return len(["classified" * 1000000 + str(i) for i in range(1000)])`, "batch_failed", `out of memory|ran for more than 1s`},
		{`ctx.place(T, "classified")`, "spot_taken", `broken.star:4:\d+: ctx.place`},
		{`ctx.reject("stale", "No.")`, "stale", `^$`},
	} {
		node.must(t, testAdmin, script("broken", `ctx.edit(T, data = {"gold": -1})`, row.line))
		seq, logged := node.seq(t, Freshness{}), len(node.log.String())
		result := node.once(t, ada, &world.Call{Name: "broken"})
		if outcome(result) != row.code || strings.Contains(result.Rejection.Detail, "classified") {
			t.Errorf("%s: the player got %s: %v", row.line, outcome(result), result.Rejection)
		}
		if log := node.log.String()[logged:]; !regexp.MustCompile(row.logged).MatchString(log) {
			t.Errorf("%s: the operator got %q", row.line, log)
		}
		expect(t, row.line+": the newest event", node.seq(t, Freshness{}), seq)
		node.must(t, ada, &world.Call{Name: "deposit"})
	}
	expect(t, "the treasury", node.treasuryData(t), `{"gold":6}`)
}

func TestFailuresCannotFloodTheLog(t *testing.T) {
	const calls = 200
	node := newNode(t, "n1").launch(t).stock(t, script("broken", `fail()`), script("other", `fail()`))
	for range calls {
		node.once(t, ada, &world.Call{Name: "broken"})
	}
	node.once(t, ada, &world.Call{Name: "other"})
	if entries := strings.Count(node.log.String(), "batch=broken"); entries < 20 || entries > calls/2 {
		t.Errorf("%d failures left %d entries", calls, entries)
	}
	expect(t, "entries of another batch", strings.Count(node.log.String(), "batch=other"), 1)
}

func TestAScriptThatDoesNotCompileIsNotStored(t *testing.T) {
	node := newNode(t, "n1").launch(t).stock(t, deposit)
	result := node.once(t, testAdmin, script("deposit", `return golld`))
	if outcome(result) != "invalid" || !strings.Contains(result.Rejection.Detail, "deposit.star:3:10: undefined: golld") {
		t.Errorf("got %s: %v", outcome(result), result.Rejection)
	}
	expect(t, "the version before", outcome(node.once(t, ada, &world.Call{Name: "deposit"})), "1")
}
