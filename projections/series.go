package projections

import (
	"context"
	"math/big"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/history"
)

// A Point is the total of a stat at one time, and the number of players that it is of.
type Point struct {
	Time    world.Time
	Total   *big.Int
	Players int64
}

// Series returns a declared stat's total at each of the times, which must be in order. A point
// includes the events of its time, up to the given event. The caller holds the Store meanwhile.
//
// Its cost follows the number of points, not that of the events between them.
func (s *Store) Series(ctx context.Context, stat string, times []world.Time, upTo world.Seq) ([]Point, error) {
	now := s.committed.Load()
	if _, declared := now.settings.Stats[stat]; !declared {
		return nil, unknownStat(stat)
	}
	upTo = min(upTo, now.seq)
	if err := s.history.Await(ctx, upTo-min(upTo, history.Spacing.Scan)); err != nil {
		return nil, err
	}
	snapshot := s.snapshots.Take()
	defer snapshot.Release()
	r := s.historyOf(snapshot.DB)
	r.Step = ctx.Err
	// A stat's number never changes, so the present catalog serves for all earlier events.
	past := NewState()
	past.catalog = now.catalog
	timeline := r.Timeline(upTo, func(row string) { past.newTotals = totals(row) }, func(e *world.Event) { past.foldTotals(e) })
	defer timeline.Close()
	points := make([]Point, len(times))
	for i, time := range times {
		timeline.MoveTo(time)
		t := past.totals()
		points[i] = Point{time, t.value(now.statNumbers[stat]), t.value(playersSum).Int64()}
	}
	return points, r.Err()
}

// TimeAt returns a moment's time, which for an event's number is that of the event.
func (s *Store) TimeAt(m Moment) (world.Time, error) {
	if m.Seq == 0 {
		return m.Time, nil
	}
	if newest := s.Seq(); m.Seq > newest {
		return 0, world.Reject(world.Invalid, "there is no event %d: this node has the events 1 to %d", m.Seq, newest)
	}
	r := history.NewReader(s.whole())
	event, _ := r.OpenWithoutText(r.Record(m.Seq))
	return event.Time, r.Err()
}

func unknownStat(name string) error {
	return world.Reject(world.UnknownStat, "%.64q is not among the stats in this world's settings", name)
}
