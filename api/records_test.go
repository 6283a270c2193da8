package api_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
)

func TestEveryRoleAndACLEntryAgainstEveryRecordRoute(t *testing.T) {
	t.Parallel()
	s := serve(t, `{"writes_per_second":0,"collections":{"acl":{"player_writes":true},"anyone":{"read":"anyone","player_writes":true}}}`)
	s.do("ada", "POST /v1/clans", `{"id":"oaks"}`).is(201)
	s.do("server", "PUT /v1/clans/oaks/members/kin", "").is(200)
	s.do("ally", "POST /v1/clans", `{"id":"elms"}`).is(201)
	s.do("ada", "PUT /v1/players/ada/buddies/buddy", "").is(200)
	s.do("admin", "PUT /v1/players/banned/ban", "").is(200)
	players := []string{"named", "kin", "ally", "buddy", "stranger"}
	holders := map[string][]string{"player:named": {"named"}, "clan": {"kin"}, "clan:elms": {"ally"}, "buddies": {"buddy"}, "*": players}
	const none, read, write, manage = 0, 1, 2, 3
	byRole := map[string]int{"ada": manage, "server": manage, "admin": manage, "auditor": read}

	try := func(collection, acl, who string, right int) {
		record := "/v1/records/" + collection + "/ada/plan"
		s.do("server", "PUT "+record, `{"data":{"troops":40},"owner":"ada","acl":`+acl+`}`).is(200)
		open := collection == "anyone"
		for route, shown := range map[string]bool{
			"GET " + record:                                open || right >= read,
			"GET /v1/records/" + collection:                open || byRole[who] > none,
			"GET /v1/records/" + collection + "?owner=ada": open || byRole[who] > none,
		} {
			got := s.do(who, route, "")
			if strings.Contains(got.body, "troops") != shown || strings.Contains(got.body, `"acl":{`) != (shown && right >= read) {
				t.Errorf("under %s, %s %s gave %s", acl, who, route, got.body)
			}
		}
		for _, attempt := range []struct {
			method, body string
			needs        int
		}{
			{"PATCH", `{"data":{"troops":0}}`, write}, {"PUT", `{"data":{}}`, write}, {"PUT", `{"data":{},"acl":` + acl + `}`, manage}, {"DELETE", "", manage},
		} {
			if got := s.do(who, attempt.method+" "+record, attempt.body); (got.StatusCode == http.StatusOK) != (right >= attempt.needs) {
				t.Errorf("under %s, %s %s %s %s gave %s", acl, who, attempt.method, record, attempt.body, got.body)
			}
		}
	}
	for _, collection := range []string{"acl", "anyone"} {
		for _, who := range []string{"nobody", "banned", "ada", "server", "auditor", "admin"} {
			try(collection, `{"manage":["*"]}`, who, byRole[who])
		}
		for entry, holding := range holders {
			for name, granted := range map[string]int{"read": read, "write": write, "manage": manage} {
				for _, who := range players {
					right := none
					if slices.Contains(holding, who) {
						right = granted
					}
					try(collection, fmt.Sprintf(`{%q:[%q]}`, name, entry), who, right)
				}
			}
		}
	}
}

func TestAStrangerCannotTellARecordFromNone(t *testing.T) {
	t.Parallel()
	s := serve(t, `{"writes_per_second":0,"collections":{"notes":{"player_writes":true}}}`)
	s.do("ada", "PUT "+adasNote, `{"data":{}}`).is(200)
	etag := s.do("ada", "GET "+adasNote, "").Header.Get("ETag")
	probe := func() (answers []string) {
		for _, who := range []string{"nobody", "bo"} {
			for _, condition := range []string{"Accept: */*", "If-Match: *", "If-None-Match: *", "If-Match: " + etag, "If-None-Match: " + etag} {
				for _, request := range [][2]string{{"GET"}, {"PUT", `{"data":{}}`}, {"PATCH", `{"data":{}}`}, {"PATCH", `{}`}, {"DELETE"}} {
					got := s.do(who, request[0]+" "+adasNote, request[1], condition)
					got.Header.Del("Date")
					got.Header.Del("Cadastre-Seq")
					answers = append(answers, fmt.Sprint(who, request, condition, got.Header, got.body))
				}
			}
		}
		return answers
	}
	with := probe()
	s.do("ada", "DELETE "+adasNote, "", "If-Match: "+etag).is(200)
	for i, without := range probe() {
		if with[i] != without {
			t.Errorf("with the record: %s\nwithout it: %s", with[i], without)
		}
	}
}

func TestARecordsTagsAndCaching(t *testing.T) {
	t.Parallel()
	s := serve(t, collections)
	s.do("ada", "PUT "+adasNote, `{"data":{}}`).is(200)
	for _, path := range []string{adasNote, "/v1/records/notes"} {
		own, public := s.do("ada", "GET "+path, "").is(200).Header, s.do("nobody", "GET "+path, "").is(200).Header
		if own.Get("Cache-Control") != "private, no-cache" || public.Get("Cache-Control") != "no-cache" || public.Get("Vary") != "Authorization" {
			t.Errorf("for %s the owner's headers are %v, and a stranger's %v", path, own, public)
		}
	}
	own, public := s.do("ada", "GET "+adasNote, "").Header.Get("ETag"), s.do("bo", "GET "+adasNote, "").Header.Get("ETag")
	s.do("ada", "GET "+adasNote, "", "If-None-Match: "+own).is(304)
	s.do("ada", "GET "+adasNote, "", "If-None-Match: "+public).is(200, `"acl"`)
	s.do("bo", "GET "+adasNote, "", "If-None-Match: "+own).is(200)

	// A record that is deleted and made again does not meet the old one's tag.
	s.do("ada", "DELETE "+adasNote, "", "If-Match: "+own).is(200)
	s.do("ada", "PUT "+adasNote, `{"data":{}}`, "If-None-Match: *").is(200)
	s.do("ada", "PATCH "+adasNote, `{"data":{"a":1}}`, "If-Match: "+own).is(412)
}

func TestRecordsAtTheirLimits(t *testing.T) {
	t.Parallel()
	s := serve(t, collections)
	full := `{"data":{"a":"` + strings.Repeat("a", 64<<10-len(`{"a":""}`)) + `"}}`
	s.do("server", "PUT /v1/records/notes/"+strings.Repeat("k", 256), `{"data":{}}`).is(200)
	s.do("server", "PUT /v1/records/notes/"+strings.Repeat("k", 257), `{"data":{}}`).is(422, "256")
	s.do("server", "GET /v1/records/notes?after="+strings.Repeat("k", 257), "").is(422, "256")
	s.do("server", "PUT "+adasNote, strings.Replace(full, "aa", "aaa", 1)).is(413)
	for n := range 17 {
		s.do("server", fmt.Sprintf("PUT /v1/records/notes/%02d", n), full).is(200)
	}
	s.do("server", "PATCH /v1/records/notes/00", `{"data":{"b":1}}`).is(413)
	s.do("server", "GET /v1/records/notes?limit=2", "").is(200, `"next":"01"`)
	page := s.open("server", "HEAD /v1/records/notes", "")
	defer page.Body.Close()
	if page.ContentLength < 1<<20 || page.ContentLength > 1<<20+64<<10 {
		t.Errorf("a page of full records has %d bytes", page.ContentLength)
	}
}
