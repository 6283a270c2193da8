package raftnode

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/raft"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/transport"
)

const (
	// A request looks for a leader for leaderPatience, and has its answer within
	// requestTimeout.
	leaderPatience = 3 * time.Second
	requestTimeout = 4500 * time.Millisecond
	retryInterval  = 50 * time.Millisecond
	// A leader who has stepped down may still answer what it was asked before.
	deposedGrace = time.Second
)

// notLeader is the code, between nodes only, for a request that was not applied
// and belongs with another leader.
const notLeader world.Code = "not_leader"

var (
	errNotLeader = world.Reject(notLeader, "this node does not lead")
	errRemoved   = world.Reject(world.Unavailable, "this node is not a member of its cluster")
	errNoLeader  = world.Reject(world.Unavailable, "this node reaches no leader: an election is under way, or most voters are down or cut off")
)

func hasCode(err error, code world.Code) bool {
	rejection := world.AsRejection(err)
	return rejection != nil && rejection.Code == code && !rejection.ByBatch
}

// A reign is a stretch of time in which this node knows one leader, or none.
type reign struct {
	leader transport.Member // zero if none is known, or if this node is still taking over
	term   uint64
	mine   bool
	// current ends with the reign, and reachable a little later.
	current, reachable context.Context
	end                func()
}

func (n *Node) newReign(leader transport.Member, term uint64) *reign {
	current, end := context.WithCancel(n.alive)
	reachable, abandon := context.WithCancel(n.alive)
	return &reign{leader, term, leader.Instance == n.self.Instance, current, reachable, func() {
		end()
		time.AfterFunc(deposedGrace, abandon)
	}}
}

func (r *reign) hasLeader() bool { return r.leader.ID != "" }

// watchLeader keeps n.reign up to date.
func (n *Node) watchLeader() {
	var address raft.ServerAddress
	var term uint64
	for {
		select {
		case <-n.observed:
		case <-n.alive.Done():
			return
		}
		nowAt, _ := n.raft().LeaderWithID()
		nowIn := n.raft().CurrentTerm()
		if nowAt == address && nowIn == term {
			continue
		}
		address, term = nowAt, nowIn
		switch leader := transport.MemberAt(address); {
		case leader.Instance == n.self.Instance:
			interim := n.newReign(transport.Member{}, term)
			n.reign.Swap(interim).end()
			n.workers.Go(func() { n.takeOver(interim) })
		case leader.ID != "":
			n.reign.Swap(n.newReign(leader, term)).end()
			n.logger.Info("following", "leader", leader.ID, "term", term)
		default:
			n.reign.Swap(n.newReign(leader, term)).end()
		}
	}
}

// takeOver makes a node that has won an election the leader that requests see:
// one whose state holds all that was ever committed, a world first of all.
func (n *Node) takeOver(interim *reign) {
	// A wrong clock would leave its time on the first write.
	if n.stepAside(interim.current) {
		return
	}
	for err := n.establish(interim.current); err != nil; err = n.establish(interim.current) {
		select {
		case <-time.After(retryInterval):
		case <-interim.current.Done():
			return
		}
	}
	mine := n.newReign(n.self, interim.term)
	if !n.reign.CompareAndSwap(interim, mine) {
		mine.end()
		return
	}
	interim.end()
	n.logger.Info("leading", "term", mine.term)
	n.lead(mine.current)
}

func (n *Node) establish(ctx context.Context) error {
	_, seq, err := n.proposals.Send(ctx, emptyParcel)
	if err == nil && !n.isRecorded() {
		// So a node that is upgraded last, or alone, takes its first write in the new format.
		_ = n.update(ctx, n.self) // tendMembers tries again
	}
	if err != nil || seq > 0 {
		return err
	}
	create := world.Request{Actor: world.System, Command: &world.CreateWorld{ID: randomName(16), Settings: n.config.Settings}}
	parcel, err := pack(nil, &create)
	if err != nil {
		return err
	}
	results, seq, err := n.proposals.Send(ctx, parcel)
	if err == nil && seq == 0 {
		err = results[0].Rejection
		n.worldRefused.Store(&err)
	}
	return err
}

// throughLeader runs attempt against each leader in turn, for as long as it
// reports notLeader. The first attempt costs no timer.
func throughLeader[T any](ctx context.Context, n *Node, attempt func(context.Context, *reign) (T, error)) (T, error) {
	var none T
	began := time.Now()
	tried := n.reign.Load()
	if tried.hasLeader() {
		if answer, err := attempt(ctx, tried); !hasCode(err, notLeader) {
			return answer, err
		}
	}
	if n.isRemoved() {
		return none, errRemoved
	}
	ctx, cancel := context.WithDeadline(ctx, began.Add(requestTimeout))
	defer cancel()
	for {
		select {
		case <-tried.current.Done():
		case <-time.After(retryInterval):
		case <-ctx.Done():
		}
		if errors.Join(ctx.Err(), n.alive.Err()) != nil || time.Since(began) > leaderPatience {
			return none, errNoLeader
		}
		if tried = n.reign.Load(); tried.hasLeader() {
			if answer, err := attempt(ctx, tried); !hasCode(err, notLeader) {
				return answer, err
			}
		}
	}
}
