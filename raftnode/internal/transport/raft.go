package transport

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/hashicorp/raft"
)

const (
	rpcTimeout     = 5 * time.Second
	pooledPerPeer  = 2 // one for entries and one for heartbeats
	maxAppendBytes = 4 << 20
	// The sender also waits while the receiver opens the snapshot it was sent.
	senderIdleTimeout   = time.Minute
	receiverIdleTimeout = 10 * time.Second
	peerPollInterval    = 20 * time.Millisecond
)

// A Host is the node that a Raft transport serves.
type Host interface {
	// Standing returns how the node stands in Raft just now.
	Standing() Standing
	// Withdrawn reports whether the node is to take no part in Raft, in either direction.
	Withdrawn() bool
	// Covering returns the node's snapshot, if that covers an entry which its log lacks.
	Covering(entry uint64) (index, term uint64, covers bool)
	// Install answers an offer of a snapshot. It may call install, which lets
	// Raft take the snapshot in. No other message reaches Raft's loop meanwhile.
	Install(offer *raft.InstallSnapshotRequest, install func() raft.RPCResponse) raft.RPCResponse
}

// A Standing is a node's place in Raft. The zero value is that of a node that is starting.
type Standing struct {
	State   raft.RaftState
	Term    uint64
	Leader  raft.ServerID
	Servers []raft.Server
}

func (s Standing) leads(term uint64) bool { return s.State == raft.Leader && s.Term == term }

// Raft is Raft's network transport, with the corrections that it needs. It
// outlives any one raft.Raft.
type Raft struct {
	network
	host     Host
	open     context.Context
	incoming chan raft.RPC

	leaderCommit atomic.Uint64
	followers    *lru.Cache[raft.ServerID, *follower]

	self       raft.ServerID
	heartbeats chan raft.RPC // one that has been answered, on its way to Raft's loop
}

// network leaves out Close, which Raft would call when it stops, and keeps
// pre-vote, which Raft turns off with a mere warning if it is hidden.
type network interface {
	raft.Transport
	raft.WithPreVote
}

// follower is what a leader has seen of one peer.
type follower struct {
	matched atomic.Uint64
	heard   atomic.Pointer[time.Time]
}

// stream is the port as Raft's transport wants it.
type stream struct {
	*inbox
	port *Port
}

func (s stream) Accept() (net.Conn, error) {
	conn, err := s.inbox.Accept()
	if err != nil {
		return nil, err
	}
	return &idleConn{Conn: conn, idle: receiverIdleTimeout}, nil
}

func (s stream) Dial(address raft.ServerAddress, _ time.Duration) (net.Conn, error) {
	conn, err := s.port.dial(s.port.open, MemberAt(address), raftProtocol)
	if err != nil {
		return nil, err
	}
	return &idleConn{Conn: conn, idle: senderIdleTimeout}, nil
}

// Raft starts the port's Raft transport, which ends with the port.
func (p *Port) Raft(host Host, logger hclog.Logger) *Raft {
	inner := raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream:  stream{p.inboxes[raftProtocol], p},
		Logger:  logger,
		MaxPool: pooledPerPeer,
		Timeout: rpcTimeout,
		// Pipelined replication can block for good after a rejection (hashicorp/raft#612).
		MaxRPCsInFlight:         1,
		MsgpackUseNewTimeFormat: true,
	})
	t := &Raft{network: inner, host: host, open: p.open, incoming: make(chan raft.RPC), self: raft.ServerID(p.self.ID), heartbeats: make(chan raft.RPC, 1)}
	t.followers, _ = lru.New[raft.ServerID, *follower](rememberedPeers) // fails only on a size below 1
	inner.SetHeartbeatHandler(t.takeHeartbeat)
	p.closeRaft = inner.Close
	p.running.Go(t.relay)
	return t
}

var (
	errWithdrawn = errors.New("the node takes no part in Raft until it is repaired")
	// ErrDeposed is for a message that Raft had ready as it lost the lead.
	ErrDeposed = errors.New("the node no longer leads in that term")
)

func (t *Raft) header() raft.RPCHeader {
	return raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(t.self), Addr: t.EncodePeer(t.self, t.LocalAddr())}
}

// asLeader sends a message that has been put together, if the node still leads.
// Raft goes on reading the log for a deposed leader while its successor rewrites
// that, and would send entries of both under the old term.
func (t *Raft) asLeader(term uint64, send func() error) error {
	switch {
	case t.host.Withdrawn():
		return errWithdrawn
	case !t.host.Standing().leads(term):
		return ErrDeposed
	}
	return send()
}

func lastIndex(message *raft.AppendEntriesRequest) uint64 {
	return message.PrevLogEntry + uint64(len(message.Entries))
}

// Matched returns how much of the log a peer is known to hold, and whether it
// has answered this node, as its leader, within the given time.
func (t *Raft) Matched(id raft.ServerID, within time.Duration) (index uint64, live bool) {
	peer := t.follower(id)
	return peer.matched.Load(), peer.heardSince(time.Now().Add(-within))
}

func (t *Raft) follower(id raft.ServerID) *follower {
	peer, known := t.followers.Get(id)
	if !known {
		peer = new(follower)
		t.followers.Add(id, peer)
	}
	return peer
}

func (f *follower) heardSince(moment time.Time) bool {
	heard := f.heard.Load()
	return heard != nil && heard.After(moment)
}

// AppendEntries implements raft.Transport.
func (t *Raft) AppendEntries(id raft.ServerID, to raft.ServerAddress, message *raft.AppendEntriesRequest, answer *raft.AppendEntriesResponse) error {
	// Raft caps a message in entries only. It learns from message.Entries how
	// far it has come, so it sends the rest next.
	size := 0
	for i, entry := range message.Entries {
		if size += len(entry.Data); size > maxAppendBytes && i > 0 {
			message.Entries = message.Entries[:i]
			break
		}
	}
	heartbeat := lastIndex(message) == 0
	if err := t.asLeader(message.Term, func() error { return t.network.AppendEntries(id, to, message, answer) }); err != nil {
		if !heartbeat {
			t.awaitPeer(id, to, message.Term)
		}
		return err
	}
	peer := t.follower(id)
	peer.heard.Store(new(time.Now()))
	if answer.Success && !heartbeat {
		peer.matched.Store(lastIndex(message))
	}
	return nil
}

// InstallSnapshot implements raft.Transport.
func (t *Raft) InstallSnapshot(id raft.ServerID, to raft.ServerAddress, offer *raft.InstallSnapshotRequest, answer *raft.InstallSnapshotResponse, data io.Reader) error {
	err := t.asLeader(offer.Term, func() error { return t.network.InstallSnapshot(id, to, offer, answer, data) })
	if err != nil {
		if checkpoint, ok := data.(io.Closer); ok {
			checkpoint.Close() // it pins files, and the wait may be long
		}
		t.awaitPeer(id, to, offer.Term)
	}
	return err
}

// awaitPeer holds a failure back until the peer answers a heartbeat again.
// Left to itself, Raft would take a checkpoint for each try at a dead peer, and
// back off so far that one who returns waits ten seconds for its first entry.
func (t *Raft) awaitPeer(id raft.ServerID, address raft.ServerAddress, term uint64) {
	failed := time.Now()
	for !t.follower(id).heardSince(failed) && t.open.Err() == nil {
		standing := t.host.Standing()
		if !standing.leads(term) || !slices.ContainsFunc(standing.Servers, func(s raft.Server) bool { return s.Address == address }) {
			return
		}
		time.Sleep(peerPollInterval)
	}
}

// RequestPreVote implements raft.WithPreVote.
func (t *Raft) RequestPreVote(id raft.ServerID, to raft.ServerAddress, message *raft.RequestPreVoteRequest, answer *raft.RequestPreVoteResponse) error {
	return t.pastStaleConnections(func() error { return t.network.RequestPreVote(id, to, message, answer) })
}

// RequestVote implements raft.Transport.
func (t *Raft) RequestVote(id raft.ServerID, to raft.ServerAddress, message *raft.RequestVoteRequest, answer *raft.RequestVoteResponse) error {
	return t.pastStaleConnections(func() error { return t.network.RequestVote(id, to, message, answer) })
}

// AskToLead has a follower start an election at once, which its peers do not
// hold against it that they have a leader.
func (t *Raft) AskToLead(follower raft.Server) error {
	return t.pastStaleConnections(func() error {
		return t.TimeoutNow(follower.ID, follower.Address, &raft.TimeoutNowRequest{RPCHeader: t.header()}, new(raft.TimeoutNowResponse))
	})
}

// pastStaleConnections repeats a message that is safe to repeat. Between
// elections the pooled connections go stale, and each would cost a whole round.
func (t *Raft) pastStaleConnections(send func() error) error {
	if t.host.Withdrawn() {
		return errWithdrawn
	}
	err := send()
	for range pooledPerPeer {
		var unreached *UnreachedError
		if err == nil || errors.As(err, &unreached) {
			break
		}
		err = send()
	}
	return err
}
