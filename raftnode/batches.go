package raftnode

import (
	"cmp"
	"context"
	"errors"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/rules"
)

// A Trial is what a call of a batch would do.
type Trial struct {
	Seq    world.Seq // the newest event that the script could see
	Result world.JSON
	Events []world.Event
	// Rejection is what the caller would get in place of a result.
	Rejection *world.Rejection
	// Printed and Traceback may quote all that the script read.
	Printed, Traceback string
}

// TryBatch runs a call on this node's own state, and commits nothing. Unless
// source is empty, it stands in for the stored batch. Only an admin may try one.
func (n *Node) TryBatch(ctx context.Context, by world.Actor, call world.Call, source string) (Trial, error) {
	if by.Role != world.RoleAdmin {
		return Trial{}, world.Reject(world.Forbidden, "this needs the role %s", world.RoleAdmin)
	}
	trial, err := n.runner.Try(ctx, by, call, source)
	if err != nil {
		return Trial{}, err
	}
	return Trial{trial.Seq, trial.Result.Value, trial.Events, trial.Result.Rejection, trial.Printed, trial.Traceback}, nil
}

// checkScript compiles a script that is to be stored. That runs its top level,
// so it is done for no caller whom the rules will refuse.
func (n *Node) checkScript(ctx context.Context, by world.Actor, script world.Script) error {
	if by.Role != world.RoleAdmin && by.Role != world.RoleSystem {
		return nil
	}
	return n.runner.Check(ctx, script)
}

// call runs a batch, on the leader, in the goroutine of its caller. The
// request's command is a *world.Call. Its error is as that of Submit.
func (n *Node) call(ctx context.Context, request world.Request) (world.Result, error) {
	result, err := n.runner.Call(ctx, request)
	if err != nil || !result.Repeated {
		return result, err
	}
	if result.Value, err = n.firstResult(ctx, result.Seq); err != nil {
		return world.Result{}, outcomeUnknown(errors.New("its first result cannot be read"))
	}
	return result, nil
}

// firstResult returns what the call that ended with the given event returned, or
// nothing if that has been erased. A receipt cannot hold it, for it is text.
func (n *Node) firstResult(ctx context.Context, seq world.Seq) (world.JSON, error) {
	store, err := n.Store(ctx, Freshness{MinSeq: seq})
	if err != nil {
		return "", err
	}
	defer store.Release()
	for record, err := range store.Events(ctx, projections.Filter{}, seq-1, seq) {
		event, openErr := record.Open()
		return event.Text.Result, cmp.Or(err, openErr)
	}
	return "", eventlog.ErrNoEvent
}

// lead runs while this node leads, once its state holds all that was committed
// before. The context ends with the lead, and Close waits for lead to return.
func (n *Node) lead(ctx context.Context) {
	n.workers.Go(func() { n.takeSteps(ctx) })
	n.runner.FireTimers(ctx)
}

// A replica is a Node as its runner sees it.
type replica struct{ *Node }

func (r replica) Read(read func(*projections.View) error) error {
	store, err := r.Store(r.alive, Freshness{})
	if err != nil {
		return err
	}
	defer store.Release()
	return store.Read(read)
}

func (r replica) Format() rules.Format { return rules.Format(r.format()) }

func (r replica) Propose(ctx context.Context, request world.Request) (world.Result, error) {
	return r.propose(ctx, request)
}
