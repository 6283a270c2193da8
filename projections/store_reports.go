package projections

import (
	"iter"
	"sync/atomic"

	"example.com/cadastre/eventlog/world"
)

// recentReports remembers which of the newest events are reports of stats. Each place
// holds the number of the last report that fell to it, so it can forget but never be wrong.
type recentReports [4096]atomic.Uint64

func (r *recentReports) place(seq world.Seq) *atomic.Uint64 { return &r[seq%world.Seq(len(r))] }

func (r *recentReports) note(e *world.Event) {
	if isReport(e) {
		r.place(e.Seq).Store(uint64(e.Seq))
	}
}

func (r *recentReports) has(seq world.Seq) bool { return r.place(seq).Load() == uint64(seq) }

func isReport(e *world.Event) bool {
	_, is := e.Change.(*world.StatsAdded)
	return is
}

// EventsExceptReports yields in order the events after one and up to another or to the newest,
// less the reports of stats. Those are most of a busy world's log, and the recent ones are not
// even read. Like EventLog, it may give text that is being erased. An error ends it.
//
// Deprecated: It is only for the node's streams. Use [Store.Events].
func (s *Store) EventsExceptReports(after, upTo world.Seq) iter.Seq2[*world.Event, error] {
	return func(yield func(*world.Event, error) bool) {
		seq, upTo := after, min(upTo, s.Seq())
		for seq < upTo && s.reports.has(seq+1) {
			seq++
		}
		// The last event is then no known report, so the scan cannot skip past it.
		for seq < upTo && s.reports.has(upTo) {
			upTo--
		}
		if seq >= upTo {
			return
		}
		for record, err := range s.EventLog().Scan(seq) {
			if seq++; err == nil && s.reports.has(seq) {
				continue
			}
			var event world.Event
			if err == nil {
				event, err = record.Open()
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if !isReport(&event) && !yield(&event, nil) || seq == upTo {
				return
			}
		}
	}
}
