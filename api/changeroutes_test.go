package api_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/cadastre/api"
	"example.com/cadastre/raftnode"
)

const withInbox = `{"writes_per_second":0,"collections":{"inbox":{}}}`

func TestAPlayersStreamHasTheirCitiesRecordsAndClanOnAnyNode(t *testing.T) {
	t.Parallel()
	s := serveNode(t, raftnode.Config{ID: "a"})
	other := serveNode(t, raftnode.Config{ID: "b", Join: s.node.Cluster, NonVoter: true})
	other.until(200, "nobody", "GET /readyz")
	s.do("admin", "PATCH /v1/config", withInbox).is(200)
	const stream, letter = "/v1/players/ada/stream", "/v1/records/inbox/letter"
	ticket := s.do("ada", "POST /v1/tickets", "").is(200).field("ticket")
	watches := []*watch{s.watch("ada", stream), other.watch("nobody", stream+"?ticket="+ticket), s.watch("auditor", stream)}
	bo := s.watch("bo", "/v1/players/bo/stream")
	const noText = `"name":"ABSENT","data":"ABSENT","private":"ABSENT","acl":"ABSENT"`
	var changes []string
	for _, step := range []struct{ who, route, body, change string }{
		{"ada", "POST " + oakford, `{"name":"Oakford","private":{"troops":40},"acl":{"write":["player:bo"]}}`,
			`{"type":"city_placed","key":"Map_0,0_0,0_0,0","position":{"x":0,"y":0},"data":{},"private":{"troops":40},"acl":{"write":["player:bo"]}}`},
		{"bo", "PATCH " + oakford, `{"private":{"troops":9}}`, `{"type":"city_edited","private":{"troops":9},"data":"ABSENT"}`},
		{"ada", "POST /v1/stats", `{"deltas":{"score":1}}`, ""},
		{"cy", "PUT /v1/players/cy/buddies/ada", "", ""},
		{"cy", "POST /v1/maps/Map", `{"name":"Elm","acl":{"write":["*"]}}`, ""},
		{"ada", "PATCH /v1/maps/Map_0,0_0,0_1,0", `{"name":"Ash"}`, ""},
		{"ada", "PUT " + oakford + "/acl", `{"read":["clan"]}`, `{"type":"acl_changed","acl":{"read":["clan"]}}`},
		{"server", "POST " + oakford + "/transfer", `{"owner":"ada"}`, `{"type":"city_transferred","from":"ada","private":{"troops":9}}`},
		{"server", "POST " + oakford + "/transfer", `{"owner":"bo"}`, `{"type":"city_transferred","owner":"bo","from":"ada",` + noText + `}`},
		{"bo", "DELETE " + oakford, "", ""},

		{"server", "PUT " + letter, `{"owner":"ada","data":{"a":1}}`, `{"type":"record_put","collection":"inbox","key":"letter","owner":"ada","data":{"a":1},"from":"ABSENT"}`},
		{"server", "PATCH " + letter, `{"data":{"b":2}}`, `{"type":"record_edited","data":{"a":"ABSENT","b":2}}`},
		{"server", "PUT " + letter, `{"owner":"bo","data":{"c":3}}`, `{"type":"record_put","key":"letter","owner":"bo","from":"ada",` + noText + `}`},
		{"server", "PUT " + letter, `{"owner":"ada","data":{}}`, `{"type":"record_put","from":"bo","data":{}}`},
		{"server", "DELETE " + letter, "", `{"type":"record_deleted","key":"letter","data":"ABSENT"}`},

		{"cy", "POST /v1/clans", `{"id":"elms"}`, ""},
		{"cy", "PUT /v1/clans/elms/members/ada", "", `{"type":"clan_invited","clan":"elms","player":"ada","key":"ABSENT"}`},
		{"cy", "DELETE /v1/clans/elms/members/ada", "", `{"type":"clan_uninvited"}`},
		{"server", "PUT /v1/clans/elms/members/ada", "", `{"type":"clan_joined"}`},
		{"server", "PUT /v1/clans/elms/members/di", "", ""},
		{"cy", "DELETE /v1/clans/elms/members/cy", "", `{"type":"clan_left","player":"cy","leader":"ada"}`},
		{"server", "PUT /v1/clans/elms/members/eve", "", ""},
		{"eve", "DELETE /v1/clans/elms/members/eve", "", ""},
		{"admin", "PUT /v1/players/ada/ban", "", `{"type":"clan_leader_named","player":"di","from":"ada"}`},
		{"di", "DELETE /v1/clans/elms/members/ada", "", `{"type":"clan_left","player":"ada","leader":"di"}`},
	} {
		if got := s.do(step.who, step.route, step.body); got.StatusCode >= 300 {
			t.Fatalf("%s gave %s", step.route, got.body)
		}
		if step.change != "" {
			changes = append(changes, step.change)
		}
	}
	// Enough events follow that catching up goes through the index.
	s.do("server", "POST /v1/commands", `{"commands":[`+list(600, `{"op":"place","key":"Map_1,1","name":"%d"}`)+`]}`).is(200)
	var ids []string
	for _, w := range append(watches, s.watch("ada", stream+"?after=0")) {
		ids = nil
		for _, change := range changes {
			ids = append(ids, w.expect("", change).id)
		}
	}
	other.watch("ada", stream, "Last-Event-ID: "+ids[3]).expect("", changes[4])
	other.watch("ada", stream, "Last-Event-ID: 000000000000-2").expect("reset", `{"detail":"the world has been restored since that event"}`)
	bo.expect("", `{"type":"city_transferred","name":"Oakford","private":{"troops":9}}`)
}

func TestErasedTextIsInNoPlayersStream(t *testing.T) {
	t.Parallel()
	s := serve(t, withInbox)
	s.do("ada", "POST "+oakford, `{"name":"Oakford","private":{"motto":"mine"}}`).is(201)
	s.do("server", "PUT /v1/records/inbox/letter", `{"owner":"ada","data":{"text":"dear"}}`).is(200)
	s.do("admin", "POST /v1/players/ada/erase", "").is(200)
	w := s.watch("server", "/v1/players/ada/stream?after=0")
	w.expect("", `{"seq":2,"name":null,"data":null,"private":null,"erased":true}`)
	w.expect("", `{"seq":3,"data":null,"erased":true}`)
	w.expect("", `{"type":"city_removed"}`)
	w.expect("", `{"type":"record_deleted"}`)
}

// The rectangle lies where four regions meet. On the second grid it touches more countries than are searched one by one.
func TestAnAreasStreamIsInOrderAcrossBordersOnAnyNode(t *testing.T) {
	t.Parallel()
	for _, grid := range []struct{ countries, cities int }{{2, 16}, {32, 1}} {
		s := serveNode(t, raftnode.Config{ID: "a"})
		other := serveNode(t, raftnode.Config{ID: "b", Join: s.node.Cluster, NonVoter: true})
		other.until(200, "nobody", "GET /readyz")
		const stream = "/v1/area/stream?x=29&y=29&width=6&height=6"
		watches := []*watch{s.watch("nobody", stream), s.watch("ada", stream), other.watch("nobody", stream)}
		s.watch("nobody", stream).response.Body.Close()
		s.do("admin", "PATCH /v1/config", fmt.Sprintf(`{"grid":{"countries":[%d,%[1]d],"cities":[%d,%[2]d]}}`, grid.countries, grid.cities)).is(200)
		var changes []string
		for _, at := range [][2]int{{34, 34}, {28, 30}, {29, 29}, {35, 30}, {32, 31}, {30, 28}, {31, 32}, {30, 35}, {33, 33}} {
			x, y := at[0], at[1]
			key := fmt.Sprintf("Map_%d,%d_%d,%d_%d,%d", x/32, y/32, x%32/grid.cities, y%32/grid.cities, x%grid.cities, y%grid.cities)
			s.do("server", "POST /v1/maps/"+key, `{"name":"A","data":{"walls":1},"private":{"troops":40}}`).is(201)
			if min(x, y) >= 29 && max(x, y) < 35 {
				changes = append(changes, fmt.Sprintf(`{"key":%q,"position":{"x":%d,"y":%d},"data":{"walls":1},"private":"ABSENT","acl":"ABSENT"}`, key, x, y))
			}
		}
		watches = append(watches, s.watch("nobody", stream+"&after=0"))
		s.do("server", "POST /v1/commands", `{"commands":[`+list(600, `{"op":"place","key":"Map_5,5","name":"%d"}`)+`]}`).is(200)
		var ids []string
		for _, w := range append(watches, s.watch("nobody", stream+"&after=0")) {
			ids = nil
			for _, change := range changes {
				ids = append(ids, w.expect("", change).id)
			}
		}
		other.watch("nobody", stream, "Last-Event-ID: "+ids[1]).expect("", changes[2])
		corner := s.watch("nobody", "/v1/area/stream?x=-50&y=-50&width=51&height=51&after=0")
		s.do("server", "POST "+oakford, `{"name":"Oakford"}`).is(201)
		corner.expect("", `{"name":"Oakford"}`)
	}
}

func TestBadRequestsForStreamsAndFieldsAreRefused(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	const rectangle = "?x=0&y=0&width=1&height=1"
	for path, phrase := range map[string]string{
		"/v1/area/stream?x=0&y=0&width=101&height=1":         "from 1 to 100",
		"/v1/area/stream?x=0&y=0&width=1":                    "height is missing",
		"/v1/area/stream" + rectangle + "&fields=a":          "fields",
		"/v1/area/stream" + rectangle + "&after=soon":        "cursor",
		"/v1/area" + rectangle + "&fields=a,,b":              "empty name",
		"/v1/area" + rectangle + "&fields=" + list(33, "%d"): "the limit is 32",
		"/v1/players/" + strings.Repeat("a", 65) + "/stream": "player id",
		"/v1/players/ada/stream?collection=inbox":            "collection",
	} {
		s.do("admin", "GET "+path, "").is(422, phrase)
	}
}

func TestAnAreaGivesChosenFields(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	const area = "GET /v1/area?x=0&y=0&width=100&height=100"
	s.do("ada", "POST "+oakford, `{"name":"Oakford","data":{"a\"b":[{"gold":0}],"gold":12345678901234567890,"walls":{"gold":1},"é":null},"private":{"troops":4}}`).is(201)
	s.do("bo", "POST /v1/maps/Map", `{"name":"Elm"}`).is(201)
	s.do("ada", "PATCH "+oakford, `{"data":{"gold":7}}`).is(200)
	for query, data := range map[string]string{
		"&fields=gold,troops,gold": `{"gold":7}`,
		"&fields=walls,+a%22b":     `{"a\"b":[{"gold":0}],"walls":{"gold":1}}`,
		"&fields=gold,%C3%A9&at=3": `{"gold":12345678901234567890,"é":null}`,
	} {
		s.do("admin", area+query, "").is(200, `"name":"Oakford","data":`+data+`}`, `"name":"Elm","data":{}}`)
	}
	s.do("admin", area, "").is(200, `"name":"Oakford"}`)
	s.do("admin", "POST /v1/players/ada/erase", "").is(200)
	s.do("admin", area+"&fields=gold&at=3", "").is(200, `"name":null,"data":null,"erased":true`)

	for range 2 {
		commands := list(35, `{"op":"place","key":"Map","name":"%d","data":{"saga":"`+strings.Repeat("x", 60<<10)+`","walls":1}}`)
		s.do("server", "POST /v1/commands", `{"commands":[`+commands+`]}`).is(200)
	}
	s.do("nobody", area+"&fields=saga", "").is(413, "4 MiB")
	s.do("nobody", area+"&fields=walls", "").is(200, `{"walls":1}`)
}

func TestRevocationEndsThePlayersAndTheAreasStream(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	watches := []*watch{s.watch("ada", "/v1/players/ada/stream"), s.watch("ada", "/v1/area/stream?x=0&y=0&width=1&height=1")}
	s.revoke()
	s.do("server", "POST "+oakford, `{"name":"Oakford","owner":"ada"}`).is(201)
	for _, w := range watches {
		if e := w.next(); e.data != "" {
			t.Errorf("the stream went on with %s", e.data)
		}
	}
}

func TestAnOldEditOfPrivateCausesAStrangerNoReset(t *testing.T) {
	anHourAgo := *api.CatchUpHorizon
	t.Cleanup(func() { *api.CatchUpHorizon = anHourAgo })
	*api.CatchUpHorizon = sync.OnceValue(time.Now)
	s := serve(t, "")
	s.do("ada", "POST "+oakford, `{"name":"Oakford"}`).is(201)
	s.do("ada", "PATCH "+oakford, `{"private":{"troops":1}}`).is(200)
	time.Sleep(2 * time.Millisecond) // Events are dated to the millisecond.
	s.watch("ada", oakford+"/stream?after=2").expect("reset", `{"seq":3}`)
	s.watch("ada", "/v1/players/ada/stream?after=2").expect("reset", `{"seq":3}`)
	stranger := s.watch("bo", oakford+"/stream?after=2")
	s.do("ada", "DELETE "+oakford, "").is(200)
	stranger.expect("", `{"seq":4}`)
}
