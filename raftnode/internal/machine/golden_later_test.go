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
	laterChapters = []func(*story){(*story).keptTimers, (*story).workInSteps, (*story).records, (*story).hiddenCities, (*story).scriptsAndLeaders, (*story).costs}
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

var flo = world.PlayerID("flo").Actor()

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
