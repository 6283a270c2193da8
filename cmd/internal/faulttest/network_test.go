//go:build unix

package faulttest

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"sync"
	"testing"

	"example.com/cadastre/cmd/internal/harness"
)

// A flow is one direction of the connections that one node dials to another.
type flow struct {
	dialler, listener string
	answers           bool // the bytes go back to the dialler
}

// A network carries all traffic between nodes, through a proxy in front of each.
// As in TCP, bytes that cannot pass are not lost: they arrive late, once the way
// is open again, unless the connection is reset first.
type network struct {
	tls         *tls.Config
	connections sync.Map // of net.Conn

	mutex   sync.Mutex
	changed *sync.Cond
	blocked map[flow]bool
}

func newNetwork(t testing.TB) *network {
	n := &network{tls: peerTLS(t), blocked: map[flow]bool{}}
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
	dialler, greeting, err := readGreeting(caller)
	if err != nil {
		return
	}
	calls, answers := flow{dialler, id, false}, flow{dialler, id, true}
	n.awaitOpen(calls)
	dialled, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer n.track(dialled)()
	callee := tls.Client(dialled, n.tls)
	go n.carry(calls, io.MultiReader(bytes.NewReader(greeting), caller), callee)
	n.carry(answers, callee, caller)
}

func (n *network) carry(way flow, from io.Reader, to net.Conn) {
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for {
		count, err := from.Read(buffer)
		n.awaitOpen(way)
		if _, failure := to.Write(buffer[:count]); err != nil || failure != nil {
			return
		}
	}
}

func (n *network) awaitOpen(way flow) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	for n.blocked[way] {
		n.changed.Wait()
	}
}

func (n *network) track(connection net.Conn) (release func()) {
	n.connections.Store(connection, true)
	return func() {
		connection.Close()
		n.connections.Delete(connection)
	}
}

func (n *network) change(do func()) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	do()
	n.changed.Broadcast()
}

// block stops some flows between each of one group and each of another.
func (n *network) block(group, others []*harness.Node, flows func(a, b string) []flow) {
	n.change(func() {
		for _, a := range group {
			for _, b := range others {
				for _, way := range flows(a.ID, b.ID) {
					n.blocked[way] = true
				}
			}
		}
	})
}

// The ways to block. Each but the first is one-way.
func everything(a, b string) []flow  { return append(allSent(a, b), allSent(b, a)...) }
func allSent(a, b string) []flow     { return []flow{{a, b, false}, {b, a, true}} }
func allReceived(a, b string) []flow { return allSent(b, a) }
func ownCalls(a, b string) []flow    { return []flow{{a, b, false}} }
func ownAnswers(a, b string) []flow  { return []flow{{b, a, true}} }

func (n *network) heal() { n.change(func() { clear(n.blocked) }) }

// reset cuts every connection, and so drops whatever was held up.
func (n *network) reset() {
	for connection := range n.connections.Range {
		connection.(net.Conn).Close()
	}
}
