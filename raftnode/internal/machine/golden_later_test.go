package machine

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/rules"
)

func init() {
	laterChapters = []func(*story){(*story).keptTimers, (*story).workInSteps, (*story).records, (*story).hiddenCities, (*story).scriptsAndLeaders,
		(*story).accounts, (*story).moderation, (*story).rotations, (*story).costs}
}

// keptTimers runs while a clock has left log time ahead.
func (s *story) keptTimers() {
	version := s.send(admin, &world.StoreBatch{Script: world.Script{Name: "tick", ForPlayers: true, Source: "#"}})
	set := func(id world.TimerID) world.Command {
		return &world.RunBatch{Call: world.Call{Name: "tick"}, Version: version, Commands: []world.Command{&world.Schedule{ID: id, Batch: "tick"}}}
	}
	fail := func(id world.TimerID) world.Command {
		return &world.FailTimer{ID: id, Code: world.BatchFailed, Version: version}
	}
	s.send(admin, &world.Configure{Patch: `{"max_timers_per_player":2}`})
	s.now -= 100 * 3600_000
	s.send(cy, set("x"), set("y"), set("z"), reportOf("", "gold", 1))
	s.send(world.System, fail("x"), fail("y"))
	s.list(admin, &world.RetryTimer{ID: "x"}, &world.RetryTimer{ID: "x"}, &world.CancelTimer{ID: "y"}, &world.CancelTimer{ID: "y"},
		&world.Conditional{Command: &world.Configure{Patch: `{"paused":true}`}})
	s.send(cy, set("z"), reportOf("", "score", 1))
	s.send(world.System, fail("x"))
	s.send(admin, &world.Configure{Patch: `{"max_timers_per_player":null,"paused":null}`})
	s.now += 200 * 3600_000
}

func (s *story) workInSteps() {
	version := s.send(admin, &world.StoreBatch{Script: world.Script{Name: "hoard", Source: "#"}})
	hoard, crowd := &world.RunBatch{Call: world.Call{Name: "hoard", Player: "rich"}, Version: version}, &world.Group{}
	for i := range 600 {
		hoard.Commands = append(hoard.Commands, &world.Schedule{ID: world.TimerID(fmt.Sprint("h", i)), DelayMillis: 1000, Batch: "hoard"})
		crowd.Commands = append(crowd.Commands, reportOf(world.PlayerID(fmt.Sprint("p", i)), "score", int64(i%7)))
	}
	s.send(server, hoard, crowd)
	s.send(admin, &world.Erase{Person: world.Person{Player: "rich"}}, &world.Configure{Patch: `{"stats":{"score":{"leaderboard":true}}}`})
	for range 8 {
		s.list(server, reportOf("rich", "score", 1), &world.Step{})
		s.entry(world.Request{Actor: world.System, Command: &world.Step{}})
	}
}

var (
	flo       = world.PlayerID("flo").Actor()
	moderator = world.Actor{Role: world.RoleModerator, Name: "test"}
)

func (s *story) records() {
	note := func(key string) world.RecordID { return world.RecordID{Collection: "notes", Key: key} }
	put := func(key string) world.Command { return &world.PutRecord{RecordID: note(key), Data: `{"a":1}`} }
	s.send(server, put("early"))
	s.send(admin, &world.Configure{Patch: `{"collections":{"notes":{"player_writes":true,"max_per_player":2},"offers":{"read":"anyone"}}}`})
	s.send(flo, put("flo/1"), put("flo/2"), put("flo/3"), put("other"), put("\n"),
		&world.PutRecord{RecordID: note("flo/1"), Data: `{}`, ACL: &world.ACL{Write: []world.Principal{"*"}}},
		&world.PatchRecord{RecordID: note("flo/2"), Data: `{"a":null,"b":[2]}`}, &world.DeleteRecord{RecordID: note("none")},
		&world.PutRecord{RecordID: world.RecordID{Collection: "offers", Key: "flo/1"}, Data: `{}`})
	s.list(server, &world.PutRecord{RecordID: note("flo/2"), Data: `{"c":3}`, SetsOwner: true, Owner: "leaver"}, put("free"), &world.DeleteRecord{RecordID: note("free")})

	version := s.send(admin, &world.StoreBatch{Script: world.Script{Name: "list", Source: "#"}})
	empty := &world.RunBatch{Call: world.Call{Name: "list"}, Version: version, Commands: []world.Command{put("z/1")},
		Reads: []world.Read{rules.ReadOfRange(world.RecordRange{Collection: "notes", Prefix: "z/"}), rules.ReadOfRecord(note("none"))}}
	s.send(server, empty, empty)
	s.send(admin, &world.Erase{Person: world.Person{Player: "leaver"}})
}

func (s *story) hiddenCities() {
	s.send(server, &world.Place{Within: targetOf(0).Spot.Key(), Name: "Hidden"}, &world.Edit{Private: `{"troops":1}`})
	s.send(admin, &world.Configure{Patch: `{"map_reads":"owners","stats":{"gems":{"private":true}}}`})
	s.send(flo, &world.Edit{Name: "Found"}, reportOf("", "gems", 5))
	s.send(admin, &world.Remove{}, &world.Configure{Patch: `{"map_reads":null}`})
}

func (s *story) scriptsAndLeaders() {
	s.send(admin, &world.StoreBatch{Script: world.Script{Name: "look", Source: "#", ReadOnly: true, Modules: `{"lib/a.star":"#"}`}})
	version := s.send(admin, &world.StoreBatch{Script: world.Script{Name: "wake", Source: "#"}})
	s.send(server, &world.RunBatch{Call: world.Call{Name: "wake"}, Version: version,
		Commands: []world.Command{&world.Schedule{ID: "w", Batch: "wake", NamesPlayer: true, Player: "heir"}}})
	s.list(admin, &world.RemoveBatch{Name: "wake"}, &world.RemoveBatch{Name: "look"}, &world.RemoveBatch{Name: "look"})

	first, heir := world.Membership{Clan: "yews", Player: "first"}, world.Membership{Clan: "yews", Player: "heir"}
	s.list(server, &world.FoundClan{Membership: first}, &world.NameLeader{Membership: heir}, &world.SetMember{Membership: heir, In: true},
		&world.NameLeader{Membership: heir}, &world.SetMember{Membership: heir})
}

func (s *story) accounts() {
	guest := world.PlayerID("guest:1")
	name := func(player world.PlayerID, name string) world.Command {
		return &world.SetName{Person: world.Person{Player: player}, Name: name, Key: strings.ToLower(name)}
	}
	link := func(player world.PlayerID, digit string) world.Command {
		return &world.LinkLogin{Login: world.Login{Player: player, Provider: "idp", Identity: strings.Repeat(digit, 32)}, ByDevice: true}
	}
	s.send(admin, link(guest, "1"), &world.Configure{Patch: `{"logins":{"idp":{"issuer":"http://example.com","audiences":["a"]}}}`},
		&world.Configure{Patch: `{"on_erase":"wake","logins":{"idp":{"issuer":"https://example.com","audiences":["a"]}}}`})
	s.send(guest.Actor(), name(guest, "Gus"), name(guest, "GUS"), name("flo", "Flo"), link(guest, "1"), link(guest, "1"), link(guest, "x"))
	s.send(server, name("flo", "gus"), name("flo", "Flo"), name("flo", ""), link("flo", "1"), link("flo", "2"), &world.UnlinkLogins{Person: world.Person{Player: "flo"}, Provider: "idp"})
	s.send(moderator, &world.RevokeTokens{Holder: guest.Actor(), Device: true}, &world.RevokeTokens{Holder: flo, Device: true}, &world.RevokeTokens{Holder: server}, link(guest, "3"))
	s.list(admin, &world.RevokeTokens{Holder: server}, link(guest, "3"), &world.UnlinkLogins{Person: world.Person{Player: "flo"}, Provider: "idp"})
}

func (s *story) moderation() {
	guest := world.Person{Player: "guest:1"}
	s.list(server, clanOf("firs", guest.Player), memberOf("firs", "flo", true), buddyOf(guest.Player, "flo", true), reportOf(guest.Player, "score", 9))
	s.send(moderator, &world.SetBan{Person: guest, Banned: true, Reason: "Rude"}, &world.SetBan{Person: guest, Banned: true, Until: 1},
		&world.SetBan{Person: guest, Banned: true, Reason: "Sorry", Until: s.now + 25})
	for range 3 {
		s.send(world.System, &world.EndBan{Person: guest})
	}
	s.send(admin, &world.Erase{Person: guest, Everything: true})
}

func (s *story) rotations() {
	rotate := func(from, to, endorsement string) world.Command {
		return &world.RotateKey{Rotation: world.Rotation{OldKey: from, NewKey: to, Endorsement: endorsement, SealedKeys: "c2VhbGVk"}}
	}
	s.send(server, rotate("a", "b", "by a"))
	s.send(admin, rotate("a", "a", "by a"), rotate("a", "b", "by a"), rotate("a", "b", "by a"), rotate("a", "c", "by a"), rotate("b", "a", "by b"), rotate("b", "c", ""))
	s.send(world.System, rotate("b", "c", ""))
}

// costs holds where an entry and a list end, which depends on what each command is charged.
func (s *story) costs() {
	s.send(server, &world.Place{Within: targetOf(0).Spot.Key(), Name: "Full", Data: objectOf(65536), ACL: aclOf(256)})
	s.send(server, slices.Repeat([]world.Command{&world.Transfer{Owner: "cy"}}, 30)...)
	s.list(server, slices.Repeat([]world.Command{&world.Edit{Data: `{"b":1}`}, &world.Edit{Name: "Fuller"}}, 140)...)
	s.list(admin, &world.Configure{Patch: world.JSON(`{"player_writes":[` + strings.Repeat(`"acl",`, 90_000) + `"acl"]}`)})
}

func TestTheStoryOfTheNewestFormatLeavesEveryKindOfEvent(t *testing.T) {
	types := map[string]bool{}
	for _, entry := range tellStory(t, Format) {
		for _, leaf := range entry.Leaves {
			event, err := world.Record{Leaf: string(leaf)}.Open()
			must(t, err)
			if types[event.Change.Type()] = true; event.Format != Format {
				t.Fatalf("event %d has format %d", event.Seq, event.Format)
			}
		}
	}
	if got := slices.Sorted(maps.Keys(types)); !slices.Equal(got, world.EventTypes()) {
		t.Errorf("it leaves %q; want %q", got, world.EventTypes())
	}
}
