package operate

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/cadastre/cmd/internal/tests/harness"
)

func TestDocumentedNginxBalancesAndStreams(t *testing.T) {
	t.Parallel()
	nodes := harness.Cluster(t, 3, "--trusted-proxies", "127.0.0.1", "--election-timeout", "8s")
	url, _ := harness.Nginx(t, nodes[0].HTTP, nodes[1].HTTP, nodes[2].HTTP)
	place := func(name string) {
		t.Helper()
		if status, body := send(t, http.MethodPost, url+"/v1/maps/Map_0%2C0", `{"name":"`+name+`"}`); status != http.StatusCreated {
			t.Fatalf("placing %s: %d %s", name, status, body)
		}
	}
	for range 6 {
		place("Oakford")
	}
	for _, node := range nodes {
		metric(t, node, `http_requests_total{method="POST",route="/v1/maps/:key",status="201"}`)
	}

	// Go's client asks for gzip, and undoes one layer of it.
	if status, body := send(t, http.MethodGet, url+"/v1/maps/Map", ""); status != http.StatusOK || !strings.HasPrefix(body, `{"key":"Map"`) {
		t.Errorf("the world's map is %d %.40q", status, body)
	}

	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url+"/v1/maps/Map/stream", nil)
	check(t, err)
	stream, err := http.DefaultClient.Do(request)
	check(t, err)
	defer stream.Body.Close()
	place("Streamside")
	for lines := bufio.NewScanner(stream.Body); !strings.Contains(lines.Text(), "Streamside"); {
		if !lines.Scan() {
			t.Fatalf("the stream ended: %v", lines.Err())
		}
	}

	before, _ := count(t, nodes[0])
	load := startLoad(t, 4, &harness.Node{HTTP: strings.TrimPrefix(url, "http://")})
	load.cities.Add(before)
	nodes[0].Stop() // the leader
	load.flow()
	load.assertExact(nodes[1:]...)
	if status, _ := send(t, http.MethodGet, url+"/metrics", ""); status != http.StatusNotFound {
		t.Errorf("/metrics is public: %d", status)
	}
}

// gateways are three addresses of one node. They count the requests that arrive, and can lose an answer.
type gateways struct {
	servers  []*httptest.Server
	arrivals atomic.Int64
	losing   atomic.Bool
}

func startGateways(t *testing.T, node *harness.Node) (g *gateways, addresses []string) {
	g = new(gateways)
	proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", node.HTTP }}
	for range 3 {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if g.arrivals.Add(1); g.losing.CompareAndSwap(true, false) {
				proxy.ServeHTTP(httptest.NewRecorder(), r)
				panic(http.ErrAbortHandler)
			}
			proxy.ServeHTTP(w, r)
		}))
		t.Cleanup(server.Close)
		g.servers, addresses = append(g.servers, server), append(addresses, server.Listener.Addr().String())
	}
	return g, addresses
}

// Each of these leaves one event, and together they can be sent again and again.
var writesOfEveryMethod = []struct{ method, path, body string }{
	{http.MethodPost, "/v1/maps/Map_0,0_0,0_0,0", `{"name":"Oakford"}`},
	{http.MethodPatch, "/v1/maps/Map_0,0_0,0_0,0", `{"name":"Ashford"}`},
	// So long that nginx keeps it in a file.
	{http.MethodPut, "/v1/maps/Map_0%2C0_0%2C0_0%2C0/acl", `{"read":["*"]}` + strings.Repeat(" ", 50_000)},
	{http.MethodDelete, "/v1/maps/Map_0,0_0,0_0,0", ""},
	// The path of these ends as a stream's does.
	{http.MethodPut, "/v1/players/ada/buddies/stream", ""},
	{http.MethodDelete, "/v1/players/ada/buddies/stream", ""},
}

func TestDocumentedNginxNeverResendsAWrite(t *testing.T) {
	t.Parallel()
	node := harness.Serve(t)
	g, addresses := startGateways(t, node)
	for _, write := range writesOfEveryMethod {
		url, _ := harness.Nginx(t, addresses...) // one that has given up on no address
		g.arrivals.Store(0)
		g.losing.Store(true)
		if status, body := send(t, write.method, url+write.path, write.body); status != http.StatusBadGateway || g.arrivals.Load() != 1 {
			t.Errorf("%s %s lost its answer, arrived %d times and gave %d %s", write.method, write.path, g.arrivals.Load(), status, body)
		}
		g.losing.Store(true)
		if status, body := send(t, http.MethodGet, url+"/v1/stats", ""); status != http.StatusOK {
			t.Errorf("a read that lost its answer gave %d %s", status, body)
		}
	}
	if got, want := fresh(t, node, "/v1/digest?"), fmt.Sprintf(`"seq":%d,`, 1+len(writesOfEveryMethod)); !strings.Contains(got, want) {
		t.Errorf("the node has %s, not one event for each write", got)
	}
}

func TestDocumentedNginxPassesAWriteOverNodesThatAreDown(t *testing.T) {
	t.Parallel()
	_, addresses := startGateways(t, harness.Serve(t))
	for _, write := range writesOfEveryMethod {
		// The check that nginx answers takes the first address, so the write meets the other two.
		url, dir := harness.Nginx(t, addresses[0], harness.FreeAddress(t), harness.FreeAddress(t))
		if status, body := send(t, write.method, url+write.path, write.body); status/100 != 2 {
			t.Errorf("%s %s gave %d %s", write.method, write.path, status, body)
		}
		harness.Until(t, "the log names the nodes that failed", func() bool {
			return regexp.MustCompile(write.method + ` .* 502\W+502\W+20\d\n`).MatchString(logsIn(t, dir))
		})
	}
}

func TestDocumentedNginxLogsNoTicket(t *testing.T) {
	t.Parallel()
	node := harness.Serve(t)
	g, addresses := startGateways(t, node)
	url, dir := harness.Nginx(t, addresses...)
	_, minted := send(t, http.MethodPost, url+"/v1/tickets", "")
	ticket := regexp.MustCompile(`"ticket":"([^"]+)"`).FindStringSubmatch(minted)[1]
	stream, err := http.Get(url + "/v1/maps/Map/stream?ticket=" + ticket)
	check(t, err)
	defer stream.Body.Close()
	for _, server := range g.servers {
		server.CloseClientConnections()
		server.Close()
	}
	for _, method := range []string{http.MethodGet, http.MethodPut} {
		for _, path := range []string{"/v1/maps/Map/stream", "/v1/stats/stream", "/mistyped", "/last"} {
			if status, body := send(t, method, url+path+"?ticket="+ticket, ""); status != http.StatusBadGateway {
				t.Errorf("%s %s with no node gave %d %s", method, path, status, body)
			}
		}
	}
	harness.Until(t, "all is logged", func() bool {
		logs := logsIn(t, dir)
		return strings.Contains(logs, "GET /v1/maps/Map/stream 200") && strings.Contains(logs, "PUT /last 502")
	})
	if logs := logsIn(t, dir); strings.Contains(logs, ticket) {
		t.Errorf("the ticket is in a log:\n%s", logs)
	}
}

func logsIn(t *testing.T, dir string) (all string) {
	paths, _ := filepath.Glob(filepath.Join(dir, "*.log")) // the pattern is sound
	for _, path := range paths {
		text, err := os.ReadFile(path)
		check(t, err)
		all += string(text)
	}
	return all
}
