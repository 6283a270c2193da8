package raftnode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/hashicorp/raft"

	"example.com/cadastre/raftnode/internal/datadir"
	"example.com/cadastre/raftnode/internal/machine"
	"example.com/cadastre/raftnode/internal/transport"
)

// takePlace settles who this node is and which cluster it belongs to, and opens
// its port. It returns the cluster that is still to be joined, if one is.
func (n *Node) takePlace(ctx context.Context, blank bool) (Cluster, error) {
	joining, err := n.findCluster(ctx, blank)
	if err != nil {
		return joining, err
	}
	listener, err := n.listen()
	if err != nil {
		return joining, err
	}
	identity := n.dir.Identity
	var former formerCluster
	if blank && joining.ID == "" {
		if former, err = n.findFormerCluster(ctx, listener); err != nil {
			return joining, errors.Join(err, listener.Close())
		}
		joining = former.cluster()
	}
	if blank {
		identity.Format = 0
	}
	if blank || identity.Founding {
		identity.Cluster = cmp.Or(joining.ID, randomName(12))
		identity.ID = cmp.Or(n.config.ID, former.ownID, identity.ID, "node-"+randomName(5))
		identity.Instance = randomName(12)
	}
	if err := n.openPort(listener, identity); err != nil {
		return joining, err
	}
	switch members := soleVoter(n.self.ID, n.self.Address()); {
	case former.id != "":
		// The cluster stops calling once it has dropped this node's former self.
		err = n.dir.SavePeers(former.peers)
	case blank && joining.ID == "":
		err = n.bootstrap(members)
	case identity.Founding:
		err = n.found(members)
	}
	return joining, err
}

func (n *Node) listen() (*net.TCPListener, error) {
	listener, err := net.Listen("tcp", n.config.Raft)
	if err != nil {
		return nil, fmt.Errorf("cannot listen for peers: %w; choose another address with --raft", err)
	}
	return listener.(*net.TCPListener), nil
}

// openPort saves the identity, and takes over the listener.
func (n *Node) openPort(listener net.Listener, identity datadir.Identity) (err error) {
	defer func() {
		if err != nil {
			listener.Close()
		}
	}()
	if identity.ID == "" {
		return n.dir.Damaged("it holds a node's data, but not its node.json")
	}
	if n.config.ID != "" && n.config.ID != identity.ID {
		return fmt.Errorf("%s belongs to the node %s, not to %s: leave out --id, or choose another directory with --data", n.dir.Path, identity.ID, n.config.ID)
	}
	address, err := advertise(listener.Addr(), n.config.AdvertiseRaft)
	if err != nil {
		return err
	}
	if address != identity.Raft {
		identity.Raft, identity.Moves = address, identity.Moves+1
	}
	if err := n.dir.Save(identity); err != nil {
		return err
	}
	n.cluster = identity.Cluster
	n.self = transport.Member{ID: identity.ID, Instance: identity.Instance, Raft: address, HTTP: n.config.AdvertiseHTTP, Moves: identity.Moves, Format: machine.Format}
	n.port, err = transport.Open(listener, n.peerKey(), n.cluster, n.self, n.logger)
	return err
}

func (n *Node) peerKey() []byte { return n.config.Secret.Derive("peer tls") }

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

// A formerCluster is one that a blank node belonged to before it lost its data.
type formerCluster struct {
	id, ownID string
	peers     []string // as Raft addresses them
}

func (f formerCluster) cluster() Cluster {
	cluster := Cluster{ID: f.id}
	for _, address := range f.peers {
		cluster.Nodes = append(cluster.Nodes, Member{Raft: transport.MemberAt(raft.ServerAddress(address)).Raft})
	}
	return cluster
}

// findFormerCluster keeps a node that has lost its disk from founding a second world.
func (n *Node) findFormerCluster(ctx context.Context, listener *net.TCPListener) (formerCluster, error) {
	if peers := n.dir.Peers(); len(peers) > 0 {
		return formerCluster{id: n.dir.Identity.Cluster, peers: peers}, nil
	}
	if !n.config.AwaitCall {
		return formerCluster{}, nil
	}
	// A leader calls several times in an election timeout, and a candidate once in two.
	listening, cancel := context.WithTimeout(ctx, max(n.config.ElectionTimeout, checkInterval)*5/2)
	defer cancel()
	caller, err := transport.AwaitCaller(listening, listener, n.peerKey())
	if caller == nil {
		return formerCluster{}, cmp.Or(err, ctx.Err())
	}
	n.logger.Warn("the directory is empty, but a cluster expects a node at this address: joining that one", "cluster", caller.Cluster, "caller", caller.ID)
	return formerCluster{caller.Cluster, caller.Seeks, []string{string(caller.Address())}}, err
}
