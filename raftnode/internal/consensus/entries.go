package consensus

import (
	"context"

	"github.com/hashicorp/raft"
	"golang.org/x/sync/semaphore"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/clock"
	"example.com/cadastre/raftnode/internal/findings"
	"example.com/cadastre/raftnode/internal/machine"
)

// A Gate lets any number of entries be in flight, or one holder keep all out.
type Gate struct{ slots *semaphore.Weighted }

const gateSlots = 1 << 30

// NewGate returns one that is open.
func NewGate() Gate { return Gate{semaphore.NewWeighted(gateSlots)} }

// Enter waits until nobody holds the gate. Unless it fails, call Leave.
func (g Gate) Enter(ctx context.Context) error { return g.slots.Acquire(ctx, 1) }

// Leave ends what Enter began.
func (g Gate) Leave() { g.slots.Release(1) }

// Hold waits for those who have entered, and lets none follow until release.
func (g Gate) Hold(ctx context.Context) (release func(), err error) {
	return func() { g.slots.Release(gateSlots) }, g.slots.Acquire(ctx, gateSlots)
}

// Commit makes encoded requests an entry, and returns once it is applied here.
// At shutdown it may never return (hashicorp/raft#498).
func (e *Engine) Commit(requests []byte) (machine.Outcome, error) {
	if e.Entries.Enter(e.tasks.Alive) != nil {
		return machine.Outcome{}, ErrClosing
	}
	defer e.Entries.Leave()
	if found := e.findings.Now(); found.Unfitness() == findings.UnableToLead {
		if e.VotesAlone() {
			return machine.Outcome{}, found.Standstill()
		}
		return machine.Outcome{}, ErrNotLeader // it is handing over
	}
	future := e.Raft().Apply(machine.NewEntry(e.Format(), clock.Now(), requests), LeaderPatience)
	if err := future.Error(); err != nil {
		return machine.Outcome{}, fromRaft(err)
	}
	outcome, applied := future.Response().(machine.Outcome)
	if !applied {
		return outcome, OutcomeUnknown(machine.ErrHalted)
	}
	return outcome, nil
}

// Await is for an entry that carries no request, such as a change of membership.
func (e *Engine) Await(ctx context.Context, start func(*raft.Raft) raft.Future) error {
	if err := e.Entries.Enter(ctx); err != nil {
		return world.Reject(world.Unavailable, "the leader is holding entries back; nothing was changed")
	}
	defer e.Entries.Leave()
	return fromRaft(await(ctx, func() raft.Future { return start(e.Raft()) }))
}
