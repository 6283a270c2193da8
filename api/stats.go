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
	player, err := named(r.Player)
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

func (s *Server) report(c *call) error {
	var body statsReport
	command, err := then(c.decode(&body), body.command)
	if err != nil {
		return err
	}
	return s.write(c, http.StatusOK, command)
}

func (s *Server) readStats(c *call) error {
	if c.query("at") != "" {
		return s.readPastStats(c)
	}
	page, err := c.store.Stats()
	if err != nil {
		return err
	}
	return c.sendPage(page, "")
}

func (s *Server) readLeaderboard(c *call) error {
	limit, err := c.number("limit", defaultLeaderboardLength, 1, maxPageLength)
	if err != nil {
		return err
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
