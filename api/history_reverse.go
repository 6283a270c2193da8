package api

import (
	"context"
	"iter"
	"slices"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

// maxHeldEvents bounds how many events a reversed search keeps in memory, to give them out last first.
const maxHeldEvents = 64

// eventsBackwards yields the events that a filter picks, from upTo down to the first.
//
// The history is searched forwards only, so this searches one stretch of it after another. A stretch doubles
// while it has few matches and halves while it has too many, so a gap costs only the logarithm of its length.
func eventsBackwards(ctx context.Context, store *projections.Store, filter projections.Filter, upTo world.Seq) iter.Seq2[world.Record, error] {
	return func(yield func(world.Record, error) bool) {
		for upTo, length := upTo, world.Seq(maxHeldEvents); upTo > 0; {
			length = min(length, upTo)
			held, err := firstEvents(store.Events(ctx, filter, upTo-length, upTo), maxHeldEvents+1)
			if err != nil {
				yield(world.Record{}, err)
				return
			}
			if len(held) > maxHeldEvents {
				length /= 2
				continue
			}
			for _, record := range slices.Backward(held) {
				if !yield(record, nil) {
					return
				}
			}
			upTo -= length
			if len(held) <= maxHeldEvents/2 {
				length *= 2
			}
		}
	}
}

func firstEvents(events iter.Seq2[world.Record, error], count int) (first []world.Record, err error) {
	for record, err := range events {
		if err != nil {
			return nil, err
		}
		if first = append(first, record); len(first) == count {
			break
		}
	}
	return first, nil
}
