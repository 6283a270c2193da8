package api_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
)

const (
	oakford     = "/v1/maps/Map_0,0_0,0_0,0"
	adasNote    = "/v1/records/notes/ada%2Fplan"
	collections = `{"collections":{"notes":{"read":"anyone","player_writes":true},"inbox":{}}}`
)

// permitted says who gets through each route. "ada" owns Oakford and leads the
// clan "oaks"; "bo" is any other player. "open" is nobody while anonymous_reads is on.
var permitted = []struct{ route, path, body, who string }{
	{"GET /v1/maps/{key}", oakford, "", "open ada bo server auditor moderator admin"},
	{"GET /v1/maps/{key}", oakford + "?at=2", "", "auditor moderator admin"},
	{"GET /v1/maps/{key}/stream", oakford + "/stream", "", "open ada bo server auditor moderator admin"},
	{"POST /v1/maps/{key}", "/v1/maps/Map", `{"name":"Elm"}`, "ada bo server admin"},
	{"POST /v1/maps/{key}", "/v1/maps/Map", `{"name":"Elm","owner":"cy"}`, "server admin"},
	{"PATCH /v1/maps/{key}", oakford, `{"name":"Elm"}`, "ada server admin"},
	{"PUT /v1/maps/{key}/acl", oakford + "/acl", `{}`, "ada server admin"},
	{"POST /v1/maps/{key}/transfer", oakford + "/transfer", `{"owner":"ada"}`, "ada server admin"},
	{"DELETE /v1/maps/{key}", oakford, "", "ada server admin"},
	{"GET /v1/area", "/v1/area?x=0&y=0&width=1&height=1", "", "open ada bo server auditor moderator admin"},
	{"GET /v1/area", "/v1/area?x=0&y=0&width=1&height=1&at=2", "", "auditor moderator admin"},
	{"GET /v1/area/stream", "/v1/area/stream?x=0&y=0&width=1&height=1", "", "open ada bo server auditor moderator admin"},
	{"GET /v1/cities", "", "", "server auditor moderator admin"},
	{"POST /v1/commands", "", `{"commands":[]}`, "server admin"},

	{"PUT /v1/records/{collection}/{key}", adasNote, `{"data":{}}`, "ada server admin"},
	{"PUT /v1/records/{collection}/{key}", adasNote, `{"data":{},"owner":"ada"}`, "server admin"},
	{"GET /v1/records/{collection}/{key}", adasNote, "", "open ada bo server auditor moderator admin"},
	{"GET /v1/records/{collection}/{key}", adasNote + "?at=2100-01-01T00:00:00Z", "", "auditor moderator admin"},
	{"GET /v1/records/{collection}", "/v1/records/notes", "", "open ada bo server auditor moderator admin"},
	{"GET /v1/records/{collection}", "/v1/records/inbox?owner=ada", "", "ada server auditor moderator admin"},
	{"PATCH /v1/records/{collection}/{key}", adasNote, `{"data":{"a":1}}`, "ada server admin"},
	{"DELETE /v1/records/{collection}/{key}", adasNote, "", "ada server admin"},

	{"GET /v1/socket", "", "", "nobody ada bo server auditor moderator admin"},
	{"POST /v1/tokens", "", `{"player":"cy"}`, "server admin"},
	{"POST /v1/guests", "", `{"device":"0123456789012345678901"}`, "nobody ada bo server auditor moderator admin"},
	{"POST /v1/logins", "", `{"provider":"none","id_token":"x"}`, "nobody ada bo server auditor moderator admin"},
	{"POST /v1/logins", "", `{"provider":"none","id_token":"x","player":"cy"}`, "server admin"},
	{"GET /v1/players/{id}/logins", "/v1/players/ada/logins", "", "ada server auditor moderator admin"},
	{"DELETE /v1/players/{id}/logins/{provider}", "/v1/players/ada/logins/none", "", "admin"},
	{"DELETE /v1/players/{id}/sessions", "/v1/players/cy/sessions", "", "server moderator admin"},
	{"DELETE /v1/staff/{member}/sessions", "/v1/staff/server:other/sessions", "", "admin"},
	{"GET /v1/players", "/v1/players?name=a", "", "open ada bo server auditor moderator admin"},
	{"PUT /v1/players/{id}/name", "/v1/players/ada/name", `{"name":"Ada"}`, "ada server moderator admin"},
	{"DELETE /v1/players/{id}/name", "/v1/players/ada/name", "", "ada server moderator admin"},
	{"GET /v1/players/{id}/export", "/v1/players/ada/export", "", "ada server auditor moderator admin"},
	{"PUT /v1/clans/{id}/leader", "/v1/clans/oaks/leader", `{"player":"ada"}`, "ada server admin"},
	{"POST /v1/tickets", "", "", "ada bo server auditor moderator admin"},
	{"GET /v1/players/{id}", "/v1/players/ada", "", "open ada bo server auditor moderator admin"},
	{"GET /v1/players/{id}", "/v1/players/ada?at=2", "", "auditor moderator admin"},
	{"GET /v1/players/{id}/stream", "/v1/players/ada/stream", "", "ada server auditor moderator admin"},
	{"GET /v1/players/{id}/buddies", "/v1/players/ada/buddies", "", "ada server auditor moderator admin"},
	{"GET /v1/players/{id}/records", "/v1/players/ada/records", "", "ada server auditor moderator admin"},
	{"PUT /v1/players/{id}/buddies/{other}", "/v1/players/ada/buddies/cy", "", "ada server admin"},
	{"DELETE /v1/players/{id}/buddies/{other}", "/v1/players/ada/buddies/cy", "", "ada server admin"},
	{"PUT /v1/players/{id}/ban", "/v1/players/cy/ban", "", "moderator admin"},
	{"DELETE /v1/players/{id}/ban", "/v1/players/cy/ban", "", "moderator admin"},
	{"POST /v1/players/{id}/erase", "/v1/players/cy/erase", "", "admin"},
	{"POST /v1/clans", "", `{"id":"WHO's","player":"WHO's leader"}`, "server admin"},
	{"GET /v1/clans/{id}", "/v1/clans/oaks", "", "open ada bo server auditor moderator admin"},
	{"PUT /v1/clans/{id}/members/{player}", "/v1/clans/oaks/members/cy", "", "ada server admin"},
	{"DELETE /v1/clans/{id}/members/{player}", "/v1/clans/oaks/members/cy", "", "ada server admin"},

	{"POST /v1/stats", "", `{"deltas":{},"player":"cy"}`, "server admin"},
	{"GET /v1/stats", "", "", "open ada bo server auditor moderator admin"},
	{"GET /v1/stats", "/v1/stats?at=2", "", "auditor moderator admin"},
	{"GET /v1/stats/stream", "", "", "open ada bo server auditor moderator admin"},
	{"GET /v1/leaderboards/{stat}", "/v1/leaderboards/score", "", "open ada bo server auditor moderator admin"},
	{"GET /v1/stats/series", "/v1/stats/series?stat=score", "", "open ada bo server auditor moderator admin"},
	{"POST /update", "", "code=abcde&score=1", "nobody ada bo server auditor moderator admin"},
	{"GET /ping", "", "", "nobody ada bo server auditor moderator admin"},

	{"GET /v1/batches", "", "", "server auditor moderator admin"},
	{"GET /v1/batches/{name}", "/v1/batches/open", "", "server auditor moderator admin"},
	{"PUT /v1/batches/{name}", "/v1/batches/new", idleScript, "admin"},
	{"DELETE /v1/batches/{name}", "/v1/batches/new", "", "admin"},
	{"POST /v1/game", "", "{}", "admin"},
	{"POST /v1/batches/{name}", "/v1/batches/open", "{}", "ada bo server admin"},
	{"POST /v1/batches/{name}", "/v1/batches/closed", "{}", "server admin"},
	{"POST /v1/batches/{name}/try", "/v1/batches/open/try", "{}", "admin"},
	{"GET /v1/timers", "", "", "server auditor moderator admin"},
	{"POST /v1/timers/{id}/retry", "/v1/timers/none/retry", "", "admin"},
	{"DELETE /v1/timers/{id}", "/v1/timers/none", "", "admin"},

	{"GET /v1/events", "", "", "auditor moderator admin"},
	{"GET /v1/events/stream", "", "", "auditor moderator admin"},
	{"GET /v1/digest", "", "", "auditor moderator admin"},
	{"GET /v1/audit", "", "", "auditor moderator admin"},
	{"GET /v1/checkpoint", "", "", "nobody ada bo server auditor moderator admin"},
	{"GET /v1/checkpoint/key", "", "", "nobody ada bo server auditor moderator admin"},
	{"GET /v1/proofs/inclusion", "/v1/proofs/inclusion?seq=1&size=2", "", "auditor moderator admin"},
	{"GET /v1/proofs/consistency", "/v1/proofs/consistency?from=1&to=2", "", "auditor moderator admin"},

	{"GET /v1/config", "", "", "open ada bo server auditor moderator admin"},
	{"PATCH /v1/config", "", "{}", "admin"},
	{"GET /v1/cluster", "", "", "admin"},
	{"DELETE /v1/cluster/nodes/{id}", "/v1/cluster/nodes/none", "", "admin"},
	{"POST /v1/cluster/nodes/{id}/promote", "/v1/cluster/nodes/none/promote", "", "admin"},
	{"POST /v1/cluster/nodes/{id}/demote", "/v1/cluster/nodes/none/demote", "", "admin"},
	{"POST /v1/cluster/step-down", "", "", "admin"},
	{"POST /v1/cluster/rotate", "", "", "admin"},
	{"GET /v1/backup", "", "", "admin"},
}

const idleScript = "def run(ctx, args):\n    return 1\n"

func TestEveryRoleAgainstEveryRoute(t *testing.T) {
	t.Parallel()
	for _, anonymousReads := range []bool{true, false} {
		s := serve(t, fmt.Sprintf(`{"anonymous_reads":%t,"candybox":true,"max_cities_per_player":99,"player_writes":["place","edit","remove","transfer","acl","social","stats"]}`, anonymousReads))
		s.do("ada", "POST "+oakford, `{"name":"Oakford"}`).is(201)
		s.do("ada", "POST /v1/clans", `{"id":"oaks"}`).is(201)
		s.do("admin", "PUT /v1/batches/open?callable_by=players", idleScript).is(200)
		s.do("admin", "PUT /v1/batches/closed", idleScript).is(200)
		s.do("admin", "PATCH /v1/config", collections).is(200)
		for _, rule := range permitted {
			method, path, _ := strings.Cut(rule.route, " ")
			if rule.path != "" {
				path = rule.path
			}
			allowed := strings.Fields(rule.who)
			if anonymousReads && allowed[0] == "open" {
				allowed[0] = "nobody"
			}
			for _, who := range []string{"nobody", "ada", "bo", "server", "auditor", "moderator", "admin"} {
				response := s.open(who, method+" "+path, strings.ReplaceAll(rule.body, "WHO", who))
				response.Body.Close()
				var holds bool
				switch status := response.StatusCode; {
				case slices.Contains(allowed, who) && strings.HasPrefix(path, "/v1/cluster/"): // one node has none to change
					holds = status == http.StatusNotFound || status == http.StatusUnprocessableEntity
				case slices.Contains(allowed, who) && (strings.HasPrefix(path, "/v1/timers/") || strings.HasSuffix(path, "/logins/none")):
					holds = status == http.StatusNotFound
				case slices.Contains(allowed, who) && path == "/v1/logins": // this world has no provider
					holds = status == http.StatusUnprocessableEntity
				case path == "/v1/socket": // this is no handshake
					holds = status == http.StatusBadRequest
				case slices.Contains(allowed, who):
					holds = status < 300
				case who == "nobody":
					holds = status == http.StatusUnauthorized
				default:
					holds = status == http.StatusForbidden
				}
				if !holds {
					t.Errorf("%s %s %s gave %d; it is for %v", who, method, path, response.StatusCode, allowed)
				}
				if method == http.MethodDelete && path == adasNote && response.StatusCode == http.StatusOK {
					s.do("server", "PUT "+adasNote, `{"data":{},"owner":"ada"}`).is(200)
				}
				if method == http.MethodDelete && path == oakford && response.StatusCode == http.StatusOK {
					s.do("ada", "POST "+oakford, `{"name":"Oakford"}`).is(201)
				}
			}
		}
	}
}

func TestTheTableOfRolesHasEveryRoute(t *testing.T) {
	t.Parallel()
	var document struct {
		Paths map[string]map[string]json.RawMessage
	}
	if err := json.Unmarshal([]byte(serve(t, "").do("nobody", "GET /openapi.json", "").is(200).body), &document); err != nil {
		t.Fatal(err)
	}
	listed := map[string]bool{}
	for _, rule := range permitted {
		listed[rule.route] = true
	}
	for path, operations := range document.Paths {
		for method := range operations {
			if route := strings.ToUpper(method) + " " + path; strings.HasPrefix(path, "/v1/") && method != "parameters" && !listed[route] {
				t.Errorf("the table of roles lacks %s", route)
			}
		}
	}
}

func TestEveryACLEntryAgainstEveryCityRoute(t *testing.T) {
	t.Parallel()
	s := serve(t, `{"writes_per_second":0,"player_writes":["edit","remove","transfer","acl","social"]}`)
	s.do("ada", "POST /v1/clans", `{"id":"oaks"}`).is(201)
	s.do("server", "PUT /v1/clans/oaks/members/kin", "").is(200)
	s.do("ada", "PUT /v1/clans/oaks/members/invited", "").is(200)
	s.do("ally", "POST /v1/clans", `{"id":"elms"}`).is(201)
	s.do("ada", "PUT /v1/players/ada/buddies/buddy", "").is(200)
	s.do("admirer", "PUT /v1/players/admirer/buddies/ada", "").is(200)
	players := []string{"named", "kin", "invited", "ally", "buddy", "admirer", "stranger"}
	holders := map[string][]string{"player:named": {"named"}, "clan": {"kin"}, "clan:elms": {"ally"}, "buddies": {"buddy"}, "*": players}

	for entry, holding := range holders {
		for granted, right := range []string{"read", "write", "manage"} {
			for _, who := range append(players, "nobody") {
				acl := fmt.Sprintf(`{%q:[%q]}`, right, entry)
				city := "/v1/maps/" + s.do("server", "POST /v1/maps/Map", `{"name":"Oakford","owner":"ada","private":{"troops":40},"acl":`+acl+`}`).is(201).field("key")
				has := func(needed int) bool { return slices.Contains(holding, who) && granted >= needed }
				if shown := strings.Contains(s.do(who, "GET "+city, "").is(200).body, "troops"); shown != has(0) {
					t.Errorf("under %s, %s sees private: %t", acl, who, shown)
				}
				for _, attempt := range []struct {
					route, body string
					needs       int
				}{
					{"PATCH " + city, `{"private":{"troops":0}}`, 1},
					{"PUT " + city + "/acl", acl, 2},
					{"POST " + city + "/transfer", `{"owner":"` + who + `"}`, 2},
					{"DELETE " + city, "", 2},
				} {
					got := s.do(who, attempt.route, attempt.body)
					if done := got.StatusCode == 200; done != has(attempt.needs) || !done && got.StatusCode != 401 && got.StatusCode != 403 || strings.Contains(got.body, "troops") {
						t.Errorf("under %s, %s %s gave %d %s", acl, who, attempt.route, got.StatusCode, got.body)
					}
				}
			}
		}
	}
}

func TestNoSharedCacheKeepsWhatATokenRead(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	s.do("ada", "POST "+oakford, `{"name":"Oakford","private":{"troops":40}}`).is(201)
	own, public := s.do("ada", "GET "+oakford, "").is(200, "troops"), s.do("nobody", "GET "+oakford, "").is(200)
	if own.Header.Get("Cache-Control") != "private, no-cache" || public.Header.Get("Cache-Control") != "no-cache" || own.Header.Get("Vary") != "Authorization" {
		t.Errorf("the owner's headers are %v, and a stranger's %v", own.Header, public.Header)
	}
	// A browser that changes its token is not told that its copy will do.
	s.do("bo", "GET "+oakford, "", "If-None-Match: "+own.Header.Get("ETag")).is(200)
	s.do("ada", "GET "+oakford, "", "If-None-Match: "+public.Header.Get("ETag")).is(200, "troops")
}
