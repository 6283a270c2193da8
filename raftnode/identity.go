package raftnode

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"github.com/hashicorp/raft"

	"example.com/cadastre/raftnode/internal/datadir"
	"example.com/cadastre/raftnode/internal/health"
	"example.com/cadastre/raftnode/internal/machine"
	"example.com/cadastre/raftnode/internal/members"
	"example.com/cadastre/raftnode/internal/transport"
)

// findCluster asks about the cluster that the node is told to join. A node that
// is a member already does without an answer.
func (n *Node) findCluster(ctx context.Context, blank bool) (cluster Cluster, err error) {
	switch {
	case n.config.Join == nil:
		return Cluster{}, nil
	case n.storage.Dir.Identity.Founding:
		return Cluster{}, fmt.Errorf("%s was restored or recovered, and starts a cluster of its own: leave out --join, or join with an empty directory", n.storage.Dir.Path)
	case blank:
		err = members.Persist(ctx, n.config.Logger, func(ctx context.Context) (err error) {
			if cluster, err = n.config.Join(ctx); errors.Is(err, ErrNoCluster) {
				return nil
			}
			if err == nil && len(cluster.Nodes) == 0 {
				err = errors.New("that node has not joined a cluster itself")
			}
			return err
		})
		return cluster, err
	}
	ctx, cancel := context.WithTimeout(ctx, members.StatusTimeout+time.Second)
	defer cancel()
	cluster, err = n.config.Join(ctx)
	switch own := n.storage.Dir.Identity.Cluster; {
	case members.IsFinal(err):
		return Cluster{}, fmt.Errorf("cannot join: %w", err)
	case err != nil:
		n.config.Logger.Info("no answer from the node to join; starting with the members already known", "error", err)
	case cluster.ID != own:
		return Cluster{}, fmt.Errorf("cannot join: %s holds a node of another cluster (%s, not %s); join with an empty directory, or leave out --join", n.storage.Dir.Path, own, cluster.ID)
	}
	return cluster, nil
}

// contactsIn lists whom to ask, the healthy first.
func contactsIn(cluster Cluster) (contacts []transport.Member) {
	for _, healthy := range []bool{true, false} {
		for _, node := range cluster.Nodes {
			if node.Healthy == healthy {
				contacts = append(contacts, transport.Member{Raft: node.Raft})
			}
		}
	}
	return contacts
}

// takePlace settles who this node is and which cluster it belongs to, and opens
// its port. It returns the cluster that is still to be joined, if one is.
func (n *Node) takePlace(ctx context.Context, blank bool) (Cluster, error) {
	if err := n.openKeyring(blank); err != nil {
		return Cluster{}, err
	}
	joining, err := n.findCluster(ctx, blank)
	if err != nil {
		return joining, err
	}
	listener, err := n.listen()
	if err != nil {
		return joining, err
	}
	identity := n.storage.Dir.Identity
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
	if n.port, err = n.openPort(listener, identity, n.keyring.keys.Load()); err != nil {
		return joining, err
	}
	switch self := (raft.Server{ID: raft.ServerID(n.self.ID), Address: n.self.Address()}); {
	case former.id != "":
		// The cluster stops calling once it has dropped this node's former self.
		err = n.storage.Dir.SavePeers(former.peers)
	case blank && joining.ID == "":
		err = n.storage.Bootstrap(self)
	case identity.Founding:
		err = n.storage.Found(self)
	}
	if err == nil && joining.ID == "" && len(n.storage.Dir.Peers()) == 0 {
		err = n.confirmSecret(n.keyring.keys.Load()) // no peer could know better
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

// reopenPort opens the port of a node that has been a member before.
func (n *Node) reopenPort() (*transport.Port, error) {
	listener, err := n.listen()
	if err != nil {
		return nil, err
	}
	return n.openPort(listener, n.storage.Dir.Identity, n.keysWithoutState())
}

// openPort saves the identity, and takes over the listener.
func (n *Node) openPort(listener net.Listener, identity datadir.Identity, keys *Keys) (_ *transport.Port, err error) {
	defer func() {
		if err != nil {
			listener.Close()
		}
	}()
	if identity.ID == "" {
		return nil, n.storage.Dir.Damaged("it holds a node's data, but not its node.json")
	}
	if n.config.ID != "" && n.config.ID != identity.ID {
		return nil, fmt.Errorf("%s belongs to the node %s, not to %s: leave out --id, or choose another directory with --data", n.storage.Dir.Path, identity.ID, n.config.ID)
	}
	address, err := advertise(listener.Addr(), n.config.AdvertiseRaft)
	if err != nil {
		return nil, err
	}
	if address != identity.Raft {
		identity.Raft, identity.Moves = address, identity.Moves+1
	}
	if err := n.storage.Dir.Save(identity); err != nil {
		return nil, err
	}
	n.cluster = identity.Cluster
	n.self = transport.Member{ID: identity.ID, Instance: identity.Instance, Raft: address, HTTP: n.config.AdvertiseHTTP, Moves: identity.Moves, Format: machine.Format, Archive: n.config.archive.ID}
	return transport.Open(listener, keys.forPeers(), n.cluster, n.self, n.config.Logger)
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
	if peers := n.storage.Dir.Peers(); len(peers) > 0 {
		return formerCluster{id: n.storage.Dir.Identity.Cluster, peers: peers}, nil
	}
	if !n.config.AwaitCall {
		return formerCluster{}, nil
	}
	// A leader calls several times in an election timeout, and a candidate once in two.
	listening, cancel := context.WithTimeout(ctx, max(n.config.ElectionTimeout, health.CheckInterval)*5/2)
	defer cancel()
	caller, err := transport.AwaitCaller(listening, listener, n.keyring.keys.Load().forPeers())
	if caller == nil {
		return formerCluster{}, cmp.Or(err, ctx.Err())
	}
	n.config.Logger.Warn("the directory is empty, but a cluster expects a node at this address: joining that one", "cluster", caller.Cluster, "caller", caller.ID)
	return formerCluster{caller.Cluster, caller.Seeks, []string{string(caller.Address())}}, err
}

func randomName(length int) string { return strings.ToLower(rand.Text()[:length]) }
