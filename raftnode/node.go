// Package raftnode is a running node: one replica of a world, kept in step with
// the others by Raft. Any node takes any request and passes it to the leader;
// reads are local. It holds no rule of the game, and knows nothing of the HTTP API.
package raftnode

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
	"github.com/prometheus/client_golang/prometheus"

	"example.com/cadastre/raftnode/internal/datadir"
	"example.com/cadastre/raftnode/internal/queue"
	"example.com/cadastre/raftnode/internal/scripting/runner"
	"example.com/cadastre/raftnode/internal/snapshots"
	"example.com/cadastre/raftnode/internal/transport"
)

// A Node is safe for concurrent use.
type Node struct {
	config  Config
	logger  *slog.Logger
	self    transport.Member
	cluster string

	storage
	snapshots *snapshots.Store

	port      *transport.Port
	calls     *transport.Calls
	transport *transport.Raft

	consensus
	proposals, forwards *queue.Queue
	commitSeconds       prometheus.Histogram
	runner              *runner.Runner

	caughtUp, installing, draining, diskFull atomic.Bool
	// disowned means that the leader does not list this node, whatever the node's own log says.
	disowned atomic.Bool
	// worldRefused is why the settings in the Config make no world.
	worldRefused atomic.Pointer[error]
	entries      entryGate
	// reconfiguring admits one change of membership at a time.
	reconfiguring chan struct{}

	health                         *health
	logOpenings                    atomic.Uint64
	repairs, scrubs, scrubbedBytes atomic.Uint64

	started chan struct{}   // closed once Raft has first run
	alive   context.Context // ends with Close
	stop    context.CancelFunc
	workers sync.WaitGroup
	closed  sync.Once
}

// Start opens or creates the node in config.Dir. A cluster of one is ready when
// Start returns. Any other node needs its peers for that: see Ready. The context
// bounds only the start, which goes on for as long as the node waits to join its
// cluster, or for a copy in place of data that is too damaged to open.
func Start(ctx context.Context, config Config) (*Node, error) {
	config = config.withDefaults()
	if err := config.check(); err != nil {
		return nil, err
	}
	dir, err := datadir.Open(config.FS, config.Dir)
	if err != nil {
		return nil, err
	}
	n := &Node{config: config, logger: config.Logger, storage: storage{dir: dir},
		entries: newEntryGate(), reconfiguring: make(chan struct{}, 1), started: make(chan struct{})}
	n.alive, n.stop = context.WithCancel(context.Background())
	n.health = newHealth(n.alive, n.logger)
	if err := n.start(ctx); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

func (n *Node) start(ctx context.Context) error {
	if command := n.dir.Identity.Unfinished; command != "" {
		return fmt.Errorf("%q was interrupted in %s: run it again", "cadastre "+command, n.dir.Path)
	}
	if err := n.open(ctx); err != nil {
		return err
	}
	blank, err := n.isBlank()
	if err != nil {
		return err
	}
	joining, err := n.takePlace(ctx, blank)
	if err != nil {
		return err
	}
	if err := n.recallDivergence(); err != nil {
		return err
	}

	n.checkDisk()
	n.commitSeconds = newCommitHistogram()
	n.proposals = queue.New(proposalLimits, n.commitSome)
	n.forwards = queue.New(forwardLimits, n.forward)
	n.runner = runner.New(replica{n}, n.logger)
	n.workers.Go(func() { n.runner.Tend(n.alive) })
	n.snapshots = snapshots.New(n.dir, n.machine, n.logger)
	if err := n.startConsensus(); err != nil {
		return err
	}
	handlers := n.handlers()
	handlers[accountCall] = n.answerAccount
	n.calls = n.port.Calls(handlers, map[string]transport.Download{copyCall: n.sendCopy})
	if blank && joining.ID != "" {
		if err := n.join(ctx, joining); err != nil {
			return err
		}
		joining = Cluster{}
	}
	for _, work := range []func(){n.watchLeader, n.catchUp, n.keepHouse, n.keepWatch, n.keepChecking, n.keepScrubbing, n.keepRepairing} {
		n.workers.Go(work)
	}
	n.workers.Go(func() { n.every(stepAsideInterval, func() { n.stepAside(n.alive) }) })
	n.workers.Go(func() { n.keepMembership(joining) })
	if !n.votesAlone() {
		return nil
	}
	if err := n.AwaitReady(ctx); n.health.now().standstill() == nil {
		return err
	}
	return nil // it serves what it can, and Ready says what it cannot
}

func randomName(length int) string { return strings.ToLower(rand.Text()[:length]) }

// ID returns the node's name.
func (n *Node) ID() string { return n.self.ID }

// RaftAddress returns the address at which peers reach the node.
func (n *Node) RaftAddress() string { return n.self.Raft }

// Drain prepares for Close. The node stops being ready and, if it leads, hands
// that over. It goes on serving the requests that reach it.
func (n *Node) Drain(ctx context.Context) {
	n.draining.Store(true)
	if n.raft().State() == raft.Leader && !n.votesAlone() {
		if err := n.handOver(ctx); err != nil {
			n.logger.Warn("stopping without a successor", "error", err)
		}
	}
}

// Close stops the node, and waits for those who hold its store. It may be called
// more than once.
func (n *Node) Close() (err error) {
	n.closed.Do(func() {
		n.draining.Store(true)
		if n.calls != nil {
			ctx, cancel := context.WithTimeout(n.alive, time.Second)
			defer cancel()
			n.calls.Close(ctx)
		}
		n.stop()
		if n.proposals != nil {
			n.proposals.Close()
			n.forwards.Close()
		}
		// Raft waits for its goroutines, and they for their connections.
		if n.port != nil {
			err = n.port.Close()
		}
		n.restarting.Lock()
		n.stopRaft()
		n.restarting.Unlock()
		n.workers.Wait()
		err = errors.Join(err, n.close())
	})
	return err
}

// every calls do at once and then at each interval, until the node is closed.
func (n *Node) every(interval time.Duration, do func()) {
	for n.alive.Err() == nil {
		do()
		select {
		case <-time.After(interval):
		case <-n.alive.Done():
		}
	}
}
