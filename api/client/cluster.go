package client

import (
	"context"
	"io"
	"net/http"
)

// A Cluster is the membership as one node sees it.
type Cluster struct {
	ID     string   `json:"id"`
	Leader string   `json:"leader"` // empty if that node knows none
	Nodes  []Member `json:"nodes"`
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
	// Format is the newest kind of Raft entry that the node's build applies.
	Format int `json:"format"`
	// Seq is the node's newest event, and Lag how many more the furthest node
	// has. Both are 0 for a node that does not answer.
	Seq uint64 `json:"seq"`
	Lag uint64 `json:"lag"`
	// Healthy means that the node answers and is ready. Problem says why
	// not, or what is wrong with a node that serves all the same.
	Healthy bool   `json:"healthy"`
	Problem string `json:"problem,omitempty"`
	// Condition names the problem, if it is one of those that a program may act on.
	Condition Condition `json:"condition,omitempty"`
	// Unreachable marks a node that did not answer. Problem is then the error of the call to it.
	Unreachable bool `json:"unreachable,omitzero"`
	// Repairs counts those that the node has finished since it started.
	Repairs uint64 `json:"repairs,omitzero"`
	// NewSecret is a fingerprint of the secret that the node holds ready for [Client.RotateSecret], if any.
	NewSecret string `json:"new_secret,omitempty"`
	// Archive is zero for a node that has no archive, and needs none.
	Archive ArchiveStatus `json:"archive,omitzero"`
}

// An ArchiveStatus is how archiving goes at one node.
type ArchiveStatus struct {
	// ArchivedSeq is the last event of the sealed segments, and OldestLocalSeq the first that the node holds itself.
	ArchivedSeq    uint64 `json:"archived_seq"`
	OldestLocalSeq uint64 `json:"oldest_local_seq"`
	// LagSeconds is how long ago the archive was last seen to have every event. Only the leader knows it.
	LagSeconds float64 `json:"lag_seconds,omitzero"`
	Problem    string  `json:"problem,omitzero"`
}

// A Condition is something that is wrong with a node. Later versions may add more.
type Condition string

// The conditions.
const (
	Diverged  Condition = "diverged"  // its history or its views differ from its peers'
	Damaged   Condition = "damaged"   // some of what it stores cannot be read
	Repairing Condition = "repairing" // it is taking a copy from a sound peer
	DiskLow   Condition = "disk_low"  // it has less room than it is told to keep
	Clock     Condition = "clock"     // its clock is far from its peers', or behind log time
)

// Node finds a member by its id.
func (c Cluster) Node(id string) (Member, bool) {
	for _, member := range c.Nodes {
		if member.ID == id {
			return member, true
		}
	}
	return Member{}, false
}

// Cluster returns the members and their health. It needs an admin's token, and no quorum.
func (c *Client) Cluster(ctx context.Context) (Cluster, error) {
	return call[Cluster](ctx, c, request{method: http.MethodGet, path: "/v1/cluster"})
}

// RemoveNode takes a node out of the cluster. Like [Client.PromoteNode] and
// [Client.DemoteNode] it fails with [ErrInvalid] if the quorum would be lost.
func (c *Client) RemoveNode(ctx context.Context, id string) (Cluster, error) {
	return c.changeCluster(ctx, http.MethodDelete, route("/v1/cluster/nodes/%s", id))
}

// PromoteNode gives a vote to a node that has caught up.
func (c *Client) PromoteNode(ctx context.Context, id string) (Cluster, error) {
	return c.changeCluster(ctx, http.MethodPost, route("/v1/cluster/nodes/%s/promote", id))
}

// DemoteNode makes a node a read replica.
func (c *Client) DemoteNode(ctx context.Context, id string) (Cluster, error) {
	return c.changeCluster(ctx, http.MethodPost, route("/v1/cluster/nodes/%s/demote", id))
}

// StepDown has the leader hand over to another voter.
func (c *Client) StepDown(ctx context.Context) (Cluster, error) {
	return c.changeCluster(ctx, http.MethodPost, "/v1/cluster/step-down")
}

func (c *Client) changeCluster(ctx context.Context, method, path string) (Cluster, error) {
	return call[Cluster](ctx, c, request{method: method, path: path, changes: true, patient: true})
}

// A Rotation is what came of [Client.RotateSecret].
type Rotation struct {
	// Seq is the event key_rotated, and Key verifies the checkpoints from there on.
	Seq uint64 `json:"seq"`
	Key string `json:"key"`
	// Repeated means that no node had a new secret, and the event is an earlier one.
	Repeated bool `json:"repeated"`
	// Behind names the members that were not seen to apply the event. Each takes old tokens until it does.
	Behind []string `json:"behind"`
}

// RotateSecret retires the cluster's old secret, and every token that it has signed. It
// fails with [ErrInvalid] unless all members run with the same new secret beside the old.
// It is safe to repeat, with a token of the new secret.
func (c *Client) RotateSecret(ctx context.Context) (Rotation, error) {
	return call[Rotation](ctx, c, request{method: http.MethodPost, path: "/v1/cluster/rotate", changes: true, patient: true})
}

// Backup streams a backup of the world as of one moment, for "cadastre restore".
// The caller closes it. A stream that breaks off ends with an error.
func (c *Client) Backup(ctx context.Context, options ...CallOption) (io.ReadCloser, error) {
	backup := newRead("/v1/backup", nil, options...)
	backup.patient = true
	return c.download(ctx, backup)
}
