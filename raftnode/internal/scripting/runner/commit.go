package runner

import (
	"context"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/scripting/claims"
	"example.com/cadastre/raftnode/internal/scripting/drafts"
)

// sharedTries is how many plans may turn out stale before all other writes are held back.
const sharedTries = 3

var errKeptChanging = world.Reject(world.Unavailable, "the world kept changing under the batch, which changed nothing")

// A task is a call, or the timers that are due.
type task struct {
	// compose runs the scripts afresh.
	compose func(footing) (plan, error)
	// waiting bounds all but the proposals: to give up on one leaves its outcome unknown.
	waiting context.Context
	timers  bool
	// goesAhead lets the task run on proposals that are not committed yet.
	goesAhead bool
	// guess, if the task has one, is claimed without a first run.
	guess claims.Needs
}

// A footing is how one run stands to the other writes.
type footing struct {
	alone   bool            // all other writes wait for it
	assumed drafts.Contents // see drafts.Run, for both
	shares  bool
}

// commit proposes plans until one is not stale. The first run shows what the task
// reads and writes. From then on the task holds a claim on those things, so no other
// batch changes them. Plain writes still can, as they take no claims.
func (r *Runner) commit(ctx context.Context, t task) (p plan, err error) {
	claimed := t.guess
	if claimed == nil {
		if p, err = t.compose(footing{}); err != nil || p.request.Command == nil {
			return p, r.asRejection(err)
		}
		claimed = p.needs
	}
	claim, waited, err := r.claims.Acquire(t.waiting, claimed, t.timers)
	defer func() { claim.Release() }()
	outdated := t.guess != nil || waited || r.pending.changesAny(claimed)

	for try := 0; try < aheadTries && t.goesAhead && outdated && err == nil; try++ {
		if p, err = r.goAhead(ctx, t, claim, claimed); err != nil || !t.isStale(p.result) {
			return p, err
		}
		r.runLog.conflicts.Inc()
		claim.Release()
		claimed = claimed.With(p.needs)
		claim, _, err = r.claims.Acquire(t.waiting, claimed, t.timers)
	}

	for range sharedTries {
		if err == nil && outdated {
			err = r.pending.await(t.waiting, claimed)
		}
		if err == nil && outdated {
			p, err = t.compose(footing{})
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
		if p, err = t.compose(footing{alone: true}); err != nil {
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
