package projections

import (
	"context"
	"iter"
	"slices"

	"example.com/cadastre/eventlog/world"
)

// A Filter picks the events that meet all of its conditions. The zero Filter picks all.
type Filter struct {
	Under  *world.Key     // only events of the city at this key, or of the cities under it
	Player world.PlayerID // only those with this player as actor, owner, former owner or buddy
	Type   string         // only those of this type
}

func (f Filter) picks(e *world.Event) bool {
	city, players := e.Change.About().City, playersOf(e)
	return (f.Under == nil || city.Level() == world.LevelCity && f.Under.Holds(city.Spot())) &&
		(f.Player == "" || slices.Contains(players[:], f.Player)) &&
		(f.Type == "" || f.Type == e.Change.Type())
}

// Events yields in order the events that a filter picks, after one and up to
// another or to the newest. None has text that an erasure before the call
// covers. An error ends it. The caller holds the Store meanwhile.
//
// The cost follows the matches of the filter's rarest condition, not the log.
func (s *Store) Events(ctx context.Context, f Filter, after, upTo world.Seq) iter.Seq2[world.Record, error] {
	return func(yield func(world.Record, error) bool) {
		upTo := min(upTo, s.Seq())
		if after >= upTo {
			return
		}
		// The index serves a long stretch, all but an end that is short enough to scan.
		indexed := after
		if f != (Filter{}) && upTo-after > spacing.scan {
			if err := s.history.await(ctx, upTo-spacing.scan); err != nil {
				yield(world.Record{}, err)
				return
			}
			indexed = min(s.HistorySeq(), upTo)
		}
		snapshot := s.snapshot()
		defer snapshot.close()
		a := archive{&source{reader: snapshot.Snapshot}}
		a.serve(ctx, yield, a.lookUp(f, after, indexed), a.sift(f, indexed, upTo))
	}
}

// Records yields the View's whole log. An event lacks its text exactly if an
// erasure in that log covers it, however far the scrubbing has got. An error ends it.
func (v *View) Records(ctx context.Context) iter.Seq2[world.Record, error] {
	return func(yield func(world.Record, error) bool) {
		a := archive{&source{reader: v.snapshot}}
		a.serve(ctx, yield, a.records(0, v.seq))
	}
}

func (a archive) serve(ctx context.Context, yield func(world.Record, error) bool, parts ...iter.Seq[world.Record]) {
	pending := a.pendingErasures()
	for _, part := range parts {
		for record := range part {
			if record.Text != "" && len(pending) > 0 {
				if event, ok := a.outline(record); ok && event.Seq < pending[event.Change.About().Player] {
					record.Text = ""
				}
			}
			if a.fail(ctx.Err()); a.err != nil {
				break
			}
			if !yield(record, nil) {
				return
			}
		}
	}
	if a.err != nil {
		yield(world.Record{}, a.err)
	}
}

// sift reads every event, and yields those that the filter picks.
func (a archive) sift(f Filter, after, upTo world.Seq) iter.Seq[world.Record] {
	if f == (Filter{}) {
		return a.records(after, upTo)
	}
	return func(yield func(world.Record) bool) {
		for record := range a.records(after, upTo) {
			if event, ok := a.outline(record); ok && f.picks(&event) && !yield(record) {
				return
			}
		}
	}
}

// A condition returns the first event that meets it, from the given one on.
type condition func(from world.Seq) world.Seq

// lookUp yields the same as sift, from the index. The conditions leapfrog: each
// skips to where another has got, until all stand on one event.
func (a archive) lookUp(f Filter, after, upTo world.Seq) iter.Seq[world.Record] {
	return func(yield func(world.Record) bool) {
		if after >= upTo {
			return
		}
		var lists []*listReader
		defer func() {
			for _, list := range lists {
				list.close()
			}
		}()
		conditions := f.conditions(func(name string) *listReader {
			lists = append(lists, a.list(name))
			return lists[len(lists)-1]
		})
		for from := after + 1; from <= upTo; {
			next := from
			for _, first := range conditions {
				next = first(next)
			}
			if next == from {
				if !yield(a.record(from)) {
					return
				}
				next++
			}
			from = next
		}
	}
}

func (f Filter) conditions(open func(name string) *listReader) (conditions []condition) {
	if f.Player != "" {
		conditions = append(conditions, open(under(playerListPrefix, f.Player)).seek)
	}
	if f.Type != "" {
		conditions = append(conditions, open(under(typeListPrefix, f.Type)).seek)
	}
	if f.Under == nil {
		return conditions
	}
	key := *f.Under
	shape := open(levelled(shapeListPrefix, key.Up(min(key.Level(), world.LevelCountry))))
	edits := open(levelled(editListPrefix, key))
	return append(conditions, func(from world.Seq) world.Seq {
		edit := edits.seek(from)
		shape.seek(from)
		for key.Level() == world.LevelCity && shape.seq < edit && shape.mark.cell() != key.Cell() {
			shape.seek(shape.seq + 1)
		}
		return min(shape.seq, edit)
	})
}
