package projections

import (
	"context"
	"iter"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/archive"
	"example.com/cadastre/projections/internal/history"
)

// A Filter picks the events that meet all of its conditions. The zero Filter picks all.
type Filter struct {
	Under  *world.Key     // only events of the city at this key, or of the cities under it
	Player world.PlayerID // only those with this player as actor, owner, former owner or buddy
	Type   string         // only those of this type
	// Record picks the events of the game's records in its collection and, if it has a key, of that one.
	Record world.RecordID
	Batch  string // only the runs of this batch, and the events that they caused
}

// Events yields in order the events that a filter picks, after one and up to
// another or to the newest. None has text that an erasure before the call
// covers. An error ends it. The caller holds the Store meanwhile.
//
// The cost follows the matches of the filter's rarest condition, not the log. Only
// a search by batch reads all events of format 1, which have no index for that.
func (s *Store) Events(ctx context.Context, f Filter, after, upTo world.Seq) iter.Seq2[world.Record, error] {
	return func(yield func(world.Record, error) bool) {
		upTo := min(upTo, s.Seq())
		if after >= upTo {
			return
		}
		// The index serves a long stretch, all but an end that is short enough to scan.
		indexed := after
		if f != (Filter{}) && upTo-after > history.Spacing.Scan {
			if err := s.history.Await(ctx, upTo-history.Spacing.Scan); err != nil {
				yield(world.Record{}, err)
				return
			}
			indexed = min(s.HistorySeq(), upTo)
		}
		snapshot := s.snapshots.Take()
		defer snapshot.Release()
		r := s.historyOf(snapshot.DB)
		r.Step = ctx.Err
		eraser.Withhold(ctx, r, r.Search(history.Filter(f), after, indexed, upTo), yield)
	}
}

// Records yields the View's whole log. An event lacks its text exactly if an
// erasure in that log covers it, even if the text is still stored. An error ends it.
func (v *View) Records(ctx context.Context) iter.Seq2[world.Record, error] {
	return func(yield func(world.Record, error) bool) {
		r := history.NewReader(v.whole())
		eraser.Withhold(ctx, r, r.Records(0, v.seq), yield)
	}
}

// HistorySeq returns the last event that the history index covers. The text of
// every erasure up to it is out of the log.
func (s *Store) HistorySeq() world.Seq { return s.history.Seq() }

// awaitHistory returns once HistorySeq has reached what Seq was at the call.
func (s *Store) awaitHistory(ctx context.Context) error { return s.history.Await(ctx, s.Seq()) }

func (s *Store) historyOf(snapshot *pebble.Snapshot) history.Reader {
	return history.NewReader(s.archive.Over(snapshot, archive.Newest))
}

func (s *Store) startHistory() {
	s.history = history.StartWorker(history.Jobs{Committed: s.Seq, Advance: s.advanceHistory, Purge: s.purge, Logger: s.options.Logger, Fatal: s.options.Fatal})
}

// advanceHistory indexes one run of events, and removes the text that its erasures cover.
func (s *Store) advanceHistory(ctx context.Context, target world.Seq) (world.Seq, error) {
	defer s.archive.Pin()()
	w := history.NewWriter(s.db, s.whole())
	seq, err := history.Extend(w, target, func(r history.Reader, at world.Seq) history.Totals { return totalsAt(r, at) })
	if err != nil {
		return seq, err
	}
	return seq, eraser.Remove(ctx, w, seq)
}

func (s *Store) purge(ctx context.Context) error {
	return eraser.Purge(ctx, s.db, s.snapshots, func() (*history.Writer, func()) {
		unpin := s.archive.Pin()
		return history.NewWriter(s.db, s.whole()), unpin
	})
}
