// Package consensus runs Raft for one node: it commits entries, follows who leads,
// installs snapshots and cuts the write-ahead log. It does not know what an entry
// asks for, and decides no change of membership.
package consensus

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"example.com/cadastre/raftnode/internal/findings"
	"example.com/cadastre/raftnode/internal/raftlog"
	"example.com/cadastre/raftnode/internal/snapshots"
	"example.com/cadastre/raftnode/internal/storage"
	"example.com/cadastre/raftnode/internal/tasks"
	"example.com/cadastre/raftnode/internal/transport"
)

// Options are what an Engine is told of its node.
type Options struct {
	Self                             transport.Member
	ElectionTimeout                  time.Duration
	SnapshotEntries, TrailingEntries uint64
	MinFreeBytes                     uint64
	Logger                           *slog.Logger
	Fatal                            func(error)
}

// An Engine is the node's Raft, which it replaces after each snapshot that it installs, and each repair.
type Engine struct {
	Snapshots *snapshots.Store
	// Entries are held back while the lead or the state changes.
	Entries Gate
	// CaughtUp means that the node has had all that was committed before it started.
	// Disowned means that the leader does not list it, whatever its own log says.
	CaughtUp, Disowned atomic.Bool

	options   Options
	storage   *storage.Storage
	findings  *findings.Record
	tasks     *tasks.Group
	transport *transport.Raft

	running    atomic.Pointer[raft.Raft]
	restarting sync.Mutex
	installing atomic.Bool
	// observed wakes WatchLeader when the leader may have changed.
	observed   chan raft.Observation
	leadership atomic.Pointer[Leadership]
}

// Start runs Raft over a port. Close the port before Stop, as Raft waits for its connections.
func Start(port *transport.Port, stored *storage.Storage, found *findings.Record, group *tasks.Group, options Options) (*Engine, error) {
	e := &Engine{Snapshots: snapshots.New(stored.Dir, stored.Machine, options.Logger), Entries: NewGate(),
		options: options, storage: stored, findings: found, tasks: group, observed: make(chan raft.Observation, 1)}
	e.leadership.Store(e.newLeadership(transport.Member{}, 0))
	e.transport = port.Raft(raftHost{e}, raftlog.New(options.Logger))
	return e, e.startRaft()
}

// Refuse answers Raft's messages at the port of a node that runs no Raft.
func Refuse(port *transport.Port, logger *slog.Logger) {
	port.Raft(raftHost{new(Engine)}, raftlog.New(logger))
}

// Stop ends Raft for good, once the node's tasks have been told to stop.
func (e *Engine) Stop() {
	e.restarting.Lock()
	defer e.restarting.Unlock()
	e.stopRaft()
}

// Installing reports whether a snapshot is arriving from the leader.
func (e *Engine) Installing() bool { return e.installing.Load() }

// Matched returns how much of the log a peer holds, and whether it answers this node as its leader.
func (e *Engine) Matched(id raft.ServerID) (index uint64, live bool) {
	return e.transport.Matched(id, e.options.ElectionTimeout)
}

// Raft returns the one that runs just now.
func (e *Engine) Raft() *raft.Raft { return e.running.Load() }

func (e *Engine) startRaft() error {
	if err := e.storage.Reconcile(); err != nil {
		return err
	}
	config := raft.DefaultConfig()
	config.LocalID = raft.ServerID(e.options.Self.ID)
	config.Logger = raftlog.New(e.options.Logger)
	config.LeaderLeaseTimeout = e.options.ElectionTimeout
	config.HeartbeatTimeout = e.options.ElectionTimeout + 1 // see below
	config.ElectionTimeout = config.HeartbeatTimeout
	// Heartbeats carry no commit index, so this is how far a quiet follower trails.
	config.CommitTimeout = 5 * time.Millisecond
	config.MaxAppendEntries = 32
	config.NoSnapshotRestoreOnStart = true                                        // the state is on disk; Reconcile has checked it
	config.SnapshotInterval, config.SnapshotThreshold = time.Hour, math.MaxUint64 // cutLog decides
	config.TrailingLogs = e.options.TrailingEntries
	config.ShutdownOnRemove = false
	config.NoLegacyTelemetry = true

	started, err := raft.NewRaft(config, e.storage.Machine, guardedLog{e.storage.Log, e}, e.storage.Log, e.Snapshots, e.transport)
	if err != nil {
		return fmt.Errorf("start Raft: %w", err)
	}
	started.RegisterObserver(raft.NewObserver(e.observed, false, func(o *raft.Observation) bool {
		_, aboutLeader := o.Data.(raft.LeaderObservation)
		return aboutLeader
	}))
	e.running.Store(started)
	select {
	case e.observed <- raft.Observation{}: // for whatever came before the observer
	default:
	}
	if !e.VotesAlone() {
		return nil
	}
	// Nobody else can lead, so waiting to hear from one only delays the start.
	// Raft looks at once when its timeout is lowered.
	lowered := started.ReloadableConfig()
	lowered.HeartbeatTimeout--
	return started.ReloadConfig(lowered)
}

// WithoutRaft stops Raft for a change of what it rests on, and starts it again.
func (e *Engine) WithoutRaft(change func() error) error {
	e.restarting.Lock()
	defer e.restarting.Unlock()
	if e.tasks.Alive.Err() != nil {
		return ErrClosing
	}
	e.stopRaft()
	defer e.restartRaft()
	return change()
}

func (e *Engine) restartRaft() {
	if err := e.startRaft(); err != nil {
		e.options.Fatal(err)
	}
}

func (e *Engine) stopRaft() {
	if running := e.Raft(); running != nil {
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

// WaitFor polls a condition until it holds, or the context ends.
func WaitFor(ctx context.Context, condition func() bool) error {
	for !condition() {
		select {
		case <-time.After(time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// Lag returns how many committed entries the node has yet to apply.
func (e *Engine) Lag() uint64 {
	committed := max(e.Raft().CommitIndex(), e.transport.LeaderCommit())
	return committed - min(committed, e.storage.Machine.Applied())
}

func (e *Engine) committed() uint64 {
	if running := e.Raft(); running != nil {
		return running.CommitIndex()
	}
	return 0
}
