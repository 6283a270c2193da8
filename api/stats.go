package api

import (
	"net/http"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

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
	read, variant := (*projections.Store).Stats, ""
	if staff.has(c.actor.Role) {
		read, variant = (*projections.Store).StatsWithPrivate, "-private"
	}
	page, err := read(c.store)
	if err != nil {
		return answer{}, err
	}
	c.meta.variesByCaller = true
	return c.compressedPage(page, variant)
}
