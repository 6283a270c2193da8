package api

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/vfs"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode"
)

func TestOnlyTheHTTPFilesKnowTheConnection(t *testing.T) {
	connection := regexp.MustCompile(`labstack/echo|\bhttp\.(Response\w*|NewResponseController|Request|Handler\w*|Flusher|Hijacker)\b|\bhttpResponder\b`)
	logStorage := regexp.MustCompile(`cockroachdb/pebble|\.(DB|Log)\(\)`)
	names, _ := filepath.Glob("*.go")
	edges := 0
	for _, name := range names {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		source, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		if found := connection.Find(source); found != nil && strings.HasPrefix(name, "http_") {
			edges++
		} else if found != nil {
			t.Errorf("%s uses %s, which only the files http_*.go may", name, found)
		}
		if found := logStorage.Find(source); found != nil {
			t.Errorf("%s uses %s; the log is read through EventLog", name, found)
		}
	}
	if edges == 0 {
		t.Error("the search found Echo in no file")
	}
}

func TestNoRouteIsDeclaredTwice(t *testing.T) {
	declared := map[string]bool{}
	for _, r := range routes {
		if declared[r.String()] {
			t.Errorf("%s is declared twice", r)
		}
		declared[r.String()] = true
	}
}

// A recording is a responder with no connection.
type recording struct {
	answer
	downloaded bytes.Buffer
	groups     chan *eventGroup
}

func (r *recording) send(a answer)        { r.answer = a }
func (r *recording) startStream(a answer) { r.answer = a }

func (r *recording) startDownload(a answer) (io.Writer, error) {
	r.answer = a
	return &r.downloaded, nil
}

func (r *recording) sendEvents(group *eventGroup) error {
	r.groups <- group
	return nil
}

// A directCaller calls the endpoints of a server that listens nowhere.
type directCaller struct {
	t      *testing.T
	server *Server
}

func newDirectCaller(t *testing.T) directCaller {
	secret, _ := raftnode.ParseSecret("a secret that only these tests know")
	logger := slog.New(slog.DiscardHandler)
	node, err := raftnode.Start(t.Context(), raftnode.Config{Dir: "/data", FS: vfs.NewMem(), Secret: secret, Logger: logger})
	if err != nil {
		t.Fatal(err)
	}
	server := New(node, Options{Secret: secret, Logger: logger})
	t.Cleanup(func() {
		if err := errors.Join(server.Shutdown(context.Background()), node.Close()); err != nil {
			t.Error(err)
		}
	})
	return directCaller{t, server}
}

// prepare finds a route such as "GET /v1/maps/:key", which a query may follow, and makes a request for it.
func (d directCaller) prepare(actor world.Actor, target, body string, pathValues ...string) (*endpoint, *request) {
	name, query, _ := strings.Cut(target, "?")
	r := routes[slices.IndexFunc(routes, func(r *route) bool { return r.String() == name })]
	req := &request{
		ctx: d.t.Context(), method: r.method, pathValues: pathValues, rawQuery: query,
		content: io.NopCloser(strings.NewReader(body)), contentLength: int64(len(body)),
	}
	if actor.Role != world.RoleNone {
		token, err := MintToken(d.server.node.Keys().Current, actor, time.Hour)
		if err != nil {
			d.t.Fatal(err)
		}
		req.headers = map[string][]string{"Authorization": {"Bearer " + token}}
	}
	return d.server.endpoint(r), req
}

// watch opens a map's stream, and returns a function that waits for its next group of events.
func (d directCaller) watch(key, query string) func() *eventGroup {
	e, req := d.prepare(world.Actor{}, "GET /v1/maps/:key/stream?"+query, "", key)
	out, ended := &recording{groups: make(chan *eventGroup, 16)}, make(chan error, 1)
	go func() { ended <- e.serve(req, out) }()
	d.t.Cleanup(func() {
		if err := <-ended; err != nil || out.status != 200 {
			d.t.Errorf("the stream had the status %d, and ended with %v", out.status, err)
		}
	})
	return func() *eventGroup {
		select {
		case group := <-out.groups:
			return group
		case <-time.After(time.Minute):
			d.t.Fatal("the stream sent nothing")
			return nil
		}
	}
}

func TestRoutesAreServedWithNoHTTP(t *testing.T) {
	t.Parallel()
	d := newDirectCaller(t)
	const spot = "Map_0,0_0,0_0,0"
	nobody, ada, admin := world.Actor{}, world.PlayerID("ada").Actor(), world.Actor{Role: world.RoleAdmin, Name: "test"}
	for _, c := range []struct {
		actor        world.Actor
		target, body string
		status       int
		phrase       string
	}{
		{ada, "POST /v1/maps/:key", `{"name":"Oakford"}`, 201, `{"seq":2,"key":"` + spot + `"}`},
		{nobody, "GET /v1/maps/:key", "", 200, `"name":"Oakford"`},
		{admin, "GET /v1/cities", "", 200, `"name":"Oakford"`},
		{admin, "POST /v1/maps/:key", `{"name":"Late"}`, 409, `"code":"spot_taken"`},
		{nobody, "POST /v1/maps/:key", `{"name":"Late"}`, 401, `"code":"unauthenticated"`},
		{ada, "GET /v1/cities", "", 403, `"code":"forbidden"`},
		{ada, "POST /v1/maps/:key?player=bo", "", 422, `cannot honour the parameter player; the body names`},
		{ada, "POST /v1/maps/:key", strings.Repeat(" ", maxBodyBytes+1), 413, "256 KiB"},
	} {
		e, req := d.prepare(c.actor, c.target, c.body, spot)
		var got recording
		err := e.serve(req, &got)
		body := string(got.body) + got.downloaded.String()
		if err != nil || got.status != c.status || !strings.Contains(body, c.phrase) || got.seq != 2 || got.epoch == "" {
			t.Errorf("%s gave %d %s with %+v and the error %v; want %d with %s", c.target, got.status, body, got.metadata, err, c.status, c.phrase)
		}
	}

	families, err := d.server.metrics.registry.Gather()
	counted := 0.0
	for _, family := range families {
		if family.GetName() == "cadastre_http_requests_total" {
			for _, series := range family.GetMetric() {
				counted += series.GetCounter().GetValue()
			}
		}
	}
	if err != nil || counted != 8 {
		t.Errorf("the metrics count %v requests: %v", counted, err)
	}
}

func TestStreamsAreServedWithNoHTTPAndShareEachChange(t *testing.T) {
	t.Parallel()
	d := newDirectCaller(t)
	placeCity := func(name string) (epoch string) {
		e, req := d.prepare(world.Actor{Role: world.RoleServer, Name: "test"}, "POST /v1/maps/:key", `{"name":"`+name+`"}`, "Map")
		var got recording
		if err := e.serve(req, &got); err != nil || got.status != 201 {
			t.Fatalf("placing gave %s: %v", got.body, err)
		}
		return got.epoch
	}
	epoch := placeCity("Oakford")
	expect := func(group *eventGroup, seq world.Seq, phrase string) {
		t.Helper()
		if len(group.events) != 1 || group.events[0].id != eventID(epoch, seq) || !strings.Contains(string(group.events[0].data), phrase) {
			t.Fatalf("the stream sent %q; want event %d with %s", group.events, seq, phrase)
		}
	}
	streams := []func() *eventGroup{d.watch("Map", "after=1"), d.watch("Map", "after=1"), d.watch("Map_0,0", "after=1")}
	for _, next := range streams {
		expect(next(), 1, "")
		expect(next(), 2, `"name":"Oakford"`) // a stream joins the feed before it catches up
	}
	placeCity("Elm")
	first, second, region := streams[0](), streams[1](), streams[2]()
	expect(first, 3, `"name":"Elm"`)
	expect(region, 3, `"name":"Elm"`)
	if first != second || &first.events[0].data[0] != &region.events[0].data[0] {
		t.Error("the change was rendered more than once")
	}
}

func TestADownloadThatFailsIsRefusedOrCut(t *testing.T) {
	t.Parallel()
	d := newDirectCaller(t)
	for _, c := range []struct {
		written, status int
		err             error
	}{{10, 503, nil}, {1 << 20, 200, errDownloadCut}} {
		failing := &route{method: get, path: "/failing", audience: anyone, inputs: timelessRead.honouring(freshness), handler: func(*call) (answer, error) {
			return downloadAnswer(plainType, func(w io.Writer) error {
				_, _ = w.Write(make([]byte, c.written))
				return errStopping
			}), nil
		}}
		var got recording
		if err := d.server.endpoint(failing).serve(&request{ctx: t.Context(), method: get}, &got); !errors.Is(err, c.err) || got.status != c.status {
			t.Errorf("a failure after %d bytes gave %d and the error %v", c.written, got.status, err)
		}
	}
}

func TestEventsAreFramedAsServerSentEvents(t *testing.T) {
	got := frameEvents([]event{{id: "e-1"}, {id: "e-2", data: []byte("{}")}, {id: "e-3", name: "reset", data: []byte("{}")}})
	if want := "id: e-1\n\nid: e-2\ndata: {}\n\nevent: reset\nid: e-3\ndata: {}\n\n"; string(got) != want {
		t.Errorf("the events are framed as %q", got)
	}
	if got := frameEvents(keepAlive.events); string(got) != ":\n\n" {
		t.Errorf("a keep-alive is framed as %q", got)
	}
}
