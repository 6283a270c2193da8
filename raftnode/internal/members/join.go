package members

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/hashicorp/raft"
	"golang.org/x/time/rate"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/consensus"
	"example.com/cadastre/raftnode/internal/transport"
)

const (
	// A new node keeps trying, for it may have been started before the node that it joins.
	joinReminderInterval = 30 * time.Second
	joinRetryInterval    = 250 * time.Millisecond
	membershipInterval   = 100 * time.Millisecond
	announceInterval     = time.Second
)

// IsFinal reports whether err is a refusal that asking again would not change.
func IsFinal(err error) bool {
	return consensus.HasCode(err, world.Unauthenticated) || consensus.HasCode(err, world.Invalid) || consensus.HasCode(err, world.Malformed)
}

// Persist repeats a step of joining until it succeeds or is refused.
func Persist(ctx context.Context, logger *slog.Logger, step func(context.Context) error) error {
	reminders := rate.Sometimes{Interval: joinReminderInterval}
	for {
		err := step(ctx)
		switch {
		case err == nil:
			return nil
		case IsFinal(err):
			return fmt.Errorf("cannot join: %w", err)
		case ctx.Err() != nil:
			return fmt.Errorf("cannot join: %w (%w)", err, ctx.Err())
		}
		reminders.Do(func() { logger.Info("cannot join yet; trying again", "error", err) })
		select {
		case <-time.After(joinRetryInterval):
		case <-ctx.Done():
		}
	}
}

// Join asks a cluster to admit this node, through any of the members that contacts returns.
func (m *Manager) Join(ctx context.Context, contacts func() []transport.Member) error {
	return Persist(ctx, m.options.Logger, func(ctx context.Context) error { return m.announce(ctx, joinAction, contacts()) })
}

// announce tells the leader about this node, through the first member who can.
func (m *Manager) announce(ctx context.Context, action action, through []transport.Member) error {
	self := m.options.Self
	self.Joining = !m.options.NonVoter
	err := consensus.ErrNoLeader
	for _, member := range through {
		if member.Raft == m.options.Self.Raft {
			continue
		}
		ctx, cancel := context.WithTimeout(ctx, changeTimeout)
		err = m.askChange(ctx, member, change{Action: action, Member: self})
		cancel()
		if err == nil || IsFinal(err) || consensus.HasCode(err, world.NotFound) {
			break
		}
	}
	return err
}

// admit adds a node as a non-voter: a voter that holds nothing yet would stall
// every write whose quorum needs it.
func (m *Manager) admit(ctx context.Context, newcomer transport.Member) error {
	servers := m.engine.Servers()
	holder, taken := consensus.FindServer(servers, newcomer.ID)
	switch held := transport.MemberAt(holder.Address); {
	case taken && held.Instance == newcomer.Instance:
		return m.update(ctx, newcomer)
	case taken && m.isLive(ctx, holder):
		return world.Reject(world.Invalid, "the id %s belongs to a live member, at %s: choose another with --id", newcomer.ID, held.Raft)
	}
	if err := m.engine.CheckBuild(newcomer); err != nil {
		return err
	}
	if err := m.callBack(ctx, newcomer); err != nil {
		return err
	}
	if taken {
		// The newcomer has none of the entries that the id's vote stood for.
		if err := m.changeRole(ctx, removeAction, newcomer.ID); err != nil {
			return err
		}
	}
	return m.commitChange(ctx, "admitted a node", newcomer.ID, func(r *raft.Raft) raft.Future {
		return r.AddNonvoter(raft.ServerID(newcomer.ID), newcomer.Address(), 0, 0)
	})
}

// callBack refuses a newcomer for good only if no connection can be made. Once one is, the address is right.
func (m *Manager) callBack(ctx context.Context, newcomer transport.Member) error {
	_, err := queryStatus(ctx, m.calls, newcomer)
	if _, unreached := errors.AsType[*transport.UnreachedError](err); unreached {
		return world.Reject(world.Invalid, "the leader cannot call this node back (%v): give an address that it can reach with --advertise-raft", err)
	}
	if err != nil {
		return world.Reject(world.Unavailable, "the leader called this node back, and got no answer: %v", err)
	}
	return nil
}

func (m *Manager) isLive(ctx context.Context, server raft.Server) bool {
	if m.statusOf(ctx, transport.MemberAt(server.Address)).Answered {
		return true
	}
	// It may only be slow to answer, so it must also be missing heartbeats.
	time.Sleep(m.options.ElectionTimeout)
	_, live := m.engine.Matched(server.ID)
	return live
}

// update records a member's new addresses or build. Its role stays.
func (m *Manager) update(ctx context.Context, member transport.Member) error {
	server, listed := consensus.FindServer(m.engine.Servers(), member.ID)
	recorded := transport.MemberAt(server.Address)
	if !listed || recorded.Instance != member.Instance {
		return world.Reject(world.NotFound, "the node %s has been removed from the cluster", member.ID)
	}
	if member.Joining = recorded.Joining; member == recorded || member.Moves < recorded.Moves {
		return nil
	}
	if err := m.engine.CheckBuild(member); err != nil {
		return err
	}
	return m.commitChange(ctx, "updated a node's record", member.ID, func(r *raft.Raft) raft.Future {
		return r.AddNonvoter(server.ID, member.Address(), 0, 0) // leaves a voter its vote
	})
}

// Keep keeps this node's record true and, on the leader, gives
// newcomers their votes. A node that restarts with a cluster to join asks for
// admission once, in case it was removed.
func (m *Manager) Keep(rejoining []transport.Member) {
	var announced time.Time
	m.tasks.Every(membershipInterval, func() {
		leadership := m.engine.Leadership()
		if leadership.HasLeader() && m.IsRecorded() {
			m.engine.Disowned.Store(false)
		}
		if leadership.Mine {
			rejoining = nil
			m.tendMembers()
			return
		}
		if time.Since(announced) < announceInterval {
			return
		}
		var err error
		switch {
		case rejoining != nil:
			if err = m.announce(m.tasks.Alive, joinAction, rejoining); err == nil || IsFinal(err) {
				rejoining = nil
			}
		case !m.IsRecorded():
			err = m.announce(m.tasks.Alive, updateAction, m.members())
		case !leadership.HasLeader():
			// Raft tries only once to tell a node of its own removal.
			err = m.announce(leadership.Current, updateAction, m.members())
		default:
			return
		}
		announced = time.Now()
		m.engine.Disowned.Store(consensus.HasCode(err, world.NotFound))
		if IsFinal(err) || consensus.HasCode(err, world.NotFound) {
			m.options.Logger.Warn("this node is outside its cluster: stop it, or restart it with --join", "reason", err)
			announced = announced.Add(time.Minute)
		}
	})
}

func (m *Manager) members() (members []transport.Member) {
	for _, server := range m.engine.Servers() {
		members = append(members, transport.MemberAt(server.Address))
	}
	return members
}

// IsRecorded reports whether the membership describes this node as it is.
func (m *Manager) IsRecorded() bool {
	server, _ := consensus.FindServer(m.engine.Servers(), m.options.Self.ID)
	recorded := transport.MemberAt(server.Address)
	recorded.Joining = false
	return recorded == m.options.Self
}

// tendMembers leaves whatever fails to the next round.
func (m *Manager) tendMembers() {
	ctx, cancel := context.WithTimeout(m.tasks.Alive, changeTimeout)
	defer cancel()
	if !m.IsRecorded() {
		_ = m.reconfigure(ctx, change{Action: updateAction, Member: m.options.Self})
	}
	for _, member := range m.members() {
		_, live := m.engine.Matched(raft.ServerID(member.ID))
		if member.Joining && live && m.statusOf(ctx, member).IsHealthy() {
			_ = m.reconfigure(ctx, change{Action: promoteAction, ID: member.ID})
		}
	}
}

// RecordSelf brings this node's record up to date, while it takes over the lead. Keep tries again after a failure.
func (m *Manager) RecordSelf(ctx context.Context) {
	if !m.IsRecorded() {
		_ = m.update(ctx, m.options.Self)
	}
}
