package raftnode

import (
	"context"
	"time"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/consensus"
)

// Freshness is how new a read must be. The zero value takes what the node has.
type Freshness struct {
	MinSeq world.Seq
	// Linearizable asks for every write that was acknowledged before the read.
	Linearizable bool
}

// Store returns the node's store once it is as fresh as asked, or a rejection
// with the code Unavailable within five seconds. A node that has diverged or is
// being repaired always refuses. The caller must release the store, and should
// not keep it long: a snapshot from the leader, or a repair, replaces it.
func (n *Node) Store(ctx context.Context, freshness Freshness) (*projections.Store, error) {
	if freshness.Linearizable || freshness.MinSeq > n.storage.Machine.Seq() {
		if err := n.findings.Now().Refusal(); err != nil {
			return nil, err
		}
		if err := n.awaitFreshness(ctx, freshness); err != nil {
			return nil, err
		}
	}
	return n.writes.Store()
}

// Changed returns a channel that is closed at the next event or change of store.
// Take it before reading, so that no change falls between the two.
func (n *Node) Changed() <-chan struct{} { return n.storage.Machine.Changed() }

// Settings returns the world's settings as this node has them, or the defaults
// if it has no world. Unlike Store it answers in any condition.
func (n *Node) Settings() *world.Settings { return n.storage.Machine.Settings() }

// Revocation returns which of a caller's tokens no longer count, as far as this
// node knows. Like Settings it answers in any condition, unless the row is unreadable.
func (n *Node) Revocation(holder world.Actor) (projections.Revocation, error) {
	store := n.storage.Machine.Hold()
	if store == nil {
		return projections.Revocation{}, world.Reject(world.Unavailable, "the node is stopping")
	}
	defer store.Release()
	return store.Revocation(holder)
}

// Notice takes any error that came of reading the node's store. If it means
// damage, the node acts on that at once, and not only when its scrub gets there.
func (n *Node) Notice(err error) { n.storage.Machine.Notice(err) }

func (n *Node) awaitFreshness(ctx context.Context, freshness Freshness) error {
	began, needed := time.Now(), freshness.MinSeq
	if freshness.Linearizable {
		committed, err := n.writes.Barrier(ctx)
		if err != nil {
			return err
		}
		needed = max(needed, committed)
	}
	if !n.writes.AwaitSeq(ctx, needed, consensus.RequestTimeout-time.Since(began)) {
		return world.Reject(world.Unavailable, "this node has events up to %d, and event %d has not reached it", n.storage.Machine.Seq(), needed)
	}
	return nil
}
