package api

import (
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

const defaultLeaderboardLength = 10

var _ = addRoute(get, "/v1/leaderboards/:stat", readers, listRead.honouring("limit"), readLeaderboard)

func readLeaderboard(c *call) (answer, error) {
	limit, err := c.number("limit", defaultLeaderboardLength, 1, maxPageLength)
	if err != nil {
		return answer{}, err
	}
	name := c.param("stat")
	return c.view(func(v *projections.View) (any, error) {
		switch stat, declared := v.Settings().Stats[name]; {
		case !declared:
			return nil, world.Reject(world.UnknownStat, "%.64q is not among the stats in this world's settings", name)
		case !stat.Leaderboard:
			return nil, world.Reject(world.NotFound, `the stat %q has no leaderboard; "leaderboard": true in its settings starts one`, name)
		case v.Filling(name):
			return nil, world.Reject(world.Unavailable, "the leaderboard of %q has just been started, and is still being filled", name)
		}
		entries, _ := firstOf(v.Leaderboard(name), limit)
		return struct {
			Stat    string                `json:"stat"`
			Entries []projections.Ranking `json:"entries"`
		}{name, entries}, nil
	})
}
