package consensus

import (
	"errors"
	"fmt"

	"github.com/hashicorp/raft"

	"example.com/cadastre/raftnode/internal/findings"
	"example.com/cadastre/raftnode/internal/transport"
)

// raftHost implements transport.Host.
type raftHost struct{ *Engine }

func (h raftHost) Standing() transport.Standing {
	running := h.Raft()
	if running == nil {
		return transport.Standing{}
	}
	// The term is read last, so a node that has been deposed never shows as leading in it.
	_, leader := running.LeaderWithID()
	return transport.Standing{State: running.State(), Leader: leader, Servers: h.Servers(), Term: running.CurrentTerm()}
}

func (h raftHost) Withdrawn() bool { return h.Raft() == nil || h.findings.Now().Withdrawn }

func (h raftHost) Covering(entry uint64) (index, term uint64, covers bool) {
	if first, _ := h.storage.Log.Ends(); first != 0 && max(entry, 1) >= first {
		return 0, 0, false
	}
	snapshot := h.storage.Machine.Recorded()
	return snapshot.Index, snapshot.Term, snapshot.Index > 0 && entry <= snapshot.Index
}

func (h raftHost) Install(offer *raft.InstallSnapshotRequest, install func() raft.RPCResponse) raft.RPCResponse {
	answer := &raft.InstallSnapshotResponse{}
	h.restarting.Lock()
	defer h.restarting.Unlock()
	if answer.Term = h.Raft().CurrentTerm(); offer.Term < answer.Term {
		return raft.RPCResponse{Response: answer}
	}
	// An install empties the log and sets the state back. A node that is past
	// the offer would so forget entries that it has acknowledged.
	held, err := h.storage.Log.Holds(offer.LastLogIndex, offer.LastLogTerm)
	if answer.Success = held || offer.LastLogIndex <= h.storage.Machine.Applied(); answer.Success || err != nil {
		return raft.RPCResponse{Response: answer, Error: err}
	}
	if h.findings.Now().Cause() != "" {
		return raft.RPCResponse{Response: answer, Error: errors.New("the node takes no snapshot until it is repaired")}
	}
	if free, known := h.storage.Dir.FreeBytes(); known && free < uint64(offer.Size)+h.options.MinFreeBytes {
		h.options.Logger.Error("no room on disk for the leader's snapshot", "bytes", offer.Size, "free_bytes", free)
		return raft.RPCResponse{Response: answer, Error: fmt.Errorf("node %s has no room on disk for the snapshot", h.options.Self.ID)}
	}

	h.installing.Store(true)
	defer h.installing.Store(false)
	h.options.Logger.Info("receiving a snapshot", "index", offer.LastLogIndex, "bytes", offer.Size)
	response := install()
	if installed, ok := response.Response.(*raft.InstallSnapshotResponse); !ok || !installed.Success {
		return response
	}
	// Raft goes on believing in the log that it has just emptied. If that reached
	// past the snapshot it would install for ever (hashicorp/raft#697).
	h.stopRaft()
	h.restartRaft()
	h.options.Logger.Info("installed the snapshot", "index", offer.LastLogIndex, "seq", uint64(h.storage.Machine.Seq()))
	return response
}

// guardedLog refuses to take back an entry that the state holds. Raft asks for
// that only after a majority has lost the entry, as when a directory is put back
// to an older copy, and it would go on as if the state had never had it.
type guardedLog struct {
	raft.LogStore
	engine *Engine
}

func (guardedLog) IsMonotonic() bool { return true }

func (g guardedLog) DeleteRange(from, through uint64) error {
	// Raft also drops what a snapshot covers: the start of the log, or at an install all of it.
	e := g.engine
	first, _ := e.storage.Log.Ends()
	covered := e.installing.Load() || from <= first && through <= e.storage.Machine.Recorded().Index
	if covered || from > max(e.storage.Machine.Applied(), e.committed()) {
		return g.LogStore.DeleteRange(from, through)
	}
	how := fmt.Sprintf("the leader has another entry %d than the one that this node has applied", from)
	e.findings.NoteDiverged(how)
	e.findings.Note((*findings.Findings).Withdraw)
	return errors.New(how)
}
