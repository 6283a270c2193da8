package rules_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/vfs"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/rules"
)

// mostEventsInOneRequest is a step's units, and the event that ends an erasure.
const mostEventsInOneRequest = 257

func (g *game) views() *projections.State { return g.store.Writer().State() }

// eventsOf carries out a command that must succeed.
func (g *game) eventsOf(format rules.Format, by world.Actor, command world.Command) []world.Event {
	g.t.Helper()
	result, events := rules.Apply(g.views(), rules.Stamp{Format: format, Time: g.now}, world.Request{Actor: by, Command: command})
	g.store.Writer().Append(events, [32]byte{})
	if result.Rejection != nil {
		g.t.Fatalf("%T was refused: %v", command, result.Rejection)
	}
	return events
}

func (g *game) takeStep() []world.Event {
	g.t.Helper()
	return g.eventsOf(rules.Newest, world.System, &world.Step{})
}

func (g *game) finishSteps() {
	g.t.Helper()
	for g.views().Backlog() != (projections.Backlog{}) {
		if events := g.takeStep(); len(events) == 0 || len(events) > mostEventsInOneRequest {
			g.t.Fatalf("a step made %d events", len(events))
		}
		g.commit()
	}
}

func (g *game) giveCities(owner world.PlayerID, count int, data world.JSON) (last world.Spot) {
	for range count {
		last = g.apply(server, &world.Place{Owner: owner, Name: "Oakford", Data: data}).Key.Spot()
	}
	return last
}

// scriptRun is a run, for a player, of a batch that made the given commands.
func (g *game) scriptRun(player world.PlayerID, commands ...world.Command) *world.RunBatch {
	g.expect("", admin, &world.StoreBatch{Script: world.Script{Name: "any", Source: "pass"}})
	return &world.RunBatch{Call: world.Call{Name: "any", Player: player}, Version: g.views().Batch("any").Version, Commands: commands}
}

func (g *game) giveTimers(player world.PlayerID, count int) {
	for i := range count {
		g.expect("", server, g.scriptRun(player, &world.Schedule{ID: world.TimerID(fmt.Sprint(player, i)), Batch: "any", Args: "{}"}))
	}
}

func (g *game) giveGold(players int) {
	for i := range players {
		g.expect("", server, goldReport(world.PlayerID(fmt.Sprint("p", i)), int64(i%50)))
	}
}

func (g *game) assertRebuildAgrees() {
	g.t.Helper()
	live := g.digest()
	must(g.t, g.store.Rebuild(g.t.Context(), func(world.Seq) {}))
	same(g.t, "the digest after a rebuild", g.digest(), live)
}

func goldReport(player world.PlayerID, delta int64) world.Command {
	return &world.Report{Player: player, Counters: world.Counters{{Stat: "gold", Value: delta}}}
}

func goldBoard(on bool) world.Command {
	return &world.Configure{Patch: world.JSON(fmt.Sprintf(`{"stats":{"gold":{"leaderboard":%t}}}`, on))}
}

func erasureOf(player world.PlayerID) world.Command {
	return &world.Erase{Person: world.Person{Player: player}}
}

// typesOf lists the types of events, each run of one type once.
func typesOf(events []world.Event) string {
	var types []string
	for _, event := range events {
		types = append(types, event.Change.Type())
	}
	return strings.Join(slices.Compact(types), " ")
}

func TestOnlyLargeWorkOfTheNewFormatGoesInSteps(t *testing.T) {
	heavy := world.JSON(`{"a":"` + strings.Repeat("a", 60_000) + `"}`)
	const atOnce = "city_removed timer_cancelled player_erased"
	for _, c := range []struct {
		name                    string
		format                  rules.Format
		cities, timers, players int
		data                    world.JSON
		erasure, start          string
	}{
		{"small", rules.Newest, 255, 1, 256, "", atOnce, "config_changed"},
		{"many cities", rules.Newest, 256, 1, 257, "", "erasure_began", "leaderboard_filled config_changed"},
		{"many timers", rules.Newest, 0, 300, 0, "", "erasure_began", "config_changed"},
		{"heavy cities", rules.Newest, 30, 0, 0, heavy, "erasure_began", "config_changed"},
		{"the first format", rules.First, 300, 300, 300, "", atOnce, "config_changed"},
	} {
		t.Run(c.name, func(t *testing.T) {
			g := &game{t: t, disk: vfs.NewMem(), now: 1}
			g.open()
			defer func() { must(t, g.store.Close()) }()
			g.eventsOf(c.format, world.System, &world.CreateWorld{ID: "test", Settings: `{"stats":{"gold":{}}}`})
			g.giveCities("ada", c.cities, c.data)
			g.giveTimers("ada", c.timers)
			g.giveGold(c.players)
			same(t, "the erasure", typesOf(g.eventsOf(c.format, admin, erasureOf("ada"))), c.erasure)
			same(t, "the start", typesOf(g.eventsOf(c.format, admin, goldBoard(true))), c.start)
			g.finishSteps()
			same(t, "cities", g.views().Player("ada").Cities, 0)
			same(t, "timers", len(slices.Collect(g.views().TimersOf("ada"))), 0)
			same(t, "the ranked", len(slices.Collect(g.views().Leaderboard("gold"))), c.players)
			same(t, "a step with nothing to do", len(g.takeStep()), 0)
		})
	}
}

func TestAGroupSharesOneAllowance(t *testing.T) {
	g := newGame(t, `{"stats":{"gold":{}}}`)
	g.giveGold(200)
	var erasures, changes world.Group
	for i := range 40 {
		owner := world.PlayerID(fmt.Sprint("p", i))
		g.giveCities(owner, 50, "")
		erasures.Commands = append(erasures.Commands, erasureOf(owner))
		changes.Commands = append(changes.Commands, goldBoard(i%2 == 1))
	}
	if events := g.eventsOf(rules.Newest, admin, &erasures); len(events) > mostEventsInOneRequest+len(erasures.Commands) {
		t.Errorf("%d erasures made %d events at once", len(erasures.Commands), len(events))
	}
	g.commit()
	same(t, "starts that were left to steps", strings.Count(typesOf(g.eventsOf(rules.Newest, admin, &changes)), "leaderboard_filled"), 19)
	g.finishSteps()
	same(t, "the cities left", len(slices.Collect(g.views().Cities())), 0)
	same(t, "the ranked", len(slices.Collect(g.views().Leaderboard("gold"))), 200)
}

func TestAnErasureGoesOnFromWhereverItStood(t *testing.T) {
	g := newGame(t, `{}`)
	g.giveCities("ada", 600, "")
	g.giveTimers("ada", 300)
	for _, id := range []world.TimerID{"ada0", "ada99"} {
		g.expect("", world.System, &world.FailTimer{ID: id, Code: world.BatchFailed, Version: g.views().Batch("any").Version})
		same(t, "a failed timer is kept", g.views().KeptTimer(id).Failed(), true)
	}
	g.giveCities("bo", 1, "")
	events := g.eventsOf(rules.Newest, admin, erasureOf("ada"))
	for g.views().Erasing("ada") {
		same(t, "a second erasure", len(g.eventsOf(rules.Newest, admin, erasureOf("ada"))), 0)
		events = append(events, g.takeStep()...)
		g.reopen()
		g.assertRebuildAgrees()
	}
	same(t, "the events", len(events), 1+600+300+1)
	same(t, "the end", g.views().ErasedAt("ada", events[0].Seq), events[len(events)-1].Seq)
	for _, event := range events {
		same(t, "the actor", event.Actor, admin)
	}
	same(t, "the cities left", len(slices.Collect(g.views().Cities())), 1)
	same(t, "the timers left", len(slices.Collect(g.views().TimersOf("ada"))), 0)
	g.expect(world.Forbidden, admin, &world.Step{})
}

func TestNothingIsWrittenByOrForAPlayerWhoIsBeingErased(t *testing.T) {
	g := newGame(t, `{"stats":{"gold":{}}}`)
	ada := world.Actor{Role: world.RolePlayer, Name: "ada"}
	hers, his := world.Target{Spot: g.giveCities("ada", 600, "")}, world.Target{Spot: g.giveCities("bo", 1, "")}
	g.giveTimers("ada", 2)
	g.expect("", world.System, &world.FailTimer{ID: "ada1", Code: world.BatchFailed, Version: g.views().Batch("any").Version})
	g.expect("", server, &world.FoundClan{Membership: world.Membership{Clan: "oaks", Player: "bo"}})
	firing := g.scriptRun("")
	firing.Timer = "ada0"
	g.expect("", admin, erasureOf("ada"))

	before := g.views().Seq()
	g.expect(world.Unavailable, ada, &world.Place{Name: "Again"})
	g.expect(world.Unavailable, ada, goldReport("", 1))
	g.expect(world.Unavailable, world.System, firing)
	g.expect(world.Unavailable, world.System, &world.FailTimer{ID: "ada0", Version: firing.Version})
	g.expect(world.Unavailable, admin, &world.CancelTimer{ID: "ada0"})
	g.expect(world.Unavailable, admin, &world.RetryTimer{ID: "ada1"})
	g.expect(world.Unavailable, server, g.scriptRun("ada"))
	g.expect(world.Unavailable, server, &world.Conditional{Command: &world.Edit{Target: hers, Name: "Again"}})
	for _, command := range []world.Command{
		&world.Place{Owner: "ada", Name: "Again"},
		&world.Edit{Target: hers, Name: "Again"},
		&world.Remove{Target: hers},
		&world.SetACL{Target: hers},
		&world.Transfer{Target: hers, Owner: "bo"},
		&world.Transfer{Target: his, Owner: "ada"},
		goldReport("ada", 1),
		&world.SetBuddy{Trust: world.Trust{Player: "ada", Buddy: "bo"}, Listed: true},
		&world.FoundClan{Membership: world.Membership{Clan: "elms", Player: "ada"}},
		&world.SetMember{Membership: world.Membership{Clan: "oaks", Player: "ada"}, In: true},
	} {
		g.expect(world.Unavailable, server, command)
		g.expect(world.Unavailable, server, &world.Group{Atomic: true, Commands: []world.Command{command}})
		g.expect(world.Stale, server, g.scriptRun("bo", command))
		drafted := rules.Draft(g.views().Fork(), rules.Stamp{Format: rules.Newest, Time: g.now}, world.Call{Name: "any", Player: "bo"}, command)
		same(t, "a script's write", codeOf(drafted), world.Unavailable)
	}
	same(t, "the newest event", g.views().Seq(), before)

	g.expect("", server, &world.Edit{Target: his, Name: "Botown"})
	g.expect("", admin, &world.SetBan{Person: world.Person{Player: "ada"}, Banned: true})
	g.finishSteps()
	g.expect("", server, &world.Transfer{Target: his, Owner: "ada"})
}

func TestAnErasureShowsAStrangerNothingHidden(t *testing.T) {
	g := newGame(t, `{"map_reads":"owners","collections":{"notes":{"player_writes":true}}}`)
	bo, cy := world.PlayerID("bo").Actor(), world.PlayerID("cy").Actor()
	city, note := world.Target{Spot: g.giveCities("ada", 600, "")}, world.RecordID{Collection: "notes", Key: "ada/1"}
	shared := world.ACL{Manage: []world.Principal{"player:bo"}}
	g.expect("", server, &world.SetACL{Target: city, ACL: shared})
	g.expect("", server, &world.PutRecord{RecordID: note, Data: "{}", SetsOwner: true, Owner: "ada", ACL: &shared})
	commands := []world.Command{
		&world.Edit{Target: city, Name: "Again"}, &world.Remove{Target: city},
		&world.PutRecord{RecordID: note, Data: "{}"}, &world.PatchRecord{RecordID: note, Data: "{}"}, &world.DeleteRecord{RecordID: note},
		&world.Conditional{IfNoneMatch: world.Versions{Any: true}, Command: &world.DeleteRecord{RecordID: note}},
	}
	var usual []world.Rejection
	for _, command := range commands {
		usual = append(usual, *g.apply(cy, command).Rejection)
	}
	g.expect("", admin, erasureOf("ada"))
	for i, command := range commands {
		same(t, "a stranger's refusal", *g.apply(cy, command).Rejection, usual[i])
		g.expect(world.Unavailable, bo, command)
	}
}

func TestALeaderboardIsExactWhateverHappensWhileItFills(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			const players = 900
			random, g := rand.New(rand.NewPCG(seed, 0)), newGame(t, `{"stats":{"gold":{}}}`)
			g.giveGold(players)
			g.expect("", admin, goldBoard(true))
			same(t, "it is filling", g.views().Filling("gold"), true)
			for restarts := 2; g.views().Filling("gold"); g.takeStep() {
				for range 100 {
					player := world.PlayerID(fmt.Sprint("p", random.IntN(players+100)))
					g.expect("", server, goldReport(player, random.Int64N(5)-2))
					g.expect("", admin, &world.SetBan{Person: world.Person{Player: player}, Banned: random.IntN(3) == 0})
				}
				if change := random.IntN(4); change < 2 && restarts > 0 {
					restarts--
					g.expect("", admin, []world.Command{goldBoard(false), &world.Configure{Patch: `{"stats":{"gold":null}}`}}[change])
					same(t, "the backlog once it is stopped", g.views().Backlog(), projections.Backlog{})
					g.apply(server, goldReport("p1", 7))
					g.expect("", admin, goldBoard(true))
				} else if change == 2 {
					g.expect("", admin, &world.Configure{Patch: world.JSON(fmt.Sprintf(`{"stats":{"a%d":{}}}`, g.views().Seq()))})
					g.reopen()
				}
				same(t, "what is served meanwhile", len(slices.Collect(g.views().Leaderboard("gold"))), 0)
			}
			g.commit()
			assertGoldIsRanked(t, g.views())
			g.assertRebuildAgrees()
		})
	}
}

func assertGoldIsRanked(t *testing.T, views *projections.State) {
	t.Helper()
	var want []projections.Ranking
	for player := range views.Reporters("") {
		if share := views.Share(player); !views.Player(player).Banned {
			want = append(want, projections.Ranking{Player: player, Value: share.Value("gold")})
		}
	}
	slices.SortStableFunc(want, func(a, b projections.Ranking) int { return cmp.Compare(b.Value, a.Value) })
	got := slices.Collect(views.Leaderboard("gold"))
	for i := range got {
		got[i].Rank = 0
	}
	if len(want) == 0 || !slices.Equal(got, want) {
		t.Fatalf("the leaderboard has %d lines, and differs from the %d that the shares give", len(got), len(want))
	}
}
