package raftnode

import (
	"context"

	"example.com/cadastre/eventlog/world"
)

// call runs a batch, on the leader, in the goroutine of its caller. The
// request's command is a *world.Call. Its error is as that of Submit.
func (n *Node) call(_ context.Context, request world.Request) (world.Result, error) {
	name := request.Command.(*world.Call).Name
	return world.Result{}, world.Reject(world.NotFound, "this build runs no batches, so not %q", name)
}
