package raftnode

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"example.com/cadastre/eventlog/world"
)

type modules = map[string]string

func batch(name, source string) world.Script {
	return world.Script{Name: name, ForPlayers: true, Source: source}
}

// deploy returns what a deploy changed, or the code and detail of its refusal.
func (n *testNode) deploy(t testing.TB, game Game) string {
	t.Helper()
	var done Deployment
	err := persistently(t, func(ctx context.Context) (err error) {
		done, err = n.Deploy(ctx, testAdmin, world.RetryKey{}, game)
		return err
	})
	if refusal := world.AsRejection(err); refusal != nil {
		return fmt.Sprint(refusal.Code, " ", refusal.Detail)
	}
	return fmt.Sprint("settings ", done.SettingsChanged, ", stored ", done.Stored, ", unchanged ", done.Unchanged)
}

func pricedGame() Game {
	return Game{
		Settings: `{"stats":{"gold":{}}}`,
		Batches: []world.Script{
			batch("price", "load('lib/rules.star', 'cost')\ndef run(ctx, args):\n  return cost(args)\n"),
			batch("plain", "callable_by = 'server'\ndef run(ctx, args):\n  return 1\n"),
		},
		Modules: modules{
			"lib/rules.star":  "load('lib/tables.star', 'BASE')\n\ndef cost(level):\n  return BASE // level\n",
			"lib/tables.star": "BASE = 60\n",
			"lib/unused.star": "",
		},
	}
}

func TestADeployStoresOnlyWhatChanged(t *testing.T) {
	leader, followers := splitLeader(t, startCluster(t, 2, steady)...)
	node, game, price := followers[0], pricedGame(), &world.Call{Name: "price", Args: "2"}
	expect(t, "the first deploy", node.deploy(t, game), "settings true, stored [price plain], unchanged []")
	expect(t, "the price", outcome(node.once(t, ada, price)), "30")

	before := node.seq(t, Freshness{Linearizable: true})
	fromWindows := func(source string) string { return "\uFEFF" + strings.ReplaceAll(source, "\n", "\r\n") }
	game.Batches[0].Source, game.Modules["lib/rules.star"] = fromWindows(game.Batches[0].Source), fromWindows(game.Modules["lib/rules.star"])
	game.Modules["lib/unused.star"] = "X = 1"
	expect(t, "the same from Windows", node.deploy(t, game), "settings false, stored [], unchanged [price plain]")
	expect(t, "nothing at all", node.deploy(t, Game{}), "settings false, stored [], unchanged []")
	expect(t, "the newest event", node.seq(t, Freshness{Linearizable: true}), before)

	game.Settings, game.Modules["lib/tables.star"] = "", "BASE = 80\n"
	expect(t, "a change two loads away", node.deploy(t, game), "settings false, stored [price], unchanged [plain]")
	expect(t, "the new price", outcome(node.once(t, ada, price)), "40")
	expect(t, "the modules in history", node.eventsOfType(t, "batch_stored")[0].Change.(*world.BatchStored).Modules,
		`{"lib/rules.star":"load('lib/tables.star', 'BASE')\n\ndef cost(level):\n  return BASE // level\n","lib/tables.star":"BASE = 60\n"}`)

	node.once(t, ada, &world.Call{Name: "price", Args: "0"})
	if want := `price.star:3:14: in run\n  lib/rules.star:4:15: in cost`; !strings.Contains(leader.log.String(), want) {
		t.Errorf("the log lacks %s:\n%s", want, leader.log.String())
	}
	assertAgree(t, leader, node)
}

func TestAFaultyDeployNamesTheFileAndChangesNothing(t *testing.T) {
	node := newNode(t, "n1").launch(t)
	before := node.seq(t, Freshness{})
	module := func(path, source string) func(*Game) { return func(g *Game) { g.Modules[path] = source } }
	added := func(name, source string) func(*Game) {
		return func(g *Game) { g.Batches = append(g.Batches, batch(name, source)) }
	}
	const idle = "def run(ctx, args): pass"
	for want, spoil := range map[string]func(*Game){
		"invalid bad.star:3:10: undefined: golld":                     added("bad", "\uFEFF\r\ndef run(ctx, args):\r\n  return golld\r\n"),
		"invalid bad.star:1:1: the script must define":                added("bad", ""),
		`invalid bad.star:1:6: cannot load "lib/Rules.star": no such`: added("bad", "load('lib/Rules.star', 'cost')"),
		`invalid bad.star:1:6: cannot load "plain.star": a module is`: added("bad", "load('plain.star', 'run')"),
		"invalid bad.star:1:1: load: name cots not found":             added("bad", "load('lib/rules.star', 'cots')"),
		"invalid plain.star:1:1: the game has two":                    added("plain", idle),
		"invalid a/b.star:1:1: the batch's name":                      added("a/b", idle),
		"invalid ...star:1:1: ":                                       added("..", idle),
		"too_large big.star:1:1: the file has":                        added("big", strings.Repeat("#", 257<<10)),
		"invalid lib/unused.star:2:7: floored division":               module("lib/unused.star", "\r\nX = 1 // 0"),
		"invalid lib/unused.star:1:1: the file is not UTF-8":          module("lib/unused.star", "# \xff"),
		"invalid lib/unused.star:1:":                                  module("lib/unused.star", "X = 'x' * (200 << 20)"),
		"invalid lib/../x.star:1:1: a module is":                      module("lib/../x.star", ""),
		`invalid lib/tables.star:1:6: cannot load "lib/rules.star": modules may not load each other in a cycle: ` +
			"lib/rules.star loads lib/tables.star loads lib/rules.star": module("lib/tables.star", "load('lib/rules.star', 'cost')"),
		`invalid settings.json: unknown field "colour"`: func(g *Game) { g.Settings = `{"colour":1}` },
		"too_large each batch is stored with the modules": func(g *Game) {
			g.Modules["lib/tables.star"] += strings.Repeat("#", 250<<10)
			for i := range 25 {
				added(fmt.Sprint(i), g.Batches[0].Source)(g)
			}
		},
	} {
		game := pricedGame()
		spoil(&game)
		if got := node.deploy(t, game); !strings.HasPrefix(got, want) {
			t.Errorf(" got %s\nwant %s", got, want)
		}
	}
	_, err := node.Deploy(t.Context(), world.Actor{Role: world.RoleServer, Name: "game"}, world.RetryKey{}, Game{})
	expect(t, "a server deploys", world.AsRejection(err).Code, world.Forbidden)

	broken := &world.Conditional{IfNoneMatch: world.Versions{Any: true}, Command: script("broken", "golld")}
	expect(t, "a bad script in a list", outcome(node.once(t, testAdmin, &world.Group{Commands: []world.Command{deposit, broken}})), "invalid")
	expect(t, "the newest event", node.seq(t, Freshness{}), before)
}
