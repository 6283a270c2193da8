package drafts

import (
	"context"
	"slices"
	"strings"
	"testing"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/rules"
	"example.com/cadastre/raftnode/internal/scripting/scripts"
)

const (
	now world.Time = 1_700_000_000_000

	oak, elm, free = "Map_0,0_0,0_0,0", "Map_0,0_0,0_1,0", "Map_1,0_0,0_0,0"
	ada, bo, cy    = world.PlayerID("ada"), world.PlayerID("bo"), world.PlayerID("cy")
)

// A realm is a small world in memory: ada holds oak, which her clan may read, and bo holds elm.
type realm struct {
	*testing.T
	pool   *scripts.Pool
	state  *projections.State
	format rules.Format
}

func newPool(t *testing.T) *scripts.Pool {
	pool := scripts.NewPool(Methods())
	t.Cleanup(func() {
		ended, cancel := context.WithCancel(context.Background())
		cancel()
		pool.Tend(ended)
	})
	return pool
}

func newRealm(t *testing.T, pool *scripts.Pool) realm {
	r := realm{t, pool, projections.NewState(), rules.Newest}
	r.must(world.System, &world.CreateWorld{ID: "test",
		Settings: `{"grid":{"cities":[2,1],"countries":[1,1],"regions":[2,1]},"stats":{"gold":{"min":0}},"collections":{"offers":{}}}`})
	r.must(ada.Actor(), &world.Place{Within: spot(oak).Key(), Name: "Oak", Data: `{"gold":5,"rate":0.10}`, Private: `{"plan":"secret"}`,
		ACL: world.ACL{Read: []world.Principal{world.OwnersClan}}})
	r.must(bo.Actor(), &world.Place{Within: spot(elm).Key(), Name: "Elm"})
	r.must(ada.Actor(), &world.FoundClan{Membership: world.Membership{Clan: "owls"}})
	r.must(ada.Actor(), joins(bo))
	r.must(bo.Actor(), joins(bo))
	return r
}

func joins(player world.PlayerID) world.Command {
	return &world.SetMember{Membership: world.Membership{Clan: "owls", Player: player}, In: true}
}

func spot(key string) world.Spot {
	parsed, _ := world.ParseSpot(key)
	return parsed
}

func (r realm) apply(by world.Actor, command world.Command) world.Result {
	result, _ := rules.Apply(r.state, rules.Stamp{Format: rules.Newest, Time: now}, world.Request{Actor: by, Command: command})
	return result
}

func (r realm) must(by world.Actor, command world.Command) {
	r.Helper()
	if result := r.apply(by, command); result.Rejection != nil {
		r.Fatal(result.Rejection)
	}
}

// draft runs the body of a function run for ada. Its arguments name oak, which so goes ahead.
func (r realm) draft(body string) (draft *Draft) {
	r.Helper()
	source := "OAK, ELM, FREE = '" + oak + "', '" + elm + "', '" + free + "'\ndef run(ctx, args):\n  " + body
	r.must(world.System, &world.StoreBatch{Script: world.Script{Name: "test", ForPlayers: true, Source: source}})
	err := r.pool.Lend(r.Context(), "test", func(worker *scripts.Worker) error {
		draft = Make(worker, r.state, Run{Batch: r.state.Batch("test"), Player: ada, Args: `["` + oak + `"]`, Now: now, Format: r.format})
		return nil
	})
	if err != nil {
		r.Fatal(err)
	}
	return draft
}

// commit returns the batch's result, or the code of its rejection.
func (r realm) commit(draft *Draft) string {
	result := r.apply(ada.Actor(), draft.Command(""))
	if result.Rejection != nil {
		return string(result.Rejection.Code)
	}
	return string(result.Value)
}

func TestCtx(t *testing.T) {
	pool := newPool(t)
	for body, want := range map[string]string{
		`return ctx.city(OAK)`: `{"acl":{"manage":[],"read":["clan"],"write":[]},"data":{"gold":5,"rate":0.10},"key":"` + oak +
			`","level":"city","name":"Oak","owner":"ada","position":{"x":0,"y":0},"private":{"plan":"secret"},"version":2}`,
		`return [ctx.city(k) for k in (FREE, "Map", "junk", "Map_9,9_9,9_9,9")]`:                                `[null,null,null,null]`,
		`return [ctx.map("Map")["free"], ctx.map(ELM)["name"], ctx.map("Map_5,5")]`:                             `[2,"Elm",null]`,
		`return [ctx.cities(), ctx.cities("cy"), ctx.cities(after=OAK), ctx.cities(limit=0)]`:                   `[["` + oak + `"],[],[],[]]`,
		`return [ctx.clan(), ctx.clan("none"), ctx.clan(player="cy")]`:                                          `[{"id":"owls","leader":"ada","members":["ada","bo"],"size":2},null,null]`,
		`return ctx.clan("owls", after=ctx.clan(limit=1)["next"])["members"]`:                                   `["bo"]`,
		`return [ctx.can(OAK, "manage"), ctx.can(OAK, "read", "bo"), ctx.can(OAK, "write", "bo")]`:              `[true,true,false]`,
		`return [ctx.can(OAK, "read", "cy"), ctx.can(FREE, "read"), ctx.can("junk", "read")]`:                   `[false,false,false]`,
		`ctx.edit(OAK, data={"gold": None, "x": 1}); return ctx.city(OAK)["data"]`:                              `{"rate":0.10,"x":1}`,
		`ctx.edit(ELM, "Ash", private=ctx.city(OAK)["data"]); return ctx.city(ELM)["private"]`:                  `{"gold":5,"rate":0.10}`,
		`k = ctx.place("Map", "New", owner="ada"); return [ctx.cities()[1] == k, ctx.map("Map")["free"]]`:       `[true,1]`,
		`return ctx.city(ctx.place(FREE, "Ruin", acl={"read": ["*"]}))["owner"]`:                                `null`,
		`ctx.remove(OAK); return [ctx.city(OAK), ctx.cities()]`:                                                 `[null,[]]`,
		`ctx.transfer(ELM, "ada"); ctx.transfer(OAK, None); return ctx.cities()`:                                `["` + elm + `"]`,
		`ctx.set_acl(ELM, write=["player:cy"]); return ctx.can(ELM, "write", "cy")`:                             `true`,
		`ctx.add_stats({"gold": 3}); ctx.add_stats(values={"score": 2}); return ctx.stats("ada")`:               `{"gold":3,"score":2}`,
		`[ctx.add_stats({"gold": (1 << 63) - 1}, p) for p in ("a", "b")]; return ctx.stats()["totals"]["gold"]`: `18446744073709551614`,
		`t = ctx.schedule(1.1, "test"); return [ctx.cancel(t), ctx.cancel(t), ctx.cancel("")]`:                  `[true,false,false]`,
		`ids = [ctx.schedule(0, "test") for _ in range(99)]; return ids == sorted(set(ids))`:                    `true`,

		`ctx.add_member("owls", "cy"); ctx.expel("owls", "bo"); ctx.expel("owls", "dee"); return ctx.clan()["members"]`: `["ada","cy"]`,
		`ctx.name_leader("owls", "bo"); return ctx.clan()["leader"]`:                                                    `"bo"`,
		`ctx.expel("owls"); ctx.found_clan("bats"); return [ctx.clan()["id"], ctx.clan("owls")["leader"]]`:              `["bats","bo"]`,
		`ctx.found_clan("bats", leader="cy"); return ctx.clan("bats")["members"]`:                                       `["cy"]`,

		`ctx.found_clan("bats")`:                                      "invalid",
		`ctx.found_clan("a/b", "cy")`:                                 "invalid",
		`ctx.add_member("bats", "cy")`:                                "not_found",
		`ctx.name_leader("owls", "cy")`:                               "invalid",
		`ctx.schedule(1, "test", player="a/b")`:                       "invalid",
		`ctx.edit(OAK, "X"); ctx.reject("too_poor")`:                  "too_poor",
		`ctx.edit(OAK, "X"); ctx.place(ELM, "X")`:                     "spot_taken",
		`ctx.place("Map_0,0", "X")`:                                   "map_full",
		`ctx.place("Map_5,5", "X")`:                                   "outside_grid",
		`ctx.edit(FREE, "X")`:                                         "not_found",
		`ctx.edit("junk", "X")`:                                       "malformed",
		`ctx.edit(OAK, "")`:                                           "invalid",
		`ctx.edit(OAK, data=[1])`:                                     "invalid",
		`ctx.edit(OAK, data={"a": "x" * 70000})`:                      "too_large",
		`ctx.add_stats({"gold": -1})`:                                 "out_of_bounds",
		`ctx.add_stats({"mana": 1})`:                                  "unknown_stat",
		`ctx.schedule(1, "missing")`:                                  "not_found",
		`ctx.schedule(1e9, "test")`:                                   "batch_failed",
		`ctx.schedule("1", "test")`:                                   "batch_failed",
		`ctx.add_stats()`:                                             "batch_failed",
		`ctx.city(7)`:                                                 "batch_failed",
		`ctx.can(OAK, "own")`:                                         "batch_failed",
		`ctx.reject("")`:                                              "batch_failed",
		`ctx.edit(OAK, "X"); return 1 // 0`:                           "batch_failed",
		`[ctx.edit(OAK, "X") for _ in range(1001)]`:                   "batch_failed",
		`[ctx.stats("p%d" % i) for i in range(2001)]`:                 "batch_failed",
		`[ctx.schedule(1, "test", ["x" * 60000]) for _ in range(80)]`: "batch_failed",
	} {
		r := newRealm(t, pool)
		draft := r.draft(body)
		before := r.state.Seq()
		if got := r.commit(draft); got != want {
			t.Errorf("%s\n got %s (%v)\nwant %s", body, got, draft.Failure, want)
		}
		if draft.Failure != nil && r.state.Seq() != before {
			t.Errorf("%s left an event", body)
		}
	}
}

func TestWhatMakesADraftStale(t *testing.T) {
	editOak := &world.Edit{Target: world.Target{Spot: spot(oak)}, Data: `{"gold":6}`}
	placeFree := &world.Place{Within: spot(free).Key(), Name: "New", Owner: ada}
	report := &world.Report{Player: ada, Counters: world.Counters{{Stat: "gold", Value: 1}}}
	leaves := &world.SetMember{Membership: world.Membership{Clan: "owls", Player: bo}}
	pool := newPool(t)
	for _, c := range []struct {
		body      string
		meanwhile world.Command
		stale     bool
	}{
		{`ctx.city(OAK)`, editOak, true},
		{`ctx.city(ELM)`, editOak, false},
		{`ctx.edit(OAK, "X")`, editOak, false},
		{`ctx.edit(OAK, "X"); ctx.city(OAK)`, editOak, true},
		{`ctx.city(OAK); ctx.reject("no")`, editOak, true},
		{`ctx.map(OAK)`, editOak, true},
		{`ctx.city(FREE)`, placeFree, true},
		{`ctx.place(FREE, "X")`, placeFree, true},
		{`ctx.remove(FREE)`, placeFree, true},
		{`ctx.cities()`, placeFree, true},
		{`ctx.map("Map")`, placeFree, false},
		{`ctx.stats("ada")`, report, true},
		{`ctx.stats(); ctx.add_stats({"gold": 1})`, report, false},
		{`ctx.stats("ada")`, &world.Configure{Patch: `{"stats":{"mana":{}}}`}, true},
		{`ctx.clan("owls")`, leaves, true},
		{`ctx.clan(player="bo")`, leaves, true},
		{`ctx.found_clan("bats", "bo")`, leaves, true},
		{`ctx.clan("owls")["size"] < 3 and ctx.add_member("owls", "dee")`, joins(cy), true},
		{`ctx.add_member("owls", "dee")`, joins(cy), false},
		{`ctx.can(OAK, "read", "bo")`, leaves, true},
		{`ctx.can(OAK, "read", "cy")`, &world.SetBuddy{Trust: world.Trust{Player: ada, Buddy: cy}, Listed: true}, true},
		{`pass`, &world.StoreBatch{Script: world.Script{Name: "test", ForPlayers: true, Source: "newer"}}, true},
	} {
		r := newRealm(t, pool)
		draft := r.draft(c.body)
		r.must(world.System, c.meanwhile)
		if got := r.commit(draft); (got == string(world.Stale)) != c.stale {
			t.Errorf("%s, and meanwhile %T: %s", c.body, c.meanwhile, got)
		}
	}
}

func TestARefusalQuotesNothingThatTheScriptRead(t *testing.T) {
	pool := newPool(t)
	for _, use := range []string{"fail", "int", "ctx.remove", "(lambda s: ctx.add_stats({s: 1}))", "(lambda s: ctx.schedule(1, s))"} {
		draft := newRealm(t, pool).draft(use + `(ctx.city(OAK)["private"]["plan"])`)
		if detail := draft.Refusal().Detail; strings.Contains(detail, "secret") || !strings.Contains(draft.Failure.Summary, "secret") {
			t.Errorf("%s: the player gets %q, and the operator %q", use, detail, draft.Failure.Summary)
		}
	}
}

func TestADelayIsNeverCutShort(t *testing.T) {
	pool := newPool(t)
	for seconds, want := range map[string]int64{"0": 0, "-1": 0, "-1e30": 0, "60": 60_000, "1.1": 1100, "0.0001": 1} {
		draft := newRealm(t, pool).draft(`ctx.schedule(` + seconds + `, "test")`)
		if got := draft.Commands[0].(*world.Schedule).DelayMillis; got != want {
			t.Errorf("%s s is %d ms, want %d", seconds, got, want)
		}
	}
}

func TestATimerCountsForThePlayerItNames(t *testing.T) {
	r := newRealm(t, newPool(t))
	r.must(world.System, &world.Configure{Patch: `{"max_timers_per_player":1}`})
	if got := r.commit(r.draft(`[ctx.schedule(1, "test", player=p) for p in (None, "bo", "", "")]`)); got != "null" {
		t.Fatal(got)
	}
	var players []world.PlayerID
	for timer := range r.state.Timers(world.Timer{}) {
		players = append(players, timer.Player)
	}
	if !slices.Equal(players, []world.PlayerID{ada, bo, "", ""}) {
		t.Errorf("the timers are for %q", players)
	}
	refusal := r.draft(`ctx.schedule(1, "test", player="cy"); ctx.schedule(1, "test", player="bo")`).Refusal()
	if refusal.Code != world.TimerLimit || strings.Contains(refusal.Detail, `"bo"`) {
		t.Errorf("ada is told %v", refusal)
	}
}

// A node of the first release must be able to decide whatever is proposed while it is a member.
func TestADraftInTheFirstFormatHoldsNothingNewer(t *testing.T) {
	pool := newPool(t)
	for body, want := range map[string]world.Code{
		`ctx.name_leader("owls", "bo")`:        world.Unavailable,
		`ctx.schedule(1, "test", player="bo")`: world.Unavailable,
		`ctx.put("notes", "k", {})`:            world.UnknownCollection,
		`ctx.record("notes", "k")`:             world.UnknownCollection,
		`ctx.records("notes")`:                 world.UnknownCollection,
		`ctx.cancel(ctx.schedule(1, "test", player="ada")); ctx.reject("fine")`: "fine",
	} {
		r := newRealm(t, pool)
		r.format = rules.First
		draft := r.draft(body)
		if got := draft.Refusal().Code; got != want || slices.ContainsFunc(draft.Reads, func(read world.Read) bool { return read.Kind > world.ReadSettings }) {
			t.Errorf("%s gives %s, and reads %v", body, got, draft.Reads)
		}
	}
}

func TestALeaderboardShowsTheRunsOwnWrites(t *testing.T) {
	r := newRealm(t, newPool(t))
	r.must(world.System, &world.Configure{Patch: `{"stats":{"fame":{"leaderboard":true}}}`})
	draft := r.draft(`ctx.add_stats({"fame": 2}); ctx.add_stats({"fame": 5}, "bo"); return ctx.leaderboard("fame")["entries"]`)
	if got := r.commit(draft); got != `[{"player":"bo","rank":1,"value":5},{"player":"ada","rank":2,"value":2}]` || len(draft.Reads) > 0 {
		t.Errorf("got %s (%v), having read %v", got, draft.Failure, draft.Reads)
	}
}
