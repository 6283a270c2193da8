package api_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode"
)

func TestReferenceIsValidAndServed(t *testing.T) {
	t.Parallel()
	// A copy of its own, as validating writes to it.
	if err := loadReference().Validate(t.Context()); err != nil {
		t.Error(err)
	}
	file, _ := os.ReadFile("openapi.json")
	if serve(t, `{"anonymous_reads":false}`).do("nobody", "GET /openapi.json", "").is(200).body != string(file) {
		t.Error("the server gives another document than the file")
	}
}

func TestReferenceListsExactlyTheRoutes(t *testing.T) {
	t.Parallel()
	unserved := maps.Clone(spec.operations)
	for _, route := range serve(t, "").server.Routes() {
		route = regexp.MustCompile(`:(\w+)`).ReplaceAllString(strings.Replace(route, "*", ":file", 1), "{$1}")
		if unserved[route] == nil {
			t.Errorf("openapi.json lacks %s", route)
		}
		delete(unserved, route)
	}
	for route := range unserved {
		t.Errorf("the server lacks %s", route)
	}
}

func TestReferenceListsEveryTypeOfEvent(t *testing.T) {
	var described []string
	for _, kind := range spec.Components.Schemas["Event"].Value.OneOf {
		for _, name := range kind.Value.Properties["type"].Value.Enum {
			described = append(described, name.(string))
		}
	}
	slices.Sort(described)
	want := fmt.Sprint(world.EventTypes())
	if named := spec.Components.Schemas["EventType"].Value.Enum; fmt.Sprint(named) != want || fmt.Sprint(described) != want {
		t.Errorf("EventType has %s\nEvent has %s\nwant %s", named, described, want)
	}
}

func TestReferenceStatesTheDefaultSettings(t *testing.T) {
	defaults := parseLoosely(string(world.DefaultSettings().JSON())).(map[string]any)
	for name, setting := range spec.Components.Schemas["Settings"].Value.Properties {
		if stated := setting.Value.Default; stated != nil && fmt.Sprint(stated) != fmt.Sprint(defaults[name]) {
			t.Errorf("openapi.json gives %s the default %v; it is %v", name, stated, defaults[name])
		}
	}
}

func TestReferenceStatesWhoMayCall(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	for route, listed := range spec.operations {
		_, roles, stated := strings.Cut(listed.Operation.Description, "Roles: ")
		if !stated {
			continue
		}
		for _, role := range []string{"nobody", "player", "server", "auditor", "moderator", "admin"} {
			// The role is judged first, and then this parameter stops the request.
			got := s.do(role, regexp.MustCompile(`{\w+}`).ReplaceAllString(route, "Map")+"?min_seq=x", "")
			if admitted := got.StatusCode == 422; admitted != (strings.HasPrefix(roles, "any") || strings.Contains(roles, role)) {
				t.Errorf("%s is for %s As %s it gave %s", route, roles, role, got.body)
			}
		}
	}
}

func TestMembershipChangesOverHTTP(t *testing.T) {
	t.Parallel()
	first := serveNode(t, raftnode.Config{ID: "a"})
	second := serveNode(t, raftnode.Config{ID: "b", Join: first.node.Cluster, NonVoter: true})
	// A change is refused until the nodes have heard from each other, and can then be repeated.
	change := func(s *site, route string, phrases ...string) {
		t.Helper()
		got := s.do("admin", route, "")
		for deadline := time.Now().Add(time.Minute); got.StatusCode != 200 && time.Now().Before(deadline); got = s.do("admin", route, "") {
			time.Sleep(10 * time.Millisecond)
		}
		got.is(200, phrases...)
	}
	first.do("admin", "POST /v1/cluster/nodes/c/promote", "").is(404)
	change(first, "POST /v1/cluster/nodes/b/promote")
	change(first, "POST /v1/cluster/step-down")
	change(second, "POST /v1/cluster/nodes/a/demote", `"voter":false`)
	change(second, "DELETE /v1/cluster/nodes/a")
	if got := second.do("admin", "GET /v1/cluster", "").is(200, `"leader":"b"`); strings.Contains(got.body, `"id":"a"`) {
		t.Errorf("the node that was removed is still listed: %s", got.body)
	}
}

func TestDeparturesFromTheReferenceAreCaught(t *testing.T) {
	t.Parallel()
	ref := loadReference() // its successes must not count
	const problem = `{"type":"about:blank","title":"","status":418,"code":"tea","detail":""}`
	for _, c := range []struct {
		route, sent     string
		status          int
		kind, got, want string
	}{
		{"POST /v1/maps/Map", `{"name":"A"}`, 201, "application/json", `{"seq":1}`, "<nil>"},
		{"POST /v1/maps/Map", `{"name":"A"}`, 201, "application/json", `{"seq":1,"odd":1}`, `"odd"`},
		{"POST /v1/maps/Map", `{"name":"A"}`, 201, "application/json", `{}`, `"seq" is missing`},
		{"POST /v1/maps/Map", `{"name":"A"}`, 201, "text/html", `{"seq":1}`, `type "text/html" is not listed`},
		{"POST /v1/maps/Map", `{"name":"A","odd":1}`, 201, "application/json", `{"seq":1}`, `"odd"`},
		{"POST /v1/maps/Map?odd=1", `{"name":"A"}`, 201, "application/json", `{"seq":1}`, `"odd" is not listed`},
		{"POST /v1/maps/Atlas", `{"name":"A"}`, 201, "application/json", `{"seq":1}`, `parameter "key"`},
		{"POST /v1/maps/Map", ``, 418, "application/problem+json", problem, "status is not listed"},
		{"POST /v1/maps/Map", ``, 429, "application/problem+json", problem, `"Retry-After" missing`},
		{"GET /v1/odd", ``, 200, "application/json", `{}`, "route is not listed"},
		{"GET /v1/cities", ``, 200, "application/jsonl", "{}\n", "line 1"},
		{"GET /v1/stats/stream", ``, 200, "text/event-stream", ":\n\nevent: stats\ndata: {}\n\n", "is missing"},
		{"GET /v1/stats/stream", ``, 200, "text/event-stream", "event: odd\ndata: {}\n\n", `"odd" is not listed`},
	} {
		method, target, _ := strings.Cut(c.route, " ")
		request := httptest.NewRequest(method, target, nil)
		request.Header.Set("Authorization", "Bearer token")
		header := http.Header{"Content-Type": {c.kind}, "Cadastre-Seq": {"1"}, "Cadastre-Epoch": {"e"}}
		if err := ref.check(exchange{request, []byte(c.sent), c.status, header, []byte(c.got), true}); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%+v gave %v", c, err)
		}
	}
}
