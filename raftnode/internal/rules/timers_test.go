package rules_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/rules"
)

// A timerGame has one batch, "tick", and stamps with the format that the test sets.
type timerGame struct {
	*game
	format  rules.Format
	version world.Seq
	counter projections.TimerCounter
}

func newTimerGame(t *testing.T, settings string) *timerGame {
	g := &timerGame{game: newGame(t, settings), format: rules.Newest}
	g.version = g.apply(admin, &world.StoreBatch{Script: world.Script{Name: "tick", ForPlayers: true, Source: "#"}}).Seq
	return g
}

func (g *timerGame) state() *projections.State { return g.store.Writer().State() }

func (g *timerGame) gives(code world.Code, by world.Actor, command world.Command) {
	g.t.Helper()
	result, events := rules.Apply(g.state(), rules.Stamp{Format: g.format, Time: g.now}, world.Request{Actor: by, Command: command})
	g.store.Writer().Append(events, [32]byte{})
	if codeOf(result) != code {
		g.t.Fatalf("%s %T%+v gave %v; want %q", by, command, command, result.Rejection, code)
	}
}

// run is a run of the batch, by a timer or by none, that sets timers of a minute.
func (g *timerGame) run(firing world.TimerID, sets ...world.TimerID) *world.RunBatch {
	run := &world.RunBatch{Call: world.Call{Name: "tick"}, Version: g.version, Timer: firing}
	for _, id := range sets {
		run.Commands = append(run.Commands, &world.Schedule{ID: id, DelayMillis: 60_000, Batch: "tick", Args: `{"plan":"dawn"}`})
	}
	return run
}

func (g *timerGame) failure(id world.TimerID) *world.FailTimer {
	return &world.FailTimer{ID: id, Code: "too_late", Version: g.version}
}

// has checks the pending and the failed timers in each index, and their counts.
func (g *timerGame) has(pending, failed string) {
	g.t.Helper()
	for _, filter := range []projections.TimerFilter{{}, {Batch: "tick"}, {Player: new(ada.Player())}} {
		for state, want := range map[bool]string{false: pending, true: failed} {
			var ids []string
			filter.Failed = state
			for timer, taken := range g.state().ScanTimers(filter, world.Timer{}) {
				if taken {
					ids = append(ids, string(timer.ID))
				}
			}
			same(g.t, fmt.Sprintf("the timers of %+v", filter), strings.Join(ids, " "), want)
		}
	}
	counter := &g.counter
	if g.format == rules.First { // its count stands for a while
		counter = new(projections.TimerCounter)
	}
	same(g.t, "the counts", fmt.Sprint(counter.Count(g.state())), fmt.Sprint(len(strings.Fields(pending)), len(strings.Fields(failed))))
}

func TestAFailedTimerIsKeptUntilItIsRetriedOrCancelled(t *testing.T) {
	g := newTimerGame(t, "{}")
	g.gives("", ada, g.run("", "a", "b", "c"))
	g.gives(world.Stale, world.System, g.failure("a"))
	g.wait(time.Minute)
	g.gives("", world.System, g.failure("a"))
	g.gives("", world.System, g.failure("b"))
	g.reopen()
	g.has("c", "a b")
	g.gives(world.NotFound, world.System, g.run("a"))
	g.gives("", world.System, &world.RetryTimer{ID: "a"})
	g.has("c", "a b")

	g.wait(time.Second)
	g.gives(world.Forbidden, server, &world.RetryTimer{ID: "a"})
	g.gives(world.Forbidden, ada, &world.CancelTimer{ID: "a"})
	g.gives(world.NotFound, admin, &world.RetryTimer{ID: "c"})
	g.gives(world.NotFound, admin, &world.CancelTimer{ID: "z"})
	g.gives("", admin, &world.RetryTimer{ID: "a"})
	g.has("c a", "b")
	retried := g.state().Timer("a")
	same(t, "the retried timer", fmt.Sprint(retried.Args, retried.Actor, retried.Due == g.now), `{"plan":"dawn"}player:ada true`)
	g.gives("", world.System, g.run("a"))
	g.gives("", admin, &world.CancelTimer{ID: "b"})
	g.gives("", admin, &world.CancelTimer{ID: "c"})
	g.has("", "")
}

func TestErasureTakesFailedTimers(t *testing.T) {
	g := newTimerGame(t, "{}")
	g.gives("", ada, g.run("", "a", "b"))
	g.wait(time.Minute)
	g.gives("", world.System, g.failure("a"))
	g.gives("", admin, &world.Erase{Person: world.Person{Player: "ada"}})
	g.has("", "")
	same(t, "the arguments", g.state().KeptTimer("a").Args, "")
}

func TestTimersOfBothFormatsAreListedAndCountedTogether(t *testing.T) {
	g := newTimerGame(t, "{}")
	g.format = rules.First
	g.gives("", ada, g.run("", "a", "c", "e", "f"))
	g.wait(time.Minute)
	g.gives("", world.System, g.failure("f"))
	g.gives(world.Forbidden, admin, &world.CancelTimer{ID: "a"})
	g.has("a c e", "")

	g.format = rules.Newest
	g.wait(-time.Minute)
	g.gives("", admin, &world.Configure{Patch: `{"max_timers_per_player":5}`})
	g.gives("", ada, g.run("", "b", "d"))
	g.gives(world.Stale, ada, g.run("", "x"))
	g.has("a b c d e", "")
	g.wait(time.Minute)
	g.gives("", world.System, g.run("a"))
	g.gives("", world.System, g.failure("c"))
	g.has("b d e", "c")

	live := g.digest()
	must(t, g.store.Rebuild(t.Context(), func(world.Seq) {}))
	same(t, "the digest after a rebuild", g.digest(), live)
	g.has("b d e", "c")
}

func TestTheLimitOnTimersLetsOneRepeat(t *testing.T) {
	g := newTimerGame(t, `{"max_timers_per_player":1}`)
	drafted := func(firing world.TimerID) world.Code {
		return codeOf(world.Result{Rejection: world.AsRejection(rules.CheckTimerLimit(g.state(), "ada", firing))})
	}
	g.gives("", ada, g.run("", "a"))
	same(t, "a second", drafted(""), world.TimerLimit)
	same(t, "a successor", drafted("a"), "")
	g.gives("", server, g.run("", "s1", "s2"))
	g.wait(time.Minute)
	g.gives(world.Stale, world.System, g.run("a", "b", "c"))
	g.gives("", world.System, g.run("a", "b"))
	g.wait(time.Minute)
	g.gives("", world.System, g.failure("b"))
	same(t, "beside a failed one", drafted(""), world.TimerLimit)
	g.gives("", admin, &world.CancelTimer{ID: "b"})
	same(t, "once that is cancelled", drafted(""), "")
}

func TestAPauseAndABanHoldTimersInLogOrder(t *testing.T) {
	g := newTimerGame(t, `{"candybox":true}`)
	keyed := world.Request{Actor: ada, Retry: world.RetryKey{ID: "one", Fingerprint: "f"}, Command: gain("score", 1)}
	numbered := &world.Report{Counters: gain("score", 1).Counters, Client: "tab", N: 1}
	first := g.submit(keyed)
	g.gives("", ada, numbered)
	g.gives("", ada, g.run("", "a"))
	g.wait(time.Minute)

	g.gives("", admin, &world.Configure{Patch: `{"paused":true}`})
	for _, command := range []world.Command{gain("score", 1), g.run(""), &world.Place{Name: "Oakford"}, &world.FoundClan{Membership: world.Membership{Clan: "oaks"}}} {
		g.gives(world.Paused, ada, command)
	}
	g.gives(world.Paused, world.Actor{}, gain("score", 1))
	same(t, "a repeat", g.submit(keyed).Seq, first.Seq)
	g.gives("", ada, numbered)
	g.gives("", server, &world.Report{Player: "ada", Counters: numbered.Counters})
	g.gives("", server, g.run(""))
	g.gives(world.Stale, world.System, g.run("a"))
	g.gives("", admin, &world.Configure{Patch: `{"paused":false}`})

	g.gives("", admin, &world.SetBan{Person: world.Person{Player: "ada"}, Banned: true})
	g.gives(world.Stale, world.System, g.run("a"))
	g.format = rules.First
	g.gives("", world.System, g.run("a"))
}

func TestAClockThatRanAheadOnceDoesNoLastingHarm(t *testing.T) {
	for _, format := range []rules.Format{rules.First, rules.Newest} {
		g := newTimerGame(t, `{"stats":{"gold":{"max_per_second":2}}}`)
		bo, cy := world.PlayerID("bo").Actor(), world.PlayerID("cy").Actor()
		g.format = format
		g.gives("", ada, g.run("", "before"))
		g.gives("", cy, gain("gold", 1))
		g.wait(24 * time.Hour)
		g.gives("", ada, gain("gold", 1))
		g.gives("", bo, gain("gold", 1))
		ahead := g.now
		g.wait(-24 * time.Hour)
		g.format = rules.Newest
		g.gives("", world.System, &world.StartEpoch{Nonce: "as a restore does"})

		g.gives("", ada, g.run("", "after"))
		g.gives(world.OutOfBounds, cy, gain("gold", 1))
		g.gives(world.OutOfBounds, ada, gain("gold", 121))
		g.gives("", ada, gain("gold", 120))
		g.wait(59 * time.Second)
		g.reopen()
		g.gives(world.Stale, world.System, g.run("before"))
		g.gives(world.Stale, world.System, g.run("after"))
		g.wait(time.Second)
		g.gives("", world.System, g.run("before"))
		g.gives("", world.System, g.run("after"))
		for player, most := range map[world.Actor]int64{ada: 120, bo: 240, cy: 120} {
			g.gives(world.OutOfBounds, player, gain("gold", most+1))
			g.gives("", player, gain("gold", most))
		}
		same(t, "log time", g.state().Time(), ahead)
	}
}

func TestAReportThatChangesNothingRecordsItsN(t *testing.T) {
	values := func(n uint64, gold int64) *world.Report {
		return &world.Report{Counters: gain("gold", gold).Counters, Absolute: true, Client: "tab", N: n}
	}
	for format, want := range map[rules.Format]int64{rules.First: 7, rules.Newest: 10} {
		g := newTimerGame(t, `{"stats":{"gold":{"max_per_second":2}}}`)
		g.format = format
		g.gives("", ada, values(1, 10))
		g.wait(5 * time.Second)
		g.gives("", ada, values(3, 10))
		g.gives("", ada, values(2, 7))
		share := g.state().Share("ada")
		same(t, "the gold", share.Value("gold"), want)
		if format == rules.Newest { // and it used up no allowance
			g.gives("", ada, values(4, 20))
		}
	}
}
