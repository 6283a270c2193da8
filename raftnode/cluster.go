package raftnode

import (
	"context"
	"slices"
	"strings"

	"github.com/hashicorp/raft"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/findings"
	"example.com/cadastre/raftnode/internal/members"
	"example.com/cadastre/raftnode/internal/transport"
)

// A Cluster is the membership as one node sees it.
type Cluster struct {
	ID     string   `json:"id"`
	Leader string   `json:"leader"` // empty if the node knows none
	Nodes  []Member `json:"nodes"`  // in order of id
	// AnsweredBy is the id of the node whose view this is.
	AnsweredBy string `json:"answered_by,omitempty"`
}

// A Member is one node of a cluster.
type Member struct {
	ID    string `json:"id"`
	HTTP  string `json:"http"`
	Raft  string `json:"raft"`
	Voter bool   `json:"voter"`
	// Joining marks a node that gets its vote once it has caught up.
	Joining bool `json:"joining"`
	// Format is the newest kind of entry that the node's build applies.
	Format int `json:"format"`
	// Seq is the node's newest event, and Lag how many more the furthest node
	// has. Both are 0 for a node that does not answer.
	Seq world.Seq `json:"seq"`
	Lag uint64    `json:"lag"`
	// Healthy means that the node answers, is ready and knows of no damage.
	// Problem says why not, or what else needs the operator.
	Healthy bool   `json:"healthy"`
	Problem string `json:"problem,omitempty"`
	// Condition names the problem, if it is one of those that a program may act on.
	Condition Condition `json:"condition,omitempty"`
	// Unreachable marks a node that did not answer. Problem is then the error of the call to it.
	Unreachable bool `json:"unreachable,omitzero"`
	// Repairs counts those that the node has finished since it started.
	Repairs uint64 `json:"repairs,omitzero"`
	// NewSecret is a fingerprint of the secret that the node holds ready for [Node.Rotate], if any.
	NewSecret string `json:"new_secret,omitempty"`
	// Archive is zero for a node that has no archive, and needs none.
	Archive ArchiveStatus `json:"archive,omitzero"`
}

// A Condition is something that is wrong with a node.
type Condition string

// The conditions.
const (
	Diverged  Condition = "diverged"  // its history or its views differ from its peers'
	Damaged   Condition = "damaged"   // some of what it stores cannot be read
	Repairing Condition = "repairing" // it is taking a copy from a sound peer
	DiskLow   Condition = "disk_low"  // it has less room than it is told to keep
	Clock     Condition = "clock"     // its clock is far from its peers', or behind log time
)

// Cluster asks every member how it is. It needs no leader and no quorum.
func (n *Node) Cluster(ctx context.Context) (Cluster, error) {
	servers := n.engine.Servers()
	statuses := n.members.Poll(ctx, servers)
	var furthest world.Seq
	for _, status := range statuses {
		furthest = max(furthest, status.Seq)
	}
	cluster := Cluster{ID: n.cluster, Leader: n.engine.Leadership().Leader.ID, Nodes: []Member{}, AnsweredBy: n.self.ID}
	for _, server := range servers {
		listed, status := n.port.Locate(transport.MemberAt(server.Address)), statuses[server.ID]
		if listed.Instance == n.self.Instance {
			listed.Raft, listed.HTTP = n.self.Raft, n.self.HTTP
		}
		member := Member{
			ID: listed.ID, HTTP: listed.HTTP, Raft: listed.Raft, Voter: server.Suffrage == raft.Voter, Joining: listed.Joining,
			Format: listed.Format, Seq: status.Seq, Healthy: status.IsHealthy(), Problem: status.Summary(), Condition: Condition(status.Condition),
			Unreachable: !status.Answered, Repairs: status.Repairs, NewSecret: status.NewSecret,
		}
		if status.Archive != nil {
			member.Archive = ArchiveStatus(*status.Archive)
		}
		if status.Answered {
			member.Lag = uint64(furthest - status.Seq)
		}
		cluster.Nodes = append(cluster.Nodes, member)
	}
	slices.SortFunc(cluster.Nodes, func(a, b Member) int { return strings.Compare(a.ID, b.ID) })
	return cluster, ctx.Err()
}

// Remove takes a node out of the cluster. Like Promote and Demote it may be
// called on any node, and refuses a change after which the healthy voters would
// be no majority.
func (n *Node) Remove(ctx context.Context, id string) error {
	return n.members.Remove(ctx, id)
}

// Promote gives a vote to a node that has caught up.
func (n *Node) Promote(ctx context.Context, id string) error {
	return n.members.Promote(ctx, id)
}

// Demote makes a node a read replica, until it is promoted.
func (n *Node) Demote(ctx context.Context, id string) error {
	return n.members.Demote(ctx, id)
}

// StepDown has the leader hand over to the healthy voter that is furthest on.
func (n *Node) StepDown(ctx context.Context) error {
	return n.members.StepDown(ctx)
}

// status is what this node tells its peers of itself.
func (n *Node) status() members.Status {
	found := n.findings.Now()
	own := members.StatusOf(found)
	own.Seq, own.Leads = n.storage.Machine.Seq(), n.engine.Leadership().Mine
	own.Sound, own.Archive = own.Sound && own.Seq > 0, n.archiveStatus()
	own.NewSecret, own.Rotated = n.Keys().Next.fingerprint(), world.Seq(n.keyring.synced.Load())
	if found.Draining || n.engine.Installing() {
		own.Unfitness = findings.UnableToLead
	}
	if lacking := n.Ready(); lacking != nil {
		own.Problem = lacking.Error()
	}
	return own
}
