package raftnode

import "context"

// lead runs while this node leads, once its state holds all that was committed
// before. The context ends with the lead, and Close waits for lead to return.
func (n *Node) lead(ctx context.Context) { <-ctx.Done() }
