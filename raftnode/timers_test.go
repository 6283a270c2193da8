package raftnode

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

// setTimers takes a list of [seconds, batch, args], and returns the ids.
var setTimers = script("set", `return [ctx.schedule(*timer) for timer in args]`)

func (n *testNode) set(t testing.TB, timers ...string) world.Result {
	t.Helper()
	return n.must(t, ada, &world.Call{Name: "set", Args: world.JSON("[" + strings.Join(timers, ",") + "]")})
}

func (n *testNode) pendingTimers(t testing.TB) (count int) {
	t.Helper()
	n.view(t, Freshness{Linearizable: true}, func(view *projections.View) {
		for range view.Timers(world.Timer{}) {
			count++
		}
	})
	return count
}

func (n *testNode) awaitTimers(t testing.TB, left int) {
	t.Helper()
	until(t, fmt.Sprint(left, " timers are pending"), func() bool { return n.pendingTimers(t) == left })
}

// assertFiredInOrder checks in history that each timer ran once, in order, and not early.
func (n *testNode) assertFiredInOrder(t testing.TB) {
	t.Helper()
	pending := map[world.TimerID]world.Timer{}
	for _, event := range n.eventsOfType(t, "timer_set") {
		timer := event.Change.(*world.TimerSet).Timer
		pending[timer.ID] = timer
	}
	var last world.Timer
	for _, event := range n.eventsOfType(t, "batch_ran") {
		id := event.Change.(*world.BatchRan).Timer
		timer, set := pending[id]
		switch delete(pending, id); {
		case id == "":
			continue
		case !set:
			t.Fatalf("the timer %s ran twice", id)
		case event.Time < timer.Due || event.Actor != ada:
			t.Fatalf("%+v ran at %d, for %s", timer, event.Time, event.Actor)
		case timer.Due < last.Due || timer.Due == last.Due && timer.ID < last.ID:
			t.Fatalf("%+v ran after %+v", timer, last)
		}
		last = timer
	}
	expect(t, "timers that never ran", len(pending), 0)
}

func TestTimersKeepTheirOrderAmongOtherWrites(t *testing.T) {
	const callers, each = 8, 20
	node := newNode(t, "n1").launch(t).stock(t, deposit, setTimers)
	var noise atomic.Int64
	var group sync.WaitGroup
	for caller := range callers {
		group.Go(func() {
			for i := range each {
				node.set(t, fmt.Sprintf(`[0.00%d,"deposit"]`, (caller+i)%10), `[0,"deposit"]`)
				node.must(t, ada, &world.Call{Name: "deposit"})
				node.must(t, testAdmin, &world.Edit{Target: world.Target{Spot: treasurySpot}, Private: world.JSON(fmt.Sprintf(`{"n":%d}`, noise.Add(1)))})
			}
		})
	}
	group.Wait()
	node.awaitTimers(t, 0)
	expect(t, "the treasury", string(node.treasuryData(t)), fmt.Sprintf(`{"gold":%d}`, 3*callers*each))
	node.assertFiredInOrder(t)
}

func TestTimersFireOnceThroughPowerCuts(t *testing.T) {
	const timers = 200
	nodes := startCluster(t, 3)
	nodes[0].stock(t, deposit, setTimers)
	var list []string
	for i := range timers {
		list = append(list, fmt.Sprintf(`[%.3f,"deposit"]`, float64(i)/150))
	}
	set := nodes[0].set(t, list...).Seq
	for range 2 {
		leader, others := splitLeader(t, nodes...)
		until(t, "a timer fires", func() bool { return leader.seq(t, Freshness{}) > set })
		leader.cutPower(t)
		splitLeader(t, others...)
		leader.launch(t)
	}
	nodes[0].awaitTimers(t, 0)
	expect(t, "the treasury", nodes[0].treasuryData(t), `{"gold":200}`)
	nodes[0].assertFiredInOrder(t)
	assertAgree(t, nodes...)
}

func TestAFailingTimerBlocksNoOther(t *testing.T) {
	node := newNode(t, "n1").launch(t).stock(t, deposit, setTimers,
		script("broken", `ctx.edit(T, data = {"gold": -100})`, `fail("no such luck")`),
		script("unwilling", `ctx.reject("too_late")`),
		script("refused", `ctx.place(T, "Second")`),
		script("endless", `while True: sorted(range(100000))`))
	node.set(t, `[0,"deposit"]`, `[0,"broken"]`, `[0,"unwilling"]`, `[0,"deposit"]`, `[0,"refused"]`, `[0,"endless"]`, `[0,"deposit"]`)
	node.awaitTimers(t, 0)
	expect(t, "the treasury", node.treasuryData(t), `{"gold":3}`)
	var failures []string
	for _, event := range node.eventsOfType(t, "timer_failed") {
		failure := event.Change.(*world.TimerFailed)
		failures = append(failures, fmt.Sprint(failure.Batch, ":", failure.Code))
	}
	expect(t, "history", strings.Join(failures, " "), "broken:batch_failed unwilling:too_late refused:spot_taken endless:batch_failed")
	until(t, "the log has the last failure", func() bool { return strings.Contains(node.log.String(), "ran for more than 1s") })
	until(t, "the log has a traceback of the refused write", func() bool {
		return regexp.MustCompile(`batch=refused.*Traceback.*in run.*ctx.place`).MatchString(node.log.String())
	})
	expect(t, "tracebacks of the first", strings.Count(node.log.String(), "batch=broken"), 1)
}

func TestTimersThatAreDueTogetherSeeEachOther(t *testing.T) {
	node := newNode(t, "n1").launch(t).stock(t, deposit,
		script("raze", `ctx.remove(T)`),
		script("refound", `ctx.place(T, "New", data = {"gold": 10 if not ctx.city(T) else -1})`),
		script("stop", `ctx.cancel(ctx.city(T)["private"]["doomed"])`),
		script("plot", `ctx.schedule(0, "stop")`, `ctx.edit(T, private = {"doomed": ctx.schedule(0, "raze")})`,
			`[ctx.schedule(0, name) for name in ("deposit", "raze", "refound", "deposit")]`))
	node.must(t, ada, &world.Call{Name: "plot"})
	node.awaitTimers(t, 0)
	expect(t, "the treasury", node.treasuryData(t), `{"gold":11}`)
	expect(t, "cancellations", len(node.eventsOfType(t, "timer_cancelled")), 1)
	expect(t, "failures", len(node.eventsOfType(t, "timer_failed")), 0)
	expect(t, "conflicts", node.conflicts(t), 0)
}

func TestATimerOutlivesARestartAndRunsTheNewestScript(t *testing.T) {
	wait := script("wait", `ctx.schedule(0.01, "wait")`)
	node := newNode(t, "n1").launch(t).stock(t, wait, setTimers)
	node.set(t, slices.Repeat([]string{`[86400,"wait"]`}, 100)...)
	node.set(t, `[0,"wait"]`)
	node.cutPower(t)

	node.launch(t)
	newest := script("wait", `ctx.edit(T, data = {"gold": ctx.city(T)["data"]["gold"] + 1, "for": ctx.player})`)
	newest.ForPlayers = false
	node.must(t, testAdmin, newest)
	node.awaitTimers(t, 100)
	expect(t, "the treasury", node.treasuryData(t), `{"for":"ada","gold":1}`)

	node.must(t, testAdmin, &world.Erase{Person: world.Person{Player: "ada"}})
	expect(t, "timers left of an erased player", node.pendingTimers(t), 0)
}
