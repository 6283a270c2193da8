package raftnode

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/raft"
	"golang.org/x/time/rate"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/transport"
)

const (
	// A new node keeps trying, for it may have been started before the node that it joins.
	joinReminderInterval = 30 * time.Second
	joinRetryInterval    = 250 * time.Millisecond
	membershipInterval   = 100 * time.Millisecond
	announceInterval     = time.Second
)

// findCluster asks about the cluster that the node is told to join. A node that
// is a member already does without an answer.
func (n *Node) findCluster(ctx context.Context, blank bool) (cluster Cluster, err error) {
	switch {
	case n.config.Join == nil:
		return Cluster{}, nil
	case n.dir.Identity.Founding:
		return Cluster{}, fmt.Errorf("%s was restored or recovered, and starts a cluster of its own: leave out --join, or join with an empty directory", n.dir.Path)
	case blank:
		err = n.persist(ctx, func(ctx context.Context) (err error) {
			if cluster, err = n.config.Join(ctx); errors.Is(err, ErrNoCluster) {
				return nil
			}
			if err == nil && len(cluster.Nodes) == 0 {
				err = errors.New("that node has not joined a cluster itself")
			}
			return err
		})
		return cluster, err
	}
	ctx, cancel := context.WithTimeout(ctx, statusTimeout+time.Second)
	defer cancel()
	cluster, err = n.config.Join(ctx)
	switch own := n.dir.Identity.Cluster; {
	case isFinal(err):
		return Cluster{}, fmt.Errorf("cannot join: %w", err)
	case err != nil:
		n.logger.Info("no answer from the node to join; starting with the members already known", "error", err)
	case cluster.ID != own:
		return Cluster{}, fmt.Errorf("cannot join: %s holds a node of another cluster (%s, not %s); join with an empty directory, or leave out --join", n.dir.Path, own, cluster.ID)
	}
	return cluster, nil
}

// isFinal reports whether err is a refusal that asking again would not change.
func isFinal(err error) bool {
	return hasCode(err, world.Unauthenticated) || hasCode(err, world.Invalid) || hasCode(err, world.Malformed)
}

// persist repeats a step of joining until it succeeds or is refused.
func (n *Node) persist(ctx context.Context, step func(context.Context) error) error {
	reminders := rate.Sometimes{Interval: joinReminderInterval}
	for {
		err := step(ctx)
		switch {
		case err == nil:
			return nil
		case isFinal(err):
			return fmt.Errorf("cannot join: %w", err)
		case ctx.Err() != nil:
			return fmt.Errorf("cannot join: %w (%w)", err, ctx.Err())
		}
		reminders.Do(func() { n.logger.Info("cannot join yet; trying again", "error", err) })
		select {
		case <-time.After(joinRetryInterval):
		case <-ctx.Done():
		}
	}
}

// join asks a cluster to admit this node.
func (n *Node) join(ctx context.Context, cluster Cluster) error {
	return n.persist(ctx, func(ctx context.Context) error {
		return n.announce(ctx, joinAction, append(contacts(cluster), n.port.Heard()...))
	})
}

// contacts lists whom to ask, the healthy first.
func contacts(cluster Cluster) (members []transport.Member) {
	for _, healthy := range []bool{true, false} {
		for _, node := range cluster.Nodes {
			if node.Healthy == healthy {
				members = append(members, transport.Member{Raft: node.Raft})
			}
		}
	}
	return members
}

// announce tells the leader about this node, through the first member who can.
func (n *Node) announce(ctx context.Context, action action, through []transport.Member) error {
	self := n.self
	self.Joining = !n.config.NonVoter
	err := errNoLeader
	for _, member := range through {
		if member.Raft == n.self.Raft {
			continue
		}
		ctx, cancel := context.WithTimeout(ctx, changeTimeout)
		err = n.askChange(ctx, member, change{Action: action, Member: self})
		cancel()
		if err == nil || isFinal(err) || hasCode(err, world.NotFound) {
			break
		}
	}
	return err
}

// admit adds a node as a non-voter: a voter that holds nothing yet would stall
// every write whose quorum needs it.
func (n *Node) admit(ctx context.Context, newcomer transport.Member) error {
	servers := n.servers()
	holder, taken := findServer(servers, newcomer.ID)
	switch held := transport.MemberAt(holder.Address); {
	case taken && held.Instance == newcomer.Instance:
		return n.update(ctx, newcomer)
	case taken && n.isLive(ctx, holder):
		return world.Reject(world.Invalid, "the id %s belongs to a live member, at %s: choose another with --id", newcomer.ID, held.Raft)
	}
	if err := n.checkBuild(newcomer); err != nil {
		return err
	}
	if status := n.statusOf(ctx, newcomer); !status.answered {
		return world.Reject(world.Invalid, "the leader cannot call this node back (%s): give an address that it can reach with --advertise-raft", status.Problem)
	}
	if taken {
		// The newcomer has none of the entries that the id's vote stood for.
		if err := n.changeRole(ctx, removeAction, newcomer.ID); err != nil {
			return err
		}
	}
	return n.commitChange(ctx, "admitted a node", newcomer.ID, func(r *raft.Raft) raft.Future {
		return r.AddNonvoter(raft.ServerID(newcomer.ID), newcomer.Address(), 0, 0)
	})
}

func (n *Node) isLive(ctx context.Context, server raft.Server) bool {
	if n.statusOf(ctx, transport.MemberAt(server.Address)).answered {
		return true
	}
	// It may only be slow to answer, so it must also be missing heartbeats.
	time.Sleep(n.config.ElectionTimeout)
	_, live := n.transport.Matched(server.ID, n.config.ElectionTimeout)
	return live
}

// update records a member's new addresses or build. Its role stays.
func (n *Node) update(ctx context.Context, member transport.Member) error {
	server, listed := findServer(n.servers(), member.ID)
	recorded := transport.MemberAt(server.Address)
	if !listed || recorded.Instance != member.Instance {
		return world.Reject(world.NotFound, "the node %s has been removed from the cluster", member.ID)
	}
	if member.Joining = recorded.Joining; member == recorded || member.Moves < recorded.Moves {
		return nil
	}
	if err := n.checkBuild(member); err != nil {
		return err
	}
	return n.commitChange(ctx, "updated a node's record", member.ID, func(r *raft.Raft) raft.Future {
		return r.AddNonvoter(server.ID, member.Address(), 0, 0) // leaves a voter its vote
	})
}

// keepMembership keeps this node's record true and, on the leader, gives
// newcomers their votes. A node that restarts with a cluster to join asks for
// admission once, in case it was removed.
func (n *Node) keepMembership(rejoining Cluster) {
	var announced time.Time
	n.every(membershipInterval, func() {
		reign := n.reign.Load()
		if reign.hasLeader() {
			n.disowned.Store(false)
		}
		if reign.mine {
			rejoining = Cluster{}
			n.tendMembers()
			return
		}
		if time.Since(announced) < announceInterval {
			return
		}
		var err error
		switch {
		case rejoining.ID != "":
			if err = n.announce(n.alive, joinAction, contacts(rejoining)); err == nil || isFinal(err) {
				rejoining = Cluster{}
			}
		case !n.isRecorded():
			err = n.announce(n.alive, updateAction, n.members())
		case !reign.hasLeader():
			// Raft tries only once to tell a node of its own removal.
			err = n.announce(reign.current, updateAction, n.members())
			n.disowned.Store(hasCode(err, world.NotFound))
		default:
			return
		}
		announced = time.Now()
		if isFinal(err) || hasCode(err, world.NotFound) {
			n.logger.Warn("this node is outside its cluster: stop it, or restart it with --join", "reason", err)
			announced = announced.Add(time.Minute)
		}
	})
}

func (n *Node) members() (members []transport.Member) {
	for _, server := range n.servers() {
		members = append(members, transport.MemberAt(server.Address))
	}
	return members
}

// isRecorded reports whether the membership describes this node as it is.
func (n *Node) isRecorded() bool {
	server, _ := findServer(n.servers(), n.self.ID)
	recorded := transport.MemberAt(server.Address)
	recorded.Joining = false
	return recorded == n.self
}

// tendMembers leaves whatever fails to the next round.
func (n *Node) tendMembers() {
	ctx, cancel := context.WithTimeout(n.alive, changeTimeout)
	defer cancel()
	if !n.isRecorded() {
		_ = n.reconfigure(ctx, change{Action: updateAction, Member: n.self})
	}
	for _, member := range n.members() {
		_, live := n.transport.Matched(raft.ServerID(member.ID), n.config.ElectionTimeout)
		if member.Joining && live && n.statusOf(ctx, member).isHealthy() {
			_ = n.reconfigure(ctx, change{Action: promoteAction, ID: member.ID})
		}
	}
}
