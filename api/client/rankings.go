package client

import (
	"context"
	"iter"
	"strconv"
	"time"
)

// A RankingsQuery picks one of a stat's leaderboards, and a page of it. The zero query is the ten best players.
type RankingsQuery struct {
	// Period ranks gains in place of values. It is "day", "week" or "month" for the present
	// one, "last_week" and so on for the one before, or a name such as "2030-W20".
	Period string
	Clans  bool   // ranks the sums of the clans' present members
	Around string // a player or a clan, to stand in the middle of the page
	After  string // the Next of the page before
	Limit  int    // of the entries on a page; 0 is the node's default
}

// Rankings are a page of a leaderboard.
type Rankings struct {
	Period  string         `json:"period"` // its name, such as "2030-W20"; empty for all time
	Entries []RankingEntry `json:"entries"`
	Next    string         `json:"next"` // empty at the end of the board
}

// A RankingEntry is a player or a clan on a leaderboard. Equal values share a rank.
type RankingEntry struct {
	Rank   int    `json:"rank"`
	Player string `json:"player,omitzero"`
	Name   string `json:"name,omitzero"` // the player's display name, if they have one
	Clan   string `json:"clan,omitzero"`
	Value  Total  `json:"value"`
}

// Rankings reads a page of a leaderboard. An Around that is not on the board gives [ErrNotFound].
func (c *Client) Rankings(ctx context.Context, stat string, q RankingsQuery, options ...CallOption) (Rankings, error) {
	query := queryOf(map[string]string{"period": q.Period, "around": q.Around, "after": q.After})
	if q.Clans {
		query.Set("of", "clans")
	}
	if q.Limit != 0 {
		query.Set("limit", strconv.Itoa(q.Limit))
	}
	return call[Rankings](ctx, c, newRead(route("/v1/leaderboards/%s", stat), query, options...))
}

// AllRankings yields a leaderboard from the query's page to the end, and stays with that page's period. Each
// page is of one moment, so a player who moves meanwhile may come twice, or not at all. An error ends it.
func (c *Client) AllRankings(ctx context.Context, stat string, q RankingsQuery, options ...CallOption) iter.Seq2[RankingEntry, error] {
	if q.Limit == 0 {
		q.Limit = maxPageLength
	}
	return func(yield func(RankingEntry, error) bool) {
		for q := q; ; {
			page, err := c.Rankings(ctx, stat, q, options...)
			if err != nil {
				yield(RankingEntry{}, err)
				return
			}
			for _, entry := range page.Entries {
				if !yield(entry, nil) {
					return
				}
			}
			if page.Next == "" {
				return
			}
			q.Period, q.Around, q.After = page.Period, "", page.Next
		}
	}
}

// A SeriesSpan says at which times a series has its points. All of it may be left out.
type SeriesSpan struct {
	From time.Time     // the first point; without it, the points count back from To
	To   time.Time     // no point is later; now by default
	Step time.Duration // whole seconds; by default the shortest that needs no more than 1,000 points
}

// A SeriesPoint is the total of a stat at one time, and the number of players that it is of.
type SeriesPoint struct {
	Time    time.Time `json:"time"`
	Total   Total     `json:"total"`
	Players int64     `json:"players"`
}

// Series reads a stat's total over time, in up to 1,000 points.
func (c *Client) Series(ctx context.Context, stat string, span SeriesSpan, options ...CallOption) ([]SeriesPoint, error) {
	query := queryOf(map[string]string{"stat": stat})
	for name, end := range map[string]time.Time{"from": span.From, "to": span.To} {
		if !end.IsZero() {
			query.Set(name, end.UTC().Format(time.RFC3339Nano))
		}
	}
	if span.Step != 0 {
		query.Set("step", strconv.FormatFloat(span.Step.Seconds(), 'f', -1, 64))
	}
	series, err := call[struct{ Points []SeriesPoint }](ctx, c, newRead("/v1/stats/series", query, options...))
	return series.Points, err
}
