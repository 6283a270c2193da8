package runner

import (
	"context"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/rules"
	"example.com/cadastre/raftnode/internal/scripting/claims"
	"example.com/cadastre/raftnode/internal/scripting/drafts"
)

const (
	// aheadTries is how many of a call's plans may turn out stale before it waits for the commits ahead of it.
	aheadTries = 2
	// maxSharedCost bounds the memory that a pending proposal holds. The cost of a write covers all that it leaves.
	maxSharedCost = 64 << 10
)

// goAhead runs a call on what the proposals before it will leave, and lets the next
// call do the same with its own. That saves each a commit's wait. The caller holds the claim.
func (r *Runner) goAhead(ctx context.Context, t task, claim *claims.Claim, claimed claims.Needs) (plan, error) {
	// The claim keeps new proposals off these things, so each repeat leaves fewer pending.
	for most := maxAssumed; ; {
		on, err := r.pending.basisFor(t.waiting, claimed, most)
		if err != nil {
			return plan{}, r.asRejection(err)
		}
		p, err := t.compose(footing{assumed: on.contents, shares: true})
		if err != nil || p.request.Command == nil {
			return p, r.asRejection(err)
		}
		var draft drafts.Draft // none if the call is not admitted
		if len(p.drafts) > 0 {
			draft = *p.drafts[0]
		}
		if draft.NeedsCommitted {
			most = 0
			continue
		}
		// A costly request waits in a line of its own, where the next call would overtake it.
		if !claimed.Covers(p.needs) || draft.Cost > maxSharedCost || rules.MayFillEntry(p.request.Command) {
			err = r.propose(ctx, &p, r.node.Propose)
			return p, err
		}
		proposed := r.pending.add(draft.Leaves, on)
		if proposed == nil {
			continue
		}
		// Whoever reads a write that cannot be assumed still waits for its commit.
		claim.Keep(func(thing world.Read) bool {
			_, shared := draft.Leaves[thing]
			return p.needs[thing]&claims.Writes != 0 && !shared
		})
		err = r.propose(ctx, &p, r.node.Propose)
		r.pending.settle(proposed, err == nil && p.result.Rejection == nil && !p.result.Repeated)
		return p, err
	}
}
