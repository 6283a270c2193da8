package raftnode

import (
	"io"
	"net"
	"sync"
	"testing"
)

// withoutFarewell puts the node behind a relay that does not pass on the end of a connection.
// Its peers learn of that only when they next write, as they do when a machine has lost power.
func withoutFarewell(t *testing.T) func(*Config) {
	return func(c *Config) {
		front, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { front.Close() })
		c.AdvertiseRaft = front.Addr().String()
		go func(address string) {
			for peer, err := front.Accept(); err == nil; peer, err = front.Accept() {
				go relayWithoutFarewell(peer, address)
			}
		}(c.Raft)
	}
}

func relayWithoutFarewell(peer net.Conn, address string) {
	defer peer.Close()
	node, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer node.Close()
	go func() {
		_, _ = io.Copy(peer, node)
		node.Close()
	}()
	_, _ = io.Copy(node, peer)
}

func TestANodeThatVanishedIsSeenAndAdmittedAtOnce(t *testing.T) {
	t.Parallel()
	leader := newNode(t, "n1", steady).launch(t)
	node := newNode(t, "n2", steady, nonVoter, joining(leader), withoutFarewell(t))
	bound := node.config.Raft
	vanish := func() {
		// Calls that overlap leave the leader many connections, each of which goes stale.
		var calls sync.WaitGroup
		for range 32 {
			calls.Go(func() { leader.member(t, "n2") })
		}
		calls.Wait()
		node.cutPower(t)
		node.config.Raft = bound
	}

	node.launch(t).await(t)
	vanish()
	node.launch(t)
	if member := leader.member(t, "n2"); member.Unreachable {
		t.Errorf("a node that runs is said to be unreachable: %s", member.Problem)
	}

	vanish()
	if err := leader.Remove(t.Context(), "n2"); err != nil {
		t.Fatal(err)
	}
	joining(leader)(&node.config)
	node.launch(t)
	until(t, "it is a member again", func() bool { return leader.member(t, "n2").Healthy })
	assertAgree(t, leader, node)
}
