//go:build unix

package faulttest

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/cadastre/cmd/internal/tests/harness"
)

// An amnesia is a game in which a majority has forgotten acknowledged writes. No protocol
// can bring those back, so the usual checks do not apply, and this has its own.
type amnesia struct {
	*nemesis
	keeper *harness.Node // the one node that remembers
	kept   uint64        // the newest event that it is known to have had
	since  time.Duration // when the others started their own history
}

// forgetWrites has two of three nodes acknowledge writes. One of the two is put back to an
// older copy, and goes on with the third. Then the other returns.
func forgetWrites(t *testing.T, env []string, logEntries int) amnesia {
	c := newClusterWithSwitches(t, 3, env, quickElections, fmt.Sprint("--snapshot-entries=", logEntries), fmt.Sprint("--trailing-entries=", logEntries))
	g := newGame(c)
	g.watchers.stop()
	g.start(*seed, 8, 20*time.Millisecond)
	a := amnesia{nemesis: newNemesis(g, *seed, 20), keeper: c.leader()}
	forgetful, absent := c.except(a.keeper)[0], c.except(a.keeper)[1]
	var putBack func()
	a.whileDown(forgetful, func() { putBack = copyDirectory(t, forgetful) })
	forgetful.AwaitReady()

	absent.Kill()
	a.awaitProgress()
	a.awaitProgress() // the first may count writes that the absent node has too
	a.kept = uint64(c.metric(a.keeper, "cadastre_seq"))
	last := c.metric(a.keeper, "cadastre_wal_last_index")
	forgetful.Kill()
	a.keeper.Stop()

	putBack()
	a.since = time.Since(g.began)
	launch(forgetful, absent)
	a.outlive(a.keeper)
	reach := "cadastre_wal_last_index"
	if logEntries < wholeLog {
		reach = "cadastre_wal_first_index"
	}
	c.await("the new history is past the old", func() bool { return min(c.metric(forgetful, reach), c.metric(absent, reach)) > last+10 })
	launch(a.keeper)
	a.awaitProgress()
	return a
}

// wholeLog is more entries than these games make, so no node is sent a snapshot.
const wholeLog = 1_000_000

func TestWritesThatAMajorityForgotAreSetAsideAndOneHistoryRemains(t *testing.T) {
	t.Parallel()
	for name, logEntries := range map[string]int{"told by entries": wholeLog, "told by a snapshot": 32} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := forgetWrites(t, nil, logEntries)
			a.finish()
			must(t, a.awaitOneHistory(harness.Patience))
			end := a.settle()
			must(t, a.checkReplicas(end))
			must(t, checkMaps(end.cities, end.replicas))

			var aside []event
			for _, path := range eventsSetAside(t, a.keeper) {
				events, _ := a.cityEvents(path)
				aside = append(aside, events...)
			}
			forgotten := 0
			for key, operations := range a.spots {
				for _, op := range operations {
					switch e := (event{op.seq, eventOf[op.verb], key}); {
					case op.code != "" || op.verb == read || slices.Contains(end.log, e):
					case op.began > a.since:
						t.Errorf("the history lacks %v, which was acknowledged after it began", e)
					case slices.Contains(aside, e):
						forgotten++
					case e.Seq <= a.kept:
						t.Errorf("%v was acknowledged, and is neither in the history nor among the %d events set aside", e, len(aside))
					}
				}
			}
			if forgotten == 0 {
				t.Error("no acknowledged write was set aside")
			}
			a.keeper.AwaitLog(repaired)
			if a.checkRepairs() == nil {
				t.Error("the check of repairs passed, though it was told of no damage")
			}
			a.explained[a.keeper] = 1
			must(t, a.checkRepairs())
		})
	}
}

// With the comparisons and the healing turned off, the same fault leaves a fork, and the suite's verdict must show it.
func TestTheChecksFindAForkThatTheNodesIgnore(t *testing.T) {
	t.Parallel()
	a := forgetWrites(t, []string{"INJECTED_UNGUARDED=1"}, wholeLog)
	// Its history may have fewer events than the leader's, and then only further writes let it catch up.
	a.keeper.AwaitReady()
	a.patienceForRepair = time.Second
	_, found := a.judge()
	if err := found["replicas"]; err == nil || !strings.Contains(err.Error(), "sign different checkpoints") || a.logged(repaired) > 0 {
		t.Errorf("after %d repairs, the verdict is %v", a.logged(repaired), found)
	}
}
