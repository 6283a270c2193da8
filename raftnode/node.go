// Package raftnode is a running node: one replica of a world, kept in step with
// the others by Raft. Any node takes any request and passes it to the leader;
// reads are local. It holds no rule of the game, and knows nothing of the HTTP API.
//
// A [Node] only puts together the internal packages, which do the work.
package raftnode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/archiver"
	"example.com/cadastre/raftnode/internal/consensus"
	"example.com/cadastre/raftnode/internal/datadir"
	"example.com/cadastre/raftnode/internal/findings"
	"example.com/cadastre/raftnode/internal/health"
	"example.com/cadastre/raftnode/internal/members"
	"example.com/cadastre/raftnode/internal/storage"
	"example.com/cadastre/raftnode/internal/tasks"
	"example.com/cadastre/raftnode/internal/transport"
	"example.com/cadastre/raftnode/internal/writes"
)

// A Node is safe for concurrent use.
type Node struct {
	config  Config
	self    transport.Member
	cluster string
	keyring keyring

	tasks    *tasks.Group
	storage  *storage.Storage
	findings *findings.Record
	port     *transport.Port
	calls    *transport.Calls
	engine   *consensus.Engine
	writes   *writes.Path
	members  *members.Manager
	checker  *health.Checker
	scrubber *health.Scrubber
	archiver *archiver.Archiver

	// worldRefused is why the settings in the Config make no world.
	worldRefused atomic.Pointer[error]
	closed       sync.Once
}

// Start opens or creates the node in config.Dir. A cluster of one is ready when
// Start returns. Any other node needs its peers for that: see Ready. The context
// bounds only the start, which goes on for as long as the node waits to join its
// cluster, or for a copy in place of data that is too damaged to open.
func Start(ctx context.Context, config Config) (*Node, error) {
	config = config.withDefaults()
	if err := cmp.Or(config.check(), config.checkArchive()); err != nil {
		return nil, err
	}
	dir, err := datadir.Open(config.FS, config.Dir)
	if err != nil {
		return nil, err
	}
	n := &Node{config: config, tasks: tasks.New(), storage: &storage.Storage{Dir: dir}}
	n.findings = findings.New(n.tasks.Alive, dir, config.Logger)
	if err := n.start(ctx); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

func (n *Node) start(ctx context.Context) error {
	if command := n.storage.Dir.Identity.Unfinished; command != "" {
		return fmt.Errorf("%q was interrupted in %s: run it again", "cadastre "+command, n.storage.Dir.Path)
	}
	repairer := health.NewRepairer(n.storage, n.config.storeOptions(), n.findings, n.tasks, n.config.healthOptions())
	if err := repairer.Open(ctx, n.reopenPort); err != nil {
		return err
	}
	blank, err := n.storage.IsBlank()
	if err != nil {
		return err
	}
	joining, err := n.takePlace(ctx, blank)
	if err == nil {
		err = n.findings.RecallDivergence()
	}
	if err == nil {
		err = n.assemble()
	}
	if err != nil {
		return err
	}
	contacts := contactsIn(joining)
	if blank && joining.ID != "" {
		if err := n.members.Join(ctx, func() []transport.Member { return slices.Concat(contacts, n.port.Heard()) }); err != nil {
			return err
		}
		contacts = nil
	}

	for _, work := range []func(){n.catchUp, n.keepWatch, n.keepKeys, n.engine.KeepCutting, n.checker.Keep, n.scrubber.Keep, n.archiver.Keep} {
		n.tasks.Go(work)
	}
	n.tasks.Go(func() { n.engine.WatchLeader(n.takeOver, n.lead) })
	n.tasks.Go(func() { n.members.Keep(contacts) })
	n.tasks.Go(func() { n.tasks.Every(stepAsideInterval, func() { n.members.StepAside(n.tasks.Alive) }) })
	n.tasks.Go(func() { repairer.Keep(n.engine, n.members, n.calls, n.catchUp) })
	if !n.engine.VotesAlone() {
		return nil
	}
	if err := n.AwaitReady(ctx); n.findings.Now().Standstill() == nil {
		return err
	}
	return nil // it serves what it can, and Ready says what it cannot
}

// assemble starts Raft, makes the parts that rest on it, and has them answer the peers.
func (n *Node) assemble() (err error) {
	c := n.config
	n.checkDisk()
	n.engine, err = consensus.Start(n.port, n.storage, n.findings, n.tasks, consensus.Options{
		Self: n.self, ElectionTimeout: c.ElectionTimeout, SnapshotEntries: c.SnapshotEntries, TrailingEntries: c.TrailingEntries,
		MinFreeBytes: c.MinFreeBytes, Logger: c.Logger, Fatal: c.Fatal,
	})
	if err != nil {
		return err
	}
	n.calls = n.port.Calls()
	n.writes = writes.New(n.engine, n.calls, n.storage.Machine, n.findings, n.tasks, c.MinFreeBytes, c.Logger)
	n.archiver = n.newArchiver()
	n.members = members.New(n.engine, n.calls, n.findings, n.tasks, members.Options{
		Self: n.self, NonVoter: c.NonVoter, ElectionTimeout: c.ElectionTimeout, Logger: c.Logger, Status: n.status, Barrier: n.writes.Barrier,
	})
	n.checker = health.NewChecker(n.self.ID, n.engine, n.calls, n.storage, n.findings, n.tasks, c.healthOptions())
	n.scrubber = health.NewScrubber(n.storage, n.findings, n.tasks, c.healthOptions())

	handlers := n.writes.Handlers()
	maps.Copy(handlers, n.members.Handlers())
	maps.Copy(handlers, n.checker.Handlers())
	n.calls.Serve(handlers, n.checker.Downloads())
	return nil
}

// takeOver readies a node that has won an election to be the leader that requests
// see: one whose state holds all that was ever committed, a world first of all.
func (n *Node) takeOver(ctx context.Context) bool {
	// A wrong clock would leave its time on the first write.
	if n.members.StepAside(ctx) {
		return false
	}
	for n.establish(ctx) != nil {
		select {
		case <-time.After(consensus.RetryInterval):
		case <-ctx.Done():
			return false
		}
	}
	return true
}

func (n *Node) establish(ctx context.Context) error {
	_, seq, err := n.writes.CommitEarly(ctx, nil)
	if err != nil {
		return err
	}
	// So a node that is upgraded last, or alone, takes its first write in the new format.
	n.members.RecordSelf(ctx)
	if seq > 0 {
		return nil
	}
	create := world.Request{Actor: world.System, Command: &world.CreateWorld{ID: randomName(16), Settings: n.config.Settings}}
	result, seq, err := n.writes.CommitEarly(ctx, &create)
	if err == nil && seq == 0 {
		err = result.Rejection
		n.worldRefused.Store(&err)
	}
	return err
}

// ID returns the node's name.
func (n *Node) ID() string { return n.self.ID }

// RaftAddress returns the address at which peers reach the node.
func (n *Node) RaftAddress() string { return n.self.Raft }

// Drain prepares for Close. The node stops being ready and, if it leads, hands
// that over. It goes on serving the requests that reach it.
func (n *Node) Drain(ctx context.Context) {
	n.findings.Note(drain)
	if n.engine.Raft().State() == raft.Leader && !n.engine.VotesAlone() {
		if err := n.members.HandOver(ctx); err != nil {
			n.config.Logger.Warn("stopping without a successor", "error", err)
		}
	}
}

func drain(f *findings.Findings) { f.Draining = true }

// Close stops the node, and waits for those who hold its store. It may be called
// more than once.
func (n *Node) Close() (err error) {
	n.closed.Do(func() {
		n.findings.Note(drain)
		if n.calls != nil {
			ctx, cancel := context.WithTimeout(n.tasks.Alive, time.Second)
			defer cancel()
			n.calls.Close(ctx)
		}
		n.tasks.Stop()
		if n.writes != nil {
			n.writes.Close()
		}
		if n.port != nil {
			err = n.port.Close()
		}
		if n.engine != nil {
			n.engine.Stop()
		}
		n.tasks.Wait()
		err = errors.Join(err, n.storage.Close())
	})
	return err
}
