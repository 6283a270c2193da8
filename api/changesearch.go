package api

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

// This file finds a topic's past events in the history index, for a stream that catches up.

// maxAreaSearches is how many maps an area's stream searches at once when it catches up.
const maxAreaSearches = 16

// filtersOf returns searches that find all events of a topic, and none of them twice.
func filtersOf(t topic, grid world.Grid) (filters []projections.Filter) {
	switch t := t.(type) {
	case world.Key:
		filters = append(filters, projections.Filter{Under: &t})
	case world.PlayerID:
		filters = append(filters, projections.Filter{Player: t})
	case area:
		for _, key := range t.maps(grid, maxAreaSearches) {
			filters = append(filters, projections.Filter{Under: &key})
		}
	}
	return filters
}

// searchAll yields in order the events that any of the filters picks. An error ends it.
func searchAll(ctx context.Context, store *projections.Store, filters []projections.Filter, after, upTo world.Seq) iter.Seq2[*world.Event, error] {
	type search struct {
		next  func() (world.Record, error, bool)
		found *world.Event // not yet yielded; nil at the end
	}
	advance := func(s *search) error {
		record, err, more := s.next()
		s.found = nil
		if !more || err != nil {
			return err
		}
		logged, err := record.Open()
		s.found = &logged
		return err
	}
	return func(yield func(*world.Event, error) bool) {
		var err error
		searches := make([]*search, len(filters))
		for i, filter := range filters {
			next, stop := iter.Pull2(store.Events(ctx, filter, after, upTo))
			defer stop()
			searches[i] = &search{next: next}
			err = cmp.Or(err, advance(searches[i]))
		}
		for err == nil {
			searches = slices.DeleteFunc(searches, func(s *search) bool { return s.found == nil })
			if len(searches) == 0 {
				return
			}
			first := slices.MinFunc(searches, func(a, b *search) int { return cmp.Compare(a.found.Seq, b.found.Seq) })
			if !yield(first.found, nil) {
				return
			}
			err = advance(first)
		}
		yield(nil, err)
	}
}
