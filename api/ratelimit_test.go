package api_test

import (
	"strconv"
	"strings"
	"testing"
)

func TestTheRateIsCheckedBeforeTheBodyIsParsed(t *testing.T) {
	t.Parallel()
	s := serve(t, `{"writes_per_second":0.001,"guest_logins_per_hour":1,"candybox":true}`)
	broken := strings.Repeat("[%", 100<<10)
	for _, request := range [][2]string{
		{"a", "POST /v1/maps/Map"}, {"b", "PATCH " + oakford}, {"c", "DELETE " + oakford}, {"d", "POST /v1/stats"}, {"e", "POST /v1/batches/any"},
		{"f", "POST /v1/clans"}, {"g", "POST /v1/tickets"}, {"nobody", "POST /v1/guests"}, {"nobody", "POST /update"},
	} {
		if got := s.do(request[0], request[1], broken); got.StatusCode != 400 && got.StatusCode != 422 {
			t.Errorf("%s gave %d %s", request[1], got.StatusCode, got.body)
		}
		s.do(request[0], request[1], broken).is(429)
	}
}

func TestAPlayerIsChargedForWhatAWriteWrote(t *testing.T) {
	t.Parallel()
	s := serve(t, `{"writes_per_second":0.001,"player_writes":["edit","transfer"]}`)
	s.do("admin", "PUT /v1/batches/long?callable_by=players", "def run(ctx, args):\n    return 'x' * 60000\n").is(200)
	s.do("admin", "PUT /v1/batches/short?callable_by=players", idleScript).is(200)
	large := `{"a":"` + strings.Repeat("x", 60<<10) + `"}`
	cityOf := func(owner string) string {
		return "/v1/maps/" + s.do("server", "POST /v1/maps/Map", `{"name":"A","owner":"`+owner+`","data":`+large+`,"private":`+large+`}`).is(201).field("key")
	}
	s.do("admin", "PUT /v1/batches/tweak?callable_by=players", "def run(ctx, args):\n    ctx.edit(args['key'], data = {'b': 1})\n").is(200)
	// A burst is 256 KiB, and the write that overdraws it is the last.
	for _, c := range []struct {
		who, route, body string
		writes           int
	}{
		{"ada", "POST " + cityOf("ada") + "/transfer", `{"owner":"ada"}`, 3},
		{"bo", "POST /v1/batches/long", "", 5},
		{"cy", "PATCH " + cityOf("cy"), `{"data":{"b":1}}`, 128},
		{"dee", "POST /v1/batches/short", "", 256},
		{"eve", "POST /v1/batches/tweak", `{"key":"` + strings.TrimPrefix(cityOf("eve"), "/v1/maps/") + `"}`, 128},
	} {
		done := 0
		got := s.do(c.who, c.route, c.body)
		for ; got.StatusCode == 200 && done <= c.writes; got = s.do(c.who, c.route, c.body) {
			done++
		}
		if wait, _ := strconv.Atoi(got.Header.Get("Retry-After")); got.StatusCode != 429 || done != c.writes || wait < 900 {
			t.Errorf("%s passed %d times, and then gave %d %.200s", c.route, done, got.StatusCode, got.body)
		}
	}
}
