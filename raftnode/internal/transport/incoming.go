package transport

import (
	"errors"
	"io"
	"slices"

	"github.com/hashicorp/raft"
)

var (
	errStopped = errors.New("raft is not running")
	errUnasked = errors.New("only a voter takes over, and only from its leader")
)

// Consumer implements raft.Transport.
func (t *Raft) Consumer() <-chan raft.RPC { return t.incoming }

// SetHeartbeatHandler implements raft.Transport, and ignores the handler. That
// changes the term beside Raft's loop, so that a deposed leader can stamp an
// entry with its successor's term (hashicorp/raft#695).
func (t *Raft) SetHeartbeatHandler(func(raft.RPC)) {}

// takeHeartbeat leaves every change to Raft's loop. It answers by itself a
// heartbeat that changes nothing, as the loop may be waiting for the disk or
// taking in a snapshot, and the leader would give up its lease.
func (t *Raft) takeHeartbeat(rpc raft.RPC) {
	term, standing := rpc.Command.(*raft.AppendEntriesRequest).Term, t.host.Standing()
	switch {
	case t.host.Withdrawn():
		rpc.Respond(nil, errWithdrawn)
	case standing.State != raft.Follower || standing.Term != term:
		t.pass(rpc)
	default:
		rpc.Respond(&raft.AppendEntriesResponse{RPCHeader: t.header(), Term: term, Success: true}, nil)
		select {
		case t.heartbeats <- raft.RPC{Command: rpc.Command, RespChan: make(chan raft.RPCResponse, 1)}:
		default: // one is waiting already
		}
	}
}

// relay hands Raft the messages from its peers, one at a time.
func (t *Raft) relay() {
	for {
		select {
		case <-t.open.Done():
			return
		case rpc := <-t.heartbeats:
			t.pass(rpc)
		case rpc := <-t.network.Consumer():
			if offer, is := rpc.Command.(*raft.InstallSnapshotRequest); is {
				t.relaySnapshot(rpc, offer)
			} else if err := t.correct(rpc.Command); err != nil {
				rpc.Respond(nil, err)
			} else {
				t.pass(rpc)
			}
		}
	}
}

// correct mends or refuses a message that Raft would mishandle.
func (t *Raft) correct(message any) error {
	if t.host.Withdrawn() {
		return errWithdrawn
	}
	switch message := message.(type) {
	case *raft.AppendEntriesRequest:
		t.leaderCommit.Store(message.LeaderCommitIndex)
		// Raft commits up to the end of the follower's own log, though
		// only the part that this message reaches is known to match.
		message.LeaderCommitIndex = min(message.LeaderCommitIndex, lastIndex(message))
		t.skipCovered(message)
	case *raft.RequestPreVoteRequest:
		t.vouchFor(&message.RPCHeader)
	case *raft.RequestVoteRequest:
		t.vouchFor(&message.RPCHeader)
	case *raft.TimeoutNowRequest:
		// It carries no term, and Raft obeys one however late, even as a leader.
		standing := t.host.Standing()
		if standing.State != raft.Follower || standing.Leader != raft.ServerID(message.ID) || !votes(standing.Servers, t.self) {
			return errUnasked
		}
	}
	return nil
}

// skipCovered drops the entries that this node's snapshot holds: they are committed,
// so they match. Raft would refuse them, and the leader go back one entry at a
// time; at entry 1 Raft would take them, and with them memberships long past.
func (t *Raft) skipCovered(message *raft.AppendEntriesRequest) {
	index, term, covers := t.host.Covering(message.PrevLogEntry)
	if !covers {
		return
	}
	covered, theirTerm := min(index-message.PrevLogEntry, uint64(len(message.Entries))), message.PrevLogTerm
	if covered > 0 {
		theirTerm = message.Entries[covered-1].Term
	}
	if theirTerm > term || lastIndex(message) >= index && theirTerm != term {
		return // one of the two has diverged, which their comparison will show
	}
	// Raft checks no previous entry when there is none.
	message.PrevLogEntry, message.PrevLogTerm, message.Entries = 0, 0, message.Entries[covered:]
}

// vouchFor has a candidate judged by its log alone. Raft refuses one that this
// node does not know as a voter; but this node may only have missed the
// promotion, and then neither of the two could ever win. Raft uses the id for
// nothing else, and records the vote by the candidate's address.
func (t *Raft) vouchFor(candidate *raft.RPCHeader) {
	servers := t.host.Standing().Servers
	voter := slices.IndexFunc(servers, func(s raft.Server) bool { return s.Suffrage == raft.Voter })
	if voter >= 0 && !votes(servers, raft.ServerID(candidate.ID)) {
		candidate.ID = []byte(servers[voter].ID)
	}
}

func votes(servers []raft.Server, id raft.ServerID) bool {
	return slices.ContainsFunc(servers, func(s raft.Server) bool { return s.ID == id && s.Suffrage == raft.Voter })
}

func (t *Raft) pass(rpc raft.RPC) {
	select {
	case t.incoming <- rpc:
	case <-t.open.Done():
	}
}

func (t *Raft) relaySnapshot(rpc raft.RPC, offer *raft.InstallSnapshotRequest) {
	install := func() raft.RPCResponse {
		answered := make(chan raft.RPCResponse, 1)
		t.pass(raft.RPC{Command: offer, Reader: rpc.Reader, RespChan: answered})
		select {
		case response := <-answered:
			return response
		case <-t.open.Done():
			return raft.RPCResponse{Error: errStopped}
		}
	}
	response := raft.RPCResponse{Error: errWithdrawn}
	if !t.host.Withdrawn() {
		response = t.host.Install(offer, install)
	}
	if t.open.Err() != nil {
		return // Raft may still be reading
	}
	go func() {
		// The sender reads no answer until it has sent everything.
		_, _ = io.Copy(io.Discard, rpc.Reader)
		rpc.RespChan <- response
	}()
}

// LeaderCommit is the commit index that a leader last told this node.
func (t *Raft) LeaderCommit() uint64 { return t.leaderCommit.Load() }
