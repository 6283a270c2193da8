package runner

import (
	"cmp"
	"context"
	"time"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/clock"
	"example.com/cadastre/raftnode/internal/rules"
	"example.com/cadastre/raftnode/internal/scripting/claims"
	"example.com/cadastre/raftnode/internal/scripting/drafts"
	"example.com/cadastre/raftnode/internal/scripting/scripts"
)

// A timerGroup takes no further timer once it has this many, or this size or age, or the cost of an entry.
const (
	groupTimers = 256
	groupBytes  = 256 << 10
	groupTime   = 20 * time.Millisecond
	// A range is checked as it was before the group, with the records that earlier
	// timers took out of it. More writes could make it too long for the rules to check.
	groupWrites = drafts.MaxWrites
)

// A timerGroup is the first few timers that are due in a cursor. Each runs on what those
// before it did, and all commit as one, so a thousand that hit one city need few commits.
type timerGroup struct {
	*timerLoop
	cursor *cursor
	// failures holds those that read nothing, which a later plan need not run again. Slow failures keep no reads.
	failures map[world.TimerID]*drafts.Draft
	costs    map[world.PlayerID]time.Duration
}

func newTimerGroup(loop *timerLoop, in *cursor) *timerGroup {
	return &timerGroup{loop, in, map[world.TimerID]*drafts.Draft{}, map[world.PlayerID]time.Duration{}}
}

func (g *timerGroup) compose(ctx context.Context) (p plan, err error) {
	err = g.node.Read(func(view *projections.View) error {
		state, began, size, cost, writes := view.Fork(), time.Now(), 0, 0, 0
		cutoff := min(g.cutoff, clock.Now())
		for place, taken := range g.cursor.scan(&view.State) {
			if place.Due >= cutoff || view.Settings().Paused || began.Before(g.cursor.waitsUntil) {
				break
			}
			// One before it may have cancelled it.
			if taken && g.runsIn(state, g.cursor, place) && state.Timer(place.ID).Version != 0 {
				draft, err := g.run(ctx, state, state.Timer(place.ID))
				if err != nil {
					return err
				}
				if draft != nil {
					p.drafts = append(p.drafts, draft)
					size, cost, writes = size+draft.Size(), cost+draft.Cost+draft.ReadBytes, writes+len(draft.Commands)
				}
			}
			full := len(p.drafts) == groupTimers || size > groupBytes || cost > rules.MaxEntryCost || writes > groupWrites
			// Passing over timers takes time too, but the cursor's first one is always tried.
			if full || len(g.costs) > 0 && time.Since(began) > groupTime {
				break
			}
		}
		p.combine(&view.State)
		return nil
	})
	return p, err
}

// run drafts a timer, and folds the outcome into state. It returns no draft if the timer stays pending.
func (g *timerGroup) run(ctx context.Context, state *projections.State, timer projections.PendingTimer) (*drafts.Draft, error) {
	stamp := g.stamp()
	stamp.Time = max(stamp.Time, timer.Due)
	draft, err := g.draft(ctx, state, drafts.Run{Batch: state.Batch(timer.Batch), Player: timer.Player, Timer: timer.ID,
		Args: timer.Args, Now: rules.Clock(state, stamp), Format: stamp.Format})
	if err != nil {
		return nil, err
	}
	apply := func() *world.Rejection {
		result, _ := rules.Apply(state, stamp, world.Request{Actor: world.System, Command: draft.Command("")})
		return result.Rejection
	}
	var refusal *world.Rejection
	if draft.Failure != nil {
		refusal = new(draft.Refusal())
	} else if refusal = apply(); refusal == nil {
		return draft, nil
	} else {
		// The rules took each of its writes, and should take them all. If they do
		// not, this timer fails, for it would otherwise be first in line for ever.
		draft.Failure, draft.Commands = &scripts.Failure{Summary: refusal.Detail}, nil
	}

	switch {
	case refusal.Code == world.Unavailable && !refusal.ByBatch:
	case !stamp.Format.KeepsFailedTimers():
		draft.Args, draft.Reads, draft.Needs = "", nil, nil
		g.unrecorded[timer.ID] = draft
		g.runLog.unrecorded(draft)
		return nil, nil
	case apply() == nil:
		return draft, nil
	}
	// It needs something that will be there later. The player's other timers wait behind it.
	g.setAside(timer.Player).waitsUntil = time.Now().Add(heldPause)
	return nil, nil
}

func (g *timerGroup) draft(ctx context.Context, state *projections.State, run drafts.Run) (*drafts.Draft, error) {
	var took time.Duration
	defer func() { g.costs[run.Player] += max(took, leastCost) }()
	draft := cmp.Or(g.failures[run.Timer], g.unrecorded[run.Timer])
	if draft != nil && draft.Batch.Version == run.Batch.Version {
		return draft, nil
	}
	// A stalled machine must not fail a good script.
	for range 2 {
		err := g.reserve.Lend(ctx, run.Batch.Name, func(worker *scripts.Worker) error {
			began := time.Now()
			draft = drafts.Make(worker, state, run)
			took += time.Since(began)
			return nil
		})
		if err != nil {
			return nil, err
		}
		if draft.Failure == nil || !draft.Failure.Killed {
			break
		}
	}
	if draft.Failed() && len(draft.Reads) == 0 {
		g.failures[run.Timer] = draft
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
	noted := map[world.Read]bool{}
	for _, draft := range p.drafts {
		for thing, use := range draft.Needs {
			p.needs[thing] |= use
		}
		for _, thing := range draft.Reads {
			thing.Version = 0
			if !noted[thing] {
				noted[thing] = true
				thing.Version = rules.Version(base, thing)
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
