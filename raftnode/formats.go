package raftnode

import (
	"github.com/hashicorp/raft"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/machine"
	"example.com/cadastre/raftnode/internal/transport"
)

// format returns the format to stamp an entry with: the newest that every member
// knows. It never falls, because checkBuild lets in no member that knows less.
func (n *Node) format() byte {
	if n.dir.Format() == machine.Format {
		return machine.Format // which spares reading the members
	}
	known := machine.Format
	for _, server := range n.servers() {
		known = min(known, transport.MemberAt(server.Address).Format)
	}
	return byte(max(known, 1))
}

func (n *Node) checkBuild(member transport.Member) error {
	if format := n.format(); member.Format < int(format) {
		return world.Reject(world.Invalid, "the cluster has moved on to entry format %d, and the build of %s knows %d: upgrade it", format, member.ID, member.Format)
	}
	return nil
}

// checkFormat refuses what some member could not apply. Old and new builds run
// side by side in a rolling upgrade.
func checkFormat(servers []raft.Server, needed byte) error {
	for _, server := range servers {
		if known := transport.MemberAt(server.Address).Format; known < int(needed) {
			return world.Reject(world.Unavailable, "this command needs entry format %d, and the node %s knows %d: upgrade or remove it", needed, server.ID, known)
		}
	}
	return nil
}
