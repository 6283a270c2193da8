package raftnode

import (
	"context"

	"example.com/cadastre/eventlog/world"
)

// Submit carries out a request, through whichever node leads. A refusal by the
// rules is in the Result. The error is a *world.Rejection: OutcomeUnknown if the
// request may have been applied, and any other code if it surely was not.
//
// Other writes may come between the commands of a costly Group that is not atomic.
func (n *Node) Submit(ctx context.Context, request world.Request) (world.Result, error) {
	return n.writes.Submit(ctx, request)
}

// CheckBacklog returns a rejection with the code Unavailable while so many writes
// wait at this node that Submit is likely to refuse. It spares a caller the work
// of preparing a large request.
func (n *Node) CheckBacklog() error {
	return n.writes.CheckBacklog()
}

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
	trial, err := n.writes.Scripts.Try(ctx, by, call, source)
	if err != nil {
		return Trial{}, err
	}
	return Trial{trial.Seq, trial.Result.Value, trial.Events, trial.Result.Rejection, trial.Printed, trial.Traceback}, nil
}
