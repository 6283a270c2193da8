package drafts

import (
	"cmp"
	"fmt"
	"math/big"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

const defaultLeaderboardLength = 10

// leaderboard notes no read, as every report may change a board. Values are integers, where the route has strings.
func (d *Draft) leaderboard(a struct {
	Stat   string `json:"stat" ctx:"required"`
	Period string `json:"period"`
	Of     string `json:"of"`
	Around string `json:"around"`
	After  string `json:"after"`
	Limit  *int   `json:"limit"`
}) ([]byte, error) {
	query := projections.RankingsQuery{
		Stat: a.Stat, Around: a.Around, After: a.After, Limit: *cmp.Or(a.Limit, new(defaultLeaderboardLength)), WithPrivate: true,
	}
	if query.Limit < 1 || query.Limit > maxPage {
		return nil, fmt.Errorf("limit must be 1 to %d", maxPage)
	}
	if err := query.Choose(a.Period, a.Of, d.Now); err != nil {
		return nil, err
	}
	page, err := d.overlay.Rankings(query, d.Now)
	if err != nil {
		return nil, err
	}
	type entry struct {
		Rank   int            `json:"rank"`
		Player world.PlayerID `json:"player,omitzero"`
		Name   string         `json:"name,omitzero"`
		Clan   world.ClanID   `json:"clan,omitzero"`
		Value  *big.Int       `json:"value"`
	}
	view := struct {
		Stat    string  `json:"stat"`
		Period  string  `json:"period,omitzero"`
		Entries []entry `json:"entries"`
		Next    string  `json:"next,omitzero"`
	}{Stat: a.Stat, Period: query.Period.String(), Next: page.Next}
	for _, line := range page.Lines {
		view.Entries = append(view.Entries, entry(line))
	}
	return answer(view)
}
