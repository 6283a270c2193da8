package api_test

import (
	"bufio"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
)

// The callers of these tests. "ada" owns the thing that is read.
var (
	staffRoles   = []string{"server", "auditor", "moderator", "admin"}
	historyRoles = []string{"auditor", "moderator", "admin"}
	otherPlayers = []string{"named", "kin", "invited", "ally", "buddy", "admirer", "stranger"}
	everyCaller  = slices.Concat([]string{"nobody", "ada"}, otherPlayers, staffRoles)
	// entryHolders says which of the other players each kind of ACL entry names.
	entryHolders = map[string][]string{"player:gone": nil, "player:named": {"named"}, "clan": {"kin"}, "clan:elms": {"ally"}, "buddies": {"buddy"}, "*": otherPlayers}
)

func serveSociety(t *testing.T, settings string) *site {
	s := serve(t, settings)
	s.do("ada", "POST /v1/clans", `{"id":"oaks"}`).is(201)
	s.do("server", "PUT /v1/clans/oaks/members/kin", "").is(200)
	s.do("ada", "PUT /v1/clans/oaks/members/invited", "").is(200)
	s.do("ally", "POST /v1/clans", `{"id":"elms"}`).is(201)
	s.do("ada", "PUT /v1/players/ada/buddies/buddy", "").is(200)
	s.do("admirer", "PUT /v1/players/admirer/buddies/ada", "").is(200)
	return s
}

// eachACL calls try with every kind of entry under every right, and with all who may then read.
func eachACL(try func(acl string, readers []string)) {
	for _, entry := range slices.Sorted(maps.Keys(entryHolders)) {
		for _, right := range []string{"read", "write", "manage"} {
			try(fmt.Sprintf(`{%q:[%q]}`, right, entry), slices.Concat([]string{"ada"}, entryHolders[entry], staffRoles))
		}
	}
}

// showsOnlyTo holds that of all callers just those see a phrase at each path. Of a stream it reads the first event.
func (s *site) showsOnlyTo(callers []string, phrase string, paths ...string) {
	s.t.Helper()
	for _, path := range paths {
		for _, who := range everyCaller {
			var text string
			if strings.Contains(path, "/stream") {
				text = s.firstEvent(who, path)
			} else {
				text = s.do(who, "GET "+path, "").body
			}
			if strings.Contains(text, phrase) != slices.Contains(callers, who) {
				s.t.Errorf("%s gave %s %.300s; %q is for %v", path, who, text, phrase, callers)
			}
		}
	}
}

// firstEvent is empty for a caller who is refused the stream.
func (s *site) firstEvent(who, path string) string {
	response := s.open(who, "GET "+path, "")
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return ""
	}
	return (&watch{s.t, response, bufio.NewScanner(response.Body)}).next().data
}

// seenOf returns all of an answer but its date and the number of the world's newest event.
func seenOf(a answer) string {
	header := a.Header.Clone()
	header.Del("Date")
	header.Del("Cadastre-Seq")
	return fmt.Sprint(a.StatusCode, header, a.body)
}

func TestEveryRoleAndACLAgainstEveryWayToReadARecord(t *testing.T) {
	t.Parallel()
	s := serveSociety(t, `{"collections":{"closed":{},"open":{"read":"anyone"}}}`)
	self := append([]string{"ada"}, staffRoles...)
	eachACL(func(acl string, readers []string) {
		for _, name := range []string{"closed", "open"} {
			list := "/v1/records/" + name
			before := s.do("nobody", "GET /v1/config", "").Header.Get("Cadastre-Seq")
			seq := s.do("server", "PUT "+list+"/plan", `{"owner":"ada","data":{"aim":"treasure"},"acl":`+acl+`}`).is(200).field("seq")
			byKey, byList := readers, self
			if name == "open" {
				byKey, byList = everyCaller, everyCaller
				s.showsOnlyTo(readers, `"acl"`, list+"/plan", list)
			}
			s.showsOnlyTo(byKey, "treasure", list+"/plan")
			s.showsOnlyTo(byList, "treasure", list, list+"?owner=ada&prefix=p&reverse=true")
			s.showsOnlyTo(self, "treasure", "/v1/players/ada/stream?after="+before)
			s.showsOnlyTo(historyRoles, "treasure", list+"/plan?at="+seq, "/v1/events?collection="+name+"&record=plan&after="+before)
		}
	})
	s.do("server", "PUT /v1/records/closed/plan", `{"data":{"aim":"treasure"},"acl":{}}`).is(200)
	s.showsOnlyTo(historyRoles, "treasure", "/v1/audit", "/v1/events?player=ada")
	s.showsOnlyTo(self, "treasure", "/v1/players/ada/export")
	s.showsOnlyTo(nil, "treasure", "/v1/players/named/export")
	hidden := seenOf(s.do("stranger", "GET /v1/records/closed/plan", "", "If-None-Match: *"))
	s.do("server", "DELETE /v1/records/closed/plan", "").is(200)
	if absent := seenOf(s.do("stranger", "GET /v1/records/closed/plan", "", "If-None-Match: *")); hidden != absent {
		t.Errorf("a hidden record gives\n%s, and none\n%s", hidden, absent)
	}
}

const wholeArea = "?x=0&y=0&width=9&height=9"

func TestEveryRoleAndACLAgainstEveryWayToFindAHiddenCity(t *testing.T) {
	t.Parallel()
	s := serveSociety(t, `{"map_reads":"owners","writes_per_second":0,"player_writes":["edit","remove","transfer","acl","social"]}`)
	const key, country = "Map_0,0_0,0_0,0", "/v1/maps/Map_0,0_0,0"
	attempts := func(who string) (seen []string) {
		for _, attempt := range [][]string{
			{"GET " + oakford, ""}, {"GET " + oakford, "", "If-None-Match: *"}, {"GET " + oakford, "", `If-Match: "x"`},
			{"PATCH " + oakford, `{"name":"A"}`}, {"PATCH " + oakford, `{"name":"A"}`, "If-None-Match: *"}, {"DELETE " + oakford, "", `If-Match: "x"`},
			{"PUT " + oakford + "/acl", "{}"}, {"POST " + oakford + "/transfer", `{"owner":"ada"}`}, {"POST " + oakford, `{"name":"A"}`},
		} {
			seen = append(seen, seenOf(s.do(who, attempt[0], attempt[1], attempt[2:]...)))
		}
		return seen
	}
	ofFreeSpot := map[string][]string{"nobody": attempts("nobody"), "stranger": attempts("stranger")}
	eachACL(func(acl string, readers []string) {
		placed := s.do("nobody", "GET /v1/config", "").Header.Get("Cadastre-Seq")
		seq := s.do("server", "POST "+oakford, `{"name":"Oakford","owner":"ada","acl":`+acl+`}`).is(201).field("seq")
		s.showsOnlyTo(everyCaller, `"cities":1,`, "/v1/maps/Map", "/v1/maps/Map_0,0")
		s.showsOnlyTo(readers, "Oakford", oakford)
		s.showsOnlyTo(append([]string{"ada"}, staffRoles...), key, "/v1/players/ada", "/v1/players/ada/stream?after="+placed)
		s.showsOnlyTo(staffRoles, key, country, "/v1/area"+wholeArea, "/v1/area"+wholeArea+"&fields=a", "/v1/cities",
			"/v1/maps/Map/stream?after="+placed, oakford+"/stream?after="+placed, "/v1/area/stream"+wholeArea+"&after="+placed)
		s.showsOnlyTo(historyRoles, key, country+"?at="+seq, "/v1/area"+wholeArea+"&at="+seq, "/v1/players/ada?at="+seq, "/v1/events?after="+placed)
		s.showsOnlyTo(nil, "Map_", "/v1/clans/oaks")
		for who, free := range ofFreeSpot {
			if !slices.Contains(readers, who) && !slices.Equal(attempts(who), free) {
				t.Errorf("under %s, %s gets\n%q, and for a free spot\n%q", acl, who, attempts(who), free)
			}
		}
		s.do("server", "DELETE "+oakford, "").is(200)
	})
	for _, who := range []string{"nobody", "ada"} {
		s.do(who, "GET /v1/players/kin", "").is(200, `"clan":"oaks"`, `"cities":[],"cities_hidden":true`)
		for _, path := range []string{country, country + "/stream", "/v1/area" + wholeArea, "/v1/area/stream" + wholeArea} {
			s.do(who, "GET "+path, "").is(403, "map_reads")
		}
	}
}

func TestHidingTheMapEndsOpenStreamsAndCachedPages(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	const country = "GET /v1/maps/Map_0,0_0,0"
	s.do("ada", "POST "+oakford, `{"name":"Oakford"}`).is(201)
	etag := s.do("bo", country, "").is(200).Header.Get("ETag")
	ending := []*watch{s.watch("nobody", "/v1/maps/Map/stream"), s.watch("bo", oakford+"/stream"), s.watch("ada", "/v1/area/stream"+wholeArea)}
	staying := []*watch{s.watch("server", "/v1/maps/Map/stream"), s.watch("auditor", "/v1/area/stream"+wholeArea), s.watch("ada", "/v1/players/ada/stream")}
	s.do("admin", "PATCH /v1/config", `{"map_reads":"owners"}`).is(200)
	for _, w := range ending { // with no change to a city, whose time that would give away
		if e := w.next(); e.data != "" {
			t.Errorf("the stream went on with %s", e.data)
		}
	}
	s.do("server", country, "").is(200, "Oakford")
	s.do("bo", country, "", "If-None-Match: "+etag).is(403, "map_reads")
	s.do("ada", "DELETE "+oakford, "").is(200)
	for _, w := range staying {
		w.expect("", `{"seq":4}`)
	}
}

func TestEveryRoleAndACLAgainstEveryWayToNoticeAnEditOfPrivate(t *testing.T) {
	t.Parallel()
	s := serveSociety(t, `{"writes_per_second":0}`)
	placed := s.do("server", "POST "+oakford, `{"name":"Oakford","owner":"ada","data":{"walls":1}}`).is(201).field("seq")
	streams := []string{"/v1/maps/Map/stream?after=", "/v1/area/stream" + wholeArea + "&after="}
	seen := func(who, etag string) (all []string) {
		for _, path := range []string{oakford, "/v1/maps/Map", "/v1/maps/Map_0,0", "/v1/maps/Map_0,0_0,0", "/v1/area" + wholeArea + "&fields=walls,troops", "/v1/players/ada", "/v1/stats"} {
			all = append(all, seenOf(s.do(who, "GET "+path, "")))
		}
		for _, condition := range []string{"If-Match: " + etag, "If-None-Match: " + etag} {
			all = append(all, seenOf(s.do(who, "GET "+oakford, "", condition)), seenOf(s.do(who, "PATCH "+oakford, `{"name":"Mine"}`, condition)))
		}
		return all
	}
	eachACL(func(acl string, readers []string) {
		start := s.do("ada", "PUT "+oakford+"/acl", acl).is(200).field("seq")
		etag := s.do("nobody", "GET "+oakford, "").Header.Get("ETag")
		live, before := map[string]*watch{}, map[string][]string{}
		for i, who := range everyCaller {
			live[who] = s.watch(who, streams[i%2]+start)
			if !slices.Contains(readers, who) {
				before[who] = seen(who, etag)
			}
		}
		s.do("ada", "PATCH "+oakford, `{"name":"Oakford","data":{"walls":1},"private":{"troops":`+start+`}}`).is(200)
		for who := range before {
			if after := seen(who, etag); !slices.Equal(after, before[who]) {
				t.Errorf("under %s, %s read\n%q, and then\n%q", acl, who, before[who], after)
			}
		}
		s.do("ada", "PATCH "+oakford, `{"data":{"moat":`+start+`},"private":{"spies":1}}`).is(200)
		for who, w := range live {
			if slices.Contains(readers, who) {
				w.expect("", `{"type":"city_edited","name":"Oakford","private":"ABSENT"}`)
			}
			w.expect("", `{"data":{"moat":`+start+`},"private":"ABSENT"}`)
			w.response.Body.Close()
		}
		s.showsOnlyTo(readers, "Oakford", streams[0]+start, streams[1]+start)
	})
	s.showsOnlyTo(nil, "troops", streams[0]+placed)
}

func TestOneCommitOfEditsReachesEachWatcherInTheirShare(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	s.do("ada", "POST "+oakford, `{"name":"Oakford"}`).is(201)
	s.do("bo", "POST /v1/maps/Map", `{"name":"Elm"}`).is(201)
	shares := map[string][]int{"nobody": {4, 6, 8}, "ada": {4, 5, 6, 8}, "bo": {4, 6, 7, 8}, "server": {4, 5, 6, 7, 8}}
	watches := map[string]*watch{}
	for who := range shares {
		watches[who] = s.watch(who, "/v1/maps/Map/stream?after=2")
		watches[who].expect("", `{"seq":3}`) // so it has joined the feed
	}
	edit := func(x int, part string) string {
		return fmt.Sprintf(`{"op":"edit","key":"Map_0,0_0,0_%d,0",%q:{"a":1}}`, x, part)
	}
	edits := []string{edit(0, "data"), edit(0, "private"), edit(1, "data"), edit(1, "private"), edit(0, "data")}
	s.do("server", "POST /v1/commands", `{"atomic":true,"commands":[`+strings.Join(edits, ",")+`]}`).is(200)
	for who, share := range shares {
		for _, seq := range share {
			watches[who].expect("", fmt.Sprintf(`{"seq":%d}`, seq))
		}
	}
}

func TestEveryRoleAgainstEveryWayToReadAPrivateStat(t *testing.T) {
	t.Parallel()
	s := serveSociety(t, `{"candybox":true,"update_interval":0.01,"stats":{"gems":{"private":true,"leaderboard":true}},"derived":{"wealth":{"of":"gems"}}}`)
	s.do("ada", "POST /v1/stats", `{"deltas":{"score":1}}`).is(200)
	s.do("nobody", "POST /update", "code=abcde&score=1").is(200)
	seen := func() (all []string) {
		for _, who := range []string{"nobody", "kin"} {
			all = append(all, seenOf(s.do(who, "GET /v1/stats", "")), seenOf(s.do(who, "GET /v1/players/ada", "")))
		}
		return all
	}
	before, public, forStaff := seen(), s.watch("ada", "/v1/stats/stream"), s.watch("server", "/v1/stats/stream")
	public.expect("stats", `{"totals":{"score":"2","gems":"ABSENT"},"derived":{"wealth":"ABSENT"}}`)
	forStaff.expect("stats", `{"totals":{"gems":"0"}}`)

	const gems = "918273645"
	seq := s.do("ada", "POST /v1/stats", `{"deltas":{"gems":`+gems+`}}`).is(200).field("seq")
	forStaff.expect("stats", `{"totals":{"gems":"`+gems+`"}}`)
	s.showsOnlyTo(append([]string{"ada"}, staffRoles...), gems, "/v1/players/ada", "/v1/players/ada/export")
	s.showsOnlyTo(staffRoles, gems, "/v1/stats", "/v1/stats/stream")
	s.showsOnlyTo(staffRoles, "wealth", "/v1/stats", "/v1/stats/stream")
	s.showsOnlyTo(historyRoles, gems, "/v1/players/ada?at="+seq, "/v1/stats?at="+seq, "/v1/events?player=ada")
	s.showsOnlyTo(nil, "gems", "/metrics", "/ping")
	s.showsOnlyTo(staffRoles, gems, "/v1/leaderboards/gems", "/v1/stats/series?stat=gems")
	s.do("nobody", "POST /update", "code=abcde&gems=1").is(200, `["OK"]`)
	if after := seen(); !slices.Equal(after, before) {
		t.Errorf("others read\n%q, and then\n%q", before, after)
	}
	s.do("ada", "POST /v1/stats", `{"deltas":{"score":1}}`).is(200)
	public.expect("stats", `{"totals":{"score":"3","gems":"ABSENT"}}`)

	// Both views now have one version, and neither's tag stands for the other.
	whole := s.do("server", "GET /v1/stats", "").is(200)
	s.do("ada", "GET /v1/stats", "", "If-None-Match: "+whole.Header.Get("ETag")).is(200)
	if whole.Header.Get("Cache-Control") != "private, no-cache" || whole.Header.Get("Vary") != "Authorization" {
		t.Errorf("staff get the headers %v", whole.Header)
	}
}

func TestTheRateLimitTellsAStrangerNothingOfASize(t *testing.T) {
	t.Parallel()
	s := serve(t, `{"writes_per_second":0.001,"collections":{"notes":{"player_writes":true}}}`)
	full := `{"a":"` + strings.Repeat("x", 65500) + `"}`
	s.do("server", "POST /v1/maps/Map_0,0_0,0_0,0", `{"name":"Oakford","private":`+full+`}`).is(201)
	s.do("server", "PUT /v1/records/notes/k", `{"data":`+full+`}`).is(200)
	for path, refusal := range map[string]int{"/v1/maps/Map_0,0_0,0_0,0": 403, "/v1/records/notes/k": 404} {
		stranger := fmt.Sprint("stranger", refusal)
		s.do(stranger, "PATCH "+path, strings.Repeat(" ", 254<<10-2)+"{}").is(refusal) // leaves two writes of the burst
		s.do(stranger, "PATCH "+path, "{}").is(refusal)
		s.do(stranger, "PATCH "+path, "{}").is(refusal)
		s.do(stranger, "PATCH "+path, "{}").is(429)
	}
}
