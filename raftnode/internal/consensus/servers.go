package consensus

import (
	"slices"

	"github.com/hashicorp/raft"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/machine"
	"example.com/cadastre/raftnode/internal/transport"
)

// Servers returns the latest membership, committed or not. It must not be changed.
func (e *Engine) Servers() []raft.Server {
	return e.Raft().GetConfiguration().Configuration().Servers
}

// FindServer returns the one with the given id.
func FindServer(servers []raft.Server, id string) (raft.Server, bool) {
	for _, server := range servers {
		if string(server.ID) == id {
			return server, true
		}
	}
	return raft.Server{}, false
}

// Others returns a copy of servers, less this node.
func (e *Engine) Others(servers []raft.Server) []raft.Server {
	return slices.DeleteFunc(slices.Clone(servers), func(s raft.Server) bool { return string(s.ID) == e.options.Self.ID })
}

// Votes reports whether this node is a voter among servers.
func (e *Engine) Votes(servers []raft.Server) bool {
	own, listed := FindServer(servers, e.options.Self.ID)
	return listed && own.Suffrage == raft.Voter
}

// CountVoters counts those with a vote.
func CountVoters(servers []raft.Server) (voters int) {
	for _, server := range servers {
		if server.Suffrage == raft.Voter {
			voters++
		}
	}
	return voters
}

// VotesAlone reports whether this node is the only voter.
func (e *Engine) VotesAlone() bool {
	servers := e.Servers()
	return e.Votes(servers) && CountVoters(servers) == 1
}

// IsRemoved reports whether the cluster has taken this node out.
func (e *Engine) IsRemoved() bool {
	_, listed := FindServer(e.Servers(), e.options.Self.ID)
	return !listed && e.CaughtUp.Load() || e.Disowned.Load()
}

// Format returns the format to stamp an entry with: the newest that every member
// knows. It never falls, because CheckBuild lets in no member that knows less.
func (e *Engine) Format() byte {
	if e.storage.Dir.Format() == machine.Format {
		return machine.Format // which spares reading the members
	}
	known := machine.Format
	for _, server := range e.Servers() {
		known = min(known, transport.MemberAt(server.Address).Format)
	}
	return byte(max(known, 1))
}

// CheckBuild refuses a member that would make the format fall.
func (e *Engine) CheckBuild(member transport.Member) error {
	if format := e.Format(); member.Format < int(format) {
		return world.Reject(world.Invalid, "the cluster has moved on to entry format %d, and the build of %s knows %d: upgrade it", format, member.ID, member.Format)
	}
	return nil
}

// CheckFormat refuses what some member could not apply. Old and new builds run
// side by side in a rolling upgrade.
func CheckFormat(servers []raft.Server, needed byte) error {
	for _, server := range servers {
		if known := transport.MemberAt(server.Address).Format; known < int(needed) {
			return world.Reject(world.Unavailable, "this command needs entry format %d, and the node %s knows %d: upgrade or remove it", needed, server.ID, known)
		}
	}
	return nil
}
