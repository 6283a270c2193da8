//go:build unix

package faulttest

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

// A nemesis breaks the cluster under a game. It never waits for a duration: a
// fault lasts until the clients have got some writes past it.
type nemesis struct {
	*game
	random *rand.Rand
	// writesEachFault must be acknowledged while a fault is in force.
	writesEachFault int64

	// explained counts the repairs of each node that damage accounts for.
	explained      map[*harness.Node]int
	damages, exits int64
	revivals       int // during the present damage
}

func newNemesis(g *game, seed uint64, writesEachFault int64) *nemesis {
	return &nemesis{game: g, random: rand.New(rand.NewPCG(seed, math.MaxUint64)), writesEachFault: writesEachFault, explained: map[*harness.Node]int{}}
}

func pick[T any](random *rand.Rand, among []T) T { return among[random.IntN(len(among))] }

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
	{"stall one connection", func(n *nemesis) { n.delayConnections(1, 2*quickTimeout, 4*quickTimeout) }},
	{"delay a few connections", func(n *nemesis) { n.delayConnections(3, quickTimeout/10, quickTimeout*3/2) }},
	{"step down", (*nemesis).stepDown},
	{"step down in a partition", (*nemesis).stepDownInPartition},
	{"step down as a partition begins", (*nemesis).interruptHandover},
	{"step down, and hear only heartbeats", (*nemesis).passOnlyHeartbeats},
	{"step down while entries are held up", (*nemesis).stepDownWithEntriesHeld},
	{"demote and promote", (*nemesis).demote},
	{"replace a node", (*nemesis).replace},
	{"force a snapshot install", (*nemesis).forceInstall},
	{"kill a node as it installs a snapshot", (*nemesis).interruptInstall},
	{"flip bits in a table of a running node", func(n *nemesis) { n.flipInRunning(table) }},
	{"flip bits in any file of a running node", func(n *nemesis) { n.flipInRunning("") }},
	{"flip bits in any file of a stopped node", (*nemesis).flipInStopped},
	{"put a directory back to an older copy", (*nemesis).rollBack},
	{"wipe a node that joins", (*nemesis).wipeJoiner},
	{"wipe the founder", (*nemesis).wipeFounder},
	{"fail writes or syncs of a disk", (*nemesis).failWrites},
	{"fail a read of a disk", (*nemesis).failRead},
	{"set the leader's clock ahead", func(n *nemesis) { n.skewMinority(+1) }},
	{"set the leader's clock back", func(n *nemesis) { n.skewMinority(-1) }},
	{"skew every clock a little", (*nemesis).skewAll},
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
	return pick(n.random, n.except(nodes...))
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
	n.await("the logs are cut", func() bool {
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

// What a node logs at the start and the end of an install, and after a repair.
const (
	repaired  = "repaired this node"
	receiving = "receiving a snapshot"
	installed = "installed the snapshot"
)

func (n *nemesis) launchUntil(node *harness.Node, phrase string) {
	before := node.LogSize()
	launch(node)
	harness.Until(n.t, node.ID+" logs "+phrase, func() bool { return strings.Contains(node.LogSince(before), phrase) })
}
