package writes

import (
	"context"
	"maps"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/consensus"
)

const (
	// stepsInterval is the least time between two looks at work in steps, which
	// spares a busy node a look at each commit.
	stepsInterval = 10 * time.Millisecond
	// stepsPatience is how long a caller waits for steps while no event arrives.
	stepsPatience = 10 * time.Second
)

var errStepsUnseen = world.Reject(world.OutcomeUnknown,
	"the request was accepted and its work goes on by itself, but this node has not seen the end; repeat it to wait for that")

// takeSteps carries on, while this node leads, the work that is done in steps.
// It has one step on its way at a time, so another write waits for one at most.
func (p *Path) takeSteps(ctx context.Context) {
	for ctx.Err() == nil {
		changed := p.machine.Changed()
		var backlog projections.Backlog
		err := p.readState(func(state *projections.State) { backlog = state.Backlog() })
		if err == nil && backlog == (projections.Backlog{}) {
			awaitChange(ctx, changed, nil)
			continue
		}
		var result world.Result
		if err == nil {
			result, err = p.propose(ctx, world.Request{Actor: world.System, Command: &world.Step{}})
		}
		if err != nil || result.Rejection != nil { // The disk or the queue is full, or the lead is passing on.
			awaitChange(ctx, nil, time.After(consensus.RetryInterval))
		}
	}
}

// awaitChange waits for stepsInterval and then for changed. It is false if it expired or was stopped.
func awaitChange(ctx context.Context, changed <-chan struct{}, expired <-chan time.Time) bool {
	time.Sleep(stepsInterval)
	select {
	case <-changed:
		return true
	case <-expired:
	case <-ctx.Done():
	}
	return false
}

func (p *Path) readState(read func(*projections.State)) error {
	return replica{p}.Read(func(view *projections.View) error {
		read(&view.State)
		return nil
	})
}

// AwaitSteps returns once the work that a request began is complete, with a Seq
// that covers its end. It goes by the state alone, so it does the same on any
// node, and for a request that is repeated.
func (p *Path) AwaitSteps(ctx context.Context, request world.Request, result world.Result) (world.Result, error) {
	if result.Rejection != nil {
		return result, nil
	}
	var err error
	switch command := request.Command.(type) {
	case *world.Conditional:
		return p.AwaitSteps(ctx, world.Request{Command: command.Command}, result)
	case *world.Group:
		for i := 0; i < min(len(command.Commands), len(result.Results)) && err == nil; i++ {
			result.Results[i], err = p.AwaitSteps(ctx, world.Request{Command: command.Commands[i]}, result.Results[i])
			result.Seq = max(result.Seq, result.Results[i].Seq)
		}
	case *world.Erase:
		result.Seq, err = p.awaitEnd(ctx, result.Seq, func(state *projections.State) (world.Seq, bool) {
			end := state.ErasedAt(command.Player, result.Seq)
			return end, end != 0 || !state.Erasing(command.Player)
		})
	case *world.Configure:
		for stat, asked := range leaderboardsAskedFor(command.Patch) {
			if err == nil {
				result.Seq, err = p.awaitEnd(ctx, result.Seq, func(state *projections.State) (world.Seq, bool) {
					filling := asked.Leaderboard && state.Filling(stat) || asked.Clans && state.FillingClans(stat)
					return state.FilledAt(stat), !filling
				})
			}
		}
	}
	if err != nil {
		return world.Result{}, err
	}
	return result, nil
}

// awaitEnd asks ended about each state from the event began on, until it reports an end.
func (p *Path) awaitEnd(ctx context.Context, began world.Seq, ended func(*projections.State) (world.Seq, bool)) (world.Seq, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.tasks.Alive, cancel)()
	for {
		changed := p.machine.Changed()
		end, over := began, false
		err := p.readState(func(state *projections.State) {
			if state.Seq() >= began {
				end, over = ended(state)
			}
		})
		if err == nil && over {
			return max(began, end), nil
		}
		if p.findings.Now().Draining || !awaitChange(ctx, changed, time.After(stepsPatience)) {
			return 0, errStepsUnseen
		}
	}
}

// leaderboardsAskedFor returns the stats whose leaderboard or clans a patch turns on, or
// finds on. Any other change of settings waits for no leaderboard.
func leaderboardsAskedFor(patch world.JSON) map[string]world.Stat {
	var asked struct {
		Stats map[string]world.Stat `json:"stats"`
	}
	_ = json.Unmarshal([]byte(patch), &asked) // the rules took it, so it is settings or empty
	maps.DeleteFunc(asked.Stats, func(_ string, stat world.Stat) bool { return !stat.Leaderboard && !stat.Clans })
	return asked.Stats
}
