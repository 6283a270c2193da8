//go:build unix

package faulttest

import (
	"crypto/tls"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/cadastre/cmd/internal/tests/harness"
)

// A flow is one direction of the connections that one node dials to another.
type flow struct {
	dialler, listener string
	answers           bool // the bytes go back to the dialler
}

// sender and receiver say which way the bytes go.
func (f flow) sender() string {
	if f.answers {
		return f.listener
	}
	return f.dialler
}

func (f flow) receiver() string { return flow{f.dialler, f.listener, !f.answers}.sender() }

// A message is some bytes that have reached a proxy.
type message struct {
	flow
	connection int64
	subject    subject
	arrived    time.Time
}

// A network carries all traffic between nodes, through a proxy in front of each.
// As in TCP, bytes that cannot pass are not lost: they arrive late, once the way
// is open again, unless the connection is reset first.
type network struct {
	tls         *tls.Config
	connections sync.Map // of net.Conn
	opened      atomic.Int64

	mutex   sync.Mutex
	changed *sync.Cond
	holds   []func(message) bool
}

func newNetwork(t testing.TB) *network {
	n := &network{tls: peerTLS(t)}
	n.changed = sync.NewCond(&n.mutex)
	t.Cleanup(func() {
		n.reset()
		n.heal()
	})
	return n
}

// proxy returns the address that a node should advertise.
func (n *network) proxy(t testing.TB, node *harness.Node) string {
	listener, err := net.Listen("tcp", harness.FreeAddress(t))
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			go n.connect(caller, node.ID, node.Raft)
		}
	}()
	return listener.Addr().String()
}

func (n *network) connect(accepted net.Conn, id, address string) {
	defer n.track(accepted)()
	caller := tls.Server(accepted, n.tls)
	hello, read, err := readGreeting(caller)
	if err != nil {
		return
	}
	c := &connection{number: n.opened.Add(1), calls: flow{hello.From.ID, id, false}, ofRaft: hello.Protocol == "raft"}
	n.awaitPassage(c, false, read)
	dialled, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer n.track(dialled)()
	callee := tls.Client(dialled, n.tls)
	if _, err := callee.Write(read); err != nil {
		return
	}
	go n.carry(c, false, caller, callee)
	n.carry(c, true, callee, caller)
}

// A connection is guarded by its network's mutex.
type connection struct {
	number int64
	calls  flow
	ofRaft bool
	// Raft makes one call at a time on a connection, so what follows an answer begins a call.
	answered bool
	subject  subject
}

func (n *network) carry(c *connection, answers bool, from io.Reader, to net.Conn) {
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for {
		count, err := from.Read(buffer)
		n.awaitPassage(c, answers, buffer[:count])
		if _, failure := to.Write(buffer[:count]); err != nil || failure != nil {
			return
		}
	}
}

func (n *network) awaitPassage(c *connection, answers bool, content []byte) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if c.ofRaft && c.answered && !answers && len(content) > 0 {
		c.subject = subjectOf(content)
	}
	c.answered = answers
	m := message{flow{c.calls.dialler, c.calls.listener, answers}, c.number, c.subject, time.Now()}
	for slices.ContainsFunc(n.holds, func(holds func(message) bool) bool { return holds(m) }) {
		n.changed.Wait()
	}
}

func (n *network) track(end net.Conn) (release func()) {
	n.connections.Store(end, true)
	return func() {
		end.Close()
		n.connections.Delete(end)
	}
}

func (n *network) change(do func()) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	do()
	n.changed.Broadcast()
}

// hold keeps messages back, and all that follows them on their connections, for as
// long as holds says so. That is asked under the mutex, and again after each change.
func (n *network) hold(holds func(message) bool) {
	n.change(func() { n.holds = append(n.holds, holds) })
}

// delay makes each message as late as lateness says, which is asked under the mutex.
func (n *network) delay(lateness func(message) time.Duration) {
	waiting := map[message]bool{}
	n.hold(func(m message) bool {
		left := lateness(m) - time.Since(m.arrived)
		if left > 0 && !waiting[m] {
			waiting[m] = true
			time.AfterFunc(left, func() { n.change(func() { delete(waiting, m) }) })
		}
		return left > 0
	})
}

// block stops some flows between each of one group and each of another.
func (n *network) block(group, others []*harness.Node, flows func(a, b string) []flow) {
	blocked := between(group, others, flows)
	n.hold(func(m message) bool { return blocked[m.flow] })
}

func between(group, others []*harness.Node, flows func(a, b string) []flow) map[flow]bool {
	found := map[flow]bool{}
	for _, a := range group {
		for _, b := range others {
			for _, way := range flows(a.ID, b.ID) {
				found[way] = true
			}
		}
	}
	return found
}

// The ways to block. Each but the first is one-way.
func everything(a, b string) []flow  { return append(allSent(a, b), allSent(b, a)...) }
func allSent(a, b string) []flow     { return []flow{{a, b, false}, {b, a, true}} }
func allReceived(a, b string) []flow { return allSent(b, a) }
func ownCalls(a, b string) []flow    { return []flow{{a, b, false}} }
func ownAnswers(a, b string) []flow  { return []flow{{b, a, true}} }

func (n *network) heal() { n.change(func() { n.holds = nil }) }

// reset cuts every connection, and so drops whatever was held up.
func (n *network) reset() {
	for end := range n.connections.Range {
		end.(net.Conn).Close()
	}
}
