package runner

import (
	"context"
	"time"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/claims"
	"example.com/cadastre/raftnode/internal/drafts"
	"example.com/cadastre/raftnode/internal/rules"
	"example.com/cadastre/raftnode/internal/scripts"
)

// A volley takes no further timer once it has this many, or this size or age.
const (
	volleyTimers = 256
	volleyBytes  = 256 << 10
	volleyTime   = 20 * time.Millisecond
)

// A volley is the first few timers that are due. Each runs on what those before
// it did, and all commit as one, so a thousand that hit one city need few commits.
type volley struct {
	*Runner
	from, horizon world.Time
	// A failure that read nothing stands in any later plan. The slow ones are such.
	failures map[world.TimerID]*drafts.Draft
}

func (v *volley) compose(ctx context.Context) (p plan, err error) {
	err = v.node.Read(func(view *projections.View) error {
		state, began, size := view.Fork(), time.Now(), 0
		for timer := range view.Timers(world.Timer{Due: v.from}) {
			if timer.Due >= v.horizon {
				break
			}
			if state.Timer(timer.ID).Version == 0 {
				continue // one before it has cancelled it
			}
			draft, err := v.run(ctx, state, timer)
			if err != nil {
				return err
			}
			p.drafts, size = append(p.drafts, draft), size+draft.Size()
			if len(p.drafts) == volleyTimers || size > volleyBytes || time.Since(began) > volleyTime {
				break
			}
		}
		p.combine(&view.State)
		return nil
	})
	return p, err
}

// run drafts a timer, and folds the outcome into state.
func (v *volley) run(ctx context.Context, state *projections.State, timer projections.PendingTimer) (*drafts.Draft, error) {
	run := drafts.Run{Batch: state.Batch(timer.Batch), Player: timer.Player, Timer: timer.ID, Args: timer.Args, Now: max(now(state), v.horizon), Format: v.node.Format()}
	draft := v.failures[timer.ID]
	if draft == nil || draft.Batch.Version != run.Batch.Version {
		// A timer has no caller to try again, so a stalled machine must not cost it its one run.
		for range 2 {
			err := v.reserve.Lend(ctx, timer.Batch, func(worker *scripts.Worker) error {
				draft = drafts.Make(worker, state, run)
				return nil
			})
			if err != nil {
				return nil, err
			}
			if draft.Failure == nil || !draft.Failure.Killed {
				break
			}
		}
	}
	if draft.Failed() && len(draft.Reads) == 0 {
		v.failures[timer.ID] = draft
	}
	if result, _ := rules.Apply(state, rules.Stamp{Format: run.Format, Time: run.Now}, world.Request{Actor: world.System, Command: draft.Command("")}); result.Rejection != nil {
		// The rules took each of its writes, and should take them all. If they do
		// not, this timer fails, for it would otherwise be first in line for ever.
		draft.Failure, draft.Commands = &scripts.Failure{Summary: result.Rejection.Detail}, nil
		rules.Apply(state, rules.Stamp{Format: run.Format, Time: run.Now}, world.Request{Actor: world.System, Command: draft.Command("")})
	}
	return draft, nil
}

// combine makes one atomic request of a plan's drafts. A version that an earlier
// draft gave to something is only a guess at a Seq, so the first command checks
// what all of them read, as it was in base. Nothing can come between them.
func (p *plan) combine(base *projections.State) {
	if len(p.drafts) == 0 {
		return
	}
	p.needs = claims.Needs{}
	var reads []world.Read
	for _, draft := range p.drafts {
		for thing, use := range draft.Needs {
			unread := p.needs[thing]&claims.Reads == 0
			if p.needs[thing] |= use; unread && use&claims.Reads != 0 {
				thing.Version = base.Version(thing)
				reads = append(reads, thing)
			}
		}
	}
	group := &world.Group{Atomic: true}
	for _, draft := range p.drafts {
		checked := *draft
		checked.Reads, reads = reads, nil
		group.Commands = append(group.Commands, checked.Command(""))
	}
	p.request = world.Request{Actor: world.System, Command: group}
}
