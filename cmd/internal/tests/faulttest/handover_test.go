//go:build unix

package faulttest

import (
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

// askToStepDown takes any answer, for the network may keep a handover from happening.
func (c *cluster) askToStepDown(node *harness.Node) {
	_, _, _ = c.send(node, http.MethodPost, "/v1/cluster/step-down", "", nil)
}

// A leader must not append an entry in a term that it learnt of from a heartbeat. That
// entry would have the index and the term of its successor's first, and Raft would take
// the two for the same (hashicorp/raft#695).
func TestALateHeartbeatDuringAHandoverForksNoHistory(t *testing.T) {
	t.Parallel()
	const timeout = time.Second
	c := newCluster(t, 3, fmt.Sprint("--election-timeout=", timeout))
	// A busy machine can spoil the timing, and then the try proves nothing.
	for try, began := 0, time.Now(); time.Since(began) < harness.Patience; try++ {
		key := spotKey(try)
		onTime := c.writeDuringLateHeartbeat(key, timeout)
		if _, err := c.at(c.nodes...).Place(t.Context(), key, client.Placement{Name: "Second", Owner: "bo"}); !errors.Is(err, client.ErrSpotTaken) {
			must(t, err)
		}
		must(t, c.awaitOneHistory(harness.Patience))
		owners := map[string][]string{}
		for _, node := range c.nodes {
			view, err := c.at(node).City(t.Context(), key)
			must(t, err)
			owners[view.Owner] = append(owners[view.Owner], node.ID)
		}
		if len(owners) != 1 || c.logged(repaired) > 0 {
			t.Fatalf("the nodes parted: after %d repairs they give the owners %v", c.logged(repaired), owners)
		}
		if onTime {
			return
		}
	}
	t.Fatal("no heartbeat of a successor ever came on time")
}

// writeDuringLateHeartbeat has the leader hand over and hear nothing of the outcome, but
// for one heartbeat. That comes while a write waits for the handover to end, and while
// the leader has no other cause to look at its role. Raft's timers set the schedule.
func (c *cluster) writeDuringLateHeartbeat(key string, timeout time.Duration) (onTime bool) {
	harness.AwaitVoters(c.t, c.nodes...)
	must(c.t, c.awaitOneHistory(harness.Patience))
	old := c.leader()
	began := time.Now()
	at := func(percent time.Duration) { time.Sleep(time.Until(began.Add(timeout * percent / 100))) }

	var answersUntil time.Time
	var heartbeatsPass, heartbeatWaits bool
	c.network.hold(func(m message) bool {
		switch {
		case m.receiver() != old.ID || m.subject == otherSubject || m.subject == takeOver:
			return false
		case m.answers:
			return m.arrived.After(answersUntil)
		}
		heartbeatWaits = heartbeatWaits || m.subject == heartbeat
		return m.subject != heartbeat || !heartbeatsPass
	})
	var asking sync.WaitGroup
	at(45) // the handover then times out at 145
	asking.Go(func() { c.askToStepDown(old) })
	at(70)
	asking.Go(func() { _, _, _ = c.send(old, http.MethodPost, "/v1/maps/"+key, `{"name":"First","owner":"ada"}`, nil) })
	at(80) // answers from before the handover renew the lease, which is checked at 100 and then at 180
	c.network.change(func() { answersUntil = began.Add(timeout * 45 / 100) })
	at(122)
	stillLeads := c.metric(old, "cadastre_leader") == 1
	c.network.change(func() {
		heartbeatsPass, onTime = true, stillLeads && heartbeatWaits && time.Since(began) < timeout*145/100
	})
	at(190)
	c.network.heal()
	asking.Wait()
	return onTime
}

// Raft never ends the second of two handovers to a follower whose entries are held up. It
// then refuses every entry whenever that node leads again (hashicorp/raft#696).
func TestALeaderWhoseHandoversTimedOutTakesWritesWhenItLeadsAgain(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	ctx, key := t.Context(), spotKey(0)
	must(t, failureOf(c.at(c.nodes...).Place(ctx, key, client.Placement{Name: "Oakford"})))
	must(t, c.awaitOneHistory(harness.Patience))
	old := c.leader()
	slow := c.except(old)[1] // of two that have the same events, a leader chooses the later

	var stalled atomic.Bool
	toSlow := func(m message) bool { return m.subject == entries && m.flow == flow{old.ID, slow.ID, false} }
	c.network.hold(func(m message) bool {
		stalled.CompareAndSwap(false, toSlow(m))
		return toSlow(m)
	})
	harness.Until(t, "entries are held up", func() bool {
		// A refusal takes an entry and leaves no event, so the follower does not look behind.
		if _, err := c.at(old).Place(ctx, key, client.Placement{Name: "Late"}); !errors.Is(err, client.ErrSpotTaken) {
			t.Fatalf("a second city on one spot: %v", err)
		}
		return stalled.Load() || c.leader() != old
	})
	c.askToStepDown(old)
	c.askToStepDown(old)

	c.cutOff(everything, old)
	c.leader(c.except(old)...)
	c.network.heal()
	c.elect(old)
	for i, node := range c.nodes {
		must(t, failureOf(c.at(node).Place(ctx, spotKey(1+i), client.Placement{Name: "After"})))
	}
	c.administer("a handover succeeds", c.nodes, func(admin *client.Client) error { return failureOf(admin.StepDown(ctx)) })
	c.leader(c.except(old)...)
}

// elect has a node of a quiet cluster win an election: the others lose their leader, and cannot ask for votes.
func (c *cluster) elect(node *harness.Node) {
	c.await(node.ID+" leads", func() bool {
		must(c.t, c.awaitOneHistory(harness.Patience))
		if c.leader() == node {
			return true
		}
		c.network.hold(func(m message) bool { return m.dialler != node.ID && m.subject != otherSubject })
		defer c.network.heal()
		// It cannot win if it lacks an entry, such as a leader's call for digests. Then it catches up, and tries again.
		for began := time.Now(); time.Since(began) < 10*time.Second; time.Sleep(pollInterval) {
			if c.metric(node, "cadastre_leader") == 1 {
				return true
			}
		}
		return false
	})
}
