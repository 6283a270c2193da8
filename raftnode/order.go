package raftnode

import (
	"context"

	"example.com/cadastre/raftnode/internal/writes"
)

// An Order has writes applied in sequence, though each is submitted by a goroutine of
// its own. Those that are ready together share a commit. Its zero value is ready for use.
//
// A write that fails does not stop the later ones, and one whose outcome is unknown
// may yet be applied after them. A Call of a batch gives up its place.
type Order struct{ turns writes.Order }

// Next reserves the next place for the first Submit that is given the returned context, or one
// derived from it. That goroutine must call done afterwards, also if it submitted nothing.
func (o *Order) Next(ctx context.Context) (_ context.Context, done func()) {
	turn := o.turns.Next(ctx)
	return turn, turn.Skip
}
