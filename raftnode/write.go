package raftnode

import (
	"context"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/scripting/deploys"
	"example.com/cadastre/raftnode/internal/scripting/runner"
)

// Submit carries out a request, through whichever node leads. A refusal by the
// rules is in the Result. The error is a *world.Rejection: OutcomeUnknown if the
// request may have been applied, and any other code if it surely was not.
//
// Other writes may come between the commands of a costly Group that is not atomic.
// A Call of a read-only batch is answered from this node's own state, and needs no leader.
func (n *Node) Submit(ctx context.Context, request world.Request) (world.Result, error) {
	return n.writes.Submit(ctx, request)
}

// CheckBacklog returns a rejection with the code Unavailable while so many writes
// wait at this node that Submit is likely to refuse. It spares a caller the work
// of preparing a large request.
func (n *Node) CheckBacklog() error {
	return n.writes.CheckBacklog()
}

// A Game is what Deploy applies. Each part may be empty.
type Game struct {
	Settings world.JSON // a merge patch
	// Batches are each stored with the modules that they load. Their own Modules are ignored.
	Batches []world.Script
	// Modules holds the source of each module by the path that loads it, such as "lib/rules.star".
	Modules map[string]string
}

// A Deployment says what a deploy changed.
type Deployment struct {
	Seq             world.Seq
	SettingsChanged bool
	// Stored names the batches that got a new version, and Unchanged the game's others.
	Stored, Unchanged []string
}

// Deploy applies a game in one commit, or nothing of it. Batches that it lacks stay. Only an admin may
// deploy. The error is as that of Submit, or the rules' refusal. For a fault in a script, its detail
// begins with the file, line and column.
func (n *Node) Deploy(ctx context.Context, by world.Actor, retry world.RetryKey, game Game) (Deployment, error) {
	outcome, err := n.writes.Deploy(ctx, by, retry, deploys.Game(game))
	return Deployment(outcome), err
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
	return n.TryBatchWith(ctx, by, call, TrialOptions{Source: source})
}

// TrialOptions say how a trial differs from a call of the stored batch, made now.
type TrialOptions struct {
	// Source stands in for the stored batch, unless it is empty. Modules and ReadOnly go with it.
	Source   string
	Modules  map[string]string
	ReadOnly bool
	// Timer makes it the run of a timer with this id. If the world has that
	// timer, its player, arguments and due time are the defaults.
	Timer world.TimerID
	// Now is the time that the script sees, unless it is 0.
	Now world.Time
}

// TryBatchWith is TryBatch with more options.
func (n *Node) TryBatchWith(ctx context.Context, by world.Actor, call world.Call, options TrialOptions) (Trial, error) {
	if by.Role != world.RoleAdmin {
		return Trial{}, world.Reject(world.Forbidden, "this needs the role %s", world.RoleAdmin)
	}
	trial, err := n.writes.Scripts.Try(ctx, by, call, runner.TrialOptions(options))
	if err != nil {
		return Trial{}, err
	}
	return Trial{trial.Seq, trial.Result.Value, trial.Events, trial.Result.Rejection, trial.Printed, trial.Traceback}, nil
}
