package client

import (
	"context"
	"math/big"
	"net/http"
	"net/url"
	"strconv"
)

// A Report says how one player's counters changed, or what they are now.
type Report struct {
	// Player is named by a server or an admin. A player reports for themselves.
	Player string           `json:"player,omitzero"`
	Deltas map[string]int64 `json:"deltas,omitzero"`
	Values map[string]int64 `json:"values,omitzero"`
	// Client names the reporting device, and N numbers its reports upward from 1.
	// A numbered report is safe to repeat, and spares the server a receipt.
	Client string `json:"client,omitzero"`
	N      uint64 `json:"n,omitzero"`
}

// Stats are the sums over all players as of one event.
type Stats struct {
	Seq     uint64             `json:"seq"`
	Players int64              `json:"players"`
	Totals  map[string]Total   `json:"totals"`
	Derived map[string]float64 `json:"derived"`
}

// A Total is an exact whole number of any size, in decimal.
type Total string

// Int returns the total as a number. The total of a stat that is not there is 0.
func (t Total) Int() *big.Int {
	if number, ok := new(big.Int).SetString(string(t), 10); ok {
		return number
	}
	return new(big.Int)
}

// A Rank is one line of a leaderboard.
type Rank struct {
	Rank   int    `json:"rank"`
	Player string `json:"player"`
	Value  Total  `json:"value"`
}

// Report adds to the statistics. One bad counter refuses the whole report.
func (c *Client) Report(ctx context.Context, report Report, options ...CallOption) (Ack, error) {
	if report.Client != "" {
		options = append([]CallOption{IdempotencyKey("")}, options...)
	}
	return call[Ack](ctx, c, newWrite(http.MethodPost, "/v1/stats", report, options...))
}

// Stats reads the statistics.
func (c *Client) Stats(ctx context.Context, options ...CallOption) (Stats, error) {
	return call[Stats](ctx, c, newRead("/v1/stats", nil, options...))
}

// Leaderboard lists the best players by one stat: at most limit, or as many as
// the server gives by default if limit is 0.
func (c *Client) Leaderboard(ctx context.Context, stat string, limit int, options ...CallOption) ([]Rank, error) {
	query := url.Values{}
	if limit != 0 {
		query.Set("limit", strconv.Itoa(limit))
	}
	board, err := call[struct{ Entries []Rank }](ctx, c, newRead(route("/v1/leaderboards/%s", stat), query, options...))
	return board.Entries, err
}
