package api_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode"
)

// untilShows repeats a read until its body holds the phrase.
func (s *site) untilShows(who, route, phrase string) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); !strings.Contains(s.do(who, route, "").body, phrase) && time.Now().Before(deadline); {
		time.Sleep(20 * time.Millisecond)
	}
	s.do(who, route, "").is(200, phrase)
}

func (a answer) lacks(phrases ...string) answer {
	a.t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(a.body, phrase) {
			a.t.Fatalf("%s %s holds %q: %.2000s", a.Request.Method, a.Request.URL.RequestURI(), phrase, a.body)
		}
	}
	return a
}

func TestARevocationReachesOneHolderOnEveryNode(t *testing.T) {
	t.Parallel()
	first := serveNode(t, raftnode.Config{ID: "a"})
	second := serveNode(t, raftnode.Config{ID: "b", Join: first.node.Cluster, NonVoter: true})
	second.until(200, "nobody", "GET /readyz")
	second.tokens = first.tokens
	for _, who := range []string{"ada", "bo", "server", "auditor", "admin"} {
		first.tokens[who] = first.token(who)
	}
	ticket := second.do("ada", "POST /v1/tickets", "").is(200).field("ticket")
	revoked, kept := second.watch("nobody", "/v1/maps/Map/stream?ticket="+ticket), second.watch("bo", "/v1/maps/Map/stream")

	first.do("bo", "DELETE /v1/players/ada/sessions", "").is(403)
	first.do("ada", "DELETE /v1/players/ada/sessions", "").is(200)
	first.do("admin", "DELETE /v1/staff/auditor:test/sessions", "").is(200)
	fresh := "?min_seq=" + first.do("server", "POST /v1/maps/Map", `{"name":"Later"}`).is(201).field("seq")
	for _, s := range []*site{first, second} {
		s.do("ada", "GET /v1/stats"+fresh, "").is(401, "revoked")
		s.do("auditor", "GET /v1/stats"+fresh, "").is(401, "revoked")
		s.do("nobody", "GET /v1/stats/stream?ticket="+ticket, "").is(401, "revoked")
		s.do("bo", "GET /v1/stats"+fresh, "").is(200)
	}
	if e := revoked.next(); e.data != "" {
		t.Errorf("the revoked stream went on with %s", e.data)
	}
	kept.expect("", `{"type":"city_placed"}`)

	// A token that is minted at once counts, and the next revocation takes it, whatever the clocks say.
	for range 20 {
		first.keep("ada", first.do("server", "POST /v1/tokens", `{"player":"ada"}`))
		first.do("ada", "GET /v1/stats", "").is(200)
		first.do("moderator", "DELETE /v1/players/ada/sessions", "").is(200)
		first.do("ada", "GET /v1/stats", "").is(401)
	}
	first.do("admin", "DELETE /v1/players/ada/sessions?device=true", "").is(422, "not a guest")
	first.do("admin", "DELETE /v1/players/ada/sessions?device=yes", "").is(422)
	first.do("admin", "DELETE /v1/staff/player:ada/sessions", "").is(422)
	first.do("admin", "DELETE /v1/staff/admin/sessions", "").is(422)
	first.do("admin", "DELETE /v1/staff/admin:test/sessions", "").is(200)
	first.do("admin", "GET /v1/cluster", "").is(401, "revoked")
}

func TestTokensNotBeforeReachesATokenThatFollowsARevocationOfTheFuture(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	// Each revocation is a millisecond later than the last, so these have the effect of a clock that ran ahead.
	revocations := slices.Repeat([]world.Command{&world.RevokeTokens{Holder: world.PlayerID("ada").Actor()}}, 1000)
	for range 3 {
		result, err := s.node.Submit(t.Context(), world.Request{Actor: world.Actor{Role: world.RoleAdmin, Name: "test"}, Command: &world.Group{Atomic: true, Commands: revocations}})
		if err != nil || result.Rejection != nil {
			t.Fatal(err, result.Rejection)
		}
	}
	s.keep("ada", s.do("server", "POST /v1/tokens", `{"player":"ada"}`))
	ticket := s.do("ada", "POST /v1/tickets", "").is(200).field("ticket")
	s.do("nobody", "HEAD /v1/stats/stream?ticket="+ticket, "").is(200)
	time.Sleep(2 * time.Millisecond)
	s.do("admin", "PATCH /v1/config", fmt.Sprintf(`{"tokens_not_before":%q}`, time.Now().Format(time.RFC3339Nano))).is(200)
	s.do("ada", "GET /v1/stats", "").is(401, "tokens_not_before")
}

func TestAServerMintsATokenForAGuestAndForAnyTime(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	guest := s.do("nobody", "POST /v1/guests", "{"+oldPhone+"}").is(200).field("player")
	claims := jwt.MapClaims{}
	_, _, err := jwt.NewParser().ParseUnverified(s.do("server", "POST /v1/tokens", fmt.Sprintf(`{"player":%q,"ttl":90}`, guest)).is(200, guest).field("token"), claims)
	check(t, err)
	if ttl := claims["exp"].(float64) - claims["iat"].(float64); ttl < 89.999 || ttl > 90.001 {
		t.Errorf("the token lasts %v s", ttl)
	}
	for _, body := range []string{`{"player":"ada","ttl":0}`, `{"player":"ada","ttl":9223372036854775807}`, `{"player":"guest:made-up"}`} {
		s.do("server", "POST /v1/tokens", body).is(422)
	}
}

func TestNamesAreUniqueWithoutRegardToCase(t *testing.T) {
	t.Parallel()
	s := serve(t, `{"writes_per_second":0}`)
	name := func(who, player, name string) answer {
		body, _ := json.Marshal(map[string]string{"name": name})
		return s.do(who, "PUT /v1/players/"+player+"/name", string(body))
	}
	named := name("ada", "ada", "  Åsa   Straße ").is(200).field("seq")
	s.do("nobody", "GET /v1/players/ada", "").is(200, `"name":"Åsa Straße"`)
	for _, same := range []string{"åsa straße", "ÅSA STRASSE", "A\u030asa Straße", "Åsa\u00a0Straße", "Åｓａ Straße"} {
		name("bo", "bo", same).is(409, "name_taken")
	}
	for _, bad := range []string{"", "   ", "a\nb", "Åsa\u200b Straße", "\u202eÅsa", "Åsa Straße\u2800", "\U0001d159", "\u0301", strings.Repeat("x", 65)} {
		name("bo", "bo", bad).is(422)
	}
	for one, same := range map[string]string{
		"yıldız": "YILDIZ", "istanbul": "İSTANBUL", "क्ष": "क्\u200dष", "I ❤\ufe0f u": "i ❤ U", "Cy\r\n": "cy",
	} {
		name("di", "di", one).is(200)
		name("bo", "bo", same).is(409, "name_taken")
	}
	name("ada", "ada", "ÅSA Straße").is(200)
	name("bo", "bo", "Åsalund <b>🐉").is(200)
	name("server", "cy", "Åsa B").is(200)

	find := func(prefix, more string) answer {
		return s.do("nobody", "GET /v1/players?name="+url.QueryEscape(prefix)+more, "").is(200)
	}
	for _, word := range []string{"åsa ", " åsa  ", "åsa\u3000"} {
		find(word, "").is(200, `{"players":[{"id":"cy","name":"Åsa B"},{"id":"ada","name":"ÅSA Straße"}]}`)
	}
	next := find("ÅS", "&limit=2").is(200, `"cy"`, `"ada"`).field("next")
	find("ÅS", "&limit=2&after="+url.QueryEscape(next)).is(200, `{"players":[{"id":"bo","name":"Åsalund <b>🐉"}]}`)
	find("Z", "").is(200, `{"players":[]}`)

	name("moderator", "ada", "Renamed").is(200)
	name("bo", "bo", "åsa straße").is(200)
	s.do("bo", "DELETE /v1/players/bo/name", "").is(200)
	s.do("nobody", "GET /v1/players/bo", "").is(200).lacks("name")
	s.do("auditor", "GET /v1/players/ada?at="+named, "").is(200, "Åsa Straße")

	s.do("admin", "POST /v1/players/ada/erase", "").is(200)
	s.do("auditor", "GET /v1/players/ada?at="+named, "").is(200).lacks("Straße")
	s.do("auditor", "GET /v1/events?player=ada", "").is(200, `"erased":true`).lacks("Straße", "strasse", "enamed")
	name("bo", "bo", "Renamed").is(200)
}

func TestABanHasAReasonAndEndsByItself(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	s.do("ada", "POST "+oakford, `{"name":"Oakford","private":{"troops":40},"acl":{"read":["player:bo"]}}`).is(201)
	s.do("bo", "POST /v1/stats", `{"deltas":{"score":5}}`).is(200)
	ban := func(reason string, lasts time.Duration) answer {
		return s.do("moderator", "PUT /v1/players/bo/ban", fmt.Sprintf(`{"reason":%q,"until":%q}`, reason, time.Now().Add(lasts).Format(time.RFC3339Nano)))
	}
	ban("Too early", -time.Minute).is(422, "until")
	ban("Too late", 101*365*24*time.Hour).is(422, "until")
	ban(strings.Repeat("x", 1001), time.Hour).is(422, "reason")
	ban("Rude", time.Hour).is(200)
	s.do("bo", "GET /v1/players/bo", "").is(200, `"banned":true`, `"ban_reason":"Rude"`, "banned_until")
	s.do("ada", "GET /v1/players/bo", "").is(200, `"banned":true`).lacks("Rude", "banned_until")
	s.do("bo", "GET "+oakford, "").is(200).lacks("troops")
	s.do("bo", "PUT /v1/players/bo/name", `{"name":"Bo"}`).is(403, "banned")

	s.do("moderator", "PUT /v1/players/bo/ban", "").is(200)
	s.do("bo", "GET /v1/players/bo", "").is(200, `"banned":true`).lacks("Rude", "banned_until")
	for ban("Sorry", time.Second).StatusCode != 200 { // A busy machine may take longer than that.
		continue
	}
	s.untilShows("bo", "GET /v1/players/bo", `"banned":false`)
	s.do("bo", "GET "+oakford, "").is(200, "troops")
	s.do("nobody", "GET /v1/stats", "").is(200, `"players":1`, `"score":"5"`)
}

func TestAClanAlwaysHasALeaderWhoCanAct(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	s.do("ada", "POST /v1/clans", `{"id":"oaks"}`).is(201)
	for _, member := range []string{"bo", "cy", "di"} {
		s.do("server", "PUT /v1/clans/oaks/members/"+member, "").is(200)
	}
	s.do("ada", "PUT /v1/clans/oaks/members/ed", "").is(200)
	for _, step := range []struct{ who, route, body, leader string }{
		{"admin", "PUT /v1/players/bo/ban", "", "ada"},
		{"moderator", "PUT /v1/players/ada/ban", "", "cy"},
		{"admin", "POST /v1/players/cy/erase", "", "di"},
		{"di", "DELETE /v1/clans/oaks/members/di", "", "cy"},
		{"admin", "PUT /v1/players/cy/ban", "", "cy"},
		{"ed", "PUT /v1/clans/oaks/members/ed", "", "ed"},
		{"admin", "PUT /v1/players/ed/ban", "", "ed"},
		{"admin", "DELETE /v1/players/bo/ban", "", "bo"},
		{"admin", "DELETE /v1/players/ada/ban", "", "bo"},
		{"bo", "PUT /v1/clans/oaks/leader", `{"player":"ada"}`, "ada"},
		{"admin", "POST /v1/players/ada/erase", `{"everything":true}`, "bo"},
	} {
		s.do(step.who, step.route, step.body).is(200)
		if leader := s.do("nobody", "GET /v1/clans/oaks", "").is(200).field("leader"); leader != step.leader {
			t.Fatalf("after %s the leader is %s; want %s", step.route, leader, step.leader)
		}
	}
	s.do("bo", "PUT /v1/clans/oaks/leader", `{"player":"cy"}`).is(422, "banned")
	s.do("bo", "PUT /v1/clans/oaks/leader", `{"player":"ada"}`).is(422, "not a member")
}

const farewell = `
def run(ctx, args):
    if ctx.player == "bo":
        fail("a bug")
    ctx.put("inbox", "farewell/" + ctx.player, {"cities": len(ctx.cities()), "everything": args["everything"]}, owner = "")
    ctx.add_stats({"score": 1})
`

func TestAnErasureCanTakeEverythingAndRunsTheGamesScript(t *testing.T) {
	t.Parallel()
	s := serve(t, `{"on_erase":"farewell","writes_per_second":0,"collections":{"inbox":{}}}`)
	s.do("admin", "POST /v1/players/cy/erase", "").is(200, `"on_erase":{"batch":"farewell","ok":false,"code":"not_found"`)
	s.do("admin", "PUT /v1/batches/farewell", farewell).is(200)
	for _, player := range []string{"ada", "bo", "cy"} {
		s.tokens[player] = s.token(player)
		s.do(player, "POST /v1/maps/Map", `{"name":"Home"}`).is(201)
		s.do(player, "POST /v1/stats", `{"deltas":{"score":10}}`).is(200)
		s.do(player, "PUT /v1/players/"+player+"/name", `{"name":"Sir `+player+`"}`).is(200)
		s.do(player, "POST /v1/clans", `{"id":"of `+player+`"}`).is(201)
	}
	for i := range 300 { // more than one step takes
		s.do("ada", fmt.Sprint("PUT /v1/players/ada/buddies/p", i), "").is(200)
	}
	s.do("admin", "PUT /v1/players/ada/ban", `{"reason":"Cheating"}`).is(200)
	for range 2 {
		s.do("admin", "POST /v1/players/ada/erase", `{"everything":true}`, "Idempotency-Key: a").is(200, `"on_erase":{"batch":"farewell","ok":true}`)
		s.do("admin", "POST /v1/players/bo/erase", `{"everything":true}`, "Idempotency-Key: b").is(200, `"ok":false,"code":"batch_failed"`)
	}
	s.do("server", "GET /v1/records/inbox/farewell%2Fada", "").is(200, `{"cities":1,"everything":true}`)
	s.do("auditor", "GET /v1/events?type=erasure_began", "").is(200, `"player":"ada","everything":true`)
	s.do("server", "GET /v1/players/ada", "").is(200, `{"id":"ada","clan":null,"banned":true,"cities":[],"stats":{"score":"0"}}`)
	s.do("server", "GET /v1/players/ada/buddies", "").is(200, `{"buddies":[]}`)
	s.do("server", "GET /v1/players/bo", "").is(200, `{"id":"bo","clan":null,"banned":false,"cities":[],"stats":{"score":"0"}}`)
	s.do("bo", "POST /v1/maps/Map", `{"name":"Again"}`).is(401, "revoked")
	s.do("admin", "DELETE /v1/players/ada/ban", "").is(200)
	s.do("nobody", "GET /v1/leaderboards/score", "").is(200, `"cy"`).lacks(`"ada"`, `"bo"`)
	now := s.do("auditor", "GET /v1/stats", "").is(200, `"players":1`, `"score":"10"`)
	s.do("auditor", "GET /v1/stats?at="+now.field("seq"), "").is(200, now.body)
	s.do("auditor", "GET /v1/audit", "").is(200, "Sir cy").lacks("Sir ada", "Sir bo", "Cheating")

	s.do("admin", "POST /v1/players/cy/erase", "").is(200, `"ok":true`)
	s.do("cy", "GET /v1/players/cy", "").is(200, `"clan":"of cy"`, `"score":"11"`).lacks("Sir")
}

func TestAnErasureOnAnyNodeCallsTheBatchThatWasLastNamed(t *testing.T) {
	t.Parallel()
	leader := serveNode(t, raftnode.Config{ID: "a"})
	replica := serveNode(t, raftnode.Config{ID: "b", Join: leader.node.Cluster, NonVoter: true})
	replica.until(200, "nobody", "GET /readyz")
	for i := range 10 {
		leader.do("admin", "PATCH /v1/config", fmt.Sprintf(`{"on_erase":"b%d"}`, i)).is(200)
		replica.do("admin", "POST /v1/players/ada/erase", "").is(200, fmt.Sprintf(`"batch":"b%d"`, i))
	}
}

func TestARepeatedErasureDoesNotSayThatAReadOnlyBatchFailed(t *testing.T) {
	t.Parallel()
	s := serve(t, `{"on_erase":"look"}`)
	s.do("admin", "PUT /v1/batches/look?read_only=true", "def run(ctx, args):\n    return 1\n").is(200)
	for range 2 {
		s.do("admin", "POST /v1/players/ada/erase", "", "Idempotency-Key: a").is(200, `"ok":true`)
	}
}

const raid = `
def run(ctx, args):
    ctx.edit(args["city"], private = {"spied": ctx.city(args["city"])["private"]["troops"] + 1})
    ctx.put("inbox", "report", {"text": "Someone came"}, owner = "ada")
    ctx.schedule(3600, "raid", {"ambush": "at the ford"}, player = "ada")
    return "the raider's result"
`

func TestAnExportGivesAPlayerOnlyWhatTheyWroteOrMayRead(t *testing.T) {
	t.Parallel()
	s := serve(t, `{"collections":{"inbox":{}},"stats":{"gems":{"private":true}}}`)
	s.do("admin", "PUT /v1/batches/raid?callable_by=players", raid).is(200)
	s.do("ada", "POST "+oakford, `{"name":"Oakford","private":{"troops":40}}`).is(201)
	s.do("ada", "PUT /v1/players/ada/name", `{"name":"Ada L"}`).is(200)
	s.do("ada", "POST /v1/stats", `{"deltas":{"gems":7}}`).is(200)
	s.do("ada", "PUT /v1/players/ada/buddies/cy", "").is(200)
	s.do("admirer", "PUT /v1/players/admirer/buddies/ada", "").is(200)
	s.do("raider", "POST /v1/batches/raid", `{"city":"Map_0,0_0,0_0,0"}`).is(200)

	own := s.do("ada", "GET /v1/players/ada/export", "").is(200, `{"player":{"id":"ada"`, `"name":"Ada L"`, `"gems":"7"`, `{"buddy":"cy"}`, `{"city":`, `"spied":41`, `{"record":`, "Someone came", `"actor":"player:ada"`)
	own.lacks("raider", "raid", "ambush", "admirer", "leaf")
	s.do("moderator", "GET /v1/players/ada/export", "").is(200, "player:raider", `{"timer":`, "ambush", "admirer", "leaf")
	s.do("raider", "GET /v1/players/raider/export", "").is(200, "the raider's result").lacks("spied", "Someone came", "ambush")

	s.do("ada", "GET /v1/players/ada/export", "").is(200)
	s.do("ada", "GET /v1/players/ada/export", "").is(200)
	s.do("ada", "GET /v1/players/ada/export", "").is(429)
}
