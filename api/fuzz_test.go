package api_test

import (
	"net/url"
	"strconv"
	"strings"
	"testing"
)

// Nothing that a client sends gets a 5xx, stops the node, or leaves history that cannot be read.
func FuzzRequests(f *testing.F) {
	routes := []string{
		"POST /v1/maps/*", "PATCH /v1/maps/*", "PUT /v1/maps/*/acl", "POST /v1/maps/*/transfer", "GET /v1/maps/*", "POST /v1/commands?*",
		"POST /v1/stats?*", "POST /update?*", "POST /v1/clans?*", "PUT /v1/clans/*/members/ada", "PUT /v1/players/ada/buddies/*",
		"GET /v1/players/*", "GET /v1/leaderboards/*", "POST /v1/guests?*", "POST /v1/tokens?*",
	}
	for route := range routes {
		for _, seed := range [][2]string{
			{"Map_0,0_0,0_0,0", `{"name":"\u0000\u2028","data":{"":{"\\":null},"\"":[{"a":null}]},"private":{"\ud83d\ude00":1e400}}`},
			{"Map_0,0_0,0_0,0", `{"data":{"":7,"\"":{"a":{"b":null}}},"private":null}`},
			{"\xff\x00", `{"owner":"\u007f","read":["player:","clan:\u0000"]}`},
			{"%2F:*", `{"commands":[null,{"op":"stats","player":"ada","values":{"":"-"}},{"op":"edit","key":"Map_0,0_0,0_0,0","name":{}}]}`},
			{"score", `{"deltas":{"score":"\u0031"},"client":"\t","n":18446744073709551615}`},
			{"Map", "code=\xff%00&score=+1e0&\xfe=1"},
		} {
			f.Add(uint8(route), seed[0], seed[1])
		}
	}
	s := serve(f, `{"candybox":true,"writes_per_second":0,"guest_logins_per_hour":0}`)
	f.Fuzz(func(t *testing.T, route uint8, part, body string) {
		here := *s
		here.t = t
		if part == "" || len(part) > 1000 {
			t.Skip()
		}
		for _, who := range []string{"ada", "server"} {
			got := here.do(who, strings.Replace(routes[int(route)%len(routes)], "*", url.PathEscape(part), 1), body)
			if got.StatusCode >= 500 || parseLoosely(got.body) == nil {
				t.Fatalf("%s got %d %s", who, got.StatusCode, got.body)
			}
			here.do("auditor", "GET /v1/events?limit=1&after="+previous(got.Header.Get("Cadastre-Seq")), "").is(200)
		}
	})
}

func previous(seq string) string {
	n, _ := strconv.Atoi(seq)
	return strconv.Itoa(n - 1)
}
