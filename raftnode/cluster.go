package raftnode

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/transport"
)

// statusTimeout is how long a member may take to say how it is.
const statusTimeout = 2 * time.Second

// A Cluster is the membership as one node sees it.
type Cluster struct {
	ID     string   `json:"id"`
	Leader string   `json:"leader"` // empty if the node knows none
	Nodes  []Member `json:"nodes"`  // in order of id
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
}

// status is what a node says of itself. A build that lacks a field leaves it zero.
type status struct {
	Seq     world.Seq
	Problem string // why it is not ready

	Condition Condition
	Detail    string // of the condition
	Unfitness unfitness
	Disputed  bool // it serves nothing, and still votes
	Sound     bool // it would give a copy of its state
	Claiming  bool // it is its turn to be repaired
	Leads     bool

	answered bool
}

func (f *findings) status() status {
	own := status{Unfitness: f.unfitness(), Disputed: f.disputed != "", Sound: f.isSound(), Claiming: f.claiming, answered: true}
	own.Condition, own.Detail = f.condition()
	return own
}

func (s status) isHealthy() bool { return s.Problem == "" && s.Condition != Damaged }
func (s status) canVote() bool   { return s.answered && s.Problem == "" || s.Disputed }

func (s status) problem() string {
	if s.Problem != "" && (s.Condition == DiskLow || s.Condition == Clock) {
		return s.Problem + "; " + s.Detail
	}
	return cmp.Or(s.Detail, s.Problem)
}

// servers returns the latest membership, committed or not. It must not be changed.
func (n *Node) servers() []raft.Server {
	return n.raft().GetConfiguration().Configuration().Servers
}

func findServer(servers []raft.Server, id string) (raft.Server, bool) {
	for _, server := range servers {
		if string(server.ID) == id {
			return server, true
		}
	}
	return raft.Server{}, false
}

// others returns a copy of servers, less this node.
func (n *Node) others(servers []raft.Server) []raft.Server {
	return slices.DeleteFunc(slices.Clone(servers), func(s raft.Server) bool { return string(s.ID) == n.self.ID })
}

func (n *Node) votes(servers []raft.Server) bool {
	own, listed := findServer(servers, n.self.ID)
	return listed && own.Suffrage == raft.Voter
}

func countVoters(servers []raft.Server) (voters int) {
	for _, server := range servers {
		if server.Suffrage == raft.Voter {
			voters++
		}
	}
	return voters
}

func (n *Node) votesAlone() bool {
	servers := n.servers()
	return n.votes(servers) && countVoters(servers) == 1
}

func (n *Node) isRemoved() bool {
	_, listed := findServer(n.servers(), n.self.ID)
	return !listed && n.caughtUp.Load() || n.disowned.Load()
}

// Cluster asks every member how it is. It needs no leader and no quorum.
func (n *Node) Cluster(ctx context.Context) (Cluster, error) {
	servers := n.servers()
	statuses := n.poll(ctx, servers)
	var furthest world.Seq
	for _, status := range statuses {
		furthest = max(furthest, status.Seq)
	}
	cluster := Cluster{ID: n.cluster, Leader: n.reign.Load().leader.ID, Nodes: []Member{}}
	for _, server := range servers {
		listed, status := n.port.Locate(transport.MemberAt(server.Address)), statuses[server.ID]
		if listed.Instance == n.self.Instance {
			listed.Raft, listed.HTTP = n.self.Raft, n.self.HTTP
		}
		member := Member{
			ID: listed.ID, HTTP: listed.HTTP, Raft: listed.Raft, Voter: server.Suffrage == raft.Voter, Joining: listed.Joining,
			Format: listed.Format, Seq: status.Seq, Healthy: status.isHealthy(), Problem: status.problem(), Condition: status.Condition,
		}
		if status.answered {
			member.Lag = uint64(furthest - status.Seq)
		}
		cluster.Nodes = append(cluster.Nodes, member)
	}
	slices.SortFunc(cluster.Nodes, func(a, b Member) int { return strings.Compare(a.ID, b.ID) })
	return cluster, ctx.Err()
}

// poll asks all servers at once.
func (n *Node) poll(ctx context.Context, servers []raft.Server) map[raft.ServerID]status {
	answers := make([]status, len(servers))
	var asking sync.WaitGroup
	for i, server := range servers {
		asking.Go(func() { answers[i] = n.statusOf(ctx, transport.MemberAt(server.Address)) })
	}
	asking.Wait()
	statuses := make(map[raft.ServerID]status, len(servers))
	for i, server := range servers {
		statuses[server.ID] = answers[i]
	}
	return statuses
}

func (n *Node) statusOf(ctx context.Context, member transport.Member) status {
	if member.Instance == n.self.Instance {
		return n.status()
	}
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	answer := status{answered: true}
	text, err := n.calls.Ask(ctx, member, statusCall, nil)
	if err == nil {
		err = json.Unmarshal(text, &answer)
	}
	if err != nil {
		return status{Problem: err.Error()}
	}
	return answer
}

func (n *Node) status() status {
	own := n.health.now().status()
	own.Seq, own.Leads = n.machine.Seq(), n.reign.Load().mine
	own.Sound = own.Sound && own.Seq > 0
	if n.draining.Load() || n.installing.Load() {
		own.Unfitness = unableToLead
	}
	if lacking := n.Ready(); lacking != nil {
		own.Problem = lacking.Error()
	}
	return own
}

func (n *Node) answerStatus(context.Context, []byte) []byte { return mustJSON(n.status()) }

// mustJSON encodes a struct of plain fields, which cannot fail.
func mustJSON(value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}
