package api_test

import (
	"strings"
	"testing"
)

func TestAViewThatHasNotChangedIsNotSentAgain(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	s.do("ada", "POST "+oakford, `{"name":"Oakford"}`).is(201)
	paths := []string{"/v1/maps/Map", "/v1/maps/Map_0,0", "/v1/maps/Map_0,0_0,0", oakford, "/v1/maps/Map_1,1", "/v1/stats"}
	etags := map[string]string{}
	expect := func(statuses ...int) {
		t.Helper()
		for i, path := range paths {
			etags[path] = s.do("nobody", "GET "+path, "", `If-None-Match: "other", W/`+strings.TrimPrefix(etags[path], "W/")).is(statuses[i]).Header.Get("ETag")
		}
	}
	expect(200, 200, 200, 200, 200, 200)
	expect(304, 304, 304, 304, 304, 304)
	s.do("ada", "PATCH "+oakford, `{"data":{"walls":2}}`).is(200)
	expect(304, 304, 304, 200, 304, 304)
	s.do("ada", "PATCH "+oakford, `{"name":"Ashford"}`).is(200)
	expect(304, 304, 200, 200, 304, 304)
	s.do("bo", "POST /v1/maps/Map_0,0_1,1", `{"name":"Elm"}`).is(201)
	s.do("bo", "POST /v1/stats", `{"deltas":{"score":1}}`).is(200)
	expect(200, 200, 304, 304, 304, 200)
}

func TestAnEmptyMapFollowsItsGrid(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	etag := s.do("nobody", "GET /v1/maps/Map", "").is(200).Header.Get("ETag")
	s.do("admin", "PATCH /v1/config", `{"grid":{"regions":[1,1]}}`).is(200)
	s.do("nobody", "GET /v1/maps/Map", "", "If-None-Match: "+etag).is(200, `"free":40000`)
}

func TestIfMatchGuardsEveryWriteToACity(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	s.do("ada", "POST "+oakford, `{"name":"Oakford"}`).is(201)
	for _, write := range [][2]string{{"PATCH " + oakford, `{"data":{"a":1}}`}, {"PUT " + oakford + "/acl", "{}"}, {"POST " + oakford + "/transfer", `{"owner":"bo"}`}, {"DELETE " + oakford, ""}} {
		stale := s.do("server", "GET "+oakford, "").Header.Get("ETag")
		s.do("server", "PATCH "+oakford, `{"data":{"b":1}}`, "If-Match: *").is(200)
		// The tag of the public form serves too: only its version and epoch count.
		read := s.do("nobody", "GET "+oakford, "")
		current := read.Header.Get("ETag")
		for _, wrong := range []string{stale, strings.Replace(current, read.Header.Get("Cadastre-Epoch"), "000000000000", 1), `"junk"`} {
			s.do("server", write[0], write[1], "If-Match: "+wrong).is(412, "version_mismatch")
		}
		s.do("server", write[0], write[1], "If-Match: "+stale+", "+current).is(200)
	}
}

func TestEveryAnswerSaysWhereTheWorldStands(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	for _, got := range []answer{
		s.do("ada", "POST "+oakford, `{"name":"Oakford"}`).is(201),
		s.do("bo", "POST "+oakford, `{"name":"Late"}`).is(409),
		s.do("nobody", "POST "+oakford, "").is(401),
		s.do("nobody", "GET /v1/maps/Map_5,5", "").is(200),
		s.do("nobody", "HEAD /v1/maps/Map", "").is(200),
		s.do("nobody", "GET /v1/maps/Map_5,5_5,5_5,5", "").is(404),
		s.do("nobody", "GET /v1/players/ada", "").is(200),
		s.do("server", "GET /v1/cities", "").is(200, `"private":{}`),
	} {
		if got.Header.Get("Cadastre-Seq") != "2" || got.Header.Get("Cadastre-Epoch") == "" {
			t.Errorf("%s %s has the headers %v", got.Request.Method, got.Request.URL.Path, got.Header)
		}
	}
}

func TestABrowserOnAnyOriginCanReadEveryAnswer(t *testing.T) {
	t.Parallel()
	const origin = "Origin: https://game.example"
	s := serve(t, `{"candybox":true}`)
	s.tokens["forger"] = "junk"
	for _, request := range [][3]string{
		{"nobody", "GET /v1/maps/Map"}, {"nobody", "GET /v1/stats/stream"}, {"nobody", "GET /v1/maps/Map/stream"}, {"nobody", "GET /client.js"},
		{"nobody", "POST /update", "code="}, {"nobody", "POST /v1/guests", "{}"}, {"forger", "GET /v1/stats"}, {"ada", "GET /v1/events"},
		{"nobody", "GET /nowhere"}, {"ada", "PUT /v1/stats"}, {"ada", "POST /v1/stats", strings.Repeat(" ", 257<<10)},
	} {
		response := s.open(request[0], request[1], request[2], origin)
		response.Body.Close()
		if response.Header.Get("Access-Control-Allow-Origin") != "*" || response.Header.Get("Access-Control-Expose-Headers") != "ETag,Retry-After,Cadastre-Seq,Cadastre-Epoch" {
			t.Errorf("%s gave %d with the headers %v", request[1], response.StatusCode, response.Header)
		}
	}
	preflight := s.do("nobody", "OPTIONS "+oakford, "", origin, "Access-Control-Request-Method: PATCH").is(204)
	allowed := preflight.Header.Get("Access-Control-Allow-Headers") + preflight.Header.Get("Access-Control-Allow-Methods")
	for _, needed := range []string{"Authorization", "Content-Type", "Idempotency-Key", "If-Match", "If-None-Match", "Last-Event-ID", "PATCH", "DELETE", "PUT"} {
		if !strings.Contains(allowed, needed) {
			t.Errorf("a preflight allows %s, and so not %s", allowed, needed)
		}
	}
}

func TestMetricsCountByRouteAndNotByPath(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	s.do("ada", "POST "+oakford, `{"name":"Oakford"}`).is(201)
	s.do("bo", "POST "+oakford, `{"name":"Late"}`).is(409)
	s.watch("nobody", "/v1/stats/stream")
	s.do("nobody", "GET /metrics", "").is(200,
		`cadastre_http_requests_total{method="POST",route="/v1/maps/:key",status="201"} 1`,
		`cadastre_http_request_duration_seconds_count{method="POST",route="/v1/maps/:key"} 2`,
		"cadastre_streams 1", "cadastre_seq 2")
}
