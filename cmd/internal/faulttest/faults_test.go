//go:build unix

package faulttest

import (
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/harness"
)

// A nemesis breaks the cluster under a game. It never waits for a duration: a
// fault lasts until the clients have got some writes past it.
type nemesis struct {
	*game
	random *rand.Rand
	// writesEachFault must be acknowledged while a fault is in force.
	writesEachFault int64
}

// A fault does its harm and undoes it.
type fault struct {
	name   string
	inject func(*nemesis)
}

var faults = []fault{
	{"kill the leader", func(n *nemesis) { n.kill(n.leader()) }},
	{"kill a minority", func(n *nemesis) { n.kill(n.minority()...) }},
	{"kill every node", (*nemesis).killAll},
	{"restart a node", (*nemesis).restart},
	{"pause the leader", func(n *nemesis) { n.pause(n.leader()) }},
	{"pause a minority", func(n *nemesis) { n.pause(n.minority()...) }},
	{"cut off a minority with the leader", func(n *nemesis) { n.partition(everything, n.minority(n.leader())...) }},
	{"hold up what the leader sends", func(n *nemesis) { n.partition(allSent, n.leader()) }},
	{"hold up what the leader receives", func(n *nemesis) { n.partition(allReceived, n.leader()) }},
	{"hold up the leader's calls, and not its answers", func(n *nemesis) { n.partition(ownCalls, n.leader()) }},
	{"hold up the leader's answers, and not its calls", (*nemesis).withholdAnswers},
	{"cut one of the leader's links", (*nemesis).cutOneLink},
	{"leave the leader with a non-voter", (*nemesis).strandWithNonVoter},
	{"reset every connection", (*nemesis).resetConnections},
	{"step down", (*nemesis).stepDown},
	{"demote and promote", (*nemesis).demote},
	{"replace a node", (*nemesis).replace},
	{"force a snapshot install", (*nemesis).forceInstall},
	{"kill a node as it installs a snapshot", (*nemesis).interruptInstall},
}

func (n *nemesis) awaitProgress() {
	enough := n.written.Load() + n.writesEachFault
	harness.Until(n.t, "clients make progress", func() bool { return n.written.Load() >= enough })
}

// minority returns as many nodes as the cluster can spare, the given ones among them.
func (n *nemesis) minority(nodes ...*harness.Node) []*harness.Node {
	for len(nodes) < (len(n.nodes)-1)/2 {
		nodes = append(nodes, n.anyBut(nodes...))
	}
	return nodes
}

func (n *nemesis) anyBut(nodes ...*harness.Node) *harness.Node {
	others := n.except(nodes...)
	return others[n.random.IntN(len(others))]
}

func signal(which syscall.Signal, nodes ...*harness.Node) {
	for _, node := range nodes {
		node.Signal(which)
	}
}

func killTogether(nodes ...*harness.Node) {
	signal(syscall.SIGKILL, nodes...)
	for _, node := range nodes {
		node.Kill()
	}
}

// outlive waits until the others have a leader, and have served clients without these nodes.
func (n *nemesis) outlive(nodes ...*harness.Node) {
	n.leader(n.except(nodes...)...)
	n.awaitProgress()
}

func (n *nemesis) kill(nodes ...*harness.Node) {
	killTogether(nodes...)
	n.outlive(nodes...)
	launch(nodes...)
}

func (n *nemesis) killAll() {
	killTogether(n.nodes...)
	launch(n.nodes...)
	n.awaitProgress()
}

func (n *nemesis) restart() {
	node := n.anyBut()
	node.Stop()
	n.outlive(node)
	launch(node)
}

func (n *nemesis) pause(nodes ...*harness.Node) {
	signal(syscall.SIGSTOP, nodes...)
	n.outlive(nodes...)
	signal(syscall.SIGCONT, nodes...)
}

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
	repeated := n.repeated.Load()
	n.cutOff(ownAnswers, n.leader())
	harness.Until(n.t, "a client repeats a write in doubt", func() bool { return n.repeated.Load() > repeated })
	n.mend()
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

func (n *nemesis) stepDown() {
	n.administer("the leader steps down", n.nodes, func(admin *client.Client) error { return failureOf(admin.StepDown(n.t.Context())) })
	n.awaitProgress()
}

func (n *nemesis) demote() {
	node := n.anyBut()
	n.administer(node.ID+" is demoted", n.nodes, func(admin *client.Client) error { return failureOf(admin.DemoteNode(n.t.Context(), node.ID)) })
	n.awaitProgress()
	n.administer(node.ID+" is promoted", n.nodes, func(admin *client.Client) error { return failureOf(admin.PromoteNode(n.t.Context(), node.ID)) })
}

func (n *nemesis) replace() {
	n.remove(n.anyBut())
	n.awaitProgress()
	n.add("--join", n.anyBut().URL())
	harness.AwaitVoters(n.t, n.nodes...)
}

// leaveBehind kills a node, and waits until no other's log reaches back to its own.
func (n *nemesis) leaveBehind() *harness.Node {
	node := n.anyBut()
	node.Kill()
	n.outlive(node)
	last := n.metric(n.leader(n.except(node)...), "cadastre_wal_last_index")
	harness.Until(n.t, "the logs are cut", func() bool {
		return !slices.ContainsFunc(n.except(node), func(other *harness.Node) bool { return n.metric(other, "cadastre_wal_first_index") <= last })
	})
	return node
}

func (n *nemesis) forceInstall() {
	node := n.leaveBehind()
	n.launchUntil(node, installed)
}

func (n *nemesis) interruptInstall() {
	node := n.leaveBehind()
	n.launchUntil(node, receiving)
	node.Kill()
	launch(node)
}

// What a node logs at the start and the end of an install.
const (
	receiving = "receiving a snapshot"
	installed = "installed the snapshot"
)

func (n *nemesis) launchUntil(node *harness.Node, phrase string) {
	before := len(node.Log())
	launch(node)
	harness.Until(n.t, node.ID+" logs "+phrase, func() bool { return strings.Contains(node.Log()[before:], phrase) })
}
