package raftnode

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/time/rate"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/consensus"
	"example.com/cadastre/raftnode/internal/findings"
)

// maxReadyLag is how many entries a node may trail its leader and still be ready.
const maxReadyLag = 1024

const (
	watchInterval     = 100 * time.Millisecond
	stepAsideInterval = 500 * time.Millisecond
)

// Ready returns nil if the node has a leader and has caught up, and otherwise a
// rejection that says what it lacks.
func (n *Node) Ready() error {
	switch standstill := n.findings.Now().Standstill(); {
	case n.findings.Now().Draining:
		return consensus.ErrClosing
	case standstill != nil:
		return standstill
	case n.engine.Installing():
		return world.Reject(world.Unavailable, "the node is receiving a snapshot")
	case n.engine.IsRemoved():
		return findings.ErrRemoved
	case !n.engine.Leadership().HasLeader():
		return consensus.ErrNoLeader
	case !n.engine.CaughtUp.Load() || n.engine.Lag() > maxReadyLag:
		return world.Reject(world.Unavailable, "the node is catching up")
	}
	return nil
}

// AwaitReady returns once the node is ready, or the context ends.
func (n *Node) AwaitReady(ctx context.Context) error {
	for {
		lacking := n.Ready()
		if lacking == nil || n.findings.Now().Draining || n.findings.Now().Halted && n.engine.VotesAlone() {
			return lacking
		}
		if refused := n.worldRefused.Load(); refused != nil {
			return fmt.Errorf("the settings for the new world are refused: %w", *refused)
		}
		select {
		case <-time.After(5 * time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ctx.Err(), lacking)
		}
	}
}

// Following returns a context that lasts while this node follows its cluster's
// history. Its cause is a rejection that says why the node does not.
func (n *Node) Following() context.Context { return n.findings.Following() }

// catchUp notes when the node first has all that was committed before it
// started. A crash sets the state back until the log is replayed.
func (n *Node) catchUp() {
	for n.tasks.Alive.Err() == nil && !n.engine.CaughtUp.Load() {
		if n.awaitFreshness(n.tasks.Alive, Freshness{Linearizable: true}) == nil {
			n.engine.CaughtUp.Store(true)
		} else {
			time.Sleep(consensus.RetryInterval)
		}
	}
}

// keepWatch notes what changes around the node.
func (n *Node) keepWatch() {
	complaints := rate.Sometimes{Interval: time.Minute}
	n.tasks.Every(watchInterval, func() {
		n.checkDisk()
		removed := n.engine.IsRemoved()
		n.findings.Note(func(f *findings.Findings) { f.Removed = removed })
		if err := n.savePeers(); err != nil {
			complaints.Do(func() { n.config.Logger.Warn("cannot note the other members on disk", "error", err) })
		}
	})
}

func (n *Node) savePeers() error {
	servers := n.engine.Servers()
	if len(servers) == 0 {
		return nil // it has yet to hear of them
	}
	var others []string
	for _, server := range n.engine.Others(servers) {
		others = append(others, string(server.Address))
	}
	return n.storage.Dir.SavePeers(others)
}

func (n *Node) checkDisk() {
	free, known := n.storage.Dir.FreeBytes()
	full := known && free < n.config.MinFreeBytes
	if full == (n.findings.Now().DiskLow != "") {
		return
	}
	n.findings.Note(func(f *findings.Findings) {
		if f.DiskLow = ""; full {
			f.DiskLow = fmt.Sprintf("the disk is nearly full, with under %d MiB free: writes are refused while this node leads", n.config.MinFreeBytes>>20)
		}
	})
}
