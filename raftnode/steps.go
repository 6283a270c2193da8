package raftnode

import (
	"context"

	"example.com/cadastre/eventlog/world"
)

// takeSteps carries on, while this node leads, the work that is done in steps.
func (n *Node) takeSteps(context.Context) {}

// awaitSteps returns once the work that a request began is complete.
func (n *Node) awaitSteps(_ context.Context, _ world.Request, result world.Result) (world.Result, error) {
	return result, nil
}
