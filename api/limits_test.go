package api_test

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
)

// list joins n items, each made from its number.
func list(n int, format string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ",")
}

func padded(body string, size int) string { return body + strings.Repeat(" ", size-len(body)) }

func TestEveryLimitAtJustPastAndFarPast(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	place := func(fields string) answer { return s.do("server", "POST /v1/maps/Map", "{"+fields+"}") }
	configure := func(patch string) answer { return s.do("admin", "PATCH /v1/config", patch) }
	text := func(n int) string { return strings.Repeat("é", n) }
	object := func(bytes int) string { return `{"a":"` + strings.Repeat("x", bytes-8) + `"}` }
	nested := func(n int) string { return strings.Repeat(`{"a":`, n) + "1" + strings.Repeat("}", n) }
	for _, limit := range []struct {
		name       string
		value, far int
		code       string
		try        func(n int) answer
	}{
		{"grid side", 100, 1 << 40, "invalid", func(n int) answer { return configure(fmt.Sprintf(`{"grid":{"regions":[%d,1]}}`, n)) }},
		{"spots", 10, 100, "invalid", func(n int) answer {
			return configure(fmt.Sprintf(`{"grid":{"regions":[100,100],"countries":[100,10],"cities":[%d,1]}}`, n))
		}},
		{"player id", 64, 100_000, "invalid", func(n int) answer { return place(`"name":"A","owner":"` + text(n) + `"`) }},
		{"player id of a token", 64, 100_000, "invalid", func(n int) answer { return s.do("server", "POST /v1/tokens", `{"player":"`+text(n)+`"}`) }},
		{"clan id", 64, 100_000, "invalid", func(n int) answer { return s.do("ada", "POST /v1/clans", `{"id":"`+text(n)+`"}`) }},
		{"city name", 128, 100_000, "invalid", func(n int) answer { return place(`"name":"` + text(n) + `"`) }},
		{"stats", 256, 10_000, "invalid", func(n int) answer { return configure(`{"stats":{` + list(n-1, `"s%d":{}`) + `}}`) }},
		{"counters in a report", 256, 10_000, "invalid", func(n int) answer {
			return s.do("server", "POST /v1/stats", `{"player":"ada","deltas":{"score":1,`+list(n-1, `"s%d":1`)+`}}`)
		}},
		{"stat name", 64, 100_000, "invalid", func(n int) answer { return configure(`{"stats":{"s0":null,"s1":null,"` + text(n) + `":{}}}`) }},
		{"client name", 64, 100_000, "invalid", func(n int) answer {
			return s.do("server", "POST /v1/stats", `{"player":"ada","deltas":{},"n":1,"client":"`+text(n)+`"}`)
		}},
		{"data", 64 << 10, 250 << 10, "too_large", func(n int) answer { return place(`"name":"A","data":` + object(n)) }},
		{"private", 64 << 10, 250 << 10, "too_large", func(n int) answer { return place(`"name":"A","private":` + object(n)) }},
		{"data after patching", 64 << 10, 250 << 10, "too_large", func(n int) answer {
			return s.do("server", "PATCH /v1/maps/"+place(`"name":"A","data":{"b":1}`).field("key"), `{"data":`+object(n-6)+`}`)
		}},
		{"depth", 32, 9000, "invalid", func(n int) answer { return place(`"name":"A","data":` + nested(n)) }},
		{"depth of a patch", 32, 9000, "invalid", func(n int) answer { return s.do("server", "PATCH "+oakford, `{"private":`+nested(n)+`}`) }},
		{"ACL", 256, 10_000, "invalid", func(n int) answer {
			return s.do("server", "PUT "+oakford+"/acl", `{"write":["*"],"read":[`+list(n-1, `"player:%d"`)+`]}`)
		}},
		{"area width", 100, 1 << 50, "invalid", func(n int) answer { return s.do("ada", fmt.Sprint("GET /v1/area?x=0&y=0&height=100&width=", n), "") }},
		{"area height", 100, 1 << 50, "invalid", func(n int) answer { return s.do("ada", fmt.Sprint("GET /v1/area?x=0&y=0&width=100&height=", n), "") }},
		{"page", 1000, 1 << 50, "invalid", func(n int) answer { return s.do("ada", fmt.Sprint("GET /v1/leaderboards/score?limit=", n), "") }},
		{"commands", 1000, 50_000, "too_large", func(n int) answer {
			return s.do("server", "POST /v1/commands", `{"commands":[`+list(n, `{"op":"place","key":"Map","name":"%d"}`)+`]}`)
		}},
		{"idempotency key", 255, 30_000, "invalid", func(n int) answer {
			return s.do("server", "POST /v1/maps/Map", `{"name":"A"}`, "Idempotency-Key: "+strings.Repeat("k", n))
		}},
	} {
		if got := limit.try(limit.value); got.StatusCode >= 300 {
			t.Errorf("%s at %d gave %d %.300s", limit.name, limit.value, got.StatusCode, got.body)
		}
		before := s.do("ada", "GET /v1/stats", "").Header.Get("Cadastre-Seq")
		for _, n := range []int{limit.value + 1, limit.far} {
			got := limit.try(n)
			if got.field("code") != limit.code || len(got.body) > 1000 {
				t.Errorf("%s at %d gave %d %.300s; want a short %s", limit.name, n, got.StatusCode, got.body, limit.code)
			}
			if after := got.Header.Get("Cadastre-Seq"); after != before && limit.name != "data after patching" {
				t.Errorf("%s at %d moved the world from event %s to %s", limit.name, n, before, after)
			}
		}
	}
	// Past the depth that the JSON library itself takes.
	place(`"name":"A","data":`+nested(40_000)).is(400, "depth")
}

func TestABodyPastItsLimitIsRefusedUnread(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	for _, route := range []struct {
		path, body string
		limit      int
	}{{"/v1/stats", `{"player":"ada","deltas":{}}`, 256 << 10}, {"/v1/commands", `{"commands":[]}`, 4 << 20}} {
		s.do("server", "POST "+route.path, padded(route.body, route.limit)).is(200)
		for _, announced := range []string{
			fmt.Sprintf("Content-Length: %d\r\n\r\n", route.limit+1),
			fmt.Sprintf("Content-Length: %d\r\n\r\n", 1<<50),
			fmt.Sprintf("Transfer-Encoding: chunked\r\n\r\n%x\r\n%s", 1<<40, padded(route.body, route.limit+1)),
		} {
			connection, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
			if err != nil {
				t.Fatal(err)
			}
			fmt.Fprintf(connection, "POST %s HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer %s\r\n%s", route.path, s.token("server"), announced)
			if response, err := http.ReadResponse(bufio.NewReader(connection), nil); err != nil || response.StatusCode != http.StatusRequestEntityTooLarge {
				t.Errorf("%s with %.40q gave %v, %v", route.path, announced, response, err)
			}
			connection.Close()
		}
	}
}
