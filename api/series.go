package api

import (
	"cmp"
	"runtime"
	"strings"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

const (
	maxSeriesPoints = 1000
	maxStepSeconds  = 100 * 366 * 24 * 60 * 60
	millisPerSecond = 1000
)

// seriesTurns leaves half of the processors to other work. Anyone may ask for a series, and each reads much of the log.
var seriesTurns = make(chan struct{}, max(runtime.GOMAXPROCS(0)/2, 1))

type seriesPoint struct {
	Time    world.Time `json:"time"`
	Total   string     `json:"total"`
	Players int64      `json:"players"`
}

var _ = addRoute(get, "/v1/stats/series", readers, listRead.honouring("stat from to step"), readSeries)

func readSeries(c *call) (answer, error) {
	stat := c.query("stat")
	if stat == "" {
		return answer{}, world.Reject(world.Invalid, "the parameter stat is missing; it names the stat whose total the series follows")
	}
	select {
	case seriesTurns <- struct{}{}:
		defer func() { <-seriesTurns }()
	case <-c.ctx.Done():
		return answer{}, c.ctx.Err()
	}
	var seq world.Seq
	var now world.Time
	err := c.store.Read(func(v *projections.View) error {
		seq, now = v.Seq(), presentOf(v)
		if v.Settings().Stats[stat].Private && !staff.has(c.actor.Role) {
			return world.Reject(world.NotFound, "the stat %q has no public total", stat)
		}
		return nil
	})
	times, badSpan := c.seriesTimes(now)
	if err := cmp.Or(err, badSpan); err != nil {
		return answer{}, err
	}
	points, err := c.store.Series(c.ctx, stat, times, seq)
	if err != nil {
		return answer{}, err
	}
	var view struct {
		Points []seriesPoint `json:"points"`
	}
	for _, point := range points {
		view.Points = append(view.Points, seriesPoint{point.Time, point.Total.String(), point.Players})
	}
	c.setSeq(seq)
	return jsonAnswer(view)
}

// seriesTimes returns the times of the points. They count on from "from" or, without it, back from "to".
func (c *call) seriesTimes(now world.Time) ([]world.Time, error) {
	created, err := c.store.TimeAt(projections.Moment{Seq: 1})
	to, badTo := c.seriesEnd("to", now)
	from, badFrom := c.seriesEnd("from", min(created, to))
	seconds, badStep := c.number("step", 0, 1, maxStepSeconds)
	if err := cmp.Or(err, badFrom, badTo, badStep); err != nil {
		return nil, err
	}
	if from > to {
		return nil, world.Reject(world.Invalid, "from is later than to, which is now unless it is given")
	}
	span := int64(to - from)
	leastSeconds := span/(maxSeriesPoints*millisPerSecond) + 1
	step := cmp.Or(seconds, leastSeconds) * millisPerSecond
	count := span/step + 1
	switch {
	case c.query("from") == "":
		count = min(count, maxSeriesPoints)
		from = to - world.Time((count-1)*step)
	case count > maxSeriesPoints:
		return nil, world.Reject(world.Invalid,
			"that would be %d points, and the limit is %d; shorten the span, or make step at least %d", count, maxSeriesPoints, leastSeconds)
	}
	times := make([]world.Time, count)
	for i := range times {
		times[i] = from + world.Time(int64(i)*step)
	}
	return times, nil
}

func (c *call) seriesEnd(name string, absent world.Time) (world.Time, error) {
	if c.query(name) == "" {
		return absent, nil
	}
	// A query reads the plus of a time zone as a space, unless it was escaped.
	moment, err := projections.ParseMoment(strings.ReplaceAll(c.query(name), " ", "+"))
	if err != nil {
		return 0, world.Reject(world.Invalid, "%s: %s", name, world.AsRejection(err).Detail)
	}
	return c.store.TimeAt(moment)
}
