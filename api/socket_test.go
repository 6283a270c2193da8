package api_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"example.com/cadastre/api"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode"
)

const screenful = "/v1/area/stream?x=0&y=0&width=30&height=20"

func TestSocketCarriesRequestsAndStreams(t *testing.T) {
	t.Parallel()
	s := serve(t, `{}`)
	ada := s.socket("ada")
	place := `{"id":2,"method":"POST","path":"/v1/maps/Map","body":{"name":"Oakford"},"headers":{"Idempotency-Key":"k"}}`
	first := ada.say("%s", place).hears(`{"id":2,"status":201,"seq":`, `"epoch":"`, `"key":"Map_0,0_0,0_0,0"}}`)
	if again := ada.say("%s", place).hears(string(first.Body)); again.Epoch != "" {
		t.Errorf("the epoch was told twice: %s", again.text)
	}
	s.do("ada", "POST /v1/maps/Map", `{"name":"Oakford"}`, "Idempotency-Key: k").is(201, string(first.Body))

	cursor := ada.watch(3, screenful)
	s.do("bo", "POST /v1/maps/Map", `{"name":"Elmstead"}`).is(201)
	change := ada.hears(`{"id":3,"cursor":"`, `"data":{"seq":`, "city_placed", "Elmstead")
	ada.say(`{"id":3,"cancel":true}`).hears(`{"id":3,"end":true}`)

	ada.say(`{"id":3,"cancel":true}`) // too late, and so ignored
	ada.say(`{"id":3,"method":"GET","path":%q,"headers":{"last-event-id":%q}}`, screenful, cursor).hears(`"status":200`)
	ada.hears(cursor)
	ada.hears(change.text)
	ada.ask(4, "GET /v1/stats/stream", "").hears(`{"id":4,"status":200`)
	ada.hears(`{"id":4,"event":"stats","data":{`)
}

func TestSocketAnswersCarryWhatHeadersDo(t *testing.T) {
	t.Parallel()
	s := serve(t, `{"writes_per_second":0.01}`)
	ada := s.socket("ada")
	ada.ask(1, "POST "+oakford, `{"name":"Oakford"}`).hears(`"status":201`)
	etag := s.do("ada", "GET "+oakford, "").Header.Get("ETag")
	if got := ada.ask(1, "GET "+oakford, "").hears("Oakford"); got.ETag != etag {
		t.Errorf("the ETag is %s over HTTP, and here: %s", etag, got.text)
	}
	const conditional = `{"id":1,"method":%q,"path":%q,"headers":{%q:%q},"body":{"name":"Elm"}}`
	if got := ada.say(conditional, "GET", oakford, "If-None-Match", etag).hears(`"status":304`); got.ETag != etag || got.Body != nil {
		t.Errorf("a 304 is %s", got.text)
	}
	ada.say(conditional, "PATCH", oakford, "If-Match", etag).hears(`"status":200`)
	ada.say(conditional, "PATCH", oakford, "If-Match", etag).hears(`"status":412`)
	ada.ask(1, "GET /v1/checkpoint", "").hears(`"content_type":"text/plain`, `"body":"`, `\n\n`)
	if got := ada.ask(1, "POST /v1/stats", "{"+strings.Repeat(" ", 255<<10)+"}").hears(`"status":429`); got.RetryAfter < 1 {
		t.Errorf("a 429 is %s", got.text)
	}

	admin := s.socket("admin")
	admin.ask(1, "PUT /v1/batches/echo", `"def run(ctx, args):\n    return args\n"`).hears(`"status":200`)
	admin.ask(1, "POST /v1/batches/echo", `"123"`).hears(`"result":"123"`)
	// A request is counted just after its answer has been sent.
	s.awaitMetric(`cadastre_http_requests_total{method="GET",route="/v1/socket",status="101"} 2`)
	s.awaitMetric(`cadastre_http_requests_total{method="POST",route="/v1/batches/:name",status="200"} 1`)
	s.do("nobody", "GET /metrics", "").is(200, "cadastre_sockets 2")
}

func TestABadMessageIsRefusedAndTheSocketGoesOn(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	admin := s.socket("admin")
	admin.watch(7, screenful)
	const stats = `"method":"GET","path":"/v1/stats"`
	for _, bad := range [][3]string{
		{``, `null,"status":400`, "not JSON"},
		{`hello`, `null,"status":400`, "not JSON"},
		{`[1]`, `null,"status":400`, "one JSON object"},
		{`{"id":1,` + stats + `} {}`, `1,"status":400`, "goes on after"},
		{`{"id":1,` + stats + `,"body":{]}`, `1,"status":400`, "not JSON"},
		{`{` + stats + `}`, `null,"status":400`, "whole number"},
		{`{"id":"1",` + stats + `}`, `null,"status":400`, "whole number"},
		{`{"id":-1,` + stats + `}`, `null,"status":400`, "whole number"},
		{`{"id":9007199254740992,` + stats + `}`, `null,"status":400`, "whole number"},
		{`{"id":7,` + stats + `}`, `null,"status":400`, "id 7 is in use"},
		{`{"id":7,"token":""}`, `null,"status":400`, "id 7 is in use"},
		{`{"query":"a","id":1}`, `1,"status":400`, `no member \"query\"`},
		{`{"id":1,` + stats + `,"path":"/"}`, `1,"status":400`, "twice"},
		{`{"id":1}`, `1,"status":400`, "or only"},
		{`{"id":1,` + stats + `,"token":"t"}`, `1,"status":400`, "or only"},
		{`{"id":1,"cancel":false}`, `1,"status":400`, "only be true"},
		{`{"id":1,"token":7}`, `1,"status":400`, "must be a string"},
		{`{"id":1,` + stats + `,"headers":{"Authorization":"Bearer t"}}`, `1,"status":400`, "takes only"},
		{`{"id":1,` + stats + `,"headers":{"X-Forwarded-For":"10.0.0.1"}}`, `1,"status":400`, "takes only"},
		{`{"id":1,` + stats + `,"headers":{"If-Match":1}}`, `1,"status":400`, "must be a string"},
		{`{"id":1,"method":"GET","path":"v1/stats"}`, `1,"status":400`, "start with a slash"},
		{`{"id":1,"method":"GET","path":""}`, `1,"status":400`, "start with a slash"},
		{`{"id":1,"method":"GET","path":"/v1/players/%zz"}`, `1,"status":400`, "URL-encoded"},
		{`{"id":1,"method":"GET","path":"/v1/nothing"}`, `1,"status":404`, "no route"},
		{`{"id":1,"method":"GET","path":"/metrics"}`, `1,"status":404`, "no route"},
		{`{"id":1,"method":"HEAD","path":"/v1/stats"}`, `1,"status":405`, "GET, POST"},
		{`{"id":1,"method":"OPTIONS","path":"/v1/stats"}`, `1,"status":405`, "GET, POST"},
		{`{"id":1,"method":"GET","path":"/v1/backup"}`, `1,"status":422`, "download"},
		{`{"id":1,"method":"PUT","path":"/v1/batches/b","body":{}}`, `1,"status":400`, "takes text"},
		{`{"id":1,"method":"GET","path":"/` + strings.Repeat("a", 33<<10) + `"}`, `1,"status":413`, "32 KiB"},
		{`{"id":1,"method":"POST","path":"/v1/stats","body":"` + strings.Repeat("a", 300<<10) + `"}`, `1,"status":413`, "route's limit"},
		{`{"id":1,"method":"POST","path":"/v1/commands","body":"` + strings.Repeat("a", 5<<20) + `"}`, `1,"status":413`, "4160 KiB"},
	} {
		admin.say("%s", bad[0]).hears(`{"id":`+bad[1], bad[2])
	}
	admin.ask(1, "POST /v1/commands", `{"commands":[{"op":"place","key":"Map","name":"Oakford"}]`+strings.Repeat(" ", 1<<20)+"}").hearsAll(`{"id":1,"status":200`, `{"id":7,"cursor"`)

	ada := s.socket("ada")
	for _, size := range []int{320<<10 + 1, 1 << 20} {
		ada.say(`{"id":1,%s%s}`, stats, strings.Repeat(" ", size-len(stats)-9)).hears(`{"id":1,"status":413`, "320 KiB")
	}
	ada.say(`{"id":1,%s%s}`, stats, strings.Repeat(" ", 320<<10-len(stats)-9)).hears(`{"id":1,"status":200`)
	if err := ada.Write(t.Context(), websocket.MessageBinary, []byte("{}")); err != nil {
		t.Fatal(err)
	}
	ada.isClosed(websocket.StatusUnsupportedData)
}

// refusesHandshake fails the test unless the handshake gets a problem document with the status and the phrase.
func (s *site) refusesHandshake(status int, phrase, query string, headers ...string) {
	s.t.Helper()
	_, response, err := s.dial(query, headers...) //nolint:bodyclose // the library closes it
	if err == nil || response == nil {
		s.t.Fatalf("the handshake gave %v; want %d", err, status)
	}
	body, _ := io.ReadAll(response.Body)
	answer{response, s.t, string(body)}.is(status, phrase, `"code":`)
}

func TestTheHandshakeOfASocket(t *testing.T) {
	t.Parallel()
	s := serve(t, `{"anonymous_reads":false}`)
	s.socket("nobody", "Origin: https://game.example").ask(1, "GET /v1/stats", "").hears(`"status":401`)
	s.socket("nobody", "Authorization: Bearer "+s.token("ada")).ask(1, "GET /v1/stats", "").hears(`"status":200`)
	_, response, err := s.dial("") //nolint:bodyclose // the library closes it
	if err == nil {
		err = spec.check(exchange{request: response.Request, status: response.StatusCode, header: response.Header, whole: true})
	}
	if err != nil {
		t.Errorf("against openapi.json: %v", err)
	}
	s.refusesHandshake(401, "not a token", "", "Authorization: Bearer x")
	s.refusesHandshake(422, "first message", "?ticket=x")
	s.refusesHandshake(422, "first message", "?token=x")
	s.do("nobody", "GET /v1/socket", "").is(400, "WebSocket handshake")
}

func TestASocketsTokenHoldsForWhatFollowsIt(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	p := s.socket("ada")
	p.watch(1, "/v1/players/ada/stream")
	p.say(`{"id":2,"token":%q}`, s.token("bo")).hearsAll(`{"id":2,"status":200}`, `{"id":1,"end":true,"status":401`)
	p.ask(1, "GET /v1/players/ada/stream", "").hears(`{"id":1,"status":403`)

	p.watch(1, screenful)
	p.say(`{"id":2,"token":"bad"}`).hearsAll(`{"id":2,"status":401`, `{"id":1,"end":true,"status":401`)
	p.ask(3, "GET /v1/stats", "").hears(`"status":401`, "not a token")
	p.say(`{"id":2,"token":""}`).hears(`{"id":2,"status":200}`)
	p.ask(3, "GET /v1/stats", "").hears(`"status":200`)
	p.ask(3, "POST /v1/maps/Map", `{"name":"Elm"}`).hears(`"status":401`)

	p.say(`{"id":2,"token":%q}`, s.token("cy")).ask(3, "POST "+oakford, `{"name":"Oakford"}`).say(`{"id":4,"token":""}`)
	p.hearsAll(`{"id":2,"status":200}`, `{"id":3,"status":201`, `{"id":4,"status":200}`)
	s.do("nobody", "GET "+oakford, "").is(200, `"owner":"cy"`)
}

func TestExpiryAndRevocationReachAnOpenSocket(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	former := s.token("ada")
	s.tokens["ada"] = former
	stale, renewed := s.socket("ada"), s.socket("ada")
	stale.watch(1, screenful)
	renewed.watch(1, screenful)
	// The new token is issued well after the moment from which tokens count, and is in force before that is set.
	moment := time.Now().Add(time.Millisecond)
	time.Sleep(time.Until(moment.Add(2 * time.Millisecond)))
	delete(s.tokens, "ada")
	renewed.say(`{"id":2,"token":%q}`, s.token("ada")).hears(`{"id":2,"status":200}`)
	s.do("admin", "PATCH /v1/config", fmt.Sprintf(`{"tokens_not_before":%q}`, moment.UTC().Format("2006-01-02T15:04:05.000Z"))).is(200)
	s.do("server", "POST /v1/maps/Map", `{"name":"Oakford"}`).is(201)
	renewed.hears(`{"id":1,"cursor"`, "Oakford")
	stale.hears(`{"id":1,"end":true,"status":401`, "revoked")
	stale.ask(2, "GET /v1/stats", "").hears(`"status":401`, "revoked")
	stale.say(`{"id":2,"token":%q}`, former).hears(`"status":401`, "revoked")

	s.do("admin", "DELETE /v1/players/ada/sessions", "").is(200)
	s.do("server", "POST /v1/maps/Map", `{"name":"Hidden"}`).is(201)
	renewed.hears(`{"id":1,"end":true,"status":401`)
	renewed.ask(2, "GET /v1/stats", "").hears(`"status":401`)

	brief := s.socket("nobody")
	for lifetime, status := 200*time.Millisecond, 0; status != 200; lifetime *= 4 { // a busy machine may outlast it
		s.tokens["bo"], _ = api.MintToken(secret, world.PlayerID("bo").Actor(), lifetime)
		brief.say(`{"id":0,"token":%q}`, s.token("bo")).hears(`{"id":0,`)
		status = brief.ask(1, "GET "+screenful, "").hears().Status
	}
	s.until(401, "bo", "GET /v1/stats")
	s.do("server", "POST /v1/maps/Map", `{"name":"Hidden"}`).is(201)
	for m := brief.hears(); !m.End || !strings.Contains(m.text, "expired"); m = brief.hears() {
		if m.Data != nil {
			t.Fatalf("an expired token got %s", m.text)
		}
	}
	brief.ask(2, "GET /v1/stats", "").hears(`"status":401`, "expired")
}

func TestARotationReachesAnOpenSocket(t *testing.T) {
	t.Parallel()
	s := serveNode(t, raftnode.Config{OldSecret: oldSecret})
	s.tokens["old"] = s.do("server", "POST /v1/tokens", `{"player":"ada"}`).is(200).field("token")
	p := s.socket("old")
	p.watch(1, screenful)
	s.do("admin", "POST /v1/cluster/rotate", "").is(200)
	p.hears(`{"id":1,"end":true,"status":401`, "retired")
	p.ask(1, "GET /v1/stats", "").hears(`"status":401`, "retired")
	p.say(`{"id":0,"token":%q}`, s.token("ada")).hears(`"status":200`)
	p.watch(1, screenful)
}

func TestASocketsAddressFollowsTheTrustedProxies(t *testing.T) {
	t.Parallel()
	for proxy, othersStatus := range map[string]string{"127.0.0.1/32": `"status":200`, "192.0.2.9/32": `"status":429`} {
		s := serve(t, `{"guest_logins_per_hour":1}`, func(o *api.Options) { o.TrustedProxies = []netip.Prefix{netip.MustParsePrefix(proxy)} })
		logIn := func(p *peer, device int) *peer {
			return p.ask(1, "POST /v1/guests", fmt.Sprintf(`{"device":"%022d"}`, device))
		}
		first := s.socket("nobody", "X-Forwarded-For: 192.0.2.1")
		logIn(first, 1).hears(`"status":200`)
		first.say(`{"id":0,"token":""}`).hears(`"status":200`)
		logIn(first, 2).hears(`"status":429`)
		logIn(s.socket("nobody", "X-Forwarded-For: 192.0.2.2"), 3).hears(othersStatus)
	}
}

// pipeline sends writes without waiting, and checks that those applied were applied in order.
// Among them are refusals, lists and large bodies, which each take another way.
func (p *peer) pipeline(count int, midway func()) (applied int) {
	p.t.Helper()
	go func() {
		for id := range count {
			route, body := "/v1/maps/Map", `{"name":"A"}`
			switch {
			case id%37 == 5:
				body = `{"name":5}`
			case id%41 == 7:
				route, body = "/v1/commands", `{"commands":[{"op":"place","key":"Map","name":"B"}]}`
			case id%13 == 1:
				body = `{"name":"C","data":{"a":"` + strings.Repeat("x", 30<<10) + `"}}`
			}
			text := fmt.Appendf(nil, `{"id":%d,"method":"POST","path":%q,"body":%s}`, id, route, body)
			if p.Write(p.t.Context(), websocket.MessageText, text) != nil {
				return // the reader fails the test
			}
		}
	}()
	seqs := make([]uint64, count)
	for i := range count {
		if i == count/4 {
			midway()
		}
		if m := p.hears(); m.Status < 300 && !strings.Contains(m.text, `"code"`) {
			seqs[*m.ID] = *m.Seq
		}
	}
	var last uint64
	for id, seq := range seqs {
		if seq != 0 && seq <= last {
			p.t.Fatalf("write %d became event %d, and an earlier write event %d", id, seq, last)
		} else if seq != 0 {
			last, applied = seq, applied+1
		}
	}
	return applied
}

func TestPipelinedWritesAreAppliedInOrder(t *testing.T) {
	t.Parallel()
	first := serveNode(t, raftnode.Config{ID: "a"})
	second := serveNode(t, raftnode.Config{ID: "b", Join: first.node.Cluster, NonVoter: true})
	second.until(200, "nobody", "GET /readyz")
	const count, refused = 370, 10
	t.Run("side by side", func(t *testing.T) {
		for name, s := range map[string]*site{"leader": first, "follower": second} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				here := *s
				here.t = t
				if applied := here.socket("server").pipeline(count, func() {}); applied != count-refused {
					t.Errorf("%d writes were applied; want %d", applied, count-refused)
				}
			})
		}
	})

	first.until(200, "admin", "POST /v1/cluster/nodes/b/promote")
	for range 2 { // the socket's node gains the lead, and then loses it
		handOver := func() { second.until(200, "admin", "POST /v1/cluster/step-down") }
		if applied := second.socket("server").pipeline(count, handOver); applied < count/4 {
			t.Errorf("only %d writes were applied", applied)
		}
	}
}

func TestANodeThatLeavesEndsItsSockets(t *testing.T) {
	t.Parallel()
	first := serveNode(t, raftnode.Config{ID: "a"})
	second := serveNode(t, raftnode.Config{ID: "b", Join: first.node.Cluster, NonVoter: true})
	second.until(200, "nobody", "GET /readyz")
	p := second.socket("ada")
	p.watch(1, screenful)
	first.until(200, "admin", "DELETE /v1/cluster/nodes/b")
	p.hears(`{"id":1,"end":true,"status":503`, `"retry_after":1`)
	p.isClosed(websocket.StatusTryAgainLater)
	second.refusesHandshake(503, "unavailable", "")

	// The read waits for an event, so it is under way at the shutdown.
	p, deaf := first.socket("ada"), first.socket("bo")
	seq := *p.ask(1, "GET /v1/stats", "").hears().Seq
	p.ask(1, fmt.Sprint("GET /v1/stats?min_seq=", seq+1), "").watch(2, screenful)
	stopped := make(chan error)
	go func() { stopped <- first.server.Shutdown(context.Background()) }()
	p.hears(`{"id":2,"end":true,"status":503`)
	p.ask(3, "GET /v1/stats", "").hears(`{"id":3,"status":503`, "shutting down")
	if _, err := first.node.Submit(t.Context(), world.Request{Actor: world.Actor{Role: world.RoleAdmin, Name: "test"}, Command: &world.Configure{Patch: `{"candybox":true}`}}); err != nil {
		t.Fatal(err)
	}
	p.hears(`{"id":1,"status":200`)
	p.isClosed(websocket.StatusGoingAway)
	if err := <-stopped; err != nil {
		t.Error(err)
	}
	deaf.isClosed(websocket.StatusGoingAway)
}

// Whatever a client sends gets one answer in JSON and no 5xx, and the socket goes on.
func FuzzSocketMessages(f *testing.F) {
	for _, seed := range []string{
		`{"id":1,"method":"POST","path":"/v1/maps/Map","body":{"name":"\u0000","name":"\ud83d"},"headers":{"Idempotency-Key":"k","if-match":"*"}}`,
		`{"\u0069d":2,"method":"GET","path":"/v1/players/%2F%ff?after=%","headers":null,"body":null}`,
		`{"id":3,"method":"POST","path":"/update","body":"code=\u00e9&score=1"}`,
		`{"id":1,"method":"GET","path":"/v1/area/stream?x=0&y=0&width=1&height=1","headers":{"Last-Event-ID":"x-1"}}`,
		`{"id":5,"token":"a.b.c"}`, `{"id":6,"cancel":true}`, `{"id":7,"headers":{"\udead":"","":{}}}`, `{"id":1e3}`, "{\"\xff\":\"", `{"id":8,"method":"GET","path":"*"}`,
	} {
		f.Add(seed)
	}
	s := serve(f, `{"candybox":true,"writes_per_second":0,"guest_logins_per_hour":0}`)
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "min_seq") || strings.Contains(text, "stream") && strings.ContainsAny(text, "23456789") {
			t.Skip("it may wait for an event that never comes")
		}
		here := *s
		here.t = t
		p := here.socket("ada").say("%s", text)
		var sent struct{ Cancel bool }
		if _ = json.Unmarshal([]byte(text), &sent); sent.Cancel { // it may have no answer
			p.ask(1, "GET /ping", "")
		}
		if m := p.hears(`"status":`); m.Status >= 500 || m.Status >= 400 && !strings.Contains(m.text, `"code":`) {
			t.Fatalf("got %s", m.text)
		}
	})
}
