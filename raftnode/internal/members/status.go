package members

import (
	"cmp"
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/archiver"
	"example.com/cadastre/raftnode/internal/findings"
	"example.com/cadastre/raftnode/internal/transport"
)

// StatusTimeout is how long a member may take to say how it is.
const StatusTimeout = 2 * time.Second

// A Status is what a node says of itself. A build that lacks a field leaves it zero.
type Status struct {
	Seq     world.Seq
	Problem string // why it is not ready

	Condition findings.Condition
	Detail    string // of the condition
	Unfitness findings.Unfitness
	Disputed  bool // it serves nothing, and still votes
	Sound     bool // it would give a copy of its state
	Claiming  bool // it is its turn to be repaired
	Leads     bool
	Repairs   uint64 // since it started

	NewSecret string    // the fingerprint of the secret that is to replace the one in use
	Rotated   world.Seq // the last rotation that is in force at the node, and on its disk

	Archive *archiver.Status `json:",omitempty"`

	Answered bool `json:"-"`
}

// StatusOf returns as much of a Status as follows from the findings.
func StatusOf(f *findings.Findings) Status {
	own := Status{Unfitness: f.Unfitness(), Disputed: f.Disputed != "", Sound: f.IsSound(), Claiming: f.Claiming, Repairs: f.Repairs, Answered: true}
	own.Condition, own.Detail = f.Condition()
	return own
}

// IsHealthy reports whether the node is ready, and knows of no damage.
func (s Status) IsHealthy() bool { return s.Problem == "" && s.Condition != findings.Damaged }

// CanVote reports whether the node counts towards a quorum.
func (s Status) CanVote() bool { return s.Answered && s.Problem == "" || s.Disputed }

// Summary says what is wrong with the node, if anything is.
func (s Status) Summary() string {
	if s.Problem != "" && (s.Condition == findings.DiskLow || s.Condition == findings.Clock) {
		return s.Problem + "; " + s.Detail
	}
	if s.Archive != nil && s.Archive.Problem != "" {
		return cmp.Or(s.Detail, s.Problem, "archiving is held up: "+s.Archive.Problem)
	}
	return cmp.Or(s.Detail, s.Problem)
}

// Poll asks all servers at once.
func (m *Manager) Poll(ctx context.Context, servers []raft.Server) map[raft.ServerID]Status {
	return poll(servers, func(member transport.Member) Status { return m.statusOf(ctx, member) })
}

// PollPeers is Poll for servers other than this node.
func PollPeers(ctx context.Context, calls *transport.Calls, peers []raft.Server) map[raft.ServerID]Status {
	return poll(peers, func(member transport.Member) Status { return askStatus(ctx, calls, member) })
}

func poll(servers []raft.Server, ask func(transport.Member) Status) map[raft.ServerID]Status {
	answers := make([]Status, len(servers))
	var asking sync.WaitGroup
	for i, server := range servers {
		asking.Go(func() { answers[i] = ask(transport.MemberAt(server.Address)) })
	}
	asking.Wait()
	statuses := make(map[raft.ServerID]Status, len(servers))
	for i, server := range servers {
		statuses[server.ID] = answers[i]
	}
	return statuses
}

func (m *Manager) statusOf(ctx context.Context, member transport.Member) Status {
	if member.Instance == m.options.Self.Instance {
		return m.options.Status()
	}
	return askStatus(ctx, m.calls, member)
}

func queryStatus(ctx context.Context, calls *transport.Calls, member transport.Member) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, StatusTimeout)
	defer cancel()
	return calls.Query(ctx, member, statusCall, nil)
}

func askStatus(ctx context.Context, calls *transport.Calls, member transport.Member) Status {
	answer := Status{Answered: true}
	text, err := queryStatus(ctx, calls, member)
	if err == nil {
		err = json.Unmarshal(text, &answer)
	}
	if err != nil {
		return Status{Problem: err.Error()}
	}
	return answer
}

// AnswerStatus returns the one call that even a node with no open data answers.
func AnswerStatus(own func() Status) map[string]transport.Handler {
	return map[string]transport.Handler{statusCall: func(context.Context, []byte) []byte { return transport.JSON(own()) }}
}
