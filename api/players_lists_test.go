package api_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"
)

func decoded[T any](t *testing.T, got answer) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(got.is(200).body), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestAPlayersRecordsAreListedAcrossCollections(t *testing.T) {
	t.Parallel()
	s := serve(t, `{"collections":{"inbox":{},"notes":{},"old":{}}}`)
	want := []string{"inbox/a/b", "inbox/z", "notes/a", "old/k"}
	for _, record := range want {
		s.do("server", "PUT /v1/records/"+record, `{"data":{},"owner":"ada"}`).is(200)
	}
	s.do("server", "PUT /v1/records/inbox/m", `{"data":{},"owner":"adam"}`).is(200)
	s.do("admin", "PATCH /v1/config", `{"collections":{"old":null}}`).is(200)
	type page struct {
		Records []struct{ Collection, Key string }
		Next    string
	}

	for limit := 1; limit <= 5; limit++ {
		var got []string
		for after, more := "", true; more; more = after != "" {
			listed := decoded[page](t, s.do("auditor", fmt.Sprintf("GET /v1/players/ada/records?limit=%d&after=%s", limit, url.QueryEscape(after)), ""))
			for _, record := range listed.Records {
				got = append(got, record.Collection+"/"+record.Key)
			}
			after = listed.Next
		}
		if !slices.Equal(got, want) {
			t.Errorf("pages of %d gave %q", limit, got)
		}
	}
	s.do("cy", "GET /v1/players/cy/records", "").is(200, `{"records":[]}`)
	s.do("ada", "GET /v1/players/ada/records?after=inbox", "").is(422, "earlier page")

	for i := range 20 {
		s.do("server", fmt.Sprint("PUT /v1/records/notes/big", i), `{"data":{"text":"`+strings.Repeat("x", 60_000)+`"},"owner":"bo"}`).is(200)
	}
	if large := decoded[page](t, s.do("bo", "GET /v1/players/bo/records", "")); len(large.Records) != 18 || large.Next == "" {
		t.Errorf("a page of large records has %d, and then %q", len(large.Records), large.Next)
	}
}

func TestReversedHistoryIsTheSameEventsLastFirst(t *testing.T) {
	t.Parallel()
	s := serve(t, `{}`)
	random := rand.New(rand.NewPCG(1, 2))
	for range 12 { // each player has dense runs, with long gaps between them
		report := fmt.Sprintf(`{"op":"stats","player":"p%d","deltas":{"score":1}},`, random.IntN(3))
		s.do("server", "POST /v1/commands", `{"commands":[`+strings.TrimSuffix(strings.Repeat(report, 1+random.IntN(200)), ",")+`]}`).is(200)
	}
	read := func(query string) (seqs []int) {
		for after, more := 0, true; more; {
			page := decoded[struct {
				Events []struct{ Seq int }
				Next   int
				More   bool
			}](t, s.do("auditor", fmt.Sprintf("GET /v1/events?%s&after=%d", query, after), ""))
			for _, event := range page.Events {
				seqs = append(seqs, event.Seq)
			}
			after, more = page.Next, page.More
		}
		return seqs
	}
	for _, filter := range []string{"", "player=p0", "player=p2", "player=nobody", "type=world_created"} {
		want := read(filter)
		slices.Reverse(want)
		if got := read(filter + "&reverse=true&limit=150"); !slices.Equal(got, want) {
			t.Errorf("%q gave %v, want %v", filter, got, want)
		}
	}
	s.do("auditor", "GET /v1/events?reverse=true&after=1", "").is(200, `{"events":[],"next":1,"more":false}`)
	s.do("auditor", "GET /v1/events?reverse=true&after=999999&type=world_created", "").is(200, `"seq":1,`)
	s.do("auditor", "GET /v1/events?reverse=maybe", "").is(422, "true or false")
}
