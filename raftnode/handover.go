package raftnode

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"example.com/cadastre/eventlog/world"
)

const (
	stepAsideInterval = 500 * time.Millisecond
	// Each stage of a handover may take so many election timeouts.
	handOverTimeouts = 2
)

// handOver passes the lead to the fittest voter, and of those to the one that is furthest on.
func (n *Node) handOver(ctx context.Context) error { return n.handOverBelow(ctx, unableToLead) }

// stepAside hands over if this node leads, and another would do better.
func (n *Node) stepAside(ctx context.Context) (handedOver bool) {
	own := n.health.now().unfitness()
	return own != fit && n.raft().State() == raft.Leader && n.handOverBelow(ctx, own) == nil
}

func (n *Node) handOverBelow(ctx context.Context, limit unfitness) error {
	candidates := n.others(n.servers())
	candidates = slices.DeleteFunc(candidates, func(s raft.Server) bool { return s.Suffrage != raft.Voter })
	statuses := n.poll(ctx, candidates)
	// No follower can become ready under a leader that commits nothing, or has yet to.
	anyWillDo := n.health.now().unfitness() == unableToLead || !n.reign.Load().mine
	candidates = slices.DeleteFunc(candidates, func(s raft.Server) bool {
		status := statuses[s.ID]
		return !status.answered || status.Unfitness >= limit || !status.canVote() && !anyWillDo
	})
	if len(candidates) == 0 {
		return world.Reject(world.Invalid, "no other voter is healthy, so none can take over from %s", n.self.ID)
	}
	successor := slices.MinFunc(candidates, func(a, b raft.Server) int {
		return cmp.Or(cmp.Compare(statuses[a.ID].Unfitness, statuses[b.ID].Unfitness), cmp.Compare(statuses[b.ID].Seq, statuses[a.ID].Seq))
	})
	if err := n.transferLead(ctx, successor); err != nil {
		return world.Reject(world.Unavailable, "the node %s did not take over: %v", successor.ID, err)
	}
	n.logger.Info("handed over the lead", "successor", string(successor.ID))
	return nil
}

// transferLead does without Raft's own transfer. When that times out it may never
// clear its flag, and the node then refuses all writes whenever it leads (hashicorp/raft#696).
func (n *Node) transferLead(ctx context.Context, successor raft.Server) error {
	running, patience := n.raft(), handOverTimeouts*n.config.ElectionTimeout
	term := running.CurrentTerm()
	deposed := func() bool { return running.State() != raft.Leader || running.CurrentTerm() != term }

	// An entry in flight when the lead passes would have an unknown outcome.
	preparing, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	release, err := n.entries.hold(preparing)
	if err != nil {
		return err
	}
	defer release()
	err = waitFor(preparing, func() bool {
		matched, _ := n.transport.Matched(successor.ID, patience)
		return deposed() || matched >= running.LastIndex()
	})
	if err != nil || deposed() {
		return err
	}

	electing, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	go func() { _ = n.transport.AskToLead(successor) }() // only its effect counts
	// The requests that are held back must find the reign over, or they would be proposed here.
	return waitFor(electing, func() bool { return deposed() && !n.reign.Load().mine })
}

func waitFor(ctx context.Context, condition func() bool) error {
	for !condition() {
		select {
		case <-time.After(time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
