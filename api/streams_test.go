package api_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/cadastre/api"
)

// A watch reads a stream as a browser does.
type watch struct {
	t        testing.TB
	response *http.Response
	lines    *bufio.Scanner
}

type sentEvent struct{ id, name, data string }

func (s *site) watch(who, path string, headers ...string) *watch {
	s.t.Helper()
	response := s.open(who, "GET "+path, "", headers...)
	s.t.Cleanup(func() { response.Body.Close() })
	if response.StatusCode != http.StatusOK || response.Header.Get("Content-Type") != "text/event-stream" {
		s.t.Fatalf("%s gave %d %v", path, response.StatusCode, response.Header)
	}
	lines := bufio.NewScanner(response.Body)
	lines.Buffer(nil, 1<<20)
	return &watch{s.t, response, lines}
}

// next returns the next event, or the zero one once the stream has ended.
func (w *watch) next() (e sentEvent) {
	for w.lines.Scan() {
		switch field, value, _ := strings.Cut(w.lines.Text(), ": "); {
		case field == "id":
			e.id = value
		case field == "event":
			e.name = value
		case field == "data":
			e.data = value
		case field == "" && e.data != "":
			return e
		}
	}
	return sentEvent{}
}

func (w *watch) expect(name, data string) sentEvent {
	w.t.Helper()
	e := w.next()
	if e.name != name || !matches(parseLoosely(e.data), parseLoosely(data)) {
		w.t.Fatalf("%s sent %+v; want %q with %s", w.response.Request.URL.RequestURI(), e, name, data)
	}
	return e
}

func TestAMapStreamShowsPublicFieldsLiveAndInCatchingUp(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	var watches []*watch
	keys := []string{"Map", "Map_0,0", "Map_0,0_0,0", "Map_0,0_0,0_0,0"}
	for _, key := range keys {
		watches = append(watches, s.watch("admin", "/v1/maps/"+key+"/stream"))
	}
	elsewhere := s.watch("nobody", "/v1/maps/Map_0,0_0,1/stream")
	s.do("ada", "POST "+oakford, `{"name":"Oak\nford","data":{"walls":2},"private":{"troops":40},"acl":{"read":["player:spy"]}}`).is(201)
	s.do("ada", "POST /v1/stats", `{"deltas":{"score":1}}`).is(200)
	s.do("ada", "PATCH "+oakford, `{"data":{"gold":5},"private":{"troops":41}}`).is(200)
	s.do("ada", "PUT "+oakford+"/acl", `{"write":["player:spy"]}`).is(200)
	s.do("server", "POST "+oakford+"/transfer", `{"owner":"bo"}`).is(200)
	s.do("bo", "DELETE "+oakford, "").is(200)
	s.do("cy", "POST /v1/maps/Map_0,0_0,1", `{"name":"Elm"}`).is(201)
	for _, key := range keys {
		watches = append(watches, s.watch("ada", "/v1/maps/"+key+"/stream?after=1"))
	}
	for _, w := range watches {
		for _, change := range []string{
			`{"seq":2,"type":"city_placed","key":"Map_0,0_0,0_0,0","owner":"ada","name":"Oak\nford","data":{"walls":2}}`,
			`{"seq":4,"type":"city_edited","name":"ABSENT","data":{"gold":5,"walls":"ABSENT"}}`,
			`{"seq":5,"type":"acl_changed"}`,
			`{"seq":6,"type":"city_transferred","owner":"bo","from":"ada","name":"Oak\nford","data":{"gold":5,"walls":2}}`,
			`{"seq":7,"type":"city_removed"}`,
		} {
			if e := w.expect("", change); strings.Contains(e.data, "troops") || strings.Contains(e.data, "spy") {
				t.Errorf("a stream shows %s", e.data)
			}
		}
	}
	elsewhere.expect("", `{"seq":8,"name":"Elm"}`)
}

func TestAMapStreamResumesFromAnIDOfThisEpochOnly(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	place := func() { s.do("server", "POST /v1/maps/Map", `{"name":"A"}`).is(201) }
	place()
	place()
	id := s.watch("nobody", "/v1/maps/Map/stream?after=0").expect("", `{"seq":2}`).id
	s.watch("nobody", "/v1/maps/Map/stream?after=0", "Last-Event-ID: "+id).expect("", `{"seq":3}`)
	s.watch("nobody", "/v1/maps/Map/stream?after="+id).expect("", `{"seq":3}`)

	restored := s.watch("nobody", "/v1/maps/Map/stream", "Last-Event-ID: 000000000000-900")
	if e := restored.expect("reset", `{"seq":3}`); e.id != restored.response.Header.Get("Cadastre-Epoch")+"-3" {
		t.Errorf("the reset has the id %s", e.id)
	}
	place()
	restored.expect("", `{"seq":4}`)
}

func TestErasedTextIsInNoStream(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	s.do("ada", "POST "+oakford, `{"name":"Oakford","data":{"motto":"mine"}}`).is(201)
	s.do("admin", "POST /v1/players/ada/erase", "").is(200)
	s.watch("nobody", "/v1/maps/Map/stream?after=0").expect("", `{"seq":2,"name":null,"data":null,"erased":true}`)
}

// The reader does not read while far more is written than its queue and its socket hold.
func TestAReaderThatFallsBehindHoldsUpNoWriteAndMissesNothing(t *testing.T) {
	t.Parallel()
	const rounds, each = 8, 50
	s := serve(t, "")
	w := s.watch("nobody", "/v1/maps/Map/stream")
	for range rounds {
		commands := list(each, `{"op":"place","key":"Map","name":"%d","data":{"a":"`+strings.Repeat("x", 40<<10)+`"}}`)
		s.do("server", "POST /v1/commands", `{"commands":[`+commands+`]}`).is(200)
	}
	for want := 2; want < 2+rounds*each; want++ {
		e := w.next()
		if e.data == "" { // dropped, on a very busy machine
			w = s.watch("nobody", fmt.Sprint("/v1/maps/Map/stream?after=", want-1))
			e = w.next()
		}
		if !strings.HasSuffix(e.id, fmt.Sprint("-", want)) {
			t.Fatalf("event %d was due, and %q came", want, e.id)
		}
	}
}

func TestStreamsThatOpenUnderLoadHaveNoGapAndNoRepeat(t *testing.T) {
	t.Parallel()
	const writes = 300
	s := serve(t, "")
	written := make(chan struct{})
	go func() {
		defer close(written)
		for range writes {
			s.until(201, "server", "POST /v1/maps/Map", `{"name":"A"}`)
		}
	}()
	defer func() { <-written }()
	for seq := 1; seq <= writes; {
		w := s.watch("nobody", fmt.Sprint("/v1/maps/Map_0,0/stream?after=", seq))
		for range min(7, writes+1-seq) {
			seq++
			w.expect("", fmt.Sprintf(`{"seq":%d}`, seq))
		}
		w.response.Body.Close()
	}
}

func TestATicketOpensStreamsAndNothingElse(t *testing.T) {
	t.Parallel()
	s := serve(t, `{"anonymous_reads":false}`)
	ticket := "?ticket=" + s.do("admin", "POST /v1/tickets", "").is(200).field("ticket")
	s.watch("nobody", "/v1/stats/stream"+ticket).expect("stats", `{"players":0}`)
	s.watch("nobody", "/v1/maps/Map/stream"+ticket)
	s.do("nobody", "GET /v1/maps/Map"+ticket, "").is(401)
	s.do("nobody", "POST /v1/tickets"+ticket, "").is(401)
	s.do("nobody", "GET /v1/stats/stream?ticket="+s.token("admin"), "").is(401)
}

func TestAnOpenStreamEndsWithTheRightToReadIt(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	anonymous, revoked := s.watch("nobody", "/v1/maps/Map/stream"), s.watch("ada", "/v1/maps/Map/stream")
	s.do("admin", "PATCH /v1/config", `{"anonymous_reads":false}`).is(200)
	s.revoke()
	s.do("server", "POST /v1/maps/Map", `{"name":"Hidden"}`).is(201)
	for _, w := range []*watch{anonymous, revoked} {
		if e := w.next(); e.data != "" {
			t.Errorf("the stream went on with %s", e.data)
		}
	}
}

func TestTheStatsStreamWaitsForItsIntervalAndIsRetunedWhileOpen(t *testing.T) {
	t.Parallel()
	s := serve(t, `{"update_interval":3600}`)
	w := s.watch("nobody", "/v1/stats/stream")
	if first, read := w.next(), s.do("nobody", "GET /v1/stats", "").body; first.name != "stats" || first.data != read {
		t.Fatalf("the stream opens with %+v, and a read gives %s", first, read)
	}
	for range 3 {
		s.do("ada", "POST /v1/stats", `{"deltas":{"score":1}}`).is(200)
	}
	s.do("admin", "PATCH /v1/config", `{"update_interval":0.01}`).is(200)
	w.expect("stats", `{"seq":5,"totals":{"score":"3"}}`)

	// What leaves the stats as they are sends nothing.
	for range 20 {
		s.do("server", "POST /v1/maps/Map", `{"name":"A"}`).is(201)
	}
	s.do("bo", "POST /v1/stats", `{"deltas":{"score":7}}`).is(200)
	var pushed struct{ Players int }
	if e := w.next(); json.Unmarshal([]byte(e.data), &pushed) != nil || pushed.Players != 2 {
		t.Errorf("the next push is %+v", e)
	}
}

func TestOnlyAnAuditorCatchesUpOnOldChanges(t *testing.T) {
	anHourAgo := *api.CatchUpHorizon
	t.Cleanup(func() { *api.CatchUpHorizon = anHourAgo })
	*api.CatchUpHorizon = sync.OnceValue(time.Now) // All before the first stream is old, and nothing after it.
	s := serve(t, "")
	quiet := "/v1/maps/Map_1,1/stream?after=0"
	s.do("ada", "POST "+oakford, `{"name":"Oakford"}`).is(201)
	time.Sleep(2 * time.Millisecond) // Events are dated to the millisecond.
	s.watch("auditor", oakford+"/stream?after=0").expect("", `{"seq":2}`)
	late, missedNothing := s.watch("ada", oakford+"/stream?after=0"), s.watch("ada", quiet)
	late.expect("reset", `{"seq":2}`)
	s.do("ada", "DELETE "+oakford, "").is(200)
	s.do("ada", "POST /v1/maps/Map_1,1", `{"name":"Elm"}`).is(201)
	late.expect("", `{"seq":3}`)
	missedNothing.expect("", `{"seq":4}`)
}
