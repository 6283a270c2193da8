package api_test

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/cadastre/api"
)

func inBraces(route string) string {
	return regexp.MustCompile(`:(\w+)`).ReplaceAllString(route, "{$1}")
}

func TestTheReferenceListsTheInputsThatEachRouteHonours(t *testing.T) {
	t.Parallel()
	for route, inputs := range api.RouteInputs() {
		listed := spec.operations[inBraces(route)]
		if listed == nil {
			t.Errorf("there is no route %s", route)
			continue
		}
		var names []string
		for _, parameter := range listed.Operation.Parameters {
			if name := parameter.Value.Name; parameter.Value.In != "path" && name != "min_seq" && name != "consistency" {
				names = append(names, name)
			}
		}
		if slices.Sort(names); !slices.Equal(names, slices.Sorted(slices.Values(inputs.Honoured))) {
			t.Errorf("%s honours %v, and openapi.json lists %v", route, inputs.Honoured, names)
		}
	}
}

// Every input that any route knows goes to every route that does not honour it, with a request that is otherwise good.
func TestEveryInputAgainstEveryRoute(t *testing.T) {
	t.Parallel()
	s := serve(t, `{"candybox":true,"guest_logins_per_hour":0,"writes_per_second":0}`)
	s.do("ada", "POST "+oakford, `{"name":"Oakford"}`).is(201)
	s.do("ada", "POST /v1/clans", `{"id":"oaks"}`).is(201)
	s.do("admin", "PUT /v1/batches/open", idleScript).is(200)
	s.do("admin", "PATCH /v1/config", collections).is(200)
	declared, known := map[string]api.Inputs{}, map[string]bool{"_": true, "v": true}
	for route, inputs := range api.RouteInputs() {
		declared[inBraces(route)] = inputs
		for _, name := range inputs.Honoured {
			known[name] = true
		}
	}
	for _, rule := range permitted {
		inputs, untried := declared[rule.route]
		if delete(declared, rule.route); !untried {
			continue
		}
		method, path, _ := strings.Cut(rule.route, " ")
		if rule.path != "" {
			path = rule.path
		}
		send := func(names ...string) (status int, seq, body string) {
			target, headers := path+"?", []string{unlistedOnPurpose + ": 1"}
			if strings.Contains(path, "?") {
				target = path
			}
			for _, name := range names {
				if name == strings.ToLower(name) {
					target += "&" + name + "=1"
				} else {
					headers = append(headers, name+": 1")
				}
			}
			response := s.open("admin", method+" "+target, rule.body, headers...)
			defer response.Body.Close()
			if response.StatusCode >= 400 {
				text := make([]byte, 500)
				n, _ := response.Body.Read(text)
				body = string(text[:n])
			}
			return response.StatusCode, response.Header.Get("Cadastre-Seq"), body
		}

		var ignored []string
		before := s.do("admin", "GET /v1/stats", "").Header.Get("Cadastre-Seq")
		for _, name := range slices.Sorted(maps.Keys(known)) {
			// Whatever the table says, nothing of the world is read or written at the wrong moment, or against a condition.
			ofTheWorld := !slices.Contains([]string{"/v1/tokens", "/v1/guests", "/v1/tickets", "/ping", "/v1/checkpoint/key"}, path)
			matters := ofTheWorld && (name == "at" || method != http.MethodGet && (strings.HasPrefix(name, "If-") || name == "player"))
			switch {
			case slices.Contains(inputs.Honoured, name):
			case matters || slices.Contains(inputs.Refused, name):
				if status, seq, body := send(name); status != 422 || seq != before || !strings.Contains(body, " "+name) {
					t.Errorf("%s with %s gave %d at event %s: %s", rule.route, name, status, seq, body)
				}
			default:
				ignored = append(ignored, name)
			}
		}
		nothingToChange := strings.Contains(path, "/none") || path == "/v1/logins" || path == "/v1/cluster/step-down" || path == "/v1/cluster/rotate"
		if status, _, body := send(ignored...); status >= 300 && !nothingToChange || strings.Contains(body, "cannot honour") {
			t.Errorf("%s with %v gave %d %s", rule.route, ignored, status, body)
		}
	}
	for route := range declared {
		t.Errorf("%s was not tried", route)
	}
}

func TestWhatWouldGiveAWrongAnswerIsRefused(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	for path, named := range map[string]string{
		"/v1/events?state=failed": "state", "/v1/audit?collection=notes": "collection", "/v1/cities?owner=ada": "owner", "/v1/events?from=2": "from", "/v1/events?player=ada&player=bo": "twice", "/v1/events?player=%zz": "URL-encoded",
		"/v1/cities?player=ada": "player", "/v1/cities?limit=5": "limit", "/v1/audit?after=5": "after", "/v1/leaderboards/score?after=10": "after",
		"/v1/stats?player=ada": "player", "/v1/maps/Map/stream?type=city_placed": "type", "/v1/checkpoint?size=1": "size",
		"/v1/digest?at=1": "audit replay", "/v1/stats?at=1;x": "1;x", "/v1/config?%61t=1": "at",
	} {
		s.do("admin", "GET "+path, "").is(422, named)
	}
	s.do("admin", "GET /v1/config?at=&limit=5&_=%zz&x=1&x=2", "", unlistedOnPurpose+": 1", `Idempotency-Key: k`).is(200)
}

func TestConditionsGuardTheSettings(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	read := s.do("nobody", "GET /v1/config", "").is(200, `"paused":false`, `"max_timers_per_player":0`).Header.Get("ETag")
	s.do("ada", "POST "+oakford, `{"name":"Oakford"}`).is(201)
	s.do("nobody", "GET /v1/config", "", "If-None-Match: "+read).is(304)
	for _, wrong := range []string{`If-Match: "junk"`, `If-Match: "000000000000-1"`, "If-None-Match: *", "If-None-Match: " + read} {
		s.do("admin", "PATCH /v1/config", `{"guests":false}`, wrong).is(412, "version_mismatch")
	}
	s.do("admin", "PATCH /v1/config", `{"guests":false}`, "If-Match: "+strings.Repeat(read+",", 100)+read).is(422, "100 tags")
	for range 2 { // the repeat gets the first answer, though the tag is stale by then
		s.do("admin", "PATCH /v1/config", `{"guests":false}`, "If-Match: W/"+read, "Idempotency-Key: k").is(200, `"seq":3`)
	}
	s.do("admin", "PATCH /v1/config", `{"guests":true}`, "If-Match: "+read).is(412)
	s.do("nobody", "GET /v1/config", "", "If-Match: "+read).is(412)
	s.do("nobody", "GET /v1/config", "", "If-None-Match: "+read).is(200, `"guests":false`)
}

func TestOfManyWritesUnderOneTagOneWins(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	read, statuses := s.do("nobody", "GET /v1/config", "").Header.Get("ETag"), make(chan int)
	const rivals = 16
	for i := range rivals {
		go func() {
			status := 0
			defer func() { statuses <- status }() // also if the request fails the test
			status = s.do("admin", "PATCH /v1/config", fmt.Sprintf(`{"max_cities_per_player":%d}`, 2+i), "If-Match: "+read).StatusCode
		}()
	}
	counts := map[int]int{}
	for range rivals {
		counts[<-statuses]++
	}
	if counts[200] != 1 || counts[412] != rivals-1 {
		t.Errorf("the statuses are %v", counts)
	}
}

func TestConditionsGuardAScript(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	const store, other = "PUT /v1/batches/a", idleScript + "# another\n"
	s.do("admin", store, idleScript, "If-Match: *").is(412, "does not exist")
	s.do("admin", store, idleScript, `If-Match: "junk"`).is(412)
	s.do("admin", store, "def (", "If-None-Match: *").is(422)
	s.do("admin", store, idleScript, "If-None-Match: *").is(200)
	s.do("admin", store, other, "If-None-Match: *").is(412)
	read := s.do("admin", "GET /v1/batches/a", "").is(200, `"version":2`).Header.Get("ETag")
	s.do("admin", "PUT /v1/batches/b", idleScript).is(200)
	s.do("admin", store, other, "If-Match: "+read).is(200)
	s.do("admin", store, idleScript, "If-Match: "+read).is(412)
	s.do("admin", "GET /v1/batches/a", "", "If-None-Match: "+read).is(200, "another")

	s.do("admin", "GET /v1/batches?limit=1", "").is(200, `"name":"a"`, `}],"next":"a"`)
	s.do("admin", "GET /v1/batches?limit=1&after=a", "").is(200, `[{"name":"b"`, `}]}`)
}

func TestIfNoneMatchGuardsEveryWriteToACity(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	s.do("ada", "POST "+oakford, `{"name":"Oakford"}`, "If-None-Match: *").is(201)
	s.do("bo", "POST "+oakford, `{"name":"Late"}`, "If-None-Match: *").is(409)
	for _, write := range [][2]string{{"PATCH " + oakford, `{"data":{"a":1}}`}, {"PUT " + oakford + "/acl", "{}"}, {"POST " + oakford + "/transfer", `{"owner":"bo"}`}, {"DELETE " + oakford, ""}} {
		current := s.do("server", "GET "+oakford, "").Header.Get("ETag")
		s.do("server", write[0], write[1], "If-None-Match: *").is(412)
		s.do("server", write[0], write[1], "If-None-Match: "+current).is(412)
		s.do("server", write[0], write[1], `If-None-Match: "other"`, `If-Match: "other"`).is(412)
		s.do("cy", write[0], write[1], `If-None-Match: "other"`).is(403)
		s.do("server", write[0], write[1], `If-None-Match: "other"`, "If-Match: "+current).is(200, `"key"`)
	}
}

func TestPlayersAndAreasAsTheyWere(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	paths, served := []string{"/v1/players/ada?", "/v1/players/bo?limit=1&", "/v1/area?x=-1&y=0&width=30&height=30&"}, map[string]string{}
	for _, write := range [][3]string{
		{"ada", "POST " + oakford, `{"name":"Oakford"}`}, {"ada", "POST /v1/stats", `{"deltas":{"score":5}}`}, {"ada", "POST /v1/clans", `{"id":"oaks"}`},
		{"bo", "POST /v1/maps/Map_0,0_1,1", `{"name":"Elm"}`}, {"admin", "PATCH /v1/config", `{"stats":{"gold":{}}}`}, {"ada", "PATCH " + oakford, `{"name":"Ash"}`},
		{"server", "POST " + oakford + "/transfer", `{"owner":"bo"}`}, {"admin", "PUT /v1/players/ada/ban"}, {"bo", "DELETE " + oakford},
	} {
		seq := s.do(write[0], write[1], write[2]).field("seq")
		for _, path := range paths {
			served[path+"at="+seq] = s.do("nobody", "GET "+path, "").is(200).body
		}
	}
	for path, want := range served {
		if got := s.do("auditor", "GET "+path, "").is(200); got.body != want || !strings.HasSuffix(path, "at="+got.Header.Get("Cadastre-Seq")) {
			t.Errorf("%s gave %s with %v; want %s", path, got.body, got.Header, want)
		}
	}
	s.do("admin", "POST /v1/players/ada/erase", "").is(200)
	s.do("auditor", "GET "+paths[2]+"at=2", "").is(200, `"owner":"ada","name":null,"erased":true`)
	s.do("auditor", "GET "+paths[0]+"at=999", "").is(422, "no event 999")
}

func TestACandyBoxReportWithAKeyCountsOnce(t *testing.T) {
	t.Parallel()
	s := serve(t, `{"candybox":true}`)
	for _, form := range []string{"score=1", "score=1", "code=a&score=10", "code=a&score=10"} {
		s.do("nobody", "POST /update", form, "Idempotency-Key: k").is(200)
	}
	s.do("nobody", "GET /v1/stats", "").is(200, `"score":"11"`)
}
