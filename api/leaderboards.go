package api

import (
	"cmp"
	"time"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

const defaultLeaderboardLength = 10

type leaderboardView struct {
	Stat    string             `json:"stat"`
	Period  string             `json:"period,omitzero"`
	Entries []leaderboardEntry `json:"entries"`
	Next    string             `json:"next,omitzero"`
}

type leaderboardEntry struct {
	Rank   int            `json:"rank"`
	Player world.PlayerID `json:"player,omitzero"`
	Name   string         `json:"name,omitzero"`
	Clan   world.ClanID   `json:"clan,omitzero"`
	Value  string         `json:"value"`
}

var _ = addRoute(get, "/v1/leaderboards/:stat", readers,
	listRead.honouring(paging+" period of around").advising("player", `"around" finds a player`), readLeaderboard)

func readLeaderboard(c *call) (answer, error) {
	limit, err := c.number("limit", defaultLeaderboardLength, 1, maxPageLength)
	if err != nil {
		return answer{}, err
	}
	query := projections.RankingsQuery{
		Stat: c.param("stat"), Around: c.query("around"), After: c.query("after"), Limit: int(limit), WithPrivate: staff.has(c.actor.Role),
	}
	board, err := c.view(func(v *projections.View) (any, error) {
		now := presentOf(v)
		if err := query.Choose(c.query("period"), c.query("of"), now); err != nil {
			return nil, err
		}
		page, err := v.Rankings(query, now)
		if query.Around != "" && len(page.Lines) == 0 {
			err = cmp.Or[error](err, world.Reject(world.NotFound, "%.64q is not on this leaderboard", query.Around))
		}
		view := leaderboardView{Stat: query.Stat, Period: query.Period.String(), Next: page.Next}
		for _, line := range page.Lines {
			view.Entries = append(view.Entries, leaderboardEntry{line.Rank, line.Player, line.Name, line.Clan, line.Value.String()})
		}
		return view, err
	})
	if err != nil || c.store.Settings().Stats[query.Stat].Private {
		return board, err
	}
	return c.compressed(board), nil
}

// leaderSkew is how far the leader's clock may be ahead of this node's.
const leaderSkew = time.Minute

// presentOf returns the time by this node's clock, since a period begins whether or not an event comes. Log time
// takes its place if it is a little ahead, so that a caller finds their own report. A wrong clock may have left it far ahead.
func presentOf(v *projections.View) world.Time {
	now := world.TimeOf(time.Now())
	if v.Time() > now.Add(leaderSkew) {
		return now
	}
	return max(now, v.Time())
}
