package raftnode

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/consensus"
	"example.com/cadastre/raftnode/internal/scripting/runner"
)

// crowd is how many cities Ada holds, and how many players have gold: several steps' worth.
const crowd = 1000

var (
	erasingAda = world.Request{Actor: testAdmin, Retry: world.RetryKey{ID: "erase", Fingerprint: "erase"},
		Command: &world.Erase{Person: world.Person{Player: "ada"}}}
	rankingGold = world.Request{Actor: testAdmin, Retry: world.RetryKey{ID: "rank", Fingerprint: "rank"},
		Command: &world.Configure{Patch: `{"stats":{"gold":{"leaderboard":true}}}`}}
	oneStep = world.Request{Actor: world.System, Command: &world.Step{}}
)

// carryOut submits a request that has a key, and must succeed.
func (n *testNode) carryOut(t *testing.T, request world.Request) (result world.Result) {
	t.Helper()
	err := persistently(t, func(ctx context.Context) (err error) {
		result, err = n.Submit(ctx, request)
		return err
	})
	if err != nil || result.Rejection != nil {
		t.Fatalf("%T through %s: %v, %v", request.Command, n.ID(), err, result.Rejection)
	}
	return result
}

func (n *testNode) gatherCrowd(t *testing.T) {
	commands := []world.Command{&world.Configure{Patch: `{"stats":{"gold":{}}}`}}
	for i := range crowd {
		commands = append(commands, &world.Place{Owner: "ada", Name: "Oakford"},
			&world.Report{Player: world.PlayerID(fmt.Sprint("p", i)), Counters: world.Counters{{Stat: "gold", Value: int64(i)}}})
	}
	n.carryOut(t, world.Request{Actor: testAdmin, Retry: world.RetryKey{ID: "crowd"}, Command: &world.Group{Atomic: true, Commands: commands}})
}

// holdHalfway begins both kinds of work on a leader and takes one step. No other
// entry follows until then returns, which is given the answer to the erasure.
func (n *testNode) holdHalfway(t *testing.T, then func(erasure world.Result)) {
	t.Helper()
	err := n.writes.Alone(t.Context(), func(propose runner.Propose) error {
		var results []world.Result
		for _, request := range []world.Request{erasingAda, rankingGold, oneStep} {
			result, err := propose(t.Context(), request)
			if err != nil {
				return err
			}
			results = append(results, result)
		}
		n.view(t, Freshness{}, func(v *projections.View) {
			if left := v.Player("ada").Cities; left == 0 || left == crowd || !v.Filling("gold") {
				t.Errorf("the work is not halfway: %d cities are left, and the backlog is %+v", left, v.Backlog())
			}
		})
		then(results[0])
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

// assertSeesBothEnd sends both requests twice. Each answer must name the event that ended its work.
func (n *testNode) assertSeesBothEnd(t *testing.T) {
	t.Helper()
	for range 2 {
		erased := n.carryOut(t, erasingAda).Seq
		n.view(t, Freshness{}, func(v *projections.View) {
			if left, end := v.Player("ada").Cities, v.ErasedAt("ada", 0); left != 0 || end != erased {
				t.Errorf("the answer names event %d, the erasure ended at %d, and %d cities are left", erased, end, left)
			}
		})
		filled := n.carryOut(t, rankingGold).Seq
		n.view(t, Freshness{}, func(v *projections.View) {
			if lines := len(slices.Collect(v.Leaderboard("gold"))); lines != crowd || v.FilledAt("gold") != filled {
				t.Errorf("the answer names event %d, the filling ended at %d, and there are %d lines", filled, v.FilledAt("gold"), lines)
			}
		})
	}
}

func TestStepsGoOnAfterASnapshotAndAFailover(t *testing.T) {
	t.Parallel()
	nodes := startCluster(t, 3, func(c *Config) { c.SnapshotEntries, c.TrailingEntries = 1, 1 })
	leader, others := splitLeader(t, nodes...)
	absent := others[0]
	absent.shut(t)
	missed := absent.storage.Machine.Applied() + 1
	leader.gatherCrowd(t)
	leader.holdHalfway(t, func(world.Result) {
		until(t, "only a snapshot can bring the absent node up", func() bool {
			first, _ := leader.storage.Log.Ends()
			return first > missed+1
		})
		absent.launch(t)
		until(t, "the snapshot is installed", func() bool { return absent.storage.Machine.Seq() == leader.storage.Machine.Seq() })
		leader.cutPower(t)
	})
	_, followers := splitLeader(t, others...)
	followers[0].assertSeesBothEnd(t)
	end := leader.launch(t).seq(t, Freshness{Linearizable: true})
	for _, node := range nodes {
		until(t, "the erased text is out of the log", func() bool {
			store := node.storage.Machine.Hold()
			defer store.Release()
			return store.HistorySeq() >= end
		})
	}
	assertAgree(t, nodes...)
}

func TestStepsGoOnAfterACrashAndInARestoredWorld(t *testing.T) {
	t.Parallel()
	original, heir := newNode(t, "n1").launch(t), newNode(t, "heir")
	original.gatherCrowd(t)
	var file []byte
	original.holdHalfway(t, func(world.Result) {
		file = original.backup(t)
		original.cutPower(t)
	})
	if _, err := Restore(t.Context(), heir.config, bytes.NewReader(file)); err != nil {
		t.Fatal(err)
	}
	for _, node := range []*testNode{original.launch(t), heir.launch(t)} {
		until(t, "the work has ended with no caller", func() (ended bool) {
			node.view(t, Freshness{Linearizable: true}, func(v *projections.View) { ended = v.Backlog() == projections.Backlog{} })
			return ended
		})
		node.assertSeesBothEnd(t)
	}
}

func TestACallerWaitsForStepsPastAWritesDeadline(t *testing.T) {
	t.Parallel()
	node := newNode(t, "n1").launch(t)
	node.gatherCrowd(t)
	var result world.Result
	answered := make(chan error, 1)
	node.holdHalfway(t, func(erasure world.Result) {
		go func() {
			var err error
			result, err = node.writes.AwaitSteps(t.Context(), erasingAda, erasure)
			answered <- err
		}()
		unrelated := world.Request{Command: &world.Configure{Patch: `{"guests":false,"stats":{"gold":{"min":0}}}`}}
		if _, err := node.writes.AwaitSteps(t.Context(), unrelated, erasure); err != nil {
			t.Errorf("another change of settings waited for the leaderboard: %v", err)
		}
		select {
		case err := <-answered:
			t.Fatalf("the caller was answered halfway: %v", err)
		case <-time.After(consensus.RequestTimeout + consensus.RetryInterval):
		}
	})
	if err := <-answered; err != nil || result.Seq != node.carryOut(t, erasingAda).Seq {
		t.Fatalf("the answer names event %d: %v", result.Seq, err)
	}
}

func TestAGroupIsAnsweredWhenItsStepsEnd(t *testing.T) {
	t.Parallel()
	node := newNode(t, "n1").launch(t)
	node.gatherCrowd(t)
	for range 2 {
		result := node.carryOut(t, world.Request{Actor: testAdmin, Retry: world.RetryKey{ID: "both"},
			Command: &world.Group{Commands: []world.Command{rankingGold.Command, erasingAda.Command}}})
		node.view(t, Freshness{}, func(v *projections.View) {
			if v.Backlog() != (projections.Backlog{}) || result.Seq != v.FilledAt("gold") || result.Results[1].Seq != v.ErasedAt("ada", 0) {
				t.Errorf("the answer is %+v at event %d, with the backlog %+v", result, v.Seq(), v.Backlog())
			}
		})
	}
}

func TestAnotherPlayersTimerWaitsForAnErasure(t *testing.T) {
	node := newNode(t, "n1").launch(t).stock(t, setTimers, script("gift", `ctx.transfer(T, "ada")`), script("nothing", `pass`))
	node.gatherCrowd(t)
	// Each timer is set in the very entry that begins the erasure, and is due at once.
	timerFor := func(player world.PlayerID, batch string) (run *world.RunBatch) {
		node.view(t, Freshness{}, func(v *projections.View) {
			run = &world.RunBatch{Call: world.Call{Name: "set", Player: player}, Version: v.Batch("set").Version,
				Commands: []world.Command{&world.Schedule{ID: world.TimerID(player), Batch: batch, Args: "{}"}}}
		})
		return run
	}
	for i := range 10 { // so many that the erasure outlasts the start of a script's worker
		places := slices.Repeat([]world.Command{&world.Place{Owner: "ada", Name: "Oakford"}}, world.MaxCommands)
		node.carryOut(t, world.Request{Actor: testAdmin, Retry: world.RetryKey{ID: fmt.Sprint(i)}, Command: &world.Group{Commands: places}})
	}
	erased := node.carryOut(t, world.Request{Actor: testAdmin, Retry: world.RetryKey{ID: "all"}, Command: &world.Group{Atomic: true,
		Commands: []world.Command{timerFor("bo", "gift"), timerFor("ada", "nothing"), erasingAda.Command}}}).Seq
	node.awaitTimers(t, 0)

	gifts := node.eventsOfType(t, "city_transferred")
	if len(gifts) != 1 || gifts[0].Seq < erased {
		t.Errorf("the erasure ended at event %d, and the gifts are %+v", erased, gifts)
	}
	expect(t, "failed timers", len(node.eventsOfType(t, "timer_failed")), 0)
	expect(t, "cancelled timers", len(node.eventsOfType(t, "timer_cancelled")), 1)
}
