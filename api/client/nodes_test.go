package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/vfs"

	"example.com/cadastre/api"
	"example.com/cadastre/api/client"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode"
)

const patience = 2 * time.Minute

var (
	secret, _     = raftnode.ParseSecret("a secret that only these tests know")
	adminToken, _ = api.MintToken(secret, world.Actor{Role: world.RoleAdmin, Name: "test"}, time.Hour)
)

// overSocket is set for the second of the two runs of every test.
var overSocket bool

func TestMain(m *testing.M) {
	if !passes(m) {
		return
	}
	overSocket = true
	if !passes(m) {
		log.Print("that was with Options.Socket")
	}
}

// passes runs the tests, beside a new node that the examples find in their environment.
func passes(m *testing.M) bool {
	n, err := launch(raftnode.Config{})
	if err == nil {
		err = errors.Join(os.Setenv("CADASTRE_URL", n.url), os.Setenv("CADASTRE_TOKEN", adminToken))
	}
	if err != nil {
		log.Fatal(err)
	}
	defer n.stop()
	return m.Run() == 0
}

// A node is a real one behind the real API, with its disk in memory.
type node struct {
	*raftnode.Node
	url  string
	stop func()
}

func launch(config raftnode.Config) (*node, error) {
	quiet := slog.New(slog.DiscardHandler)
	config.Dir, config.Secret, config.FS, config.Logger = "/data", secret, vfs.NewMem(), quiet
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	started, err := raftnode.Start(context.Background(), config)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	server := api.New(started, api.Options{Secret: secret, Logger: quiet})
	go func() { _ = server.Serve(listener) }()
	n := &node{started, "http://" + listener.Addr().String(), sync.OnceFunc(func() {
		// With no time to finish, the requests under way are cut off, as in a crash.
		expired, cancel := context.WithCancel(context.Background())
		cancel()
		_ = server.Shutdown(expired)
		_ = started.Close()
	})}
	return n, until(func() bool { return started.Ready() == nil })
}

// startCluster returns once all nodes vote.
func startCluster(t *testing.T, size int) (nodes []*node) {
	t.Helper()
	for config := (raftnode.Config{}); len(nodes) < size; config.Join = nodes[0].Cluster {
		config.ID = fmt.Sprint("n", len(nodes)+1)
		nodes = append(nodes, must(launch(config)))
		t.Cleanup(nodes[len(nodes)-1].stop)
	}
	for _, n := range nodes {
		if err := until(func() bool {
			cluster, _ := n.Cluster(t.Context())
			voters := 0
			for _, member := range cluster.Nodes {
				if member.Voter && member.Healthy {
					voters++
				}
			}
			return voters == size
		}); err != nil {
			t.Fatal(err)
		}
	}
	return nodes
}

func until(holds func() bool) error {
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return errors.New("gave up waiting")
		}
	}
	return nil
}

func adminOf(urls ...string) *client.Client {
	return must(client.New(client.Options{URLs: urls, Token: adminToken, RetryFor: patience, Socket: overSocket}))
}

// httpAdminOf is for tests that meddle with single HTTP requests.
func httpAdminOf(urls ...string) *client.Client {
	return must(client.New(client.Options{URLs: urls, Token: adminToken, RetryFor: patience}))
}

// through returns the URL of a proxy, which may pass a request on to the node or meddle with it.
func (n *node) through(t *testing.T, meddle func(w http.ResponseWriter, r *http.Request, node http.Handler)) string {
	relay := httputil.NewSingleHostReverseProxy(must(url.Parse(n.url)))
	relay.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { meddle(w, r, relay) }))
	t.Cleanup(proxy.Close)
	return proxy.URL
}

// loseAnswer lets the node do the work, and hangs up on the caller.
func loseAnswer(_ http.ResponseWriter, r *http.Request, node http.Handler) {
	node.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// refusal keeps the error of a call whose result does not matter.
func refusal[T any](_ T, err error) error { return err }
