package projections_test

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"example.com/cadastre/eventlog/world"
)

// A generator makes random requests. Its world is so small that they often meet.
type generator struct {
	*rand.Rand
	words int
}

const (
	testSettings = `{"grid":{"regions":[2,1],"countries":[1,2],"cities":[3,1]},"stats":{"gold":{}},` +
		`"collections":{"note":{"player_writes":true},"notes":{"read":"anyone","player_writes":true}}}`
	// Its runs set, cancel, fire and fail timers, edit a city for another player, and put a record.
	testScript = `
def run(ctx, args):
    if args["do"] == "fail":
        ctx.reject("late", "Too late.")
    if args["do"] == "edit" and ctx.city(args["key"]):
        ctx.edit(args["key"], data = {"by": args["word"]})
    if args["do"] == "put":
        ctx.put("note", "ada/a", {"by": args["word"]})
    if args["do"] == "cancel":
        ctx.cancel(ctx.schedule(3600, "play", args))
    if args["do"] == "wait":
        ctx.schedule(3600, "play", args)
    if args["do"] == "wait often":
        for _ in range(50):
            ctx.schedule(3600, "play", args)
    if args["do"] in ("then edit", "then fail"):
        ctx.schedule(0, "play", dict(args, do = args["do"][5:]))
    return {"word": args["word"], "half": 0.5, "big": 1 << 70, "a": ["<é>\n", None]}
`
)

var (
	testAdmin   = world.Actor{Role: world.RoleAdmin, Name: "test"}
	testPlayers = []world.PlayerID{"ada", "ad", "bo", "zoë"}
)

// testKeys are all maps and spots of that world.
func testKeys() (keys []world.Key) {
	keys = append(keys, world.Key{})
	for i := 0; i < len(keys); i++ {
		if level := keys[i].Level(); level < world.LevelCity {
			size := [...]world.Size{{2, 1}, {1, 2}, {3, 1}}[level]
			for index := range size.Cells() {
				keys = append(keys, keys[i].Child(size.Cell(index)))
			}
		}
	}
	return keys
}

func oneOf[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) player() world.PlayerID { return oneOf(g, testPlayers...) }

func (g *generator) spot() world.Spot {
	return world.Spot{{X: uint8(g.IntN(2))}, {Y: uint8(g.IntN(2))}, {X: uint8(g.IntN(3))}}
}

func (g *generator) word() string {
	g.words++
	return fmt.Sprint("word", g.words)
}

func (g *generator) patch() world.JSON {
	return world.JSON(oneOf(g, "", "null", "{}", `{"a":null}`, `{"a":{"b":1e400}}`, `{"a":{"c":"`+g.word()+`"}}`, `{"d":"`+g.word()+`"}`))
}

func (g *generator) acl() world.ACL {
	return oneOf(g, world.ACL{}, world.ACL{Write: []world.Principal{"*"}}, world.ACL{Read: []world.Principal{"clan"}, Manage: []world.Principal{"*"}})
}

// largeRequests start a leaderboard and erase a player, each with too much work for one step.
// They also leave the kinds of event that random requests seldom or never do.
func largeRequests() (requests []world.Request) {
	reports := &world.Group{}
	for i := range 300 {
		reports.Commands = append(reports.Commands, &world.Report{Player: world.PlayerID(fmt.Sprint("extra", i)), Counters: world.Counters{{Stat: "gold", Value: 1}}})
	}
	commands := []world.Command{reports, &world.Configure{Patch: `{"stats":{"gold":{"leaderboard":true}}}`}, &world.SetBan{Person: world.Person{Player: "ada"}}}
	for range 6 {
		commands = append(commands, &world.Call{Name: "play", Player: "ada", Args: `{"do":"wait often","word":"many"}`})
	}
	notes := &world.Group{}
	for i := range 600 {
		id := world.RecordID{Collection: testRecords[i%len(testRecords)].Collection, Key: fmt.Sprint("many/", i)}
		notes.Commands = append(notes.Commands, &world.PutRecord{RecordID: id, Data: `{"a":"many"}`, SetsOwner: true, Owner: "ada"})
	}
	club := world.Membership{Clan: "club", Player: "extra1"}
	commands = append(commands, notes,
		&world.StoreBatch{Script: world.Script{Name: "spare", Source: testScript}}, &world.RemoveBatch{Name: "spare"},
		&world.FoundClan{Membership: world.Membership{Clan: club.Clan, Player: "extra0"}}, &world.SetMember{Membership: club, In: true}, &world.NameLeader{Membership: club}, &world.SetMember{Membership: club})
	ada := world.Person{Player: "ada"}
	commands = append(commands,
		&world.Configure{Patch: `{"logins":{"id":{"issuer":"https://id.example","audiences":["game"]}}}`},
		&world.LinkLogin{Login: world.Login{Player: "ada", Provider: "id", Identity: strings.Repeat("ab", world.IdentityBytes)}},
		&world.SetName{Person: ada, Name: "Ada", Key: "ada"}, &world.Report{Player: "ada", Counters: world.Counters{{Stat: "gold", Value: 1}}},
		&world.SetBan{Person: ada, Banned: true}, &world.SetBan{Person: ada, Banned: true, Reason: "rude"})
	for _, command := range append(commands, &world.Erase{Person: ada, Everything: true}) {
		requests = append(requests, world.Request{Actor: testAdmin, Command: command})
	}
	return requests
}

func (g *generator) request() world.Request {
	player, target := g.player(), world.Target{Spot: g.spot()}
	request, named := world.Request{Actor: testAdmin}, player
	if g.IntN(3) == 0 {
		request.Actor, named = player.Actor(), ""
	}
	if g.IntN(5) == 0 {
		request.Retry = world.RetryKey{ID: g.word(), Fingerprint: "same"}
	}
	switch n := g.IntN(130); {
	case n >= 100:
		request.Command = g.recordCommand(named != "")
	case n < 14:
		request.Command = &world.Place{Within: target.Spot.Key(), Owner: oneOf(g, named, named, ""), Name: g.word(), Data: g.patch(), ACL: g.acl()}
	case n < 44:
		request.Command = &world.Edit{Target: target, Name: oneOf(g, "", "", "same", g.word()), Data: g.patch(), Private: g.patch()}
	case n < 47:
		request.Command = &world.Remove{Target: target}
	case n < 51:
		request.Command = &world.Transfer{Target: target, Owner: oneOf(g, g.player(), g.player(), "")}
	case n < 55:
		request.Command = &world.SetACL{Target: target, ACL: g.acl()}
	case n < 65:
		counter := world.Counter{Stat: oneOf(g, "gold", "score", "wood"), Value: g.Int64N(1<<58) - 1<<56}
		request.Command = &world.Report{Player: named, Counters: world.Counters{counter}, Client: "tab", N: uint64(g.words)}
	case n < 69:
		request.Command = &world.SetBuddy{Trust: world.Trust{Player: player, Buddy: g.player()}, Listed: g.IntN(3) > 0}
	case n < 71:
		request.Command = &world.FoundClan{Membership: world.Membership{Clan: world.ClanID(player), Player: named}}
	case n < 85:
		founder, guest := oneOf(g, testPlayers[:2]...), oneOf(g, testPlayers[2:]...)
		request.Actor = oneOf(g, founder, guest).Actor()
		request.Command = &world.SetMember{Membership: world.Membership{Clan: world.ClanID(founder), Player: guest}, In: g.IntN(3) > 0}
	case n < 89:
		request.Command = &world.SetBan{Person: world.Person{Player: player}, Banned: g.IntN(4) == 0}
	case n < 90:
		request.Command = &world.Erase{Person: world.Person{Player: player}}
	case n < 92:
		request.Command = &world.Configure{Patch: oneOf[world.JSON](g, `{"stats":{"wood":{"leaderboard":true}}}`, `{"stats":{"wood":null}}`,
			`{"derived":{"ratio":{"of":"gold","per":"score"}}}`, `{"derived":{"ratio":null}}`)}
	case n < 93:
		request.Actor, request.Command = world.System, &world.StartEpoch{Nonce: g.word()}
	default:
		args := fmt.Sprintf(`{"do":%q,"key":%q,"word":%q}`, oneOf(g, "edit", "put", "cancel", "wait", "then edit", "then fail"), target.Spot, g.word())
		request.Command = &world.Call{Name: "play", Player: named, Args: world.JSON(args)}
	}
	return request
}
