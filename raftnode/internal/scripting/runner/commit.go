package runner

import (
	"context"

	"example.com/cadastre/eventlog/world"
)

// sharedTries is how many plans may turn out stale before all other writes are held back.
const sharedTries = 3

var errKeptChanging = world.Reject(world.Unavailable, "the world kept changing under the batch, which changed nothing")

// A task is a call, or the timers that are due.
type task struct {
	// compose runs the scripts afresh. With alone set, all other writes wait for it.
	compose func(alone bool) (plan, error)
	// waiting bounds all but the proposals: to give up on one leaves its outcome unknown.
	waiting context.Context
	timers  bool
}

// commit proposes plans until one is not stale. The first run shows what the task
// reads and writes. From then on the task holds a claim on those things, so no other
// batch changes them. Plain writes still can, as they take no claims.
func (r *Runner) commit(ctx context.Context, t task) (plan, error) {
	p, err := t.compose(false)
	if err != nil || p.request.Command == nil {
		return p, r.asRejection(err)
	}
	claimed := p.needs
	claim, outdated, err := r.claims.Acquire(t.waiting, claimed, t.timers)
	defer func() { claim.Release() }()

	for range sharedTries {
		if err == nil && outdated {
			p, err = t.compose(false)
		}
		if err != nil {
			return p, r.asRejection(err)
		}
		if err = r.propose(ctx, &p, r.node.Propose); err != nil || !t.isStale(p.result) {
			return p, err
		}
		r.runLog.conflicts.Inc()
		outdated = true
		if !claimed.Covers(p.needs) {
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
	if err == nil && t.isStale(p.result) {
		err = errKeptChanging
	}
	return p, r.asRejection(err)
}

func (r *Runner) propose(ctx context.Context, p *plan, propose Propose) (err error) {
	if p.request.Command == nil {
		return nil
	}
	p.result, err = propose(ctx, p.request)
	for _, draft := range p.drafts {
		r.sleeper.wakeIfEarlier(draft)
	}
	return err
}

// isStale reports whether what a plan read has changed. For timers every rejection
// means that, because the failure of a timer's own script is recorded as an event.
func (t task) isStale(result world.Result) bool {
	rejection := result.Rejection
	return rejection != nil && (t.timers || rejection.Code == world.Stale && !rejection.ByBatch)
}
