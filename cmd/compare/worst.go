package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"example.com/cadastre/api/client"
	"example.com/cadastre/eventlog/world"
)

// A worst is the largest or slowest request that a write route takes.
type worst struct {
	name string
	// next makes one more such request, and places whatever it needs.
	next func(context.Context) (request, error)
	// refused marks a request whose cost lies in being turned down.
	refused bool
}

const (
	// spareStats is how many stats a world may have beside the counters and the default one.
	spareStats = world.MaxStats - counters - 1
	// nearlyABody leaves room for some JSON around it in the 256 KiB of most routes.
	nearlyABody = 255 << 10
)

// A batch may make 1,000 writes, of 4 MiB in all.
const busyScript = `
def run(ctx, args):
    text = "a" * args["bytes"]
    for i in range(args["writes"]):
        if args["timers"]:
            ctx.schedule(86400, "busy", {"text": text})
        else:
            ctx.edit(args["key"], data = {"n": i})
`

// allowTheWorst lets players make every kind of write, over the most stats.
func (s *stallTrial) allowTheWorst(ctx context.Context) error {
	_, err := s.expect(ctx, s.asAdmin(http.MethodPatch, "/v1/config", `{"candybox":true,"guest_logins_per_hour":0,
		"player_writes":["place","edit","remove","transfer","acl","social","stats"],"stats":`+object(spareStats, `"s%d":{}`)+`}`))
	if err == nil {
		_, err = s.api.PutBatch(ctx, "busy", busyScript, client.CallableByPlayers)
	}
	if err == nil {
		_, err = s.expect(ctx, s.asAdmin(http.MethodPost, "/v1/clans", `{"id":"oaks","player":"p0"}`))
	}
	return err
}

// list joins so many items, each made of its number. They count down, so that the node must sort them.
func list(count int, item func(n int) string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = item(count - 1 - i)
	}
	return strings.Join(items, ",")
}

func object(members int, format string) string {
	return "{" + list(members, func(n int) string { return fmt.Sprintf(format, n) }) + "}"
}

// crowdedData has as many members as a city's data can, with names that are slow to compare.
func crowdedData(value int) string {
	return "{" + list(7600, func(n int) string { return fmt.Sprintf(`"%c":%d`, 0xE000+n, value) }) + "}"
}

// A caller is a guest or the game's server, acting for a player.
type caller struct {
	Token, Player string
	field         func(name string) string // the member by which a server names the player, with its comma
}

// newGuest logs one in for each request, as the largest take a guest's whole allowance.
func (s *stallTrial) newGuest(ctx context.Context) (caller, error) {
	guest := caller{field: func(string) string { return "" }}
	answer, err := s.expect(ctx, request{method: http.MethodPost, path: "/v1/guests", body: `{"device":"` + rand.Text() + `"}`})
	return guest, cmp.Or(err, json.Unmarshal(answer, &guest))
}

func (s *stallTrial) newServer(context.Context) (caller, error) {
	player := rand.Text()
	return caller{s.lab.tokens.server, player, func(name string) string { return fmt.Sprintf("%q:%q,", name, player) }}, nil
}

func (s *stallTrial) asAdmin(method, path, body string) request {
	return request{method: method, path: path, token: s.lab.tokens.admin, body: body}
}

func (s *stallTrial) freeSpot() string {
	s.nextSpot--
	return spot(s.nextSpot + 1)
}

func (s *stallTrial) worstRequests() []worst {
	text := `"data":` + crowdedData(0) + `,"private":` + crowdedData(0)
	heavyCity := func(ctx context.Context, owner string) (string, error) {
		key := s.freeSpot()
		_, err := s.expect(ctx, s.asAdmin(http.MethodPost, mapsPath+key, `{"name":"Heavy","owner":"`+owner+`",`+text+`}`))
		return key, err
	}
	return slices.Concat(s.worstOfPlayers("a guest's", s.newGuest, text, heavyCity), s.worstOfPlayers("a server's", s.newServer, text, heavyCity),
		s.worstLists(heavyCity), s.worstOfOthers())
}

// A founder places a city of the largest size, and returns its key.
type founder func(ctx context.Context, owner string) (string, error)

func (s *stallTrial) worstOfPlayers(whose string, newCaller func(context.Context) (caller, error), text string, heavyCity founder) (all []worst) {
	// The request's path and body may hold KEY, for a heavy city of the caller's,
	// SPOT for a free one, and PLAYER. OWNER and FOR name the player, if a server calls.
	add := func(name, method, path, body string) {
		all = append(all, worst{name: whose + " " + name, next: func(ctx context.Context) (request, error) {
			by, err := newCaller(ctx)
			var key string
			if err == nil && strings.Contains(path+body, "KEY") {
				key, err = heavyCity(ctx, by.Player)
			}
			fill := strings.NewReplacer("KEY", key, "SPOT", s.freeSpot(), "PLAYER", by.Player, "OWNER", by.field("owner"), "FOR", by.field("player"))
			return request{method: method, path: fill.Replace(path), token: by.Token, body: fill.Replace(body)}, err
		}})
	}
	acl := `{"read":[` + list(world.MaxACLEntries, func(n int) string { return fmt.Sprintf(`"player:%064d"`, n) }) + `]}`
	add("placement", http.MethodPost, mapsPath+"SPOT", `{OWNER"name":"Heavy","acl":`+acl+`,`+text+`}`)
	add("edit of every member", http.MethodPatch, mapsPath+"KEY", `{"data":`+crowdedData(1)+`,"private":`+crowdedData(1)+`}`)
	add("edit with a long name", http.MethodPatch, mapsPath+"KEY", "{\"data\":{\"\ufffd"+strings.Repeat("a", 100_000)+`":null}}`)
	add("transfer", http.MethodPost, mapsPath+"KEY/transfer", `{"owner":"PLAYER"}`)
	add("ACL", http.MethodPut, mapsPath+"KEY/acl", acl)
	add("removal", http.MethodDelete, mapsPath+"KEY", "")
	add("report of every stat", http.MethodPost, "/v1/stats", `{FOR"deltas":`+object(spareStats, `"s%d":4611686018427387904`)+`}`)
	add("buddy", http.MethodPut, "/v1/players/PLAYER/buddies/p0", strings.Repeat(" ", nearlyABody)+"{}")
	add("clan", http.MethodPost, "/v1/clans", `{FOR"id":"PLAYER"}`+strings.Repeat(" ", nearlyABody))
	add("leaving of a clan", http.MethodDelete, "/v1/clans/oaks/members/PLAYER", strings.Repeat(" ", nearlyABody)+"{}")
	add("batch of 1,000 edits", http.MethodPost, "/v1/batches/busy", `{"key":"KEY","writes":COUNT,"bytes":0,"timers":false}`)
	add("batch of 1,000 timers", http.MethodPost, "/v1/batches/busy", `{"writes":COUNT,"bytes":4000,"timers":true}`)
	add("deeply nested body", http.MethodPost, mapsPath+"SPOT", `{OWNER"name":"Deep","data":`+strings.Repeat(`{"b":0,"a":`, 9000)+"0"+strings.Repeat("}", 9001))
	all[len(all)-1].refused = true
	return all
}

func (s *stallTrial) worstLists(heavyCity founder) (all []worst) {
	add := func(name string, command func(key string, n int) string) {
		all = append(all, worst{name: "a list of 1,000 " + name, next: func(ctx context.Context) (request, error) {
			key, err := heavyCity(ctx, "p0")
			commands := list(s.commands, func(n int) string { return command(key, n) })
			return request{method: http.MethodPost, path: "/v1/commands", token: s.lab.tokens.server, body: `{"atomic":true,"commands":[` + commands + `]}`}, err
		}})
	}
	data, deltas := object(440, `"%d":0`), object(spareStats, `"s%d":1000000`)
	add("placements", func(string, int) string {
		return `{"op":"place","key":"` + s.freeSpot() + `","name":"Listed","data":` + data + `}`
	})
	add("edits of a heavy city", func(key string, n int) string {
		return fmt.Sprintf(`{"op":"edit","key":%q,"data":{"%c":%d},"private":{"%[2]c":%[3]d}}`, key, 0xE000+7599, n)
	})
	add("transfers of a heavy city", func(key string, n int) string {
		return fmt.Sprintf(`{"op":"transfer","key":%q,"owner":"p%d"}`, key, n%2)
	})
	add("reports of every stat", func(_ string, n int) string {
		return fmt.Sprintf(`{"op":"stats","player":"p%d","deltas":%s}`, n, deltas)
	})
	return all
}

func (s *stallTrial) worstOfOthers() []worst {
	plain := func(name string, next func(n int) request) worst {
		n := 0
		return worst{name: name, next: func(context.Context) (request, error) {
			n++
			return next(n), nil
		}}
	}
	source := busyScript + "TABLE = [" + strings.Repeat("0,", nearlyABody/2) + "]\n"
	return []worst{
		plain("a guest's login", func(int) request {
			return request{method: http.MethodPost, path: "/v1/guests", body: `{"device":"` + strings.Repeat("a", nearlyABody) + `"}`}
		}),
		{name: "a Candy Box update", refused: true, next: func(context.Context) (request, error) {
			return request{method: http.MethodPost, path: "/update", body: "code=a&" + strings.ReplaceAll(list(9000, func(n int) string { return fmt.Sprintf("s%d=1", n) }), ",", "&")}, nil
		}},
		plain("bans", func(n int) request {
			return s.asAdmin([]string{http.MethodDelete, http.MethodPut}[n%2], "/v1/players/"+largeOwner+"/ban", "")
		}),
		{name: "the largest erasure that takes no steps", next: func(ctx context.Context) (request, error) {
			cities := list(256, func(int) string { return `{"op":"place","key":"` + s.freeSpot() + `","name":"Brief","owner":"squire"}` })
			_, err := s.expect(ctx, s.asAdmin(http.MethodPost, "/v1/commands", `{"commands":[`+cities+`]}`))
			return s.asAdmin(http.MethodPost, "/v1/players/squire/erase", ""), err
		}},
		plain("the largest change of settings", func(n int) request {
			return s.asAdmin(http.MethodPatch, "/v1/config", `{"stats":`+object(spareStats, fmt.Sprintf(`"s%%d":{"min":-%d,"max":9223372036854775807}`, n))+
				`,"derived":`+object(world.MaxStats-1, `"%064d":{"of":"s0","per":"s1"}`)+`}`)
		}),
		plain("storing the largest script", func(n int) request {
			return s.asAdmin(http.MethodPut, "/v1/batches/large", fmt.Sprintf("# %d\n%s", n, source))
		}),
	}
}
