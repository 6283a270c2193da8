package consensus

import (
	"errors"
	"time"

	"github.com/hashicorp/raft"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/transport"
)

const (
	// A request looks for a leader for LeaderPatience, and has its answer within
	// RequestTimeout.
	LeaderPatience = 3 * time.Second
	RequestTimeout = 4500 * time.Millisecond
	RetryInterval  = 50 * time.Millisecond
	// A leader who has stepped down may still answer what it was asked before.
	deposedGrace = time.Second
)

// notLeader is the code, between nodes only, for a request that was not applied
// and belongs with another leader.
const notLeader world.Code = "not_leader"

// HasCode reports whether err is a rejection of Cadastre's own with that code.
func HasCode(err error, code world.Code) bool {
	rejection := world.AsRejection(err)
	return rejection != nil && rejection.Code == code && !rejection.ByBatch
}

// OutcomeUnknown is the answer to a request that may have been applied.
func OutcomeUnknown(cause error) error {
	return world.Reject(world.OutcomeUnknown, "the request may or may not have been applied (%v); repeat it with the same Idempotency-Key", cause)
}

// AsRejection claims no more about a stray error than is known.
func AsRejection(err error) *world.Rejection {
	if err != nil && world.AsRejection(err) == nil {
		err = OutcomeUnknown(err)
	}
	return world.AsRejection(err)
}

// fromRaft tells the failures that keep an entry out of the log from the rest.
func fromRaft(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, raft.ErrNotLeader), errors.Is(err, raft.ErrLeadershipTransferInProgress):
		return ErrNotLeader
	case errors.Is(err, raft.ErrEnqueueTimeout):
		return world.Reject(world.Unavailable, "the leader is too busy; the request was not applied")
	}
	return OutcomeUnknown(err)
}

// FromPeer tells a call that never left from one whose answer was lost.
func FromPeer(err error) error {
	if _, unsent := errors.AsType[*transport.UnreachedError](err); unsent {
		return world.Reject(notLeader, "%v", err)
	}
	// The cause names addresses, which are not a client's business.
	return OutcomeUnknown(errors.New("the leader did not answer"))
}

// The refusals of a node that cannot pass a request on.
var (
	ErrNotLeader = world.Reject(notLeader, "this node does not lead")
	ErrNoLeader  = world.Reject(world.Unavailable, "this node reaches no leader: an election is under way, or most voters are down or cut off")
	ErrClosing   = world.Reject(world.Unavailable, "the node is shutting down")
)
