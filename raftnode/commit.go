package raftnode

import (
	"context"
	"time"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/clock"
	"example.com/cadastre/raftnode/internal/machine"
	"example.com/cadastre/raftnode/internal/queue"
	"example.com/cadastre/raftnode/internal/runner"
)

// commit makes a parcel an entry, and returns once it is applied here.
func (n *Node) commit(parcel queue.Parcel) ([]world.Result, world.Seq, error) {
	n.handingOver.RLock()
	defer n.handingOver.RUnlock()
	return n.apply(parcel)
}

func (n *Node) apply(parcel queue.Parcel) ([]world.Result, world.Seq, error) {
	began := time.Now()
	future := n.raft().Apply(machine.NewEntry(n.format(), clock.Now(), parcel.Requests), leaderPatience)
	if err := future.Error(); err != nil {
		return nil, 0, fromRaft(err)
	}
	n.commitSeconds.Observe(time.Since(began).Seconds())
	outcome := future.Response().(machine.Outcome)
	return outcome.Results, outcome.Seq, nil
}

// Alone waits for the lock, and for its own entries, in other goroutines: a Raft
// future can hang for good at shutdown (hashicorp/raft#498).
func (r replica) Alone(ctx context.Context, do func(runner.Propose) error) error {
	locked := make(chan struct{})
	go func() {
		r.handingOver.Lock()
		select {
		case locked <- struct{}{}:
		case <-ctx.Done():
			r.handingOver.Unlock()
		}
	}()
	select {
	case <-locked:
		defer r.handingOver.Unlock()
		return do(r.proposeAlone)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// proposeAlone goes past the queue, whose lanes wait for the lock that the caller holds.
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
