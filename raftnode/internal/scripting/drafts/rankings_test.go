package drafts

import (
	"testing"

	"example.com/cadastre/eventlog/world"
)

func TestAScriptReadsLeaderboards(t *testing.T) {
	pool := newPool(t)
	for body, want := range map[string]string{
		`return ctx.leaderboard("gold", "week", limit=1)["entries"]`:                             `[{"name":"Bo","player":"bo","rank":1,"value":7}]`,
		`return ctx.leaderboard("gold", period="last_week")`:                                     `{"entries":[],"period":"2023-W45","stat":"gold"}`,
		`return ctx.leaderboard("gold", after=ctx.leaderboard("gold", limit=1)["next"])`:         `{"entries":[{"player":"ada","rank":2,"value":5}],"stat":"gold"}`,
		`return ctx.leaderboard("gold", around="cy")["entries"]`:                                 `[]`,
		`ctx.add_stats({"gold": 9}); return ctx.leaderboard("gold", around="ada")["entries"][0]`: `{"player":"ada","rank":1,"value":14}`,

		`ctx.add_stats(values={"gold": (1 << 63) - 1}); return ctx.leaderboard("gold", of="clans")["entries"]`: `[{"clan":"owls","rank":1,"value":9223372036854775814}]`,

		`ctx.leaderboard("gold", "day")`:   "batch_failed",
		`ctx.leaderboard("gold", limit=0)`: "batch_failed",
	} {
		r := newRealm(t, pool)
		r.must(world.System, &world.Configure{Patch: `{"stats":{"gold":{"leaderboard":true,"private":true,"clans":true,"periods":["week"]}}}`})
		r.must(ada.Actor(), &world.Report{Counters: world.Counters{{Stat: "gold", Value: 5}}})
		r.must(bo.Actor(), &world.Report{Counters: world.Counters{{Stat: "gold", Value: 7}}})
		r.must(bo.Actor(), &world.SetName{Person: world.Person{Player: bo}, Name: "Bo", Key: "bo"})
		if got := r.commit(r.draft(body)); got != want {
			t.Errorf("%s\ngave %s\nwant %s", body, got, want)
		}
	}
}
