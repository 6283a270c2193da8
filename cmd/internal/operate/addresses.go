package operate

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"example.com/cadastre/api"
	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/connect"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode"
)

// url names a listener that is bound to every interface by the given host.
func (c *serveCommand) url(listener net.Listener, everywhere string) string {
	bound := listener.Addr().(*net.TCPAddr)
	host, _, _ := net.SplitHostPort(c.HTTP) // it has been listened on
	if bound.IP.IsUnspecified() {
		host = everywhere
	}
	return c.scheme() + net.JoinHostPort(host, strconv.Itoa(bound.Port))
}

func (c *serveCommand) scheme() string {
	if c.TLSCert != "" {
		return "https://"
	}
	return "http://"
}

func (c *serveCommand) advertisedURL(listener net.Listener) (string, error) {
	given := c.AdvertiseHTTP
	if given == "" {
		host, err := os.Hostname()
		return c.url(listener, host), err
	}
	if !strings.Contains(given, "://") {
		given = c.scheme() + given
	}
	if parsed, err := url.Parse(given); err != nil || parsed.Host == "" || parsed.User != nil || len(given) > 512 {
		return "", errors.New("--advertise-http is not a URL such as http://10.0.0.1:7400")
	}
	return given, nil
}

func parseNetworks(texts []string) ([]netip.Prefix, error) {
	var networks []netip.Prefix
	for _, text := range texts {
		text = strings.TrimSpace(text)
		if address, err := netip.ParseAddr(text); err == nil {
			text = netip.PrefixFrom(address, address.BitLen()).String()
		}
		network, err := netip.ParsePrefix(text)
		if err != nil {
			return nil, fmt.Errorf("--trusted-proxies: %q is neither an address nor a network such as 10.0.0.0/24", text)
		}
		networks = append(networks, network.Masked())
	}
	return networks, nil
}

// askToJoin returns the way to learn where a cluster's nodes listen for peers.
// Nothing else crosses the public port: the join itself is under mutual TLS.
func askToJoin(address string, secret raftnode.Secret) (func(context.Context) (raftnode.Cluster, error), error) {
	token, err := api.MintToken(secret, world.Actor{Role: world.RoleAdmin, Name: "join"}, time.Minute)
	if err != nil {
		return nil, err
	}
	member, err := client.New(client.Options{URLs: connect.Flags{URL: strings.Split(address, ",")}.URLs(), Token: token, RetryFor: time.Second})
	if err != nil {
		return nil, fmt.Errorf("--join: %w", err)
	}
	return func(ctx context.Context) (raftnode.Cluster, error) {
		found, err := member.Cluster(ctx)
		switch {
		case errors.Is(err, client.ErrUnauthenticated):
			return raftnode.Cluster{}, world.Reject(world.Unauthenticated, "%s does not accept this node's secret (%v): give it the cluster's own with --secret-file or %s", address, err, connect.SecretVariable)
		case errors.Is(err, client.ErrUnavailable):
			return raftnode.Cluster{}, world.Reject(world.Unavailable, "%v; --join takes the HTTP address of a running node", err)
		case err != nil:
			return raftnode.Cluster{}, world.Reject(world.Invalid, "%v", err)
		}
		cluster := raftnode.Cluster{ID: found.ID, Leader: found.Leader}
		for _, node := range found.Nodes {
			cluster.Nodes = append(cluster.Nodes, raftnode.Member{ID: node.ID, Raft: node.Raft, Healthy: node.Healthy})
		}
		return cluster, nil
	}, nil
}
