package compat

import (
	"fmt"
	"strings"
	"testing"

	"example.com/cadastre/cmd/internal/tests/harness"
)

// storySettings, with those of the sequel, leave nothing at its default, so that a setting which is misread shows.
const storySettings = `{
	"grid": {"regions": [2, 1], "countries": [1, 2], "cities": [4, 3]},
	"max_cities_per_player": 3, "player_writes": ["place", "edit", "remove", "transfer", "acl", "social", "stats"],
	"writes_per_second": 1000.5, "guest_logins_per_hour": 7, "tokens_not_before": "2020-01-31T12:00:00Z",
	"anonymous_reads": false, "guests": false, "candybox": true, "update_interval": 0.25,
	"stats": {"gold": {"leaderboard": true, "min": -5, "max": 9000, "max_per_second": 100.5}, "renown": {"server_only": true}},
	"derived": {"gold for renown": {"of": "gold", "per": "renown"}}
}`

// storyScript uses each kind of read, and leaves a timer that fires, one that fails and one that waits.
const storyScript = `
def run(ctx, args):
    if args.get("cancel"):
        return ctx.cancel(args["cancel"])
    if args.get("fail"):
        ctx.reject("too_late", "The gate is shut.")
    if ctx.timer:
        return ctx.add_stats({"renown": 1})
    city = ctx.city(ctx.cities()[0])
    ctx.edit(city["key"], data = {"gold": ctx.stats(ctx.player)["gold"], "clan": ctx.clan()["id"]})
    ctx.cancel(ctx.schedule(60, "march", {}))
    ctx.schedule(0, "march", {})
    ctx.schedule(0.001, "march", {"fail": True})
    return ctx.schedule(3650 * 86400, "march", {"to": "the sea"})
`

// story causes every kind of event that a request of entry format 1 can. A line is
// WHO METHOD PATH BODY; # stands for a digit, so that one world can see it twice.
const story = `
admin PATCH /v1/config {"guest_logins_per_hour":1#}
ada#  POST /v1/clans {"id":"oaks#"}
ada#  PUT /v1/clans/oaks#/members/bo#
bo#   PUT /v1/clans/oaks#/members/bo#
ada#  PUT /v1/clans/oaks#/members/cy#
cy#   DELETE /v1/clans/oaks#/members/cy#
ada#  PUT /v1/clans/oaks#/members/di#
di#   PUT /v1/clans/oaks#/members/di#
ada#  DELETE /v1/clans/oaks#/members/di#
ada#  PUT /v1/clans/oaks#/members/ed#
bo#   PUT /v1/players/bo#/buddies/ada#
bo#   PUT /v1/players/bo#/buddies/cy#
bo#   DELETE /v1/players/bo#/buddies/cy#
ada#  POST /v1/maps/Map_#,0_0,0_1,1 {"name":"Åkerby 城","data":{"walls":2,"seed":123456789012345678901234567890.5},"private":{"troops":40},"acl":{"read":["clan"]}}
ada#  PATCH /v1/maps/Map_#,0_0,0_1,1 {"name":"Oakford","data":{"walls":null,"moat":[1]},"private":{"troops":41}}
ada#  PUT /v1/maps/Map_#,0_0,0_1,1/acl {"read":["*"],"write":["buddies","clan:oaks#"],"manage":["player:bo#"]}
ada#  POST /v1/maps/Map_#,0_0,0_2,1 {"name":"Gift","data":{"ribbon":true}}
ada#  POST /v1/maps/Map_#,0_0,0_2,1/transfer {"owner":"bo#"}
ada#  POST /v1/maps/Map_#,0_0,0_3,2 {"name":"Camp"}
ada#  DELETE /v1/maps/Map_#,0_0,0_3,2
ada#  POST /v1/stats {"deltas":{"score":9223372036854775807,"gold":70},"client":"tab","n":3}
bo#   POST /v1/stats {"values":{"score":9223372036854775807,"gold":-2}}
cy#   POST /v1/stats {"deltas":{"gold":9}}
admin PUT /v1/players/bo#/ban
admin DELETE /v1/players/bo#/ban
admin PUT /v1/players/cy#/ban
admin POST /v1/commands {"commands":[{"op":"place","key":"Map_#,0_0,1","name":"Ruin"},{"op":"stats","player":"cy#","deltas":{"gold":1}},{"op":"fly"},{"op":"stats","deltas":{"renown":3}}]}
di#   POST /v1/maps/Map_#,0_0,0_0,2 {"name":"Forgotten","private":{"diary":"dear"}}
admin POST /v1/players/di#/erase
`

// sequel does what only entry format 2 can. The words in capitals are filled in by tellSequel.
const sequel = `
admin PATCH /v1/config {"max_timers_per_player":2#}
admin POST /v1/timers/FAILED/retry
admin DELETE /v1/players/bo#/ban
ada#  POST /v1/stats {"values":{"gold":70},"client":"tab","n":5}
admin POST /v1/commands {"commands":[CITIES]}
admin POST /v1/players/hoarder#/erase
admin PATCH /v1/config {"stats":{STATS}}
admin POST /v1/commands {"commands":[REPORTS]}
admin PATCH /v1/config {"stats":{BOARDS}}
`

// storyViews are the reads whose answers a fixture keeps.
const storyViews = `/v1/config /v1/stats /v1/stats?at=30 /v1/leaderboards/score /v1/leaderboards/gold /v1/batches/march
/v1/maps/Map /v1/maps/Map_#,0 /v1/maps/Map_#,0_0,0 /v1/maps/Map_#,0_0,1 /v1/maps/Map_#,0_0,0_1,1 /v1/maps/Map_#,0_0,0_2,1
/v1/maps/Map_0,0_0,0?at=30 /v1/area?x=0&y=0&width=8&height=6 /v1/clans/oaks# /v1/players/bo#/buddies
/v1/players/ada# /v1/players/bo# /v1/players/cy# /v1/players/di# /v1/events?player=di#&limit=5 /v1/events?key=Map_#,0_0,0_1,1&limit=3
/v1/proofs/inclusion?seq=7&size=50 /v1/proofs/consistency?from=7&to=50
/v1/timers?state=pending /v1/timers?state=failed /v1/players/hoarder# /v1/leaderboards/deed#_1?limit=5`

// tell plays the story, and returns the id of the timer that it leaves waiting.
func tell(t *testing.T, node *harness.Node, digit string) (timer string) {
	play(t, node, story, digit)
	ask(t, node, harness.AdminToken(t), "PUT", "/v1/batches/march?callable_by=players", storyScript)
	run := decode[struct{ Result string }](t, ask(t, node, harness.Token(t, "--player", "ada"+digit), "POST", "/v1/batches/march", ""))
	awaitFailures(t, node, digit, 1)
	return run.Result
}

// tellSequel follows tell. It leaves a timer that has failed twice, and the world paused.
func tellSequel(t *testing.T, node *harness.Node, digit string) {
	failed := decode[struct{ Timers []struct{ ID string } }](t, read(t, node, "/v1/timers?state=failed&player=ada"+digit)).Timers
	if len(failed) != 1 {
		t.Fatalf("the story left these failed timers: %v", failed)
	}
	list := func(count int, item string) string {
		items := make([]string, count)
		for i := range items {
			items[i] = strings.ReplaceAll(item, "$", fmt.Sprint(i+1))
		}
		return strings.Join(items, ",")
	}
	// Steps begin where one entry would have too much to do. Large cities and several leaderboards get there with few events.
	hoard := fmt.Sprintf(`{"hoard":%q}`, strings.Repeat("o", 65_000))
	play(t, node, strings.NewReplacer(
		"FAILED", failed[0].ID,
		"CITIES", list(10, `{"op":"place","key":"Map_#,0_0,1","name":"Vault $","owner":"hoarder#","data":`+hoard+`,"private":`+hoard+`}`),
		"STATS", list(8, `"deed#_$":{}`),
		"REPORTS", list(40, `{"op":"stats","player":"squire$","deltas":{"deed#_1":$}}`),
		"BOARDS", list(8, `"deed#_$":{"leaderboard":true}`),
	).Replace(sequel), digit)
	awaitFailures(t, node, digit, 2)
	play(t, node, `admin PATCH /v1/config {"paused":true}`, digit)
}

func play(t *testing.T, node *harness.Node, lines, digit string) {
	tokens := map[string]string{"admin": harness.AdminToken(t)}
	for line := range strings.Lines(strings.ReplaceAll(strings.TrimSpace(lines), "#", digit)) {
		words := strings.Fields(line)
		if tokens[words[0]] == "" {
			tokens[words[0]] = harness.Token(t, "--player", words[0])
		}
		ask(t, node, tokens[words[0]], words[1], words[2], strings.Join(words[3:], " "))
	}
}

func awaitFailures(t *testing.T, node *harness.Node, digit string, count int) {
	harness.Until(t, "the timers have run", func() bool {
		return strings.Count(read(t, node, "/v1/events?type=timer_failed&player=ada"+digit), "too_late") == count
	})
}
