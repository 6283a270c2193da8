package history

import (
	"iter"
	"slices"
	"sort"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/rows"
)

// A Filter is that of package projections: it picks the events that meet all of its conditions.
type Filter struct {
	Under  *world.Key     // only events of the city at this key, or of the cities under it
	Player world.PlayerID // only those with this player as actor, owner, former owner or buddy
	Type   string         // only those of this type
	Record world.RecordID // only those of this collection and, if there is a key, of that record
	Batch  string         // only the runs of this batch, and the events that they caused
}

func (f Filter) picks(e *world.Event) bool {
	about, players := e.Change.About(), playersOf(e)
	city := about.City
	return (f.Under == nil || city.Level() == world.LevelCity && f.Under.Holds(city.Spot())) &&
		(f.Player == "" || slices.Contains(players[:], f.Player)) &&
		(f.Record.Collection == "" || f.Record.Collection == about.Record.Collection) &&
		(f.Record.Key == "" || f.Record == about.Record) &&
		(f.Batch == "" || f.Batch == batchOf(e)) &&
		(f.Type == "" || f.Type == e.Change.Type())
}

// Search yields in order the events that a filter picks, after one and up to
// another. It looks up those up to indexed, which the index must cover, and reads the rest.
func (r Reader) Search(f Filter, after, indexed, upTo world.Seq) iter.Seq[world.Record] {
	return func(yield func(world.Record) bool) {
		unlisted := after
		if f.Batch != "" {
			unlisted = r.lastOfFirstFormat(after, indexed)
		}
		for _, part := range []iter.Seq[world.Record]{r.scanFor(f, after, unlisted), r.lookUp(f, unlisted, indexed), r.scanFor(f, indexed, upTo)} {
			for record := range part {
				if !yield(record) {
					return
				}
			}
		}
	}
}

// lastOfFirstFormat returns where the events of format 1 end, between two events. The format never falls, so it bisects.
func (r Reader) lastOfFirstFormat(after, upTo world.Seq) world.Seq {
	return after + world.Seq(sort.Search(int(upTo-after), func(i int) bool {
		event, ok := r.OpenWithoutText(r.Record(after + world.Seq(i) + 1))
		return !ok || event.Format > 1
	}))
}

// scanFor reads every event, and yields those that the filter picks.
func (r Reader) scanFor(f Filter, after, upTo world.Seq) iter.Seq[world.Record] {
	if f == (Filter{}) {
		return r.Records(after, upTo)
	}
	return func(yield func(world.Record) bool) {
		for record := range r.Records(after, upTo) {
			if event, ok := r.OpenWithoutText(record); ok && f.picks(&event) && !yield(record) {
				return
			}
		}
	}
}

// A condition returns the first event that meets it, from the given one on.
type condition func(from world.Seq) world.Seq

// lookUp yields the same as scanFor, from the index. Each condition in turn skips
// to the event that the one before it found, until all of them find the same event.
func (r Reader) lookUp(f Filter, after, upTo world.Seq) iter.Seq[world.Record] {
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
			lists = append(lists, r.list(name))
			return lists[len(lists)-1]
		})
		for from := after + 1; from <= upTo; {
			next := from
			for _, first := range conditions {
				next = first(next)
			}
			if next == from {
				if !yield(r.Record(from)) {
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
		conditions = append(conditions, open(rows.Under(playerListPrefix, f.Player)).seek)
	}
	if f.Type != "" {
		conditions = append(conditions, open(rows.Under(typeListPrefix, f.Type)).seek)
	}
	if f.Batch != "" {
		conditions = append(conditions, open(rows.Under(batchListPrefix, f.Batch)).seek)
	}
	if f.Record.Key != "" {
		conditions = append(conditions, open(rows.Under(recordListPrefix, recordName(f.Record))).seek)
	} else if f.Record.Collection != "" {
		conditions = append(conditions, open(rows.Under(collectionListPrefix, f.Record.Collection)).seek)
	}
	if f.Under == nil {
		return conditions
	}
	key := *f.Under
	shape := open(nameAt(shapeListPrefix, key.Up(min(key.Level(), world.LevelCountry))))
	edits := open(nameAt(editListPrefix, key))
	return append(conditions, func(from world.Seq) world.Seq {
		edit := edits.seek(from)
		shape.seek(from)
		for key.Level() == world.LevelCity && shape.seq < edit && shape.cellChange.cell() != key.Cell() {
			shape.seek(shape.seq + 1)
		}
		return min(shape.seq, edit)
	})
}
