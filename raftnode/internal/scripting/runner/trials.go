package runner

import (
	"context"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/rules"
	"example.com/cadastre/raftnode/internal/scripting/scripts"
)

// Check returns a rejection unless a script compiles. Any node can tell.
func (r *Runner) Check(ctx context.Context, script world.Script) error {
	return r.lendForTrial(ctx, script.Name, func(worker *scripts.Worker) error {
		if failure := worker.Check(scripts.Script{Name: script.Name, Hash: script.Hash(), Source: script.Source}); failure != nil {
			return world.Reject(world.Invalid, "the script does not compile: %s", failure.Summary)
		}
		return nil
	})
}

// lendForTrial lends a worker for a run that commits nothing. Such runs have their own
// quota of workers, so that a flood of calls to a bad script cannot keep an admin from replacing it.
func (r *Runner) lendForTrial(ctx context.Context, name string, use func(*scripts.Worker) error) error {
	if err := world.CheckBatchName(name); err != nil {
		return err
	}
	waiting, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	return r.asRejection(r.reserve.Lend(waiting, "", use))
}

// A Trial is what a call would do.
type Trial struct {
	Seq                world.Seq
	Result             world.Result
	Events             []world.Event
	Printed, Traceback string
}

// Try runs a call on this node's state, and commits nothing. Unless source is
// empty, it stands in for the stored batch.
func (r *Runner) Try(ctx context.Context, by world.Actor, call world.Call, source string) (trial Trial, err error) {
	if err := call.Check(); err != nil {
		return trial, err
	}
	err = r.lendForTrial(ctx, call.Name, func(worker *scripts.Worker) error {
		return r.node.Read(func(view *projections.View) error {
			state := view.Fork()
			trial.Seq = view.Seq()
			if source != "" {
				// Stored, so that it can schedule itself.
				store := &world.StoreBatch{Script: world.Script{Name: call.Name, Source: source}}
				rules.Apply(state, r.stamp(), world.Request{Actor: world.System, Command: store})
			}
			p := r.planCall(worker, state, world.Request{Actor: by, Command: &call})
			trial.Result, trial.Events = rules.Apply(state, r.stamp(), p.request)
			if len(p.drafts) == 0 {
				return trial.Result.Rejection
			}
			trial.Printed = p.drafts[0].Printed
			if p.drafts[0].Failure != nil {
				trial.Traceback = traceback(p.drafts[0].Failure)
			}
			return nil
		})
	})
	return trial, err
}
