package projections_test

import (
	"fmt"
	"math/rand/v2"

	"example.com/cadastre/eventlog/world"
)

// A crowd makes random requests. Its world is so small that they often meet.
type crowd struct {
	*rand.Rand
	words int
}

const (
	crowdSettings = `{"grid":{"regions":[2,1],"countries":[1,2],"cities":[3,1]},"stats":{"gold":{}}}`
	// Its runs set, cancel, fire and fail timers, and edit a city for another player.
	crowdScript = `
def run(ctx, args):
    if args["do"] == "fail":
        ctx.reject("late", "Too late.")
    if args["do"] == "edit" and ctx.city(args["key"]):
        ctx.edit(args["key"], data = {"by": args["word"]})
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
	crowdAdmin   = world.Actor{Role: world.RoleAdmin, Name: "test"}
	crowdPlayers = []world.PlayerID{"ada", "ad", "bo", "zoë"}
)

// crowdKeys are all maps and spots of that world.
func crowdKeys() (keys []world.Key) {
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

func oneOf[T any](c *crowd, choices ...T) T { return choices[c.IntN(len(choices))] }

func (c *crowd) player() world.PlayerID { return oneOf(c, crowdPlayers...) }

func (c *crowd) spot() world.Spot {
	return world.Spot{{X: uint8(c.IntN(2))}, {Y: uint8(c.IntN(2))}, {X: uint8(c.IntN(3))}}
}

func (c *crowd) word() string {
	c.words++
	return fmt.Sprint("word", c.words)
}

func (c *crowd) patch() world.JSON {
	return world.JSON(oneOf(c, "", "null", "{}", `{"a":null}`, `{"a":{"b":1e400}}`, `{"a":{"c":"`+c.word()+`"}}`, `{"d":"`+c.word()+`"}`))
}

func (c *crowd) acl() world.ACL {
	return oneOf(c, world.ACL{}, world.ACL{Write: []world.Principal{"*"}}, world.ACL{Read: []world.Principal{"clan"}, Manage: []world.Principal{"*"}})
}

// largeRequests start a leaderboard and erase a player, each with too much work for one step.
func largeRequests() (requests []world.Request) {
	reports := &world.Group{}
	for i := range 300 {
		reports.Commands = append(reports.Commands, &world.Report{Player: world.PlayerID(fmt.Sprint("extra", i)), Counters: world.Counters{{Stat: "gold", Value: 1}}})
	}
	commands := []world.Command{reports, &world.Configure{Patch: `{"stats":{"gold":{"leaderboard":true}}}`}, &world.SetBan{Person: world.Person{Player: "ada"}}}
	for range 6 {
		commands = append(commands, &world.Call{Name: "play", Player: "ada", Args: `{"do":"wait often","word":"many"}`})
	}
	for _, command := range append(commands, &world.Erase{Person: world.Person{Player: "ada"}}) {
		requests = append(requests, world.Request{Actor: crowdAdmin, Command: command})
	}
	return requests
}

func (c *crowd) request() world.Request {
	player, target := c.player(), world.Target{Spot: c.spot()}
	request, named := world.Request{Actor: crowdAdmin}, player
	if c.IntN(3) == 0 {
		request.Actor, named = player.Actor(), ""
	}
	if c.IntN(5) == 0 {
		request.Retry = world.RetryKey{ID: c.word(), Fingerprint: "same"}
	}
	switch n := c.IntN(100); {
	case n < 14:
		request.Command = &world.Place{Within: target.Spot.Key(), Owner: oneOf(c, named, named, ""), Name: c.word(), Data: c.patch(), ACL: c.acl()}
	case n < 44:
		request.Command = &world.Edit{Target: target, Name: oneOf(c, "", "", "same", c.word()), Data: c.patch(), Private: c.patch()}
	case n < 47:
		request.Command = &world.Remove{Target: target}
	case n < 51:
		request.Command = &world.Transfer{Target: target, Owner: oneOf(c, c.player(), c.player(), "")}
	case n < 55:
		request.Command = &world.SetACL{Target: target, ACL: c.acl()}
	case n < 65:
		counter := world.Counter{Stat: oneOf(c, "gold", "score", "wood"), Value: c.Int64N(1<<58) - 1<<56}
		request.Command = &world.Report{Player: named, Counters: world.Counters{counter}, Client: "tab", N: uint64(c.words)}
	case n < 69:
		request.Command = &world.SetBuddy{Trust: world.Trust{Player: player, Buddy: c.player()}, Listed: c.IntN(3) > 0}
	case n < 71:
		request.Command = &world.FoundClan{Membership: world.Membership{Clan: world.ClanID(player), Player: named}}
	case n < 85:
		founder, guest := oneOf(c, crowdPlayers[:2]...), oneOf(c, crowdPlayers[2:]...)
		request.Actor = oneOf(c, founder, guest).Actor()
		request.Command = &world.SetMember{Membership: world.Membership{Clan: world.ClanID(founder), Player: guest}, In: c.IntN(3) > 0}
	case n < 89:
		request.Command = &world.SetBan{Person: world.Person{Player: player}, Banned: c.IntN(4) == 0}
	case n < 90:
		request.Command = &world.Erase{Person: world.Person{Player: player}}
	case n < 92:
		request.Command = &world.Configure{Patch: oneOf[world.JSON](c, `{"stats":{"wood":{"leaderboard":true}}}`, `{"stats":{"wood":null}}`,
			`{"derived":{"ratio":{"of":"gold","per":"score"}}}`, `{"derived":{"ratio":null}}`)}
	case n < 93:
		request.Actor, request.Command = world.System, &world.StartEpoch{Nonce: c.word()}
	default:
		args := fmt.Sprintf(`{"do":%q,"key":%q,"word":%q}`, oneOf(c, "edit", "cancel", "wait", "then edit", "then fail"), target.Spot, c.word())
		request.Command = &world.Call{Name: "play", Player: named, Args: world.JSON(args)}
	}
	return request
}
