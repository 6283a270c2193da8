package bench

import (
	"context"
	"encoding/json"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/support/progress"
)

const parallelLookups = 16

// A check compares the writes of one kind that were acknowledged with those that
// the world holds. A write whose answer was lost may be there or not.
type check struct {
	What         string `json:"what"`
	Acknowledged int64  `json:"acknowledged"`
	InDoubt      int64  `json:"in_doubt"`
	Found        int64  `json:"found"`
	OK           bool   `json:"ok"`
}

func (t *tally) check(what string, found int64) check {
	acknowledged, inDoubt := t.acknowledged.Load(), t.inDoubt.Load()
	return check{what, acknowledged, inDoubt, found, acknowledged <= found && found <= acknowledged+inDoubt}
}

// verify looks only at this run's players, so others may use the world meanwhile.
func (g *game) verify(ctx context.Context, cluster *client.Client) ([]check, error) {
	// The load went past the client, which learns of it by this read.
	overview, err := cluster.Map(ctx, client.WorldKey, client.Linearizable())
	if err != nil {
		return nil, err
	}
	bar := progress.Count("checking", int64(overview.Cities+len(g.players)))
	defer bar.Close()

	var cities, edits int64
	for city, err := range cluster.Cities(ctx) {
		if err != nil {
			return nil, err
		}
		if strings.HasPrefix(city.Owner, g.prefix) {
			var data cityData
			if err := json.Unmarshal(city.Data, &data); err != nil {
				return nil, err
			}
			cities, edits = cities+1, edits+int64(data.Edits)
		}
		bar.Add(1)
	}
	reports, err := g.countReports(ctx, cluster, bar)
	if err != nil {
		return nil, err
	}
	return []check{
		g.tallies[place].check("cities", cities),
		g.tallies[edit].check("edits", edits),
		g.tallies[report].check("reports", reports),
	}, nil
}

// countReports sums the players' shares of the stat, to which each report added 1.
func (g *game) countReports(ctx context.Context, cluster *client.Client, bar *progress.Bar) (int64, error) {
	var sum atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelLookups)
	for i := range g.players {
		if bar.Add(1); g.players[i].reports == 0 {
			continue
		}
		group.Go(func() error {
			player, err := cluster.Player(ctx, g.id(i))
			sum.Add(player.Stats[g.stat].Int().Int64())
			return err
		})
	}
	err := group.Wait()
	return sum.Load(), err
}
