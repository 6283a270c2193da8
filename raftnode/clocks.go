package raftnode

import (
	"fmt"
	"time"

	"github.com/hashicorp/raft"

	"example.com/cadastre/raftnode/internal/clock"
)

const (
	// maxSkew is how far a clock may be from a peer's. It is well above checkTimeout,
	// which bounds the error in measuring that.
	maxSkew = 5 * time.Second
	// maxTimeAhead is how far log time may be ahead of the clock before the operator is told.
	maxTimeAhead = time.Minute
)

// skew says how this node's clock is wrong, if it is far from most voters' or from all the others'.
func (n *Node) skew(servers []raft.Server, accounts []peerAccount) (how string) {
	far := 0
	for _, peer := range accounts {
		if peer.server.Suffrage != raft.Voter || peer.offset.Abs() <= maxSkew {
			continue
		}
		side := "behind"
		if far++; peer.offset < 0 {
			side = "ahead of"
		}
		how = fmt.Sprintf("the node's clock is %s %s that of %s: check its time service", peer.offset.Abs().Round(time.Second), side, peer.server.ID)
	}
	if far > countVoters(servers)/2 || far == countVoters(n.others(servers)) {
		return how
	}
	return ""
}

// logTimeAhead returns by how much the newest event's time lies in the future.
func (n *Node) logTimeAhead() time.Duration {
	return max(0, n.machine.Mark().Time.UTC().Sub(clock.Now().UTC()))
}

func (n *Node) timeAhead() string {
	if n.logTimeAhead() <= maxTimeAhead {
		return ""
	}
	return fmt.Sprintf("log time is ahead of this node's clock, at %s: either this clock is behind, or a leader's once ran ahead. "+
		"Events bear that time until it is reached; timers and allowances go by the leader's clock", n.machine.Mark().Time.UTC().Format(time.RFC3339))
}
