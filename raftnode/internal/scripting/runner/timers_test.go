package runner

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/clock"
	"example.com/cadastre/raftnode/internal/rules"
)

const scoreNow = `[0,"score"]`

func inBothFormats(t *testing.T, test func(*testWorld)) {
	for _, format := range []rules.Format{rules.First, rules.Newest} {
		t.Run(fmt.Sprint("format ", format), func(t *testing.T) { test(newWorld(t, format)) })
	}
}

func ban(player world.PlayerID, banned bool) *world.SetBan {
	return &world.SetBan{Person: world.Person{Player: player}, Banned: banned}
}

func (w *testWorld) expectOrder(runs []world.Event) {
	w.Helper()
	ids := make([]world.TimerID, len(runs))
	for i, run := range runs {
		ids[i] = run.Change.(*world.BatchRan).Timer
	}
	expect(w, "they ran in order, and once", slices.IsSorted(ids) && len(slices.Compact(ids)) == len(runs), true)
}

func TestOnePlayersBacklogHoldsUpNoOther(t *testing.T) {
	inBothFormats(t, func(w *testWorld) {
		const backlog = 3000
		w.script("idle", "pass")
		for range backlog / 1000 {
			w.set("mallory", slices.Repeat([]string{`[0,"idle"]`}, 1000)...)
		}
		w.set("ada", scoreNow)
		w.awaitCounts(backlog+1, 0)
		w.until("the lag shows", func() bool { return w.metric("timer_lag_seconds") > 0.002 })
		w.lead()
		w.awaitCounts(0, 0)
		w.awaitFired("mallory", backlog)
		runs := w.fired("mallory")
		const turn = playerBudget/leastCost + 2*groupTimers // one group crosses the budget, and one more runs aside
		expect(w, "ada's ran once mallory had had a turn", w.fired("ada")[0].Seq < runs[turn].Seq, true)
		w.expectOrder(runs)
		w.awaitLog("player=mallory")
		expect(w, "the lag", w.metric("timer_lag_seconds"), 0)
	})
}

func TestABacklogOfManyPlayersKeepsItsOrder(t *testing.T) {
	w := newWorld(t, rules.Newest)
	var runs []world.Event
	for i := range 600 {
		w.set(world.PlayerID(fmt.Sprint("p", i%200)), scoreNow)
	}
	w.lead()
	w.awaitCounts(0, 0)
	for i := range 200 {
		runs = append(runs, w.fired(world.PlayerID(fmt.Sprint("p", i)))...)
	}
	slices.SortFunc(runs, func(a, b world.Event) int { return int(a.Seq) - int(b.Seq) })
	expect(w, "runs", len(runs), 600)
	w.expectOrder(runs)
}

func TestABannedPlayersTimersWait(t *testing.T) {
	inBothFormats(t, func(w *testWorld) {
		w.set("mallory", scoreNow, scoreNow, scoreNow)
		w.set("ada", `[0.05,"score"]`)
		w.must(admin, ban("mallory", true))
		w.lead()
		w.awaitFired("ada", 1)
		expect(w, "runs under the ban", len(w.fired("mallory")), 0)
		w.awaitCounts(3, 0)
		expect(w, "the lag", w.metric("timer_lag_seconds"), 0)
		w.must(admin, ban("mallory", false))
		w.awaitFired("mallory", 3)
		w.expectOrder(w.fired("mallory"))
	})
}

func TestTheLimitEndsATimerThatSetsTwoOfItself(t *testing.T) {
	w := newWorld(t, rules.Newest)
	w.must(admin, &world.Configure{Patch: `{"max_timers_per_player":10}`})
	w.script("twice", `ctx.schedule(0, "twice")`, `ctx.schedule(0, "twice")`)
	w.set("mallory", `[0,"twice"]`)
	w.lead()
	w.awaitCounts(0, 10)
	w.until("they are counted as failed", func() bool { return w.metric("batch_runs_total", "timer", "failed") == 10 })
	refusal := w.call("mallory", "set", "["+scoreNow+"]").Rejection
	expect(w, "one more", refusal.Code, world.TimerLimit)
	expect(w, "whether the detail names the limit", strings.HasSuffix(refusal.Detail, "max_timers_per_player allows, which is 10"), true)
	w.set("ada", scoreNow)
}

func TestARunIsHeldToWhatItRewrites(t *testing.T) {
	w := newWorld(t, rules.Newest)
	w.script("found", `ctx.place("Map_0,0_0,0_0,0", "Large", data = {"text": "x" * 60000})`)
	w.script("touch", `[ctx.edit("Map_0,0_0,0_0,0", data = {"n": n}) for n in range(args)]`)
	expect(w, "founding", w.call("ada", "found", "").Rejection, nil)
	expect(w, "ten edits", w.call("ada", "touch", "10").Rejection, nil)
	expect(w, "a thousand", w.call("ada", "touch", "1000").Rejection.Code, world.BatchFailed)
}

func TestATimerWaitsForAnErasureThatIsInItsWay(t *testing.T) {
	w := newWorld(t, rules.Newest)
	w.script("gift", `ctx.add_stats({"score": 1}, player = "gone")`)
	for range 2 {
		w.set("gone", slices.Repeat([]string{scoreNow}, 1000)...)
	}
	w.set("ada", `[0,"gift"]`)
	w.set("bo", `[0.01,"score"]`)
	w.must(admin, &world.Erase{Person: world.Person{Player: "gone"}})
	w.lead()
	w.awaitFired("bo", 1)
	expect(w, "ada's runs during the erasure", len(w.fired("ada")), 0)
	w.until("ada's timer fired", func() bool {
		w.must(world.System, &world.Step{})
		return len(w.fired("ada")) == 1
	})
	expect(w, "the runs of the erased", len(w.fired("gone")), 0)
	w.awaitCounts(0, 0)
}

func TestTimersWaitOutAPause(t *testing.T) {
	w := newWorld(t, rules.Newest)
	w.set("ada", scoreNow)
	w.must(admin, &world.Configure{Patch: `{"paused":true}`})
	w.lead()
	expect(w, "a call", w.call("ada", "score", "").Rejection.Code, world.Paused)
	w.until("it is overdue", func() bool { return w.metric("timer_lag_seconds") > 0.2 })
	w.awaitCounts(1, 0)
	w.must(admin, &world.Configure{Patch: `{"paused":false}`})
	w.awaitFired("ada", 1)
}

func TestATimerThatFailsDuringAnUpgradeIsKept(t *testing.T) {
	w := newWorld(t, rules.First)
	w.script("broken", `fail("not yet")`)
	w.set("ada", `[0,"broken",{"troops":7}]`, scoreNow)
	w.lead()
	w.awaitFired("ada", 1)
	w.awaitLog("stays pending")
	w.awaitCounts(1, 0)
	w.locked(func() { w.format = rules.Newest })
	w.awaitCounts(0, 1)

	var id world.TimerID
	w.locked(func() { id = w.events[len(w.events)-1].Change.(*world.TimerFailed).ID })
	w.script("broken", `return args["troops"]`)
	w.must(admin, &world.RetryTimer{ID: id})
	w.awaitFired("ada", 2)
	expect(w, "its result", w.fired("ada")[1].Text.Result, "7")
	w.awaitCounts(0, 0)
}

func TestTimersRunByTheClockWhenLogTimeIsADayAhead(t *testing.T) {
	inBothFormats(t, func(w *testWorld) {
		w.script("time", `return ctx.now_ms`)
		w.set("before", `[3600,"time"]`)
		if _, err := w.commit(24*time.Hour, world.Request{Actor: admin, Command: ban("nobody", true)}); err != nil {
			w.Fatal(err)
		}
		began := clock.Now()
		// These two are due a day late.
		run := &world.RunBatch{Call: world.Call{Name: "set"}, Version: 2, Commands: []world.Command{
			&world.Schedule{ID: "soon", DelayMillis: 300, Batch: "time", Args: "{}"},
			&world.Schedule{ID: "later", DelayMillis: 3600_000, Batch: "time", Args: "{}"},
		}}
		if result, err := w.commit(24*time.Hour, world.Request{Actor: world.PlayerID("during").Actor(), Command: run}); err != nil || result.Rejection != nil {
			w.Fatal(err, result.Rejection)
		}
		w.locked(func() { w.format = rules.Newest })
		w.lead()
		w.set("after", `[0.3,"time"]`)
		for _, player := range []world.PlayerID{"during", "after"} {
			w.awaitFired(player, 1)
			at, _ := strconv.ParseInt(string(w.fired(player)[0].Text.Result), 10, 64)
			if world.Time(at) < began+300 || world.Time(at) > clock.Now() {
				w.Errorf("the timer set %s ran with ctx.now_ms %d ms after the start", player, world.Time(at)-began)
			}
		}
		w.awaitCounts(2, 0)
	})
}
