package raftnode

import (
	"context"
	"encoding/json"
	"time"

	"github.com/hashicorp/raft"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/transport"
)

// changeTimeout leaves time to poll the members, elect another leader and commit.
const changeTimeout = 12 * time.Second

// A change asks the leader to alter the membership.
type change struct {
	Action action
	ID     string
	Member transport.Member // for join and update
	// Relayed marks a change that a follower has passed on, which goes no further.
	Relayed bool
}

type action string

const (
	joinAction     action = "join"
	updateAction   action = "update"
	removeAction   action = "remove"
	promoteAction  action = "promote"
	demoteAction   action = "demote"
	stepDownAction action = "step-down"
)

// Remove takes a node out of the cluster. Like Promote and Demote it may be
// called on any node, and refuses a change after which the healthy voters would
// be no majority.
func (n *Node) Remove(ctx context.Context, id string) error {
	return n.change(ctx, change{Action: removeAction, ID: id})
}

// Promote gives a vote to a node that has caught up.
func (n *Node) Promote(ctx context.Context, id string) error {
	return n.change(ctx, change{Action: promoteAction, ID: id})
}

// Demote makes a node a read replica, until it is promoted.
func (n *Node) Demote(ctx context.Context, id string) error {
	return n.change(ctx, change{Action: demoteAction, ID: id})
}

// StepDown has the leader hand over to the healthy voter that is furthest on.
func (n *Node) StepDown(ctx context.Context) error {
	return n.change(ctx, change{Action: stepDownAction})
}

// change carries c to the leader, and returns once this node can see its effect.
func (n *Node) change(ctx context.Context, c change) error {
	ctx, cancel := context.WithTimeout(ctx, changeTimeout)
	defer cancel()
	c.Relayed = true
	// A change outlasts a write's deadline, so it keeps its own context.
	_, err := throughLeader(ctx, n, func(_ context.Context, reign *reign) (struct{}, error) {
		if reign.mine {
			return struct{}{}, n.reconfigure(ctx, c)
		}
		return struct{}{}, n.askChange(ctx, reign.leader, c)
	})
	if err == nil && !n.isRemoved() {
		// Only a courtesy: the change is made, and this node may be far behind.
		settling, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_, _ = n.barrier(settling)
	}
	return err
}

func (n *Node) askChange(ctx context.Context, of transport.Member, c change) error {
	answer, err := n.calls.Ask(ctx, of, changeCall, mustJSON(c))
	if err != nil {
		return fromPeer(err)
	}
	var refusal *world.Rejection
	if err := json.Unmarshal(answer, &refusal); err != nil {
		return outcomeUnknown(err)
	}
	if refusal != nil {
		return refusal
	}
	return nil
}

func (n *Node) answerChange(ctx context.Context, question []byte) []byte {
	var c change
	err := json.Unmarshal(question, &c)
	switch {
	case err != nil:
		err = world.Reject(world.Malformed, "the node %s cannot read the change: %v", n.self.ID, err)
	case c.Relayed:
		err = n.reconfigure(ctx, c)
	default:
		err = n.change(ctx, c)
	}
	return mustJSON(asRejection(err))
}

// reconfigure makes a change, on the leader.
func (n *Node) reconfigure(ctx context.Context, c change) error {
	select {
	case n.reconfiguring <- struct{}{}:
		defer func() { <-n.reconfiguring }()
	case <-ctx.Done():
		return world.Reject(world.Unavailable, "another change of membership is under way")
	}
	if !n.reign.Load().mine {
		return errNotLeader
	}
	switch c.Action {
	case joinAction:
		return n.admit(ctx, c.Member)
	case updateAction:
		return n.update(ctx, c.Member)
	case stepDownAction:
		return n.handOver(ctx)
	case removeAction, promoteAction, demoteAction:
		return n.changeRole(ctx, c.Action, c.ID)
	}
	return world.Reject(world.Invalid, "the leader's build does not know the change %q", c.Action)
}

func (n *Node) changeRole(ctx context.Context, action action, id string) error {
	servers := n.servers()
	server, listed := findServer(servers, id)
	if !listed {
		return world.Reject(world.NotFound, "the cluster has no node %q", id)
	}
	votes, willVote := server.Suffrage == raft.Voter, action == promoteAction
	if votes != willVote {
		if err := checkQuorum(servers, n.poll(ctx, servers), server.ID, willVote); err != nil {
			return err
		}
	}
	if id == n.self.ID && !willVote {
		// A leader who removed itself would leave the rest to time out and elect.
		if err := n.handOver(ctx); err != nil {
			return err
		}
		return errNotLeader
	}

	member := transport.MemberAt(server.Address)
	member.Joining = false
	return n.commitChange(ctx, string(action)+"d a node", id, func(r *raft.Raft) raft.Future {
		switch {
		case action == removeAction:
			return r.RemoveServer(server.ID, 0, 0)
		case willVote:
			return r.AddVoter(server.ID, member.Address(), 0, 0)
		case votes:
			return r.DemoteVoter(server.ID, 0, 0)
		}
		return r.AddNonvoter(server.ID, member.Address(), 0, 0)
	})
}

// checkQuorum refuses to give or take a vote if the cluster would then stand still.
func checkQuorum(servers []raft.Server, statuses map[raft.ServerID]status, id raft.ServerID, willVote bool) error {
	if status := statuses[id]; willVote && !status.isHealthy() {
		return world.Reject(world.Invalid, "the node %s is not fit to vote: %s", id, status.problem())
	}
	var voters int
	var unhealthy []raft.ServerID
	for _, server := range servers {
		if server.ID == id && willVote || server.ID != id && server.Suffrage == raft.Voter {
			if voters++; !statuses[server.ID].canVote() {
				unhealthy = append(unhealthy, server.ID)
			}
		}
	}
	switch {
	case voters == 0:
		return world.Reject(world.Invalid, "the node %s is the only voter, and the quorum would be lost: add another first", id)
	case voters-len(unhealthy) <= voters/2:
		return world.Reject(world.Invalid, "the quorum would be lost: of the %d voters that would remain, %v would not be healthy; bring those back or remove them first", voters, unhealthy)
	}
	return nil
}

func (n *Node) commitChange(ctx context.Context, done, id string, start func(*raft.Raft) raft.Future) error {
	err := n.entries.await(ctx, func() raft.Future { return start(n.raft()) })
	if err == nil {
		n.logger.Info(done, "node", id)
	}
	return err
}
