package api_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"example.com/cadastre/api/client"
)

func TestLargeEventsComeInShortPages(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	const cities = 40
	large := strings.Repeat("x", 60_000)
	for range cities {
		s.do("server", "POST /v1/maps/Map", fmt.Sprintf(`{"name":"Oakford","data":{"a":%q},"private":{"a":%[1]q}}`, large)).is(http.StatusCreated)
	}
	if page := s.do("auditor", "GET /v1/events", "").is(http.StatusOK); page.field("more") != "true" || len(page.body) > 5<<20 {
		t.Errorf("the first page has %d bytes, and more is %s", len(page.body), page.field("more"))
	}
	auditor, err := client.New(client.Options{URLs: []string{s.url}, Token: s.token("auditor"), HTTPClient: s.client})
	if err != nil {
		t.Fatal(err)
	}
	last := uint64(1)
	for event, err := range auditor.Events(t.Context(), client.EventFilter{Key: "Map"}) {
		if last++; err != nil || event.Seq != last {
			t.Fatalf("event %d came in place of %d: %v", event.Seq, last, err)
		}
	}
	if last != 1+cities {
		t.Errorf("the pages end at event %d", last)
	}
}

func TestAnErasureChangesTheTagOfAPastView(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	key := s.do("ada", "POST /v1/maps/Map", `{"name":"Oakford"}`).field("key")
	route := "GET /v1/maps/" + key + "?at=2"
	held := "If-None-Match: " + s.do("auditor", route, "").is(http.StatusOK, "Oakford").Header.Get("ETag")
	s.do("auditor", route, "", held).is(http.StatusNotModified)
	s.do("admin", "POST /v1/players/ada/erase", "").is(http.StatusOK)
	s.do("auditor", route, "", held).is(http.StatusOK, `"erased":true`)
}

func TestTheStreamOfEventsCatchesUpAndThenFollows(t *testing.T) {
	t.Parallel()
	s := serve(t, withInbox)
	s.do("ada", "POST "+oakford, `{"name":"Oakford","private":{"motto":"mine"}}`).is(201)
	// These fill many groups, and a search through them uses the index.
	s.do("server", "POST /v1/commands", `{"commands":[`+list(600, `{"op":"place","key":"Map_1,1","name":"%d"}`)+`]}`).is(200)
	filters := []string{"", "player=ada", "type=stats_added", "key=Map_1,1", "collection=inbox&record=letter"}
	var watches []*watch
	for _, filter := range filters {
		watches = append(watches, s.watch("auditor", "/v1/events/stream?after=0&"+filter))
	}
	fromNow := s.watch("nobody", "/v1/events/stream?ticket="+s.do("auditor", "POST /v1/tickets", "").field("ticket"))
	s.do("ada", "POST /v1/stats", `{"deltas":{"score":1}}`).is(200)
	s.do("server", "PUT /v1/records/inbox/letter", `{"owner":"ada","data":{}}`).is(200)
	for i, filter := range filters {
		var page struct{ Events []json.RawMessage }
		if err := json.Unmarshal([]byte(s.do("auditor", "GET /v1/events?limit=1000&"+filter, "").body), &page); err != nil || len(page.Events) == 0 {
			t.Fatalf("%q picks %d events, %v", filter, len(page.Events), err)
		}
		for _, want := range page.Events {
			if got := watches[i].next(); got.data != string(want) {
				t.Fatalf("with %q the stream sent %+v, and the page has %s", filter, got, want)
			}
		}
	}
	report := fromNow.expect("", `{"type":"stats_added","deltas":{"score":1}}`)
	s.watch("auditor", "/v1/events/stream?after=0", "Last-Event-ID: "+report.id).expect("", `{"type":"record_put"}`)
	restored := s.watch("auditor", "/v1/events/stream?type=player_erased", "Last-Event-ID: 000000000000-2")
	restored.expect("reset", `{"detail":"the world has been restored since that event"}`)

	s.do("admin", "POST /v1/players/ada/erase", "").is(200)
	restored.expect("", `{"player":"ada"}`)
	s.watch("auditor", "/v1/events/stream?after=1").expect("", `{"seq":2,"name":null,"private":null,"salt":"ABSENT","erased":true}`)
	for _, query := range []string{"limit=5", "at=1", "type=city", "owner=ada", "after=soon"} {
		s.do("auditor", "GET /v1/events/stream?"+query, "").is(422)
	}
}

func TestAStalledReaderOfEventsHoldsUpNobodyAndGetsNoTextErasedMeanwhile(t *testing.T) {
	t.Parallel()
	const rounds, each = 12, 50 // more than a connection's buffers hold
	s := serve(t, "")
	stalled, quick := s.watch("auditor", "/v1/events/stream"), s.watch("auditor", "/v1/events/stream?player=ada")
	for range rounds {
		commands := list(each, `{"op":"place","key":"Map","name":"%d","data":{"a":"`+strings.Repeat("x", 40<<10)+`"}}`)
		s.do("server", "POST /v1/commands", `{"commands":[`+commands+`]}`).is(200)
	}
	s.do("ada", "POST /v1/maps/Map", `{"name":"Oakford"}`).is(201)
	quick.expect("", `{"name":"Oakford"}`)
	s.do("admin", "POST /v1/players/ada/erase", "").is(200)
	var e sentEvent
	for want := 2; want <= 2+rounds*each; want++ {
		if e = stalled.next(); e.data == "" { // dropped, on a very busy machine
			stalled = s.watch("auditor", fmt.Sprint("/v1/events/stream?after=", want-1))
			e = stalled.next()
		}
		if !strings.HasSuffix(e.id, fmt.Sprint("-", want)) {
			t.Fatalf("event %d was due, and %q came", want, e.id)
		}
	}
	if !strings.Contains(e.data, `"erased":true`) {
		t.Errorf("ada's city came as %s", e.data)
	}
}
