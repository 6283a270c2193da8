package api_test

import (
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
