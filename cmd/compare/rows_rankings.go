package main

import (
	"context"
	"fmt"
	mathrand "math/rand/v2"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/cadastre/api/client"
)

const (
	rankedStat = "counter01"
	rankProbes = 500 // ranks that a turn reads, one at a time
	neighbours = 11  // entries around each
	tiedValue  = spots / 2

	eventsPerPlayer = 10 // of the crowd, in the row series
	seriesPoints    = 1000
)

// tied is how many of the crowd, from the first on, have one value. It lies in the middle of the board.
func (l *lab) tied() int { return l.Crowd / 10 }

// startCrowd starts a node on whose one leaderboard the whole crowd stands.
func (l *lab) startCrowd(ctx context.Context, s subject) (*cluster, error) {
	started, err := s.start(ctx)
	if err != nil {
		return nil, err
	}
	c := started.(*cluster)
	if err := c.forSpots(ctx, "reporting", 0, l.Crowd, func(n int) client.Command {
		value := n * stride % spots
		if n < l.tied() {
			value = tiedValue
		}
		return client.ReportCommand(client.Report{Player: settler(n).Owner, Deltas: map[string]int64{rankedStat: int64(value)}})
	}); err != nil {
		c.stop()
		return nil, err
	}
	return c, nil
}

// crowdReport is a server's report for one of the crowd. Consecutive ones lie far apart.
func (l *lab) crowdReport(n int) request {
	return request{method: http.MethodPost, path: "/v1/stats", token: l.tokens.server, body: `{"player":"` + settler(n*stride%l.Crowd).Owner + `","deltas":` + deltas + "}"}
}

func (l *lab) ranksRow(ctx context.Context) error {
	c, err := l.startCrowd(ctx, l.cadastre(1))
	if err != nil {
		return err
	}
	defer c.stop()
	ranking := func(among int) func(context.Context) (sample, error) {
		return func(ctx context.Context) (sample, error) { return c.timeRanks(ctx, among, rankProbes) }
	}
	for _, turn := range []struct {
		name string
		run  func(context.Context) (sample, error)
	}{
		{english.Sprintf("any of %d players", l.Crowd), ranking(l.Crowd)},
		{english.Sprintf("in a tie of %d", l.tied()), ranking(l.tied())},
		{english.Sprintf("beside %d reports a second", otherWritesPerSecond), c.timeRanksBesideReports},
	} {
		work := "99th percentile of a rank with its neighbours, " + turn.name
		figures, err := l.interleave(ctx, work, "ms", entrant{name: "Cadastre", run: turn.run})
		if err != nil {
			return err
		}
		l.judge(work, &figures[0].Median, "ms", atMost(5))
	}
	if err := l.reportAgainstBaseline(ctx, c); err != nil {
		return err
	}
	if _, err := c.restart(ctx); err != nil {
		return err
	}
	first, err := c.timeRanks(ctx, l.tied(), 1)
	l.judge("The first rank after a restart, in the middle of the board", &first.Value, "ms", goal{})
	return err
}

// timeRanks returns the 99th percentile of reading the ranks of random players, among the first so many.
func (c *cluster) timeRanks(ctx context.Context, among, reads int) (sample, error) {
	var took []float64
	for range reads {
		player, began := settler(mathrand.IntN(among)).Owner, time.Now()
		page, err := c.api.Rankings(ctx, rankedStat, client.RankingsQuery{Around: player, Limit: neighbours})
		if err == nil && len(page.Entries) != min(neighbours, c.lab.Crowd) {
			err = fmt.Errorf("there are %d entries around %s", len(page.Entries), player)
		}
		if err != nil {
			return sample{}, err
		}
		took = append(took, time.Since(began).Seconds()*1000)
	}
	return sample{Value: quantile(took, 0.99)}, nil
}

func (c *cluster) timeRanksBesideReports(ctx context.Context) (result sample, _ error) {
	l, done := c.lab, make(chan struct{})
	group, both := errgroup.WithContext(ctx)
	group.Go(func() error {
		_, err := l.generate(both, c, load{request: l.crowdReport, first: mathrand.IntN(l.Crowd), rate: otherWritesPerSecond, duration: time.Hour, enough: done})
		return err
	})
	group.Go(func() (err error) {
		defer close(done)
		result, err = c.timeRanks(both, l.Crowd, rankProbes)
		return err
	})
	err := group.Wait()
	return result, err
}

// reportAgainstBaseline shows what keeping the ranks costs a report. Both nodes stay up, and rest after each turn.
func (l *lab) reportAgainstBaseline(ctx context.Context, ours *cluster) error {
	if l.Baseline == "" {
		logf("%s: the rate of reports is left out, as no --baseline is given", l.row.Name)
		return nil
	}
	theirs, err := l.startCrowd(ctx, l.baseline(1))
	if err != nil {
		return err
	}
	defer theirs.stop()
	reporting := func(name string, c *cluster) entrant {
		run := load{request: l.crowdReport}
		return entrant{name: name, run: func(ctx context.Context) (_ sample, err error) {
			if run, err = l.warm(ctx, c, run); err != nil {
				return sample{}, err
			}
			result, t, err := l.write(ctx, c, run, c.reports, 1)
			if run.first = t.next; err == nil {
				err = c.rest(ctx)
			}
			return result, err
		}}
	}
	return l.contest(ctx, english.Sprintf("Reports for %d players on a leaderboard", l.Crowd), perSecond,
		reporting("Cadastre", ours), rival{reporting("the baseline", theirs), atLeast(0.9)})
}

func (l *lab) seriesRow(ctx context.Context) error {
	c, err := l.startCadastre(ctx, 1)
	if err != nil {
		return err
	}
	defer c.stop()
	events, from := eventsPerPlayer*l.Crowd, time.Now()
	if err := c.forSpots(ctx, "reporting", 0, events, func(n int) client.Command {
		return client.ReportCommand(client.Report{Player: settler(n % 10_000).Owner, Deltas: map[string]int64{"counter02": 1, "counter03": int64(n)}})
	}); err != nil {
		return err
	}
	last, err := c.api.Series(ctx, "counter02", client.SeriesSpan{From: from, Step: time.Second})
	if err != nil {
		return err
	}
	// The series ends with the last second in which the total still grew.
	for len(last) > 1 && last[len(last)-1].Total.Int().Int64() == int64(events) {
		last = last[:len(last)-1]
	}
	work := english.Sprintf("A series of %d points over %d events", seriesPoints, events)
	figures, err := l.interleave(ctx, work, "ms", entrant{name: "Cadastre", run: func(ctx context.Context) (sample, error) {
		return c.timeSeries(ctx, from, len(last))
	}})
	if err == nil {
		l.judge(work, &figures[0].Median, "ms", atMost(200))
	}
	return err
}

// timeSeries times seriesPoints different points. The history is only so many seconds long, and a step is
// at least one. So it reads several series, each a random part of a second later, and adds up their times.
func (c *cluster) timeSeries(ctx context.Context, from time.Time, seconds int) (sample, error) {
	began := time.Now()
	for left := seriesPoints; left > 0; left -= seconds {
		start, count := from.Add(mathrand.N(time.Second)), min(left, seconds)
		points, err := c.api.Series(ctx, "counter02", client.SeriesSpan{From: start, To: start.Add(time.Duration(count-1) * time.Second), Step: time.Second})
		if err == nil && len(points) != count {
			err = fmt.Errorf("a series of %d points came with %d", count, len(points))
		}
		if err != nil {
			return sample{}, err
		}
	}
	return sample{Value: time.Since(began).Seconds() * 1000}, nil
}
