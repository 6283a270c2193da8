package api_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"example.com/cadastre/api/client"
	"example.com/cadastre/raftnode"
)

// until repeats a request until it has the status.
func (s *site) until(status int, who, route string, body ...string) answer {
	s.t.Helper()
	got := s.do(who, route, strings.Join(body, ""))
	for deadline := time.Now().Add(time.Minute); got.StatusCode != status && time.Now().Before(deadline); got = s.do(who, route, strings.Join(body, "")) {
		time.Sleep(10 * time.Millisecond)
	}
	return got.is(status)
}

func TestARemovedNodeEndsItsStreamsAndRefusesNewOnes(t *testing.T) {
	t.Parallel()
	first := serveNode(t, raftnode.Config{ID: "a"})
	second := serveNode(t, raftnode.Config{ID: "b", Join: first.node.Cluster, NonVoter: true})
	second.until(200, "nobody", "GET /readyz")
	paths := []string{"/v1/maps/Map/stream", "/v1/stats/stream"}
	watches := []*watch{second.watch("nobody", paths[0]), second.watch("nobody", paths[1])}
	first.until(200, "admin", "DELETE /v1/cluster/nodes/b")
	for i, w := range watches {
		for w.next() != (sentEvent{}) {
			continue
		}
		if err := w.lines.Err(); err != nil {
			t.Fatalf("%s did not end: %v", paths[i], err)
		}
		second.do("nobody", "GET "+paths[i], "").is(503, "unavailable", context.Cause(second.node.Following()).Error())
	}
	second.do("admin", "GET /v1/cluster", "").is(200)
}

// A node that is closed stands for any that has no store to give.
func TestTheClusterRoutesNeedNoStoreButStillNeedAToken(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	s.tokens["former admin"] = s.token("admin")
	s.revoke()
	s.do("admin", "GET /v1/cluster?min_seq=2", "").is(200)
	if err := s.node.Close(); err != nil {
		t.Fatal(err)
	}
	s.do("admin", "GET /v1/stats", "").is(503)
	s.do("admin", "GET /v1/stats/stream", "").is(503)
	s.do("admin", "GET /v1/cluster?min_seq=99", "").is(200, `"healthy":false`)
	s.do("former admin", "GET /v1/cluster", "").is(401, "revoked")
	s.do("server", "GET /v1/cluster", "").is(403)
}

func TestAPauseStopsPlayersAloneAndIsLeftToTheClientsCaller(t *testing.T) {
	t.Parallel()
	s := serve(t, `{"paused":true}`)
	if wait := s.do("ada", "POST "+oakford, `{"name":"Oakford"}`).is(503, `"code":"paused"`).Header.Get("Retry-After"); wait != "10" {
		t.Errorf("Retry-After is %q", wait)
	}
	s.do("server", "POST "+oakford, `{"name":"Oakford","owner":"ada"}`).is(201)
	s.do("ada", "GET "+oakford, "").is(200)
	s.do("ada", "PATCH "+oakford, `{"name":"Ash"}`, `If-None-Match: "other"`).is(503, "paused")

	ada, _ := client.New(client.Options{URLs: []string{s.url}, Token: s.token("ada")})
	_, err := ada.Place(t.Context(), "Map", client.Placement{Name: "Elm"})
	if refusal, _ := errors.AsType[*client.Error](err); !errors.Is(err, client.ErrPaused) || refusal.RetryAfter != 10*time.Second {
		t.Errorf("the Go client gave %v", err)
	}
	s.do("nobody", "GET /metrics", "").is(200, `{method="POST",route="/v1/maps/:key",status="503"} 2`)
}

func TestTheGoClientWritesOnCondition(t *testing.T) {
	t.Parallel()
	s, ctx := serve(t, ""), t.Context()
	admin, _ := client.New(client.Options{URLs: []string{s.url}, Token: s.token("admin")})
	passesOnce := func(write func() (client.Ack, error)) {
		t.Helper()
		_, first := write()
		if _, second := write(); first != nil || !errors.Is(second, client.ErrVersionMismatch) {
			t.Errorf("the write gave %v, and then %v", first, second)
		}
	}
	settings, _ := admin.Settings(ctx)
	passesOnce(func() (client.Ack, error) {
		return admin.PatchSettings(ctx, map[string]bool{"guests": false}, client.IfMatch(settings.ETag))
	})
	passesOnce(func() (client.Ack, error) {
		return admin.PutBatch(ctx, "a", idleScript, client.CallableByServer, client.IfAbsent())
	})
	batch, _ := admin.Batch(ctx, "a")
	passesOnce(func() (client.Ack, error) {
		return admin.PutBatch(ctx, "a", idleScript, client.CallableByPlayers, client.IfMatch(batch.ETag))
	})
}

func TestTheRoutesOfTimersAnswerAsTheReferenceSays(t *testing.T) {
	t.Parallel()
	s := serve(t, `{"max_timers_per_player":1}`)
	s.do("admin", "PUT /v1/batches/late", "def run(ctx, args):\n    ctx.reject('late', 'Too late.')\n").is(200)
	s.do("admin", "PUT /v1/batches/set?callable_by=players", "def run(ctx, args):\n    return ctx.schedule(0, 'late', {'a': 1})\n").is(200)
	timer := "/v1/timers/" + s.do("ada", "POST /v1/batches/set", "").is(200).field("result")
	s.do("ada", "POST /v1/batches/set", "").is(409, "timer_limit")
	s.until(200, "admin", "POST "+timer+"/retry")
	s.do("auditor", "GET /v1/timers?player=ada&batch=late&limit=1", "").is(200, `"args":{"a":1}`)
	s.do("admin", "DELETE "+timer, "").is(200)
	s.do("admin", "DELETE /v1/players/ada/ban", "", "Idempotency-Key: k").is(200)
	s.do("admin", "PATCH /v1/config", `{"stats":{"gold":{"leaderboard":true}}}`).is(200)
	s.do("auditor", "GET /v1/events", "").is(200, "timer_failed", "timer_retried", "timer_cancelled", "nothing_changed")
}
