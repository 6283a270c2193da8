package raftnode

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/machine"
	"example.com/cadastre/raftnode/internal/queue"
	"example.com/cadastre/raftnode/internal/rules"
)

const (
	maxRequestBytes = 8 << 20
	// A follower learns of a commit some milliseconds after the leader. One that
	// is far behind answers all the same: the caller has the seq to wait for.
	visibleWithin = 500 * time.Millisecond
)

var proposalLimits = queue.Limits{
	Lanes:       2, // one entry is synced while the one before is applied
	ParcelBytes: 256 << 10,
	Bytes:       32 << 20,
	Callers:     32_768,
	Wait:        leaderPatience,
	Answer:      requestTimeout,
}

// Submit carries out a request, through whichever node leads. A refusal by the
// rules is in the Result. The error is a *world.Rejection: OutcomeUnknown if the
// request may have been applied, and any other code if it surely was not.
//
// Other writes may come between the commands of a costly Group that is not atomic.
func (n *Node) Submit(ctx context.Context, request world.Request) (world.Result, error) {
	request.Command = rules.Screen(request.Command)
	result, err := n.submit(ctx, request)
	if list, is := request.Command.(*world.Group); is && err == nil && result.Rejection == nil {
		result, err = n.finishList(ctx, request, list, result)
	}
	if err != nil || result.Rejection != nil {
		return result, err
	}
	return n.awaitSteps(ctx, request, result)
}

func (n *Node) submit(ctx context.Context, request world.Request) (world.Result, error) {
	command := request.Command
	if conditional, is := command.(*world.Conditional); is {
		command = conditional.Command
	}
	switch command := command.(type) {
	case *world.Call:
		return n.submitCall(ctx, request)
	case *world.StoreBatch:
		if err := n.checkScript(ctx, request.Actor, command.Script); err != nil {
			return world.Result{}, err
		}
	}
	return packed(request, func(parcel queue.Parcel) ([]world.Result, error) {
		return throughLeader(ctx, n, func(ctx context.Context, reign *reign) ([]world.Result, error) {
			if reign.mine {
				results, _, err := n.enqueue(ctx, parcel)
				return results, err
			}
			results, seq, err := n.forwards.Send(ctx, parcel)
			n.awaitVisible(ctx, seq)
			return results, err
		})
	})
}

// CheckBacklog returns a rejection with the code Unavailable while so many writes
// wait at this node that Submit is likely to refuse. It spares a caller the work
// of preparing a large request.
func (n *Node) CheckBacklog() error {
	return cmp.Or(n.proposals.CheckBacklog(), n.forwards.CheckBacklog())
}

// propose is Submit for code that runs on the leader. If this node no longer
// leads it returns errNotLeader; a call that passes that error on is tried again
// at the next leader.
func (n *Node) propose(ctx context.Context, request world.Request) (world.Result, error) {
	return packed(request, func(parcel queue.Parcel) ([]world.Result, error) {
		results, _, err := n.enqueue(ctx, parcel)
		return results, err
	})
}

var scratch = sync.Pool{New: func() any { return new([2048]byte) }}

// packed lends send a parcel of one request, and returns the one result.
func packed(request world.Request, send func(queue.Parcel) ([]world.Result, error)) (world.Result, error) {
	buffer := scratch.Get().(*[2048]byte)
	defer scratch.Put(buffer)
	parcel, err := pack(buffer[:0], &request)
	if err != nil {
		return world.Result{}, err
	}
	results, err := send(parcel)
	if err != nil {
		return world.Result{}, err
	}
	// The queue may have delivered only a part of a forwarded parcel.
	if refusal := results[0].Rejection; refusal != nil && refusal.Code == world.OutcomeUnknown && !refusal.ByBatch {
		return world.Result{}, refusal
	}
	return results[0], nil
}

func pack(buffer []byte, request *world.Request) (queue.Parcel, error) {
	encoded, format, err := machine.AppendRequest(buffer, request)
	if len(encoded) > maxRequestBytes {
		err = world.Reject(world.TooLarge, "the request takes %d bytes in the log, and the limit is %d", len(encoded), maxRequestBytes)
	}
	return queue.Parcel{Requests: encoded, Count: 1, Format: format, Costly: err == nil && rules.MayFillEntry(request.Command)}, err
}

// enqueue admits a parcel to the leader's next entry.
func (n *Node) enqueue(ctx context.Context, parcel queue.Parcel) ([]world.Result, world.Seq, error) {
	switch {
	case !n.reign.Load().mine:
		return nil, 0, errNotLeader
	case parcel.Count > 0 && n.diskFull.Load():
		// Once the disk is really full, a failed write ends the process.
		return nil, 0, world.Reject(world.DiskFull, "the leader, %s, has less than %d MiB free on its disk", n.self.ID, n.config.MinFreeBytes>>20)
	case parcel.Format > 1: // every build knows the first
		if err := checkFormat(n.servers(), parcel.Format); err != nil {
			return nil, 0, err
		}
	}
	return n.proposals.Send(ctx, parcel)
}

// commitSome commits as many of a parcel's requests as one entry should hold. The
// rules of the first format take all, so there the leader reckons with the worst.
func (n *Node) commitSome(parcel queue.Parcel) ([]world.Result, world.Seq, error) {
	if parcel.Count > 1 && !rules.Format(n.format()).BoundsCost() {
		parcel.Requests, parcel.Count = machine.Affordable(parcel.Requests)
	}
	return n.commit(parcel)
}

// fromRaft tells the failures that keep an entry out of the log from the rest.
func fromRaft(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, raft.ErrNotLeader), errors.Is(err, raft.ErrLeadershipTransferInProgress):
		return errNotLeader
	case errors.Is(err, raft.ErrEnqueueTimeout):
		return world.Reject(world.Unavailable, "the leader is too busy; the request was not applied")
	}
	return outcomeUnknown(err)
}

func outcomeUnknown(cause error) error {
	return world.Reject(world.OutcomeUnknown, "the request may or may not have been applied (%v); repeat it with the same Idempotency-Key", cause)
}

func (n *Node) awaitVisible(ctx context.Context, seq world.Seq) {
	if n.machine.Seq() < seq {
		n.awaitSeq(ctx, seq, visibleWithin)
	}
}
