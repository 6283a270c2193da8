package health

import (
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"example.com/cadastre/raftnode/internal/clock"
	"example.com/cadastre/raftnode/internal/consensus"
)

const (
	// maxSkew is how far a clock may be from a peer's. It is well above checkTimeout,
	// which bounds the error in measuring that.
	maxSkew = 5 * time.Second
	// maxTimeAhead is how far log time may be ahead of the clock before the operator is told.
	maxTimeAhead = time.Minute
)

// skewOf says how a node's clock is wrong, if it is far from most voters' or from all the others'.
func skewOf(self string, servers []raft.Server, accounts []peerAccount) (how string) {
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
	others := slices.DeleteFunc(slices.Clone(servers), func(s raft.Server) bool { return string(s.ID) == self })
	if far > consensus.CountVoters(servers)/2 || far == consensus.CountVoters(others) {
		return how
	}
	return ""
}

// LogTimeAhead returns by how much the newest event's time lies in the future.
func (c *Checker) LogTimeAhead() time.Duration {
	return max(0, c.storage.Machine.Mark().Time.UTC().Sub(clock.Now().UTC()))
}

func (c *Checker) timeAhead() string {
	if c.LogTimeAhead() <= maxTimeAhead {
		return ""
	}
	return fmt.Sprintf("log time is ahead of this node's clock, at %s: either this clock is behind, or a leader's once ran ahead. "+
		"Events bear that time until it is reached; timers and allowances go by the leader's clock", c.storage.Machine.Mark().Time.UTC().Format(time.RFC3339))
}
