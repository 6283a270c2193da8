package raftnode

import (
	"context"
	"time"

	"github.com/hashicorp/raft"
	"golang.org/x/sync/semaphore"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/clock"
	"example.com/cadastre/raftnode/internal/machine"
	"example.com/cadastre/raftnode/internal/queue"
	"example.com/cadastre/raftnode/internal/scripting/runner"
)

// emptyParcel makes a barrier.
var emptyParcel queue.Parcel

// An entryGate lets any number of entries be in flight, or one holder keep all out.
type entryGate struct{ slots *semaphore.Weighted }

const gateSlots = 1 << 30

func newEntryGate() entryGate { return entryGate{semaphore.NewWeighted(gateSlots)} }

// hold waits for the entries in flight, and lets none follow until release.
func (g entryGate) hold(ctx context.Context) (release func(), err error) {
	return func() { g.slots.Release(gateSlots) }, g.slots.Acquire(ctx, gateSlots)
}

// await is for an entry that carries no parcel.
func (g entryGate) await(ctx context.Context, start func() raft.Future) error {
	if err := g.slots.Acquire(ctx, 1); err != nil {
		return world.Reject(world.Unavailable, "the leader is holding entries back; nothing was changed")
	}
	defer g.slots.Release(1)
	return fromRaft(await(ctx, start))
}

// commit makes a parcel an entry, and returns once it is applied here.
func (n *Node) commit(parcel queue.Parcel) ([]world.Result, world.Seq, error) {
	if n.entries.slots.Acquire(n.alive, 1) != nil {
		return nil, 0, errClosing
	}
	defer n.entries.slots.Release(1)
	return n.apply(parcel)
}

func (n *Node) apply(parcel queue.Parcel) ([]world.Result, world.Seq, error) {
	if found := n.health.now(); found.unfitness() == unableToLead {
		if n.votesAlone() {
			return nil, 0, found.standstill()
		}
		return nil, 0, errNotLeader // it is handing over
	}
	began := time.Now()
	future := n.raft().Apply(machine.NewEntry(n.format(), clock.Now(), parcel.Requests), leaderPatience)
	if err := future.Error(); err != nil {
		return nil, 0, fromRaft(err)
	}
	n.commitSeconds.Observe(time.Since(began).Seconds())
	outcome, applied := future.Response().(machine.Outcome)
	if !applied {
		return nil, 0, outcomeUnknown(machine.ErrHalted)
	}
	return outcome.Results, outcome.Seq, nil
}

func (r replica) Alone(ctx context.Context, do func(runner.Propose) error) error {
	release, err := r.entries.hold(ctx)
	if err != nil {
		return err
	}
	defer release()
	return do(r.proposeAlone)
}

// proposeAlone goes past the queue, whose lanes wait at the gate that the caller holds.
// A lane of its own waits for the entry: a Raft future can hang for good at shutdown (hashicorp/raft#498).
func (r replica) proposeAlone(ctx context.Context, request world.Request) (world.Result, error) {
	if !r.reign.Load().mine {
		return world.Result{}, errNotLeader
	}
	return packed(request, func(parcel queue.Parcel) ([]world.Result, error) {
		lane := queue.New(aloneLimits, r.apply)
		defer lane.Close()
		results, _, err := lane.Send(ctx, parcel)
		return results, err
	})
}

var aloneLimits = queue.Limits{Lanes: 1, Bytes: maxRequestBytes, Callers: 1, Wait: leaderPatience, Answer: requestTimeout}
