package raftnode

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/hashicorp/raft"

	"example.com/cadastre/raftnode/internal/snapshots"
	"example.com/cadastre/raftnode/internal/transport"
)

// copyCall asks with a copyRequest in JSON, and downloads a copy of the state.
const copyCall = "copy"

type copyRequest struct {
	// MinIndex is the entry that the copy must hold, for the asker's log to go on from it.
	MinIndex uint64
	// Confirmed is for an asker that cannot trust its own log, and has left Raft.
	// The copy must come from the leader, after an entry that the others have
	// committed by themselves, and so holds all that the asker's word ever helped
	// to commit. A majority must agree with it, too.
	Confirmed bool
}

func (n *Node) sendCopy(ctx context.Context, question []byte, to io.Writer) error {
	var request copyRequest
	if err := json.Unmarshal(question, &request); err != nil {
		return err
	}
	if request.Confirmed {
		if _, _, err := n.enqueue(ctx, emptyParcel); err != nil {
			return err
		}
	}
	verdict, _ := n.compareWithPeers(ctx, n.servers())
	switch {
	case !n.health.now().isSound() || verdict.Difference != "" && !verdict.Backed:
		return errors.New("it is not sound itself")
	case request.Confirmed && !verdict.Backed:
		return errors.New("no majority confirms its history")
	case n.machine.Applied() < request.MinIndex:
		return errors.New("it is behind this node")
	}
	return n.snapshots.SendCopy(to)
}

var (
	errNoPeer      = errors.New("it has no peer to take a copy from. It serves what it can read; stop it, and restore a backup into an empty directory")
	errNoSoundPeer = errors.New("no sound peer that runs this version answers. Start or upgrade one; if none is left, restore a backup")
	errNoMajority  = errors.New(`it needs a sound leader, and a majority of the voters without this node. Start or upgrade the others; if they are gone for good, see "cadastre cluster recover"`)
)

// claimRepair returns the peers that could give a copy, the leader last, unless
// it is another node's turn. Each node shows its claim before it looks at the
// others', so no two that reach each other both go on.
func (n *Node) claimRepair(ctx context.Context, peers []raft.Server, confirmed bool) (sources []transport.Member, err error) {
	if len(peers) == 0 {
		return nil, errNoPeer
	}
	n.health.note(func(f *findings) { f.claiming = true })
	statuses := n.poll(ctx, peers)
	for _, peer := range peers {
		switch status, member := statuses[peer.ID], transport.MemberAt(peer.Address); {
		case status.Claiming:
			return nil, fmt.Errorf("it waits for the repair of %s", peer.ID)
		case status.Sound && status.Leads:
			sources = append(sources, member)
		case status.Sound && !confirmed:
			sources = slices.Insert(sources, 0, member)
		}
	}
	switch {
	case confirmed && (len(sources) == 0 || !n.othersAreMajority(statuses)):
		return nil, errNoMajority
	case len(sources) == 0:
		return nil, errNoSoundPeer
	}
	return sources, nil
}

// othersAreMajority keeps a node in Raft while its cluster needs it for the quorum.
func (n *Node) othersAreMajority(statuses map[raft.ServerID]status) bool {
	if n.raft() == nil {
		return true // it is out of Raft already
	}
	servers := n.servers()
	able := slices.DeleteFunc(n.others(servers), func(s raft.Server) bool { return !statuses[s.ID].canVote() })
	return countVoters(able) > countVoters(servers)/2
}

// fetchCopy returns the first copy that arrives whole, and whose it is.
func (n *Node) fetchCopy(ctx context.Context, sources []transport.Member, request copyRequest) (received snapshots.Received, from string, failures error) {
	for _, source := range sources {
		err := n.calls.Download(ctx, source, copyCall, mustJSON(request), func(stream io.Reader) (err error) {
			n.health.note(func(f *findings) { f.repairing = true })
			received, err = snapshots.ReceiveCopy(n.dir, stream, n.config.MinFreeBytes, n.logger)
			return err
		})
		if err == nil {
			return received, source.ID, nil
		}
		failures = fmt.Errorf("%s gave no copy: %w", source.ID, err)
	}
	return received, "", failures
}
