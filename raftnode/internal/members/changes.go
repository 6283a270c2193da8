package members

import (
	"context"
	"encoding/json"
	"time"

	"github.com/hashicorp/raft"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/consensus"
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
func (m *Manager) Remove(ctx context.Context, id string) error {
	return m.change(ctx, change{Action: removeAction, ID: id})
}

// Promote gives a vote to a node that has caught up.
func (m *Manager) Promote(ctx context.Context, id string) error {
	return m.change(ctx, change{Action: promoteAction, ID: id})
}

// Demote makes a node a read replica, until it is promoted.
func (m *Manager) Demote(ctx context.Context, id string) error {
	return m.change(ctx, change{Action: demoteAction, ID: id})
}

// StepDown has the leader hand over to the healthy voter that is furthest on.
func (m *Manager) StepDown(ctx context.Context) error {
	return m.change(ctx, change{Action: stepDownAction})
}

// change carries c to the leader, and returns once this node can see its effect.
func (m *Manager) change(ctx context.Context, c change) error {
	ctx, cancel := context.WithTimeout(ctx, changeTimeout)
	defer cancel()
	c.Relayed = true
	// A change outlasts a write's deadline, so it keeps its own context.
	_, err := consensus.ThroughLeader(ctx, m.engine, func(_ context.Context, leadership *consensus.Leadership) (struct{}, error) {
		if leadership.Mine {
			return struct{}{}, m.reconfigure(ctx, c)
		}
		return struct{}{}, m.askChange(ctx, leadership.Leader, c)
	})
	if err == nil && !m.engine.IsRemoved() {
		// Only a courtesy: the change is made, and this node may be far behind.
		settling, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_, _ = m.options.Barrier(settling)
	}
	return err
}

func (m *Manager) askChange(ctx context.Context, of transport.Member, c change) error {
	answer, err := m.calls.Ask(ctx, of, changeCall, transport.JSON(c))
	if err != nil {
		return consensus.FromPeer(err)
	}
	var refusal *world.Rejection
	if err := json.Unmarshal(answer, &refusal); err != nil {
		return consensus.OutcomeUnknown(err)
	}
	if refusal != nil {
		return refusal
	}
	return nil
}

func (m *Manager) answerChange(ctx context.Context, question []byte) []byte {
	var c change
	err := json.Unmarshal(question, &c)
	switch {
	case err != nil:
		err = world.Reject(world.Malformed, "the node %s cannot read the change: %v", m.options.Self.ID, err)
	case c.Relayed:
		err = m.reconfigure(ctx, c)
	default:
		err = m.change(ctx, c)
	}
	return transport.JSON(consensus.AsRejection(err))
}

// reconfigure makes a change, on the leader.
func (m *Manager) reconfigure(ctx context.Context, c change) error {
	select {
	case m.reconfiguring <- struct{}{}:
		defer func() { <-m.reconfiguring }()
	case <-ctx.Done():
		return world.Reject(world.Unavailable, "another change of membership is under way")
	}
	if !m.engine.Leadership().Mine {
		return consensus.ErrNotLeader
	}
	switch c.Action {
	case joinAction:
		return m.admit(ctx, c.Member)
	case updateAction:
		return m.update(ctx, c.Member)
	case stepDownAction:
		return m.HandOver(ctx)
	case removeAction, promoteAction, demoteAction:
		return m.changeRole(ctx, c.Action, c.ID)
	}
	return world.Reject(world.Invalid, "the leader's build does not know the change %q", c.Action)
}

func (m *Manager) changeRole(ctx context.Context, action action, id string) error {
	servers := m.engine.Servers()
	server, listed := consensus.FindServer(servers, id)
	if !listed {
		return world.Reject(world.NotFound, "the cluster has no node %q", id)
	}
	votes, willVote := server.Suffrage == raft.Voter, action == promoteAction
	if votes != willVote {
		if err := checkQuorum(servers, m.Poll(ctx, servers), server.ID, willVote); err != nil {
			return err
		}
	}
	if id == m.options.Self.ID && !willVote {
		// A leader who removed itself would leave the rest to time out and elect.
		if err := m.HandOver(ctx); err != nil {
			return err
		}
		return consensus.ErrNotLeader
	}

	member := transport.MemberAt(server.Address)
	member.Joining = false
	return m.commitChange(ctx, string(action)+"d a node", id, func(r *raft.Raft) raft.Future {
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
func checkQuorum(servers []raft.Server, statuses map[raft.ServerID]Status, id raft.ServerID, willVote bool) error {
	if status := statuses[id]; willVote && !status.IsHealthy() {
		return world.Reject(world.Invalid, "the node %s is not fit to vote: %s", id, status.Summary())
	}
	var voters int
	var unhealthy []raft.ServerID
	for _, server := range servers {
		if server.ID == id && willVote || server.ID != id && server.Suffrage == raft.Voter {
			if voters++; !statuses[server.ID].CanVote() {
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

func (m *Manager) commitChange(ctx context.Context, done, id string, start func(*raft.Raft) raft.Future) error {
	err := m.engine.Await(ctx, start)
	if err == nil {
		m.options.Logger.Info(done, "node", id)
	}
	return err
}
