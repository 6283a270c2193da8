package health

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/hashicorp/raft"

	"example.com/cadastre/raftnode/internal/clock"
	"example.com/cadastre/raftnode/internal/consensus"
	"example.com/cadastre/raftnode/internal/findings"
	"example.com/cadastre/raftnode/internal/machine"
	"example.com/cadastre/raftnode/internal/members"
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

// Downloads returns the call by which a peer that needs a repair gets a copy.
func (c *Checker) Downloads() map[string]transport.Download {
	return map[string]transport.Download{copyCall: c.sendCopy}
}

func (c *Checker) sendCopy(ctx context.Context, question []byte, to io.Writer) error {
	var request copyRequest
	if err := json.Unmarshal(question, &request); err != nil {
		return err
	}
	if request.Confirmed {
		barrier := machine.NewEntry(c.engine.Format(), clock.Now(), nil)
		if err := c.engine.Await(ctx, func(running *raft.Raft) raft.Future { return running.Apply(barrier, consensus.LeaderPatience) }); err != nil {
			return err
		}
	}
	verdict, _ := c.compareWithPeers(ctx, c.engine.Servers())
	switch {
	case !c.findings.Now().IsSound() || verdict.Difference != "" && !verdict.Backed:
		return errors.New("it is not sound itself")
	case request.Confirmed && !verdict.Backed:
		return errors.New("no majority confirms its history")
	case c.storage.Machine.Applied() < request.MinIndex:
		return errors.New("it is behind this node")
	}
	return c.engine.Snapshots.SendCopy(to)
}

var (
	errNoPeer      = errors.New("it has no peer to take a copy from. It serves what it can read; stop it, and restore a backup into an empty directory")
	errNoSoundPeer = errors.New("no sound peer that runs this version answers. Start or upgrade one; if none is left, restore a backup")
	errNoMajority  = errors.New(`it needs a sound leader, and a majority of the voters without this node. Start or upgrade the others; if they are gone for good, see "cadastre cluster recover"`)
)

// claimRepair returns the peers that could give a copy, the leader last, unless
// it is another node's turn. Each node shows its claim before it looks at the
// others', so no two that reach each other both go on.
func (r *Repairer) claimRepair(ctx context.Context, peers []raft.Server, confirmed bool) (sources []transport.Member, err error) {
	if len(peers) == 0 {
		return nil, errNoPeer
	}
	r.findings.Note(func(f *findings.Findings) { f.Claiming = true })
	statuses := members.PollPeers(ctx, r.calls, peers)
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
	case confirmed && (len(sources) == 0 || !r.othersAreMajority(statuses)):
		return nil, errNoMajority
	case len(sources) == 0:
		return nil, errNoSoundPeer
	}
	return sources, nil
}

// othersAreMajority keeps a node in Raft while its cluster needs it for the quorum.
func (r *Repairer) othersAreMajority(statuses map[raft.ServerID]members.Status) bool {
	if r.engine == nil {
		return true // it is out of Raft already
	}
	servers := r.engine.Servers()
	able := slices.DeleteFunc(r.engine.Others(servers), func(s raft.Server) bool { return !statuses[s.ID].CanVote() })
	return consensus.CountVoters(able) > consensus.CountVoters(servers)/2
}

// fetchCopy returns the first copy that arrives whole, and whose it is.
func (r *Repairer) fetchCopy(ctx context.Context, sources []transport.Member, request copyRequest) (received snapshots.Received, from string, failures error) {
	for _, source := range sources {
		err := r.calls.Download(ctx, source, copyCall, transport.JSON(request), func(stream io.Reader) (err error) {
			r.findings.Note(func(f *findings.Findings) { f.Repairing = true })
			received, err = snapshots.ReceiveCopy(r.storage.Dir, stream, r.options.MinFreeBytes, r.options.Logger)
			return err
		})
		if err == nil {
			return received, source.ID, nil
		}
		failures = fmt.Errorf("%s gave no copy: %w", source.ID, err)
	}
	return received, "", failures
}
