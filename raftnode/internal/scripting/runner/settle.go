package runner

import (
	"context"

	"example.com/cadastre/eventlog/world"
)

// sharedTries is how many plans other writes may spoil before they are held back.
const sharedTries = 3

var errSpoiled = world.Reject(world.Unavailable, "the world kept changing under the batch, which changed nothing")

// A task is a call, or the timers that are due.
type task struct {
	// compose runs the scripts afresh. It is told when all writes wait for it.
	compose func(pressed bool) (plan, error)
	// waiting bounds all but the proposals: to give up on one leaves its outcome unknown.
	waiting context.Context
	timers  bool
}

// settle proposes plans until one stands. The first run is a guess that shows what
// the task needs. From then on it holds a claim on that, so other batches spoil no
// further run; only plain writes can, which do not queue.
func (r *Runner) settle(ctx context.Context, t task) (plan, error) {
	p, err := t.compose(false)
	if err != nil || p.request.Command == nil {
		return p, r.unapplied(err)
	}
	claimed := p.needs
	claim, outdated, err := r.claims.Acquire(t.waiting, claimed, t.timers)
	defer func() { claim.Release() }()

	for range sharedTries {
		if err == nil && outdated {
			p, err = t.compose(false)
		}
		if err != nil {
			return p, r.unapplied(err)
		}
		if err = r.propose(ctx, &p, r.node.Propose); err != nil || !t.spoiled(p.result) {
			return p, err
		}
		r.journal.conflicts.Inc()
		if outdated = true; !claimed.Covers(p.needs) {
			claim.Release()
			claimed = claimed.With(p.needs)
			claim, _, err = r.claims.Acquire(t.waiting, claimed, t.timers)
		}
	}

	err = r.node.Alone(t.waiting, func(propose Propose) (err error) {
		if p, err = t.compose(true); err != nil {
			return err
		}
		return r.propose(ctx, &p, propose)
	})
	if err == nil && t.spoiled(p.result) {
		err = errSpoiled
	}
	return p, r.unapplied(err)
}

func (r *Runner) propose(ctx context.Context, p *plan, propose Propose) (err error) {
	if p.request.Command == nil {
		return nil
	}
	p.result, err = propose(ctx, p.request)
	for _, draft := range p.drafts {
		r.alarm.hearOf(draft)
	}
	return err
}

// spoiled reports whether the world moved under a plan. A timer's own failure is
// an event and no rejection, so any that timers get means so.
func (t task) spoiled(result world.Result) bool {
	rejection := result.Rejection
	return rejection != nil && (t.timers || rejection.Code == world.Stale && !rejection.ByBatch)
}
