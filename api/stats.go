package api

import (
	"net/http"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

const defaultLeaderboardLength = 10

type statsReport struct {
	Player *world.PlayerID `json:"player"`
	Deltas world.Counters  `json:"deltas"`
	Values world.Counters  `json:"values"`
	Client *string         `json:"client"`
	N      *uint64         `json:"n"`
}

func (r *statsReport) command() (world.Command, error) {
	player, err := optionalPlayer(r.Player)
	report := &world.Report{Player: player, Counters: r.Deltas}
	if r.Values != nil {
		report.Counters, report.Absolute = r.Values, true
	}
	switch {
	case err != nil:
	case (r.Deltas == nil) == (r.Values == nil):
		err = world.Reject(world.Invalid, `a report holds either "deltas" or "values"`)
	case (r.Client == nil) != (r.N == nil):
		err = world.Reject(world.Invalid, `"client" and "n" go together`)
	case r.Client != nil:
		report.Client, report.N = *r.Client, *r.N
		err = world.CheckClientName(report.Client)
	}
	return report, err
}

var _ = addRoute(post, "/v1/stats", writers, keyedWrite.advising("player", playerInBody), report)

func report(c *call) (answer, error) {
	var body statsReport
	command, err := then(c.decode(&body), body.command)
	if err != nil {
		return answer{}, err
	}
	return c.write(http.StatusOK, command)
}

var _ = addRoute(get, "/v1/stats", readers, summaryRead.honouring("at "+preconditions), readStats)

func readStats(c *call) (answer, error) {
	if c.query("at") != "" {
		return readPastStats(c)
	}
	page, err := c.store.Stats()
	if err != nil {
		return answer{}, err
	}
	return c.pageAnswer(page, "")
}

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
