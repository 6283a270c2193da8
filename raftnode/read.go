package raftnode

import (
	"context"
	"fmt"
	"time"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/queue"
)

// maxReadyLag is how many entries a node may trail its leader and still be ready.
const maxReadyLag = 1024

// Freshness is how new a read must be. The zero value takes what the node has.
type Freshness struct {
	MinSeq world.Seq
	// Linearizable asks for every write that was acknowledged before the read.
	Linearizable bool
}

var (
	errClosing = world.Reject(world.Unavailable, "the node is shutting down")
	errNoWorld = world.Reject(world.Unavailable, "the node has not received the world yet")
)

// Store returns the node's store once it is as fresh as asked, or a rejection
// with the code Unavailable within five seconds. A node that has diverged or is
// being repaired always refuses. The caller must release the store, and should
// not keep it long: a snapshot from the leader, or a repair, replaces it.
func (n *Node) Store(ctx context.Context, freshness Freshness) (*projections.Store, error) {
	if freshness.Linearizable || freshness.MinSeq > n.machine.Seq() {
		if err := n.health.now().refusal(); err != nil {
			return nil, err
		}
		if err := n.awaitFreshness(ctx, freshness); err != nil {
			return nil, err
		}
	}
	if err := n.health.now().refusal(); err != nil {
		return nil, err
	}
	if n.machine.Seq() == 0 {
		return nil, errNoWorld
	}
	store := n.machine.Hold()
	if store == nil {
		return nil, errClosing
	}
	return store, nil
}

// Changed returns a channel that is closed at the next event or change of store.
// Take it before reading, so that no change falls between the two.
func (n *Node) Changed() <-chan struct{} { return n.machine.Changed() }

func (n *Node) awaitFreshness(ctx context.Context, freshness Freshness) error {
	began, needed := time.Now(), freshness.MinSeq
	if freshness.Linearizable {
		committed, err := n.barrier(ctx)
		if err != nil {
			return err
		}
		needed = max(needed, committed)
	}
	if !n.awaitSeq(ctx, needed, requestTimeout-time.Since(began)) {
		return world.Reject(world.Unavailable, "this node has events up to %d, and event %d has not reached it", n.machine.Seq(), needed)
	}
	return nil
}

// barrier returns the newest event as of an entry that commits after the call
// began. Reads share that entry with each other and with writes. Raft's cheaper
// VerifyLeader counts non-voters, and so passes on a leader who has been deposed.
func (n *Node) barrier(ctx context.Context) (world.Seq, error) {
	return throughLeader(ctx, n, func(ctx context.Context, reign *reign) (seq world.Seq, err error) {
		if reign.mine {
			_, seq, err = n.enqueue(ctx, queue.Parcel{})
		} else {
			_, seq, err = n.forwards.Send(ctx, queue.Parcel{})
		}
		if hasCode(err, world.OutcomeUnknown) {
			err = errNotLeader // a barrier changes nothing, so it can be sent again
		}
		return seq, err
	})
}

func (n *Node) awaitSeq(ctx context.Context, seq world.Seq, patience time.Duration) bool {
	expired := time.After(patience)
	for {
		changed := n.machine.Changed()
		if n.machine.Seq() >= seq {
			return true
		}
		select {
		case <-changed:
			continue
		case <-expired:
		case <-ctx.Done():
		case <-n.alive.Done():
		}
		return false
	}
}

// catchUp notes when the node first has all that was committed before it
// started. A crash sets the state back until the log is replayed.
func (n *Node) catchUp() {
	for n.alive.Err() == nil && !n.caughtUp.Load() {
		if n.awaitFreshness(n.alive, Freshness{Linearizable: true}) == nil {
			n.caughtUp.Store(true)
		} else {
			time.Sleep(retryInterval)
		}
	}
}

// lag returns how many committed entries the node has yet to apply.
func (n *Node) lag() uint64 {
	committed := max(n.raft().CommitIndex(), n.transport.LeaderCommit())
	return committed - min(committed, n.machine.Applied())
}

// Ready returns nil if the node has a leader and has caught up, and otherwise a
// rejection that says what it lacks.
func (n *Node) Ready() error {
	switch standstill := n.health.now().standstill(); {
	case n.draining.Load():
		return errClosing
	case standstill != nil:
		return standstill
	case n.installing.Load():
		return world.Reject(world.Unavailable, "the node is receiving a snapshot")
	case n.isRemoved():
		return errRemoved
	case !n.reign.Load().hasLeader():
		return errNoLeader
	case !n.caughtUp.Load() || n.lag() > maxReadyLag:
		return world.Reject(world.Unavailable, "the node is catching up")
	}
	return nil
}

// AwaitReady returns once the node is ready, or the context ends.
func (n *Node) AwaitReady(ctx context.Context) error {
	for {
		lacking := n.Ready()
		if lacking == nil || n.draining.Load() || n.health.now().halted && n.votesAlone() {
			return lacking
		}
		if refused := n.worldRefused.Load(); refused != nil {
			return fmt.Errorf("the settings for the new world are refused: %w", *refused)
		}
		select {
		case <-time.After(5 * time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ctx.Err(), lacking)
		}
	}
}
