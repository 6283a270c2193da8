package runner

import (
	"context"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/rules"
	"example.com/cadastre/raftnode/internal/scripting/drafts"
	"example.com/cadastre/raftnode/internal/scripting/scripts"
)

// Query answers a call from this node's own state, if the batch is read-only there. Otherwise
// the call is for the leader. The request's command is a *world.Call.
func (r *Runner) Query(ctx context.Context, request world.Request) (result world.Result, answered bool, err error) {
	call, readOnly := request.Command.(*world.Call), false
	// A node that cannot read its own state may still pass the call on.
	_ = r.node.Read(func(view *projections.View) error {
		readOnly = r.isQuery(&view.State, request)
		return nil
	})
	if !readOnly {
		return result, false, nil
	}
	if err := call.Check(); err != nil {
		return result, true, err
	}
	waiting, leave, err := admit(ctx, &r.queries)
	if err != nil {
		return result, true, err
	}
	defer leave()
	err = r.readers.Lend(waiting, call.Name, func(worker *scripts.Worker) error {
		return r.node.Read(func(view *projections.View) error {
			// The batch may have been replaced during the wait.
			if readOnly = r.isQuery(&view.State, request); readOnly {
				result = r.query(worker, &view.State, request)
			}
			return nil
		})
	})
	return result, readOnly, r.asRejection(err)
}

// isQuery is false for the repeat of a call that committed before its batch became read-only.
func (r *Runner) isQuery(state *projections.State, request world.Request) bool {
	if !state.Batch(request.Command.(*world.Call).Name).ReadOnly {
		return false
	}
	first, _ := rules.Recall(state, r.stamp().Time, request)
	return !first.Repeated
}

func (r *Runner) query(worker *scripts.Worker, state *projections.State, request world.Request) world.Result {
	call, stamp := request.Command.(*world.Call), r.stamp()
	batch, player, err := rules.Admit(state, request.Actor, *call)
	if err != nil {
		return world.Result{Seq: state.Seq(), Rejection: world.AsRejection(err)}
	}
	draft := drafts.Make(worker, state, drafts.Run{Batch: batch, Player: player, Args: argsOf(call), Now: rules.Clock(state, stamp), Format: stamp.Format})
	r.runLog.ran(draft)
	return answerOf(draft, state.Seq())
}

// answerOf returns the result of a run that needs no commit.
func answerOf(draft *drafts.Draft, seq world.Seq) world.Result {
	result := world.Result{Seq: seq, Value: draft.Result, Cost: draft.ReadBytes}
	if draft.Failure != nil {
		result.Rejection = new(draft.Refusal())
	}
	return result
}
