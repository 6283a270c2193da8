package raftnode

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"example.com/cadastre/raftnode/internal/raftlog"
	"example.com/cadastre/raftnode/internal/transport"
)

// consensus is the node's Raft, which is replaced after each snapshot it installs, and each repair.
type consensus struct {
	running    atomic.Pointer[raft.Raft]
	restarting sync.Mutex
	// observed nudges watchLeader when the leader may have changed.
	observed chan raft.Observation
	reign    atomic.Pointer[reign]
}

func (n *Node) raft() *raft.Raft { return n.running.Load() }

func (n *Node) startConsensus() error {
	n.observed = make(chan raft.Observation, 1)
	n.reign.Store(n.newReign(transport.Member{}, 0))
	n.transport = n.port.Raft(raftHost{n}, raftlog.New(n.logger))
	n.log.Unreadable = n.logUnreadable
	defer close(n.started)
	return n.startRaft()
}

// withoutRaft stops Raft for a change of what it rests on, and starts it again.
func (n *Node) withoutRaft(change func() error) error {
	n.restarting.Lock()
	defer n.restarting.Unlock()
	if n.alive.Err() != nil {
		return errClosing
	}
	n.stopRaft()
	defer n.restartRaft()
	return change()
}

func (n *Node) restartRaft() {
	if err := n.startRaft(); err != nil {
		n.config.Fatal(err)
	}
}

func (n *Node) startRaft() error {
	if err := n.reconcile(); err != nil {
		return err
	}
	config := raft.DefaultConfig()
	config.LocalID = raft.ServerID(n.self.ID)
	config.Logger = raftlog.New(n.logger)
	config.LeaderLeaseTimeout = n.config.ElectionTimeout
	config.HeartbeatTimeout = n.config.ElectionTimeout + 1 // see below
	config.ElectionTimeout = config.HeartbeatTimeout
	// Heartbeats carry no commit index, so this is how far a quiet follower trails.
	config.CommitTimeout = 5 * time.Millisecond
	config.MaxAppendEntries = 32
	config.NoSnapshotRestoreOnStart = true                                        // the state is on disk; reconcile has checked it
	config.SnapshotInterval, config.SnapshotThreshold = time.Hour, math.MaxUint64 // cutLog decides
	config.TrailingLogs = n.config.TrailingEntries
	config.ShutdownOnRemove = false
	config.NoLegacyTelemetry = true

	started, err := raft.NewRaft(config, n.machine, guardedLog{n.log, n}, n.log, n.snapshots, n.transport)
	if err != nil {
		return fmt.Errorf("start Raft: %w", err)
	}
	started.RegisterObserver(raft.NewObserver(n.observed, false, func(o *raft.Observation) bool {
		_, aboutLeader := o.Data.(raft.LeaderObservation)
		return aboutLeader
	}))
	n.running.Store(started)
	select {
	case n.observed <- raft.Observation{}: // for whatever came before the observer
	default:
	}
	if !n.votesAlone() {
		return nil
	}
	// Nobody else can lead, so waiting to hear from one only delays the start.
	// Raft looks at once when its timeout is lowered.
	lowered := started.ReloadableConfig()
	lowered.HeartbeatTimeout--
	return started.ReloadConfig(lowered)
}

func (n *Node) stopRaft() {
	if running := n.raft(); running != nil {
		_ = running.Shutdown().Error() // always nil
	}
}

// await waits for a future, or for the context: a future's own timeout covers
// only its wait to be queued, and at shutdown it may never be answered.
func await(ctx context.Context, start func() raft.Future) error {
	answered := make(chan error, 1)
	go func() { answered <- start().Error() }()
	select {
	case err := <-answered:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// raftHost implements transport.Host.
type raftHost struct{ *Node }

func (h raftHost) Standing() transport.Standing {
	running := h.raft()
	if running == nil {
		return transport.Standing{}
	}
	// The term is read last, so a node that has been deposed never shows as leading in it.
	_, leader := running.LeaderWithID()
	return transport.Standing{State: running.State(), Leader: leader, Servers: h.servers(), Term: running.CurrentTerm()}
}

func (h raftHost) Withdrawn() bool { return h.raft() == nil || h.health.now().withdrawn }

func (h raftHost) Covering(entry uint64) (index, term uint64, covers bool) {
	if first, _ := h.log.Ends(); first != 0 && max(entry, 1) >= first {
		return 0, 0, false
	}
	snapshot := h.machine.Recorded()
	return snapshot.Index, snapshot.Term, snapshot.Index > 0 && entry <= snapshot.Index
}

func (h raftHost) Install(offer *raft.InstallSnapshotRequest, install func() raft.RPCResponse) raft.RPCResponse {
	answer := &raft.InstallSnapshotResponse{}
	h.restarting.Lock()
	defer h.restarting.Unlock()
	if answer.Term = h.raft().CurrentTerm(); offer.Term < answer.Term {
		return raft.RPCResponse{Response: answer}
	}
	// An install empties the log and sets the state back. A node that is past
	// the offer would so forget entries that it has acknowledged.
	held, err := h.log.Holds(offer.LastLogIndex, offer.LastLogTerm)
	if answer.Success = held || offer.LastLogIndex <= h.machine.Applied(); answer.Success || err != nil {
		return raft.RPCResponse{Response: answer, Error: err}
	}
	if h.health.now().cause() != "" {
		return raft.RPCResponse{Response: answer, Error: errors.New("the node takes no snapshot until it is repaired")}
	}
	if free, known := h.dir.FreeBytes(); known && free < uint64(offer.Size)+h.config.MinFreeBytes {
		h.logger.Error("no room on disk for the leader's snapshot", "bytes", offer.Size, "free_bytes", free)
		return raft.RPCResponse{Response: answer, Error: fmt.Errorf("node %s has no room on disk for the snapshot", h.self.ID)}
	}

	h.installing.Store(true)
	defer h.installing.Store(false)
	h.logger.Info("receiving a snapshot", "index", offer.LastLogIndex, "bytes", offer.Size)
	response := install()
	if installed, ok := response.Response.(*raft.InstallSnapshotResponse); !ok || !installed.Success {
		return response
	}
	// Raft goes on believing in the log that it has just emptied. If that reached
	// past the snapshot it would install for ever (hashicorp/raft#697).
	h.stopRaft()
	h.restartRaft()
	h.logger.Info("installed the snapshot", "index", offer.LastLogIndex, "seq", uint64(h.machine.Seq()))
	return response
}
