package api_test

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"example.com/cadastre/api"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode"
)

var oldSecret, _ = raftnode.ParseSecret("a secret that these tests have given away")

func TestARotationEndsAllThatTheOldSecretHasSigned(t *testing.T) {
	t.Parallel()
	s := serveNode(t, raftnode.Config{OldSecret: oldSecret})
	s.do("admin", "GET /v1/cluster", "").is(200, `"new_secret"`)
	s.tokens["old"] = s.do("server", "POST /v1/tokens", `{"player":"ada"}`).is(200).field("token")
	oldTicket := s.do("old", "POST /v1/tickets", "").is(200).field("ticket")
	newTicket := s.do("ada", "POST /v1/tickets", "").is(200).field("ticket")
	const changes = "/v1/maps/Map/stream"
	ending := []*watch{s.watch("old", changes), s.watch("nobody", changes+"?ticket="+oldTicket)}
	lasting := []*watch{s.watch("ada", changes), s.watch("nobody", changes+"?ticket="+newTicket), s.watch("nobody", changes)}
	oldKey := s.do("nobody", "GET /v1/checkpoint/key", "").is(200).body
	logins, err := s.node.LastingKey(t.Context(), "logins")
	if err != nil {
		t.Fatal(err)
	}

	newKey := s.do("admin", "POST /v1/cluster/rotate", "").is(200, `"seq":2`, `"repeated":false`, `"behind":[]`).field("key")
	s.do("admin", "POST /v1/cluster/rotate", "").is(200, `"seq":2`, `"repeated":true`)
	s.do("ada", "POST "+oakford, `{"name":"Oakford"}`).is(201)
	for _, w := range ending {
		for e := w.next(); e.data != ""; e = w.next() {
			if strings.Contains(e.data, "Oakford") {
				t.Errorf("a stream under the old secret was sent %+v", e)
			}
		}
	}
	for _, w := range lasting {
		for e := w.next(); !strings.Contains(e.data, "Oakford"); e = w.next() {
			if e.data == "" {
				t.Fatal("a stream that has nothing of the old secret has ended")
			}
		}
	}
	s.do("old", "GET /v1/stats", "").is(401, "the secret that event 2 retired")
	s.do("nobody", "GET "+changes+"?ticket="+oldTicket, "").is(401, "retired")
	s.tokens["new"] = s.do("server", "POST /v1/tokens", `{"player":"ada"}`).is(200).field("token")
	s.do("new", "GET /v1/stats", "").is(200)
	s.do("nobody", "GET /v1/checkpoint/key", "").is(200, newKey)
	s.do("auditor", "GET /v1/events?type=key_rotated", "").is(200, `"old_key":"`+oldKey, `"new_key":"`+newKey, `"actor":"admin:test"`)
	if after, err := s.node.LastingKey(t.Context(), "logins"); err != nil || !bytes.Equal(after, logins) {
		t.Errorf("the key for logins has changed: %v", err)
	}
}

func TestAServerWithASecretOfItsOwnTakesOnlyThatOne(t *testing.T) {
	t.Parallel()
	s := serve(t, "", func(o *api.Options) { o.Secret = oldSecret })
	s.tokens["own"], _ = api.MintToken(oldSecret, world.PlayerID("ada").Actor(), time.Hour)
	s.do("own", "POST "+oakford, `{"name":"Oakford"}`, "Idempotency-Key: k").is(201)
	s.do("ada", "GET /v1/stats", "").is(401)
}

func TestALoginIsTheSamePlayerAfterARotation(t *testing.T) {
	t.Parallel()
	p := startProvider(t)
	settings, err := world.ParseJSON([]byte(p.settings()))
	check(t, err)
	s := serveNode(t, raftnode.Config{OldSecret: oldSecret, Settings: settings})
	player := s.keep("before", s.logIn("nobody", p.signIn("ada", "phone"), oldPhone))
	s.do("admin", "POST /v1/cluster/rotate", "").is(200)
	s.do("before", "GET /v1/stats", "").is(401)
	s.keep("after", s.logIn("nobody", p.signIn("ada", "browser")).is(200, player))
	s.do("after", "GET /v1/stats", "").is(200)
}
