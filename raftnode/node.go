// Package raftnode is a running node: one replica of a world, kept in step with
// the others by Raft. Any node takes any request and passes it to the leader;
// reads are local. It holds no rule of the game, and knows nothing of the HTTP API.
package raftnode

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
	"github.com/prometheus/client_golang/prometheus"

	"example.com/cadastre/raftnode/internal/machine"
	"example.com/cadastre/raftnode/internal/queue"
	"example.com/cadastre/raftnode/internal/runner"
	"example.com/cadastre/raftnode/internal/snapshots"
	"example.com/cadastre/raftnode/internal/transport"
)

// A Node is safe for concurrent use.
type Node struct {
	config Config
	logger *slog.Logger
	self   transport.Member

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
	// handingOver keeps entries out of flight while the leader changes, or a batch runs alone.
	handingOver sync.RWMutex
	// reconfiguring admits one change of membership at a time.
	reconfiguring chan struct{}

	alive   context.Context // ends with Close
	stop    context.CancelFunc
	workers sync.WaitGroup
	closed  sync.Once
}

// Start opens or creates the node in config.Dir. A cluster of one is ready when
// Start returns. Any other node needs its peers for that: see Ready. The context
// bounds only the start.
func Start(ctx context.Context, config Config) (*Node, error) {
	config = config.withDefaults()
	if err := config.check(); err != nil {
		return nil, err
	}
	stored, err := openStorage(config)
	if err != nil {
		return nil, err
	}
	n := &Node{config: config, logger: config.Logger, storage: stored, reconfiguring: make(chan struct{}, 1)}
	n.alive, n.stop = context.WithCancel(context.Background())
	if err := n.start(ctx); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

func (n *Node) start(ctx context.Context) error {
	if command := n.dir.Identity.Unfinished; command != "" {
		return fmt.Errorf("%q was interrupted in %s: run it again", "cadastre "+command, n.dir.Path)
	}
	blank, err := n.isBlank()
	if err != nil {
		return err
	}
	joining, err := n.findCluster(ctx, blank)
	if err != nil {
		return err
	}
	if err := n.openPort(blank, joining.ID); err != nil {
		return err
	}
	switch members := soleVoter(n.self.ID, n.self.Address()); {
	case blank && n.config.Join == nil:
		err = n.bootstrap(members)
	case n.dir.Identity.Founding:
		err = n.found(members)
	}
	if err != nil {
		return err
	}

	n.checkDisk()
	n.commitSeconds = newCommitHistogram()
	n.proposals = queue.New(proposalLimits, n.commit)
	n.forwards = queue.New(forwardLimits, n.forward)
	n.runner = runner.New(replica{n}, n.logger)
	n.workers.Go(func() { n.runner.Tend(n.alive) })
	n.snapshots = snapshots.New(n.dir, n.machine, n.logger)
	if err := n.startConsensus(); err != nil {
		return err
	}
	n.calls = n.port.Calls(n.handlers())
	if blank && n.config.Join != nil {
		if err := n.join(ctx, joining); err != nil {
			return err
		}
		joining = Cluster{}
	}
	n.workers.Go(n.watchLeader)
	n.workers.Go(n.catchUp)
	n.workers.Go(n.keepHouse)
	n.workers.Go(func() { n.keepMembership(joining) })
	if n.votesAlone() {
		return n.AwaitReady(ctx)
	}
	return nil
}

// openPort settles who this node is, and listens for its peers.
func (n *Node) openPort(blank bool, joining string) error {
	identity := n.dir.Identity
	if blank || identity.Founding {
		identity.Cluster = cmp.Or(joining, randomName(12))
		identity.ID = cmp.Or(n.config.ID, identity.ID, "node-"+randomName(5))
		identity.Instance = randomName(12)
	}
	if identity.ID == "" {
		return n.dir.Damaged("it holds a node's data, but not its node.json")
	}
	if n.config.ID != "" && n.config.ID != identity.ID {
		return fmt.Errorf("%s belongs to the node %s, not to %s: leave out --id, or choose another directory with --data", n.dir.Path, identity.ID, n.config.ID)
	}
	listener, err := net.Listen("tcp", n.config.Raft)
	if err != nil {
		return fmt.Errorf("cannot listen for peers: %w; choose another address with --raft", err)
	}
	address, err := advertise(listener.Addr(), n.config.AdvertiseRaft)
	if err == nil {
		if address != identity.Raft {
			identity.Raft, identity.Moves = address, identity.Moves+1
		}
		err = n.dir.Save(identity)
	}
	if err == nil {
		n.self = transport.Member{ID: identity.ID, Instance: identity.Instance, Raft: address, HTTP: n.config.AdvertiseHTTP, Moves: identity.Moves, Format: machine.Format}
		n.port, err = transport.Open(listener, n.config.Secret.Derive("peer tls"), identity.Cluster, n.self, n.logger)
	}
	if err != nil {
		listener.Close()
	}
	return err
}

// advertise returns the address that peers should dial.
func advertise(bound net.Addr, given string) (string, error) {
	address := cmp.Or(given, bound.String())
	host, port, err := net.SplitHostPort(address)
	if err != nil || port == "" || strings.ContainsAny(address, "?/ ") {
		return "", fmt.Errorf("the address to advertise to peers, %q, is not a host and a port, such as 10.0.0.1:7401", address)
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host, err = os.Hostname()
	}
	return net.JoinHostPort(host, port), err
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
		n.stopRaft()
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
