package runner

import (
	"context"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/rules"
	"example.com/cadastre/raftnode/internal/scripting/drafts"
	"example.com/cadastre/raftnode/internal/scripting/scripts"
)

// Call runs a batch and commits what it did. The request's command is a
// *world.Call. A repeat runs nothing, and its result has no Value.
func (r *Runner) Call(ctx context.Context, request world.Request) (world.Result, error) {
	call := request.Command.(*world.Call)
	if err := call.Check(); err != nil {
		return world.Result{}, err
	}
	waiting, leave, err := admit(ctx, &r.calls)
	if err != nil {
		return world.Result{}, err
	}
	defer leave()

	t, named := task{waiting: waiting, goesAhead: r.node.Format().ChecksContent()}, drafts.NeedsOfNamed(call.Args)
	if t.goesAhead && len(named) > 0 && r.usesNamed.Contains(call.Name) {
		t.guess = named
	}
	t.compose = func(on footing) (p plan, err error) {
		pool := r.workers
		if on.alone {
			pool = r.reserve
		}
		// Wait for the worker before reading, so that the script sees the newest state.
		err = pool.Lend(waiting, call.Name, func(worker *scripts.Worker) error {
			return r.node.Read(func(view *projections.View) error {
				p = r.planCall(worker, &view.State, request, on)
				return nil
			})
		})
		if len(p.drafts) > 0 {
			r.learn(p.drafts[0], named)
		}
		return p, err
	}
	p, err := r.commit(ctx, t)
	if err != nil {
		return world.Result{}, err
	}
	if len(p.drafts) > 0 && p.drafts[0].Explains(p.result) {
		r.runLog.ran(p.drafts[0])
	}
	return p.result, nil
}

func (r *Runner) planCall(worker *scripts.Worker, state *projections.State, request world.Request, on footing) plan {
	if r.isQuery(state, request) { // the node that was asked did not know that yet
		return plan{result: r.query(worker, state, request)}
	}
	call, stamp := request.Command.(*world.Call), r.stamp()
	if result, repeated := rules.Recall(state, stamp.Time, request); repeated {
		return plan{result: result}
	}
	batch, player, err := rules.Admit(state, request.Actor, *call)
	if err != nil {
		// This node may have lost the lead, so the state machine must confirm the refusal.
		// A run without a version gets the same refusal there, or else is stale.
		request.Command = &world.RunBatch{Call: world.Call{Name: call.Name, Player: call.Player}}
		return plan{request: request}
	}
	draft := drafts.Make(worker, state, drafts.Run{Batch: batch, Player: player, Args: argsOf(call), Now: rules.Clock(state, stamp), Format: stamp.Format,
		Assumed: on.assumed, Shares: on.shares})
	request.Command = draft.Command(call.Player)
	return plan{request: request, needs: draft.Needs, drafts: []*drafts.Draft{draft}}
}

func argsOf(call *world.Call) world.JSON {
	if call.Args == "" {
		return "{}"
	}
	return call.Args
}
