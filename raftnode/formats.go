package raftnode

import (
	"github.com/hashicorp/raft"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/machine"
	"example.com/cadastre/raftnode/internal/transport"
)

// format returns the format to stamp an entry with: the newest that every member knows.
func (n *Node) format() byte {
	known := machine.Format
	for _, server := range n.servers() {
		known = min(known, transport.MemberAt(server.Address).Format)
	}
	return byte(max(known, 1))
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
