//go:build unix

package faulttest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// The world is small enough to read whole, and no quota or rate limit gets in the way.
const worldSettings = `{
	"grid": {"regions": [2, 2], "countries": [3, 3], "cities": [20, 20]},
	"max_cities_per_player": 1000000,
	"player_writes": ["place", "edit", "remove", "transfer", "acl", "social", "stats"],
	"writes_per_second": 0,
	"collections": {"offers": {}},
	"update_interval": 0.05
}`

var grid = client.Grid{Regions: [2]int{2, 2}, Countries: [2]int{3, 3}, Cities: [2]int{20, 20}}

// quickElections lets a test get through many of them.
const (
	quickTimeout   = 200 * time.Millisecond
	quickElections = "--election-timeout=200ms"
)

// calmElections is for a test that sends a request only once, and so cannot outlast an election that a busy machine caused.
const calmElections = "--election-timeout=2s"

// A cluster is nodes that reach each other only through a network of proxies.
type cluster struct {
	t       testing.TB
	network *network
	flags   []string
	prepare func(*harness.Node)
	// founding are the flags that only the first node's first start has.
	founding []string
	nodes    []*harness.Node
	ever     []*harness.Node
	// urls mirrors nodes, for the goroutines of clients.
	urls atomic.Pointer[[]string]
	http *http.Client
	// sockets takes the place of http for half of the participants and watchers.
	sockets     *sockets
	overSockets *http.Client
	admin       string // a token
	// damaged is set while some node may be unable to read its own files.
	damaged atomic.Bool
}

func newCluster(t testing.TB, size int, flags ...string) *cluster {
	return newPreparedCluster(t, size, flags, func(*harness.Node) {})
}

// newPreparedCluster lets prepare change each node before its first start.
func newPreparedCluster(t testing.TB, size int, flags []string, prepare func(*harness.Node)) *cluster {
	transport := &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true}
	t.Cleanup(transport.CloseIdleConnections)
	c := &cluster{t: t, network: newNetwork(t), flags: flags, prepare: prepare, http: &http.Client{Transport: transport}, admin: harness.AdminToken(t)}
	c.sockets = &sockets{ctx: t.Context()}
	c.overSockets = &http.Client{Transport: c.sockets}
	settings := filepath.Join(t.TempDir(), "settings.json")
	must(t, os.WriteFile(settings, []byte(worldSettings), 0o600))
	c.founding = []string{"--config", settings}
	c.add(c.founding...)
	for len(c.nodes) < size {
		c.add("--join", c.nodes[0].URL())
	}
	harness.AwaitVoters(t, c.nodes...)
	return c
}

// add starts a new node, with some flags for this start alone, and waits until it is ready.
func (c *cluster) add(flags ...string) *harness.Node {
	node := harness.NewNode(c.t, fmt.Sprint("n", len(c.ever)+1))
	c.prepare(node)
	c.ever = append(c.ever, node)
	lasting := slices.Concat(c.flags, []string{"--advertise-raft", c.network.proxy(c.t, node)})
	node.Args = slices.Concat(lasting, flags)
	launch(node)
	node.AwaitReady()
	node.Args = lasting
	c.setNodes(append(c.nodes, node))
	return node
}

func (c *cluster) remove(node *harness.Node) {
	c.administer(node.ID+" is removed", c.except(node), func(admin *client.Client) error {
		if _, err := admin.RemoveNode(c.t.Context(), node.ID); !errors.Is(err, client.ErrNotFound) {
			return err
		}
		return nil // an earlier attempt did it
	})
	c.discard(node)
}

// administer repeats a change that is refused because some node is not yet healthy again.
func (c *cluster) administer(what string, through []*harness.Node, change func(*client.Client) error) {
	harness.Until(c.t, what, func() bool {
		err := change(c.at(through...))
		if err != nil && !errors.Is(err, client.ErrInvalid) && !errors.Is(err, client.ErrOutcomeUnknown) {
			c.t.Fatalf("waiting until %s: %v", what, err)
		}
		return err == nil
	})
}

// discard ends a node for good.
func (c *cluster) discard(node *harness.Node) {
	c.setNodes(c.except(node))
	node.Kill()
	must(c.t, os.RemoveAll(node.Dir))
}

func (c *cluster) setNodes(nodes []*harness.Node) {
	c.nodes = nodes
	c.urls.Store(new(urlsOf(nodes...)))
}

func urlsOf(nodes ...*harness.Node) (urls []string) {
	for _, node := range nodes {
		urls = append(urls, node.URL())
	}
	return urls
}

func launch(nodes ...*harness.Node) {
	for _, node := range nodes {
		node.Launch()
	}
}

func (c *cluster) except(nodes ...*harness.Node) []*harness.Node {
	return slices.DeleteFunc(slices.Clone(c.nodes), func(node *harness.Node) bool { return slices.Contains(nodes, node) })
}

// cutOff blocks some flows between the given nodes and all the others.
func (c *cluster) cutOff(flows func(a, b string) []flow, nodes ...*harness.Node) {
	c.network.block(nodes, c.except(nodes...), flows)
}

// pollInterval is long, for a page of metrics costs a node as much as many writes.
const pollInterval = 40 * time.Millisecond

// await is harness.Until for a condition that is costly to look at.
func (c *cluster) await(what string, holds func() bool) {
	c.t.Helper()
	harness.Until(c.t, what, func() bool {
		if holds() {
			return true
		}
		time.Sleep(pollInterval)
		return false
	})
}

func (c *cluster) awaitReady() {
	for _, node := range c.nodes {
		node.AwaitReady()
	}
}

// leader waits until one of the given nodes leads, or any node if none is given.
func (c *cluster) leader(among ...*harness.Node) (leader *harness.Node) {
	if among == nil {
		among = c.nodes
	}
	c.await("a node leads", func() bool {
		at := slices.IndexFunc(among, func(node *harness.Node) bool { return c.metric(node, "cadastre_leader") == 1 })
		if at >= 0 {
			leader = among[at]
		}
		return at >= 0
	})
	return leader
}

// metric returns a gauge, or -1 if the node does not answer.
func (c *cluster) metric(node *harness.Node, name string) int {
	page, _ := c.get(node, "/metrics")
	return gauge(page, name)
}

func gauge(page, name string) int {
	_, rest, _ := strings.Cut(page, "\n"+name+" ")
	text, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return -1
	}
	return int(value)
}

func (c *cluster) get(node *harness.Node, path string) (string, error) {
	response, body, err := c.send(node, http.MethodGet, path, "", nil)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answers %s with %s", node.ID, path, body)
	}
	return body, err
}

// send makes one request, as an admin unless the header says otherwise.
func (c *cluster) send(node *harness.Node, method, path, body string, header http.Header) (*http.Response, string, error) {
	request, err := http.NewRequestWithContext(c.t.Context(), method, node.URL()+path, strings.NewReader(body))
	if err != nil {
		return nil, "", err
	}
	for name, values := range header {
		request.Header[name] = values
	}
	request.Header.Set("Authorization", cmp.Or(header.Get("Authorization"), "Bearer "+c.admin))
	response, err := c.http.Do(request)
	if err != nil {
		return nil, "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	return response, string(answer), err
}

// client returns a new client, which has seen nothing and so asks for no min_seq.
// It is a patient admin unless the options say otherwise.
func (c *cluster) client(options client.Options) *client.Client {
	options.HTTPClient = cmp.Or(options.HTTPClient, c.http)
	options.Token, options.RetryFor = cmp.Or(options.Token, c.admin), cmp.Or(options.RetryFor, harness.Patience)
	made, err := client.New(options)
	if err != nil {
		panic(err) // the URLs are the harness's
	}
	return made
}

// connection returns HTTP for an even number, and sockets for an odd one.
func (c *cluster) connection(nth int) *http.Client {
	return []*http.Client{c.http, c.overSockets}[nth%2]
}

// at returns an admin's client that tries the given nodes in turn.
func (c *cluster) at(nodes ...*harness.Node) *client.Client {
	return c.client(client.Options{URLs: urlsOf(nodes...)})
}

// from returns the URLs of all nodes, starting with the nth.
func (c *cluster) from(nth int) []string {
	urls := *c.urls.Load()
	nth %= len(urls)
	return slices.Concat(urls[nth:], urls[:nth])
}

func (c *cluster) playerToken(player string) string {
	login, err := c.at(c.nodes...).PlayerToken(c.t.Context(), player)
	must(c.t, err)
	return login.Token
}

// isFromDamage reports whether err is the 500 of a node that has met the damage done to it.
func (c *cluster) isFromDamage(err error) bool {
	return c.damaged.Load() && errors.Is(err, client.Code("internal"))
}

// logged counts a phrase in the logs of all nodes that there have been.
func (c *cluster) logged(phrase string) (count int) {
	for _, node := range c.ever {
		count += strings.Count(node.Log(), phrase)
	}
	return count
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
