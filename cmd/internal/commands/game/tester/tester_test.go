package tester

import (
	"maps"
	"regexp"
	"strings"
	"testing"
	"time"

	"example.com/cadastre/cmd/internal/commands/game/folder"
	"example.com/cadastre/eventlog/world"
)

var game = folder.Game{
	Settings: folder.Settings{Patch: `{"collections":{"log":{},"notes":{"player_writes":true}}}`},
	Modules:  map[string]string{"lib/rules.star": "def share(n):\n    return 12 // n\n"},
	Batches: []world.Script{
		{Name: "share", ForPlayers: true, Source: "load('lib/rules.star', 'share')\ndef run(ctx, args):\n    print('for', ctx.player)\n    return share(args['n'])\n"},
		{Name: "deny", ForPlayers: true, Source: "def run(ctx, args):\n    ctx.reject('no', 'Not now.')\n"},
		{Name: "peek", ReadOnly: true, Source: "def run(ctx, args):\n    return ctx.put('log', 'k', {}) if args else ctx.player\n"},
		{Name: "roll", Source: "def run(ctx, args):\n    return [ctx.random(1000000000), ctx.place('Map', 'A'), ctx.schedule(1, 'roll')]\n"},
		{Name: "tick", ForPlayers: true, Source: `
def run(ctx, args):
    log = ctx.record("log", "k")
    if "name" in args:
        ctx.put("log", "k", {"ran": (log["data"]["ran"] if log else []) + [[args["name"], ctx.now_ms % 100000]]})
    if "every" in args:
        ctx.schedule(args["every"], "tick", args)`},
	},
}

// report returns what the tests in the given files report.
func report(t *testing.T, options Options, tests map[string]string) (string, Tally) {
	t.Helper()
	g := game
	g.Tests, options.Run = maps.Clone(tests), regexp.MustCompile("")
	if options.Timeout == 0 {
		options.Timeout = 5 * time.Minute
	}
	var out strings.Builder
	tally, err := Run(t.Context(), &g, options, &out)
	if err != nil {
		t.Fatal(err)
	}
	return out.String(), tally
}

func TestWhatATestCanDo(t *testing.T) {
	t.Parallel()
	out, tally := report(t, Options{}, map[string]string{"a_test.star": `
load("lib/rules.star", "share")
SEEN = []

def ran(world):
    return world.record("log", "k")["data"]["ran"]

def test_timers_fire_in_order_at_their_own_times(world):
    world.schedule(2.5, "tick", {"name": "once"})
    world.schedule(1, "tick", {"name": "again", "every": 1})
    world.schedule(1, "tick", {"name": "second"})
    world.advance(3.5)
    assert.eq(ran(world), [["again", 1000], ["second", 1000], ["again", 2000], ["once", 2500], ["again", 3000]])
    assert.eq(world.now_ms % 100000, 3500)
    assert.has(world.timers(), [{"batch": "tick", "due": world.now + 1, "state": "pending", "player": None}])
    SEEN.append(1)

def test_each_test_starts_afresh(world):
    assert.eq((SEEN, world.timers(), world.records("log"), world.now), ([], [], [], 1861920000))

def test_timers_wait_for_a_pause_and_a_ban(world):
    world.schedule(1, "tick", {"name": "banned"}, player = "ada")
    world.schedule(2, "tick", {"name": "paused"})
    world.ban("ada")
    assert.refused("forbidden", world.player("ada").call, "tick")
    world.configure({"paused": True})
    assert.refused("paused", world.player("bo").call, "tick")
    world.advance(5)
    world.configure({"paused": False})
    world.advance(1)
    world.unban("ada")
    world.advance(0)
    assert.eq(ran(world), [["paused", 5000], ["banned", 6000]])

def test_a_ban_ends_at_its_time(world):
    world.schedule(1, "tick", {"name": "banned"}, player = "ada")
    world.schedule(2, "tick", {"name": "before"})
    world.schedule(4, "tick", {"name": "after"})
    world.ban("ada", seconds = 3)
    world.advance(5)
    assert.eq(ran(world), [["before", 2000], ["banned", 3000], ["after", 4000]])

def test_on_erase_runs_first_and_cannot_stop_the_erasure(world):
    world.add_stats({"score": 1}, player = "ada")
    world.configure({"on_erase": "deny"})
    assert.refused("no", world.erase, "ada", everything = True)
    assert.eq(world.stats("ada"), {"score": 0})

def test_a_timer_may_be_expected_to_fail(world):
    world.schedule(1, "deny", player = "ada")
    world.advance(2, may_fail = ["deny"])
    assert.has(world.timers(state = "failed", player = "ada"), [{"code": "no"}])
    assert.eq(world.timers(state = "pending") + world.timers(batch = "tick"), [])

def test_callers_have_their_roles(world):
    assert.eq([world.server().call("peek"), world.admin("ada").call("peek")], [None, "ada"])
    assert.refused("forbidden", world.player("ada").call, "peek")
    assert.refused("batch_failed", world.server().call, "peek", write = True)
    assert.refused("not_found", world.server().call, "absent")
    assert.eq(world.player("ada").call("share", {"n": 4}), share(4))

def test_refusals_are_values(world):
    ada = world.player("ada")
    refused, done = attempt(ada.call, "deny"), attempt(lambda: ada.call("share", n = 6))
    assert.eq([refused.code, refused.detail, refused.result, done.code, done.result], ["no", "Not now.", None, None, 2])
    assert.refused("not_found", world.remove, "Map_0,0_0,0_0,0")

def test_players_write_under_the_settings(world):
    ada, bo = world.player("ada"), world.player("bo")
    key = ada.place("Map", "Oakford", private = {"n": 99999999999999999999})
    assert.refused("forbidden", bo.edit, key, name = "Mine")
    ada.edit(key, data = {"walls": 1})
    assert.has(world.city(key), {"data": {"walls": 1}, "private": {"n": 99999999999999999999}})
    ada.remove(key)
    ada.put("notes", "ada/1", {}, acl = {"read": ["*"]})
    assert.refused("forbidden", bo.delete, "notes", "ada/1")
    ada.delete("notes", "ada/1")
    ada.add_stats({"score": 3})
    assert.eq([ada.cities(), ada.records("notes"), bo.stats("ada")], [[], [], {"score": 3}])

def test_what_a_route_refuses_is_refused(world):
    ada = world.player("ada")
    assert.refused("too_large", ada.call, "tick", padding = "x" * 262144)
    assert.refused("malformed", ada.place, "Mop", "Oakford")
    assert.refused("invalid", ada.edit, ada.place("Map", "Oakford"), name = "")
    assert.refused("malformed", ada.city, "Mop")
    assert.refused("outside_grid", ada.city, "Map_99,99_0,0_0,0")
    assert.refused("invalid", ada.record, "notes", "")
    for bad in [{"limit": 0}, {"limit": 1001}, {"prefix": "x" * 257}]:
        assert.refused("invalid", ada.records, "notes", **bad)

def test_an_erasure_in_steps_is_complete(world):
    for n in range(300):
        world.put("log", str(n), {}, owner = "ada")
    world.erase("ada")
    assert.eq(world.records("log"), [])
`})
	if out != "" || tally != (Tally{Found: 11, Ran: 11}) {
		t.Errorf("%+v\n%s", tally, out)
	}
}

func TestRunsAreTheSameEachTime(t *testing.T) {
	t.Parallel()
	tests := map[string]string{"a_test.star": "def test_a(world):\n    for _ in range(2): print(world.server().call('roll'))\n"}
	first, _ := report(t, Options{Verbose: true}, tests)
	second, _ := report(t, Options{Verbose: true}, tests)
	if rolls := regexp.MustCompile(`\[\d+, "Map`).FindAllString(first, -1); first != second || len(rolls) != 2 || rolls[0] == rolls[1] {
		t.Errorf("one run reports\n%s\nand another\n%s", first, second)
	}
}

func TestHowFailuresRead(t *testing.T) {
	t.Parallel()
	for body, want := range map[string]string{
		`assert.eq(1, "1")`:                            `a_test.star:2: got 1, want "1"`,
		`assert.eq({"a": [1, 2]}, {"a": [1, 3]}, "x")`: `a_test.star:2: x: ["a"][1]: got 2, want 3`,
		`assert.eq({"a": 1, "b": 2}, {"a": 1})`:        `a_test.star:2: got {"a": 1, "b": 2}, want {"a": 1}`,
		`assert.has({"a": 1}, {"b": None})`:            `a_test.star:2: got {"a": 1}, want one with "b": None`,
		`assert.has([{}, {}], [{}])`:                   `a_test.star:2: got [{}, {}], want [{}]`,
		`assert.ne(1, 1)`:                              `a_test.star:2: got 1, want anything else`,
		`assert.true([])`:                              `a_test.star:2: got [], want a true value`,
		`assert.contains([1], 2)`:                      `a_test.star:2: got [1], want it to contain 2`,
		`a = []; a.append(a); assert.eq(a, a)`:         `a_test.star:2: the values are nested too deep to be compared`,
		`assert.refused("no", len, "")`:                `a_test.star:2: got the result 0, want the refusal no`,
		`attempt(lambda: assert.true(0))`:              "a_test.star:2: got 0, want a true value\n    called from a_test.star:2, in test_it",
		`world.cty("Map")`:                             `a_test.star:2: world has no .cty field or method (did you mean .city?)`,
		`world.edit()`:                                 `a_test.star:2: world.edit: missing argument for key`,
		`world.stats("")`:                              `a_test.star:2: world.stats: the player id has 0 characters; it must have 1 to 64`,
		`world.put("lg", "k", {})`:                     `a_test.star:2: world.put was refused: "lg" is not among the collections in this world's settings (unknown_collection)`,
		`world.advance(-1)`:                            `a_test.star:2: advance: seconds is -1; it must be a number from 0 to 315360000`,
		`world.server().call("tick", f = len)`:         `a_test.star:2: call: json.encode: in dict key "f": cannot encode builtin_function_or_method as JSON`,
		`while True: len("")`:                          `a_test.star:2: the test has taken 20 million steps; does it loop for ever?`,

		`world.player("ada").call("share", n = 0)`: `a_test.star:2: ada's call of "share" printed: for ada
a_test.star:2: ada's call of "share" failed
    Traceback (most recent call last):
      share.star:4:17: in run
      lib/rules.star:2:15: in share
    Error: floored division by zero`,

		`assert.refused("busy", world.server().call, "deny")`: `a_test.star:2: got the refusal no, want busy
    the server's call of "deny" was refused: Not now. (no)
    Traceback (most recent call last):
      deny.star:2:15: in run
    Error in ctx.reject: Not now. (no)`,

		`world.schedule(90, "deny"); attempt(world.advance, 100)`: `a_test.star:2: the timer of "deny" at 1m30s was refused: Not now. (no)
    Traceback (most recent call last):
      deny.star:2:15: in run
    Error in ctx.reject: Not now. (no)`,

		`world.server().call("tick", every = 0); world.advance(1)`: `a_test.star:2: 2000 timers in a row had no delay; does "tick" set itself again for ever?`,
	} {
		got, tally := report(t, Options{}, map[string]string{"a_test.star": "def test_it(world):\n    " + body + "\n"})
		if want = "--- FAIL: test_it\n" + indent(want+"\n"); got != want || tally.Failed != 1 {
			t.Errorf("%s reports\n%swant\n%s", body, got, want)
		}
	}
}

func TestBrokenFilesFailAndTheOthersRun(t *testing.T) {
	t.Parallel()
	got, tally := report(t, Options{}, map[string]string{
		"a_test.star": "def test_a(world):\n    nothing\n",
		"b_test.star": "def test_b(world): pass\ndef test_b(world): pass\n",
		"c_test.star": "def test_c(): pass\n",
		"d_test.star": "load('lib/absent.star', 'x')\ndef test_d(world): pass\n",
		"e_test.star": "load('e_test.star', 'x')\ndef test_e(world): pass\n",
		"f_test.star": "def test_f(world): test_f(world)\n",
		"g_test.star": "def test_g(world): pass\n",
	})
	for _, want := range []string{"a_test.star:2:5: undefined: nothing", "b_test.star:2:1: a second test_b", "c_test.star:1:1: a test takes one parameter",
		"d_test.star:1: cannot load lib/absent.star: the folder has no such file", "e_test.star comes to load itself", "f_test.star:1: Starlark stack overflow"} {
		if !strings.Contains(got, want) {
			t.Errorf("the report lacks %q:\n%s", want, got)
		}
	}
	if tally != (Tally{Found: 7, Ran: 7, Failed: 6}) {
		t.Errorf("got %+v", tally)
	}
}

func TestASlowTestIsStopped(t *testing.T) {
	t.Parallel()
	got, _ := report(t, Options{Timeout: 100 * time.Millisecond}, map[string]string{"a_test.star": `
def test_calls(world):
    while True: world.server().call("tick")
def test_timers(world):
    world.server().call("tick", every = 1)
    world.advance(300000000)
`})
	if strings.Count(got, "the test has run for 100ms, which is its --timeout") != 2 {
		t.Error(got)
	}
}
