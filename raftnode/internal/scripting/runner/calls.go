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
	if known, _ := r.habits.Peek(call.Name); t.goesAhead && known.usesNamed && len(named) > 0 {
		t.guess = named
	}
	t.compose = func(on footing) (plan, error) {
		known, _ := r.habits.Peek(call.Name)
		p, err := r.composeCall(waiting, request, on, known)
		if len(p.drafts) > 0 {
			r.learn(p.drafts[0], named, known)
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

func (r *Runner) composeCall(waiting context.Context, request world.Request, on footing, known habits) (p plan, err error) {
	batch, pool := request.Command.(*world.Call).Name, r.workers
	if on.alone {
		pool = r.reserve
	} else if known.quick {
		if shared := r.planOnTrip(waiting, batch, request, on); shared != nil {
			return *shared, nil
		}
	}
	// Wait for the worker before reading, so that the script sees the newest state.
	err = pool.Lend(waiting, batch, func(worker *scripts.Worker) error {
		return r.node.Read(func(view *projections.View) error {
			p = r.planCall(worker, &view.State, request, on)
			return nil
		})
	})
	return p, err
}

func (r *Runner) planCall(worker *scripts.Worker, state *projections.State, request world.Request, on footing) plan {
	if r.isQuery(state, request) { // the node that was asked did not know that yet
		return plan{result: r.query(worker, state, request)}
	}
	run, settled := r.prepareCall(state, request, on)
	if settled != nil {
		return *settled
	}
	return planOf(request, drafts.Make(worker, state, run))
}

// prepareCall returns the run that a call needs, or its plan if it needs none.
func (r *Runner) prepareCall(state *projections.State, request world.Request, on footing) (drafts.Run, *plan) {
	call, stamp := request.Command.(*world.Call), r.stamp()
	if result, repeated := rules.Recall(state, stamp.Time, request); repeated {
		return drafts.Run{}, &plan{result: result}
	}
	batch, player, err := rules.Admit(state, request.Actor, *call)
	if err != nil {
		// This node may have lost the lead, so the state machine must confirm the refusal.
		// A run without a version gets the same refusal there, or else is stale.
		request.Command = &world.RunBatch{Call: world.Call{Name: call.Name, Player: call.Player}}
		return drafts.Run{}, &plan{request: request}
	}
	return drafts.Run{Batch: batch, Player: player, Args: argsOf(call), Now: rules.Clock(state, stamp), Format: stamp.Format,
		Assumed: on.assumed, Shares: on.shares}, nil
}

func planOf(request world.Request, draft *drafts.Draft) plan {
	request.Command = draft.Command(request.Command.(*world.Call).Player)
	return plan{request: request, needs: draft.Needs, drafts: []*drafts.Draft{draft}}
}

func argsOf(call *world.Call) world.JSON {
	if call.Args == "" {
		return "{}"
	}
	return call.Args
}
