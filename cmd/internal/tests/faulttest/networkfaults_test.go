//go:build unix

package faulttest

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"example.com/cadastre/cmd/internal/tests/harness"
)

func (n *nemesis) partition(flows func(a, b string) []flow, nodes ...*harness.Node) {
	n.cutOff(flows, nodes...)
	n.outlive(nodes...)
	n.mend()
}

// mend ends a partition. What it held up is either lost or arrives late.
func (n *nemesis) mend() {
	if n.random.IntN(2) == 0 {
		n.network.reset()
	}
	n.network.heal()
}

// withholdAnswers has forwarded writes commit, while those who sent them never hear of it.
func (n *nemesis) withholdAnswers() {
	leader := n.leader()
	n.cutOff(ownAnswers, leader)
	n.awaitDoubt(leader)
	n.mend()
}

// awaitDoubt waits until a client repeats a write in doubt. None may, once the leader that causes it has gone.
func (n *nemesis) awaitDoubt(leader *harness.Node) {
	repeated := n.repeated.Load()
	n.await("a client repeats a write in doubt", func() bool {
		return n.repeated.Load() > repeated || n.metric(leader, "cadastre_leader") != 1
	})
}

func (n *nemesis) cutOneLink() {
	leader := n.leader()
	n.network.block([]*harness.Node{leader}, []*harness.Node{n.anyBut(leader)}, everything)
	n.awaitProgress()
	n.mend()
}

// strandWithNonVoter tempts a deposed leader to count a non-voter as its quorum.
func (n *nemesis) strandWithNonVoter() {
	voters := n.nodes
	replica := n.add("--join", n.leader().URL(), "--non-voter")
	n.partition(everything, n.leader(voters...), replica)
	n.remove(replica)
}

func (n *nemesis) resetConnections() {
	n.network.reset()
	n.awaitProgress()
}

// delayConnections makes one direction of some connections late, while the others between
// the same nodes go on. Each is the first to carry a message on a subject that the seed chose.
func (n *nemesis) delayConnections(count int, least, most time.Duration) {
	type choice struct {
		subject    subject
		answers    bool
		lateness   time.Duration
		connection int64
		began      time.Time
	}
	choices := make([]choice, count)
	for i := range choices {
		choices[i] = choice{
			subject: pick(n.random, []subject{heartbeat, entries, otherSubject}), answers: n.random.IntN(2) == 0,
			lateness: least + time.Duration(n.random.Int64N(int64(most-least))),
		}
	}
	n.network.delay(func(m message) time.Duration {
		for i := range choices {
			c := &choices[i]
			if c.connection == 0 && c.subject == m.subject && c.answers == m.answers {
				c.connection, c.began = m.connection, m.arrived
			} else if c.connection != m.connection || c.answers != m.answers {
				continue
			}
			return c.lateness
		}
		return 0
	})
	harness.Until(n.t, "a late message has arrived", func() (arrived bool) {
		n.network.change(func() {
			arrived = slices.ContainsFunc(choices, func(c choice) bool { return c.connection != 0 && time.Since(c.began) > c.lateness })
		})
		return arrived
	})
	n.awaitProgress()
	n.mend()
}

// interruptHandover begins a partition around the old leader or its successor, just as the
// one tells the other to take over. That message is the last to pass, or the first not to.
func (n *nemesis) interruptHandover() {
	aroundSuccessor, passes := n.random.IntN(2) == 0, n.random.IntN(2) == 0
	flows := pick(n.random, []func(a, b string) []flow{everything, allSent, allReceived})
	n.duringHandover(passes, aroundSuccessor, func(victim *harness.Node) func(message) bool {
		blocked := between([]*harness.Node{victim}, n.except(victim), flows)
		return func(m message) bool { return blocked[m.flow] }
	})
}

// passOnlyHeartbeats has the old leader learn of its successor from heartbeats alone.
func (n *nemesis) passOnlyHeartbeats() {
	n.duringHandover(true, false, func(old *harness.Node) func(message) bool {
		return func(m message) bool {
			return m.receiver() == old.ID && m.subject != otherSubject && (m.answers || m.subject != heartbeat)
		}
	})
}

// duringHandover asks for handovers until one gets as far as telling a successor to take
// over, or as far as the answer. From then on it holds what harm says, around one of the two.
func (n *nemesis) duringHandover(atAnswer, aroundSuccessor bool, harm func(*harness.Node) func(message) bool) {
	var victim atomic.Pointer[harness.Node]
	var holds func(message) bool
	n.network.hold(func(m message) bool {
		if holds == nil && m.subject == takeOver && m.answers == atAnswer {
			id := m.dialler
			if aroundSuccessor {
				id = m.listener
			}
			victim.Store(n.nodes[slices.IndexFunc(n.nodes, func(node *harness.Node) bool { return node.ID == id })])
			holds = harm(victim.Load())
		}
		return holds != nil && holds(m)
	})
	var asking sync.WaitGroup
	through := n.anyBut()
	asking.Go(func() {
		for ; victim.Load() == nil && n.t.Context().Err() == nil; time.Sleep(pollInterval) {
			n.askToStepDown(through)
		}
	})
	harness.Until(n.t, "a handover begins", func() bool { return victim.Load() != nil })
	n.outlive(victim.Load())
	n.mend()
	asking.Wait()
}

// stepDownInPartition asks the leader to hand over, on whichever side it is.
func (n *nemesis) stepDownInPartition() {
	leader, apart := n.leader(), n.minority()
	n.cutOff(pick(n.random, []func(a, b string) []flow{everything, allSent, allReceived}), apart...)
	n.askToStepDown(leader)
	n.outlive(apart...)
	n.mend()
}

// stepDownWithEntriesHeld makes handovers time out: every follower is healthy, and none can get an entry.
func (n *nemesis) stepDownWithEntriesHeld() {
	leader := n.leader()
	n.network.hold(func(m message) bool { return m.subject == entries && m.sender() == leader.ID && !m.answers })
	var asking sync.WaitGroup
	asking.Go(func() {
		n.askToStepDown(leader)
		n.askToStepDown(leader)
	})
	n.awaitDoubt(leader)
	n.partition(everything, leader)
	asking.Wait()
}
