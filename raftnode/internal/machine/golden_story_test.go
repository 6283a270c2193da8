package machine

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"example.com/cadastre/eventlog/world"
)

var (
	admin   = world.Actor{Role: world.RoleAdmin, Name: "root"}
	server  = world.Actor{Role: world.RoleServer, Name: "game"}
	auditor = world.Actor{Role: world.RoleAuditor, Name: "clerk"}
	ada     = world.PlayerID("ada").Actor()
	bo      = world.PlayerID("bo").Actor()
	cy      = world.PlayerID("cy").Actor()
)

// A story sends every command, and draws every refusal, at and just past each limit.
// It uses only what the first format has; laterChapters use the rest.
type story struct {
	*rig
	format byte
	now    world.Time
	told   []goldenEntry
}

var laterChapters []func(*story)

func tellStory(t *testing.T, format byte) []goldenEntry {
	s := &story{rig: newRig(t), format: format, now: world.TimeOf(time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC))}
	chapters := []func(*story){(*story).settings, (*story).cities, (*story).patches, (*story).social, (*story).stats, (*story).batches, (*story).repeats, (*story).ending}
	if format > 1 {
		chapters = append(chapters, laterChapters...)
	}
	for _, chapter := range chapters {
		chapter(s)
	}
	return s.told
}

func (s *story) entry(requests ...world.Request) []world.Result {
	var encoded []byte
	for _, request := range requests {
		var err error
		encoded, _, err = AppendRequest(encoded, &request)
		must(s.t, err)
	}
	s.now += 10
	seen, results := s.observe(&raft.Log{Index: uint64(len(s.told) + 1), Term: 1, Data: NewEntry(s.format, s.now, encoded)})
	s.told = append(s.told, seen)
	return results
}

// send makes one entry with a keyed request for each command, and returns the newest event.
func (s *story) send(by world.Actor, commands ...world.Command) world.Seq {
	var requests []world.Request
	for i, command := range commands {
		requests = append(requests, world.Request{Actor: by, Retry: world.RetryKey{ID: fmt.Sprint(len(s.told), ".", i), Fingerprint: "f"}, Command: command})
	}
	s.entry(requests...)
	return s.Seq()
}

// list sends commands in a keyed group that has an event, so that their refusals reach a leaf.
func (s *story) list(by world.Actor, commands ...world.Command) {
	s.send(by, &world.Group{Commands: append(commands, reportOf("clock", "score", 1))})
}

func targetOf(cell int) world.Target {
	return world.Target{Spot: world.Spot{2: {X: uint8(cell % 3), Y: uint8(cell / 3)}}}
}

func reportOf(player world.PlayerID, stat string, value int64) *world.Report {
	return &world.Report{Player: player, Counters: world.Counters{{Stat: stat, Value: value}}}
}

func memberOf(clan world.ClanID, player world.PlayerID, in bool) *world.SetMember {
	return &world.SetMember{Membership: world.Membership{Clan: clan, Player: player}, In: in}
}

func clanOf(clan world.ClanID, leader world.PlayerID) *world.FoundClan {
	return &world.FoundClan{Membership: world.Membership{Clan: clan, Player: leader}}
}

func buddyOf(player, buddy world.PlayerID, listed bool) *world.SetBuddy {
	return &world.SetBuddy{Trust: world.Trust{Player: player, Buddy: buddy}, Listed: listed}
}

func banOf(player world.PlayerID, banned bool) *world.SetBan {
	return &world.SetBan{Person: world.Person{Player: player}, Banned: banned}
}

func changesOf(patches ...world.JSON) (commands []world.Command) {
	for _, patch := range patches {
		commands = append(commands, &world.Configure{Patch: patch})
	}
	return commands
}

// objectOf returns an object of exactly the given size.
func objectOf(size int) world.JSON {
	return world.JSON(`{"a":"` + strings.Repeat("x", size-len(`{"a":""}`)) + `"}`)
}

func nestedOf(depth int) world.JSON {
	return world.JSON(strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth))
}

// membersOf returns an object of so many members, which all have one value.
func membersOf(count int, value string) string {
	members := make([]string, count)
	for i := range members {
		members[i] = fmt.Sprintf(`"s%04d":%s`, i, value)
	}
	return "{" + strings.Join(members, ",") + "}"
}

func aclOf(entries int) (acl world.ACL) {
	for i := range entries {
		acl.Read = append(acl.Read, world.Principal(fmt.Sprint("player:p", i)))
	}
	return acl
}

var (
	longestID = strings.Repeat("é", 64)
	oddIDs    = []world.PlayerID{"", world.PlayerID(longestID + "e"), "a/b", "a\nb", "\xff", ".", "..", world.PlayerID(longestID)}
)

func (s *story) settings() {
	s.send(admin, &world.CreateWorld{ID: "w"})
	s.send(world.System, &world.CreateWorld{ID: "w", Settings: `{"guests":3}`}, &world.CreateWorld{ID: "w", Settings: `{"tokens_not_before":"2040-01-01T00:00:00Z"}`},
		&world.CreateWorld{ID: "w", Settings: ` { "update_interval": 5e-1, "grid": {"regions": [2, 1]} } `})
	s.list(world.System, &world.CreateWorld{ID: "again"})
	s.list(server, &world.Configure{Patch: `{"guests":false}`}, &world.CreateWorld{ID: "w"}, &world.StartEpoch{Nonce: "n"})
	s.list(admin, changesOf("", "null", "{}", "[]", "7", "{", `{"a":1,"a":2}`, "{\"a\":\"\xff\"}", `{} {}`, nestedOf(32), nestedOf(33), nestedOf(500), "["+nestedOf(500)+"]", "{"+nestedOf(500),
		`{"paused":null}`, `{"paused":true}`, `{"paused":false}`, `{"max_timers_per_player":3}`, `{"max_timers_per_player":-1}`, `{"max_timers_per_player":null}`,
		`{"colour":"red"}`, `{"Guests":false}`, `{"guests":"no"}`, `{"guests":true}`, `{"guests":false,"candybox":true}`, `{"guests":null}`, `{"anonymous_reads":{"a":null}}`,
		`{"grid":5}`, `{"grid":{"cities":[1]}}`, `{"grid":{"cities":[1,2,3]}}`, `{"grid":{"cities":["a",1]}}`, `{"grid":{"cities":[null,1]}}`, `{"grid":{"towns":[1,1]}}`,
		`{"grid":{"regions":[0,1]}}`, `{"grid":{"countries":[101,1]}}`, `{"grid":{"cities":[100,100],"countries":[100,100]}}`,
		`{"grid":{"cities":[100,100],"countries":[100,100],"regions":[1,1]}}`, `{"grid":{"cities":null,"countries":null}}`, `{"grid":null}`,
		`{"player_writes":["fly"]}`, `{"player_writes":[null]}`, `{"player_writes":[1]}`, `{"player_writes":"place"}`, `{"player_writes":[]}`, `{"player_writes":["acl","acl"]}`, `{"player_writes":null}`,
		`{"max_cities_per_player":-1}`, `{"max_cities_per_player":1.5}`, `{"max_cities_per_player":9223372036854775808}`, `{"guest_logins_per_hour":-1}`, `{"guest_logins_per_hour":0}`,
		`{"update_interval":0.009}`, `{"update_interval":0.010}`, `{"update_interval":3600}`, `{"update_interval":3600.001}`, `{"update_interval":"1"}`,
		`{"writes_per_second":-1}`, `{"writes_per_second":0.0001}`, `{"writes_per_second":1e1}`, `{"writes_per_second":9e15}`, `{"writes_per_second":1e16}`,
		`{"tokens_not_before":"soon"}`, `{"tokens_not_before":5}`, `{"tokens_not_before":"2030-01-01T12:01:00Z"}`, `{"tokens_not_before":"2030-01-01T12:02:00Z"}`,
		`{"tokens_not_before":"2040-01-01T00:00:00+24:00"}`, `{"tokens_not_before":"2020-01-01T00:00:00.1200+23:59"}`, `{"tokens_not_before":"0000-01-01T00:00:00-00:00"}`, `{"tokens_not_before":null}`,
		`{"stats":[]}`, `{"stats":{"gold":1}}`, `{"stats":{"gold":{"top":1}}}`, `{"stats":{"gold":{"min":2,"max":1}}}`, `{"stats":{"gold":{"min":"a"}}}`, `{"stats":{"gold":{"max_per_second":-1}}}`,
		`{"stats":{"":{}}}`, `{"stats":{"a\nb":{}}}`, world.JSON(`{"stats":{"`+longestID+`e":{}}}`), world.JSON(`{"stats":{"`+longestID+`":{}}}`), `{"stats":{"..":{},"a/<b>":{}}}`,
		`{"stats":{"score":{"server_only":false}}}`, `{"stats":{"score":null}}`, `{"derived":{"":{"of":"score"}}}`, `{"derived":{"x":{}}}`, `{"derived":{"x":{"of":"score","per":"none"}}}`,
		`{"derived":{"x":{"of":1}}}`, `{"derived":{"x":{"of":"score","per":"score"}}}`, `{"stats":null,"derived":null}`,
		world.JSON(`{"stats":`+membersOf(257, "{}")+`}`), world.JSON(`{"derived":`+membersOf(257, `{"of":"a"}`)+`}`), world.JSON(`{"stats":`+membersOf(256, "{}")+`}`), `{"stats":null}`,
		`{"grid":{"regions":[2,1],"countries":[1,1],"cities":[3,3]},"max_cities_per_player":2,"stats":{"score":{"leaderboard":true},
			"gold":{"min":0,"max":1000,"max_per_second":2.5},"gems":{"server_only":true}}}`)...)
}

func (s *story) cities() {
	home, other, free, outside := targetOf(0), targetOf(1), targetOf(8), targetOf(9)
	s.send(ada, &world.Place{Name: "Oakford", Data: `{"walls":2}`, Private: `{"gold":5}`, ACL: world.ACL{Write: []world.Principal{"player:bo", "buddies", "clan"}}},
		&world.Place{Within: other.Spot.Key(), Name: "Elm", Data: "{}", Private: "null"}, &world.Place{Name: "Third"}, &world.Place{Name: "For Bo", Owner: "bo"},
		&world.Transfer{Target: home, Owner: "bo"}, &world.Group{})
	s.send(auditor, &world.Place{Name: "A"}, reportOf("", "score", 1))
	s.send(cy, &world.Edit{Target: home, Name: "Mine"})
	s.send(bo, &world.Edit{Target: home, Name: "Ours"}, &world.Remove{Target: home}, &world.SetACL{Target: home})
	s.list(admin, changesOf(`{"grid":{"cities":[4,4]}}`, `{"player_writes":["place","edit","remove","transfer","acl","social","stats"]}`)...)
	s.send(bo, buddyOf("bo", "ada", true))
	s.send(ada, &world.Transfer{Target: home}, &world.Transfer{Target: home, Owner: "cy"}, &world.Transfer{Target: home, Owner: "ada"}, &world.Transfer{Target: other, Owner: "bo"})
	s.list(server, &world.Place{Within: home.Spot.Key(), Name: "A"}, &world.Place{Within: outside.Spot.Key(), Name: "A"}, &world.Place{}, &world.Place{Name: "\xff"},
		&world.Place{Name: longestID + longestID + "e"}, &world.Place{Name: longestID + longestID}, &world.Place{Name: "A", Data: "[]"}, &world.Place{Name: "A", Private: "7"},
		&world.Place{Name: "A", Data: nestedOf(33)}, &world.Place{Name: "A", Private: nestedOf(33)}, &world.Place{Name: "A", Data: nestedOf(32), ACL: aclOf(256)},
		&world.Place{Name: "A", Data: objectOf(65537)}, &world.Place{Name: "A", Private: objectOf(65537)}, &world.Place{Name: "A", ACL: aclOf(257)},
		&world.Edit{Target: free, Name: "A"}, &world.Edit{Target: outside, Name: "A"}, &world.Edit{Target: home}, &world.Edit{Target: home, Name: "\xff"}, &world.Edit{Target: home, Data: "[]"},
		&world.Edit{Target: world.Target{Spot: home.Spot, IfMatch: []world.Seq{0, 1}}, Name: "A"}, &world.Edit{Target: home, Data: "null", Private: objectOf(65536)},
		&world.Edit{Target: home, Data: objectOf(65536), Private: `{"gold":null}`}, &world.Edit{Target: home, Data: `{"b":1}`}, &world.Edit{Target: home, Data: "null"},
		&world.Edit{Target: home, Data: objectOf(65536)}, &world.Edit{Target: home, Data: `{"b":1}`}, &world.Transfer{Target: home, Owner: "ada"}, &world.Edit{Target: home, Data: `{"a":null}`, Private: "null"},
		&world.Remove{Target: free}, &world.Transfer{Target: free}, &world.SetACL{Target: free}, &world.SetACL{Target: home, ACL: world.ACL{Manage: []world.Principal{"*"}}})
	for _, principal := range []world.Principal{"all", "player:", "clan:a/b", "clan:none"} {
		s.list(server, &world.SetACL{Target: home, ACL: world.ACL{Read: []world.Principal{principal}}})
	}
	for _, id := range oddIDs {
		s.list(admin, &world.Transfer{Target: other, Owner: id}, &world.Place{Within: free.Spot.Key(), Name: "A", Owner: id}, &world.Remove{Target: free},
			reportOf(id, "score", 1), buddyOf("ada", id, true), clanOf(world.ClanID(id), "founder"), memberOf(world.ClanID(id), "founder", false), banOf(id, false),
			&world.StoreBatch{Script: world.Script{Name: string(id)}}, &world.Erase{Person: world.Person{Player: id}})
	}
	country := &world.Place{Within: home.Spot.Key().Up(world.LevelCountry), Name: "Filler", Owner: "di"}
	s.list(server, country, country, country, country, country, country, country)
}

// patches holds the order of names, which decides the bytes of a city's data.
func (s *story) patches() {
	for _, patch := range []string{
		`{"":0,"\"":1,"\n":2,"#":3,"a b":4,"a":{"b":{"c":null,"d":1e400}},"\\":[null,{"a":null}],"é":"}\",{"}`,
		`{"😀":1,"\uffff":2,"\ue000":3,"\ud7ff":4,"😁":{"😀":1,"\ufffd":2},"a😀":5,"a\uffff":6}`,
		`{"\ufffd":7,"😀":null,"😁":{"\ue000":3,"𐀀":4},"a":{"b":7},"a\ue000":8,"#":{"x":null},"\u0001":9}`,
	} {
		stored, err := world.ParseJSON([]byte(patch))
		must(s.t, err)
		s.send(server, &world.Edit{Target: targetOf(0), Data: stored})
	}
	// A Go program may hand over JSON in a spelling of its own.
	s.send(server, &world.Edit{Target: targetOf(0), Private: `{ "z" : { "b" : 1 , "a" : null } , "y" : null , "a" : [ 1 ] }`},
		&world.Edit{Target: targetOf(0), Private: `{"z": {"c": 2} ,"\u007a":3}`}, &world.Transfer{Target: targetOf(0), Owner: "ada"})
}

func (s *story) social() {
	s.send(ada, clanOf("oaks", ""), buddyOf("bo", "ada", false), memberOf("oaks", "bo", true), memberOf("oaks", "bo", true), memberOf("oaks", "cy", true), memberOf("oaks", "cy", false))
	s.send(cy, memberOf("oaks", "cy", true), memberOf("oaks", "bo", false))
	s.send(bo, memberOf("oaks", "bo", true))
	s.list(server, clanOf("elms", ""), clanOf("oaks", "cy"), clanOf("elms", "ada"), clanOf("elms", "cy"), memberOf("none", "ada", true), memberOf("oaks", "cy", true),
		memberOf("oaks", "di", true), memberOf("oaks", "ed", true), memberOf("oaks", "di", false), memberOf("oaks", "ada", false), memberOf("oaks", "ada", true), memberOf("oaks", "ada", true),
		memberOf("oaks", "bo", false), memberOf("elms", "cy", false), clanOf("elms", "cy"), buddyOf("ada", "ada", true), buddyOf("bo", "ada", true), buddyOf("bo", "ada", false),
		&world.SetACL{Target: targetOf(0), ACL: world.ACL{Write: []world.Principal{"clan:oaks"}, Manage: []world.Principal{"clan", "buddies"}}})
	s.send(world.PlayerID("ed").Actor(), &world.Edit{Target: targetOf(0), Name: "Clanhall"})
}

func (s *story) stats() {
	numbered := func(client string, n uint64, value int64) world.Command {
		return &world.Report{Counters: world.Counters{{Stat: "score", Value: value}}, Absolute: true, Client: client, N: n}
	}
	s.send(ada, reportOf("", "gold", 151), reportOf("", "gold", 150), reportOf("", "gold", 1), reportOf("", "gems", 1), reportOf("bo", "gold", 1),
		numbered("tab", 1, 10), numbered("tab", 1, 11), numbered("tab", 3, 10), numbered("tab", 2, 7))
	for client := range 17 {
		s.send(bo, numbered(fmt.Sprint("tab", client), 1, int64(client)))
	}
	s.now += 2000
	s.send(ada, reportOf("", "gold", 6), reportOf("", "gold", 5))
	s.send(world.Actor{}, reportOf("", "score", 3), &world.Report{Absolute: true})
	s.list(server, reportOf("ada", "fame", 1), reportOf("ada", "gold", -1000), reportOf("ada", "gold", 1000), reportOf("ada", "score", math.MaxInt64), reportOf("ada", "gems", 2),
		&world.Report{Player: "ada", Counters: world.Counters{{Stat: "score"}, {Stat: "gold"}}}, &world.Report{Player: "ada", Client: "\n"}, &world.Report{Player: "new"}, banOf("ada", true))
	s.list(admin, banOf("ada", true), banOf("ada", true), reportOf("ada", "score", 5), &world.Configure{Patch: `{"stats":{"gold":{"leaderboard":true},"gems":null}}`})
	s.send(ada, reportOf("", "score", 1))
	s.send(admin, banOf("ada", false), banOf("ada", false), banOf("bo", true), &world.Configure{Patch: `{"stats":{"score":{"leaderboard":false}}}`})
}

func (s *story) batches() {
	script := world.Script{Name: "march", ForPlayers: true, Source: "def run(ctx, args): pass"}
	version := s.send(admin, &world.StoreBatch{Script: world.Script{Name: "hidden", Source: "#"}}, &world.StoreBatch{Script: script})
	s.send(admin, &world.StoreBatch{Script: script})
	run := func(player world.PlayerID, timer world.TimerID, commands ...world.Command) *world.RunBatch {
		return &world.RunBatch{Call: world.Call{Name: "march", Player: player, Args: `{"to":1}`}, Version: version, Timer: timer, Commands: commands, Result: "[1]"}
	}
	later := func(id world.TimerID, millis int64) *world.Schedule {
		return &world.Schedule{ID: id, DelayMillis: millis, Batch: "march", Args: `{"n":1}`}
	}
	const tenYears = 10 * 365 * 24 * 3600_000
	s.send(ada, run("", "", later("a", 0), later("b", 0), later("c", 0), later("far", tenYears), later("gone", 5), &world.CancelTimer{ID: "gone"}, &world.CancelTimer{ID: "none"},
		&world.Edit{Target: targetOf(0), Data: `{"troops":1}`}, reportOf("ada", "gold", 500)), &world.RunBatch{Call: world.Call{Name: "hidden"}})
	stale := run("ada", "")
	stale.Reads = []world.Read{{Kind: world.ReadCity, City: targetOf(0).Spot.Key(), Version: 1}}
	absent := run("ada", "")
	absent.Reads = []world.Read{{Kind: world.ReadPlayer, ID: "x"}, {Kind: world.ReadShare, ID: "x"}, {Kind: world.ReadClan, ID: "x"}, {Kind: world.ReadTimer, ID: "x"}}
	s.list(server, &world.StoreBatch{Script: script}, &world.Call{Name: "march"}, &world.RunBatch{}, &world.RunBatch{Call: world.Call{Name: "march"}}, stale, absent,
		run("bo", ""), run("a/b", ""), run("", "a"), later("x", 0), &world.CancelTimer{ID: "a"}, &world.FailTimer{ID: "a"},
		run("ada", "", &world.Refuse{Rejection: world.Rejection{Code: "busy", Detail: "the gate is shut", ByBatch: true}}),
		run("ada", "", later("a", 0)), run("ada", "", later("", 0)), run("ada", "", later("x", -1)), run("ada", "", later("x", tenYears+1)), run("", "", later("..", 0)),
		run("ada", "", &world.Schedule{ID: "x", Batch: "none"}), run("ada", "", &world.Schedule{ID: "x", Batch: "march", Args: objectOf(65537)}))
	s.list(world.System, run("", "a", reportOf("ada", "score", 1)), run("", "a"), run("", "far"),
		&world.FailTimer{ID: "b", Code: "batch_failed"}, &world.FailTimer{ID: "b", Code: "batch_failed", Version: version}, &world.FailTimer{ID: "b", Version: version})
	s.now -= 3600_000 // a leader whose clock is behind
	s.send(ada, run("", "", later("d", 1000)), reportOf("", "gold", 1))
	s.now += 3600_000
}

func (s *story) repeats() {
	refusal := &world.Refuse{Rejection: world.Rejection{Code: world.Invalid, Detail: `unknown field "colour"`}}
	list := world.Request{Actor: server, Retry: world.RetryKey{ID: "k", Fingerprint: "one"}, Command: &world.Group{Commands: []world.Command{
		refusal, reportOf("ada", "score", 1), &world.Group{Atomic: true, Commands: []world.Command{reportOf("ada", "score", 1), refusal}},
		&world.Group{Commands: []world.Command{refusal, &world.Edit{Target: targetOf(0), Name: "Inner"}}},
	}}}
	reused := list
	reused.Retry.Fingerprint = "two"
	s.entry(list, list, reused)
	s.send(server, &world.Group{}, &world.Group{Commands: []world.Command{refusal}}, &world.Group{Atomic: true, Commands: []world.Command{reportOf("ada", "score", 1), reportOf("cy", "score", 1)}})
	s.entry()
	for range 3 {
		s.now += 20 * 3600_000
		s.entry(list, world.Request{Actor: server, Command: reportOf("cy", "score", 1)})
	}
}

func (s *story) ending() {
	s.list(server, &world.Erase{Person: world.Person{Player: "ada"}})
	s.send(admin, &world.Erase{Person: world.Person{Player: "ada"}}, &world.Erase{Person: world.Person{Player: "di"}})
	s.send(world.System, &world.StartEpoch{Nonce: "n"})
	s.send(admin, &world.Configure{Patch: `{"guests":false}`})
}
