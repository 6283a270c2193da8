package members

import (
	"cmp"
	"context"
	"slices"

	"github.com/hashicorp/raft"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/findings"
)

// HandOver passes the lead to the fittest voter, and of those to the one that is furthest on.
func (m *Manager) HandOver(ctx context.Context) error {
	return m.handOverBelow(ctx, findings.UnableToLead)
}

// StepAside hands over if this node leads, and another would do better.
func (m *Manager) StepAside(ctx context.Context) (handedOver bool) {
	own := m.findings.Now().Unfitness()
	return own != findings.Fit && m.engine.Raft().State() == raft.Leader && m.handOverBelow(ctx, own) == nil
}

func (m *Manager) handOverBelow(ctx context.Context, limit findings.Unfitness) error {
	candidates := m.engine.Others(m.engine.Servers())
	candidates = slices.DeleteFunc(candidates, func(s raft.Server) bool { return s.Suffrage != raft.Voter })
	statuses := m.Poll(ctx, candidates)
	// No follower can become ready under a leader that commits nothing, or has yet to.
	anyWillDo := m.findings.Now().Unfitness() == findings.UnableToLead || !m.engine.Leadership().Mine
	candidates = slices.DeleteFunc(candidates, func(s raft.Server) bool {
		status := statuses[s.ID]
		return !status.Answered || status.Unfitness >= limit || !status.CanVote() && !anyWillDo
	})
	if len(candidates) == 0 {
		return world.Reject(world.Invalid, "no other voter is healthy, so none can take over from %s", m.options.Self.ID)
	}
	successor := slices.MinFunc(candidates, func(a, b raft.Server) int {
		return cmp.Or(cmp.Compare(statuses[a.ID].Unfitness, statuses[b.ID].Unfitness), cmp.Compare(statuses[b.ID].Seq, statuses[a.ID].Seq))
	})
	if err := m.engine.TransferLead(ctx, successor); err != nil {
		return world.Reject(world.Unavailable, "the node %s did not take over: %v", successor.ID, err)
	}
	m.options.Logger.Info("handed over the lead", "successor", string(successor.ID))
	return nil
}
