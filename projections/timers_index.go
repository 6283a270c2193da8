package projections

import (
	"iter"

	"example.com/cadastre/eventlog/world"
)

// The kinds of index of timers. Each is in order of due time and then id.
const (
	ofAll    = 'a'
	ofBatch  = 'b'
	ofPlayer = 'p' // nobody has one too
)

func timerIndex(form timerForm, kind byte, name string) string {
	return timerIndexPrefix + string([]byte{byte(form), kind}) + name + "\x00"
}

func dueOrder(t world.Timer) string { return ordered(uint64(t.Due)) + string(t.ID) }

// A TimerFilter chooses among timers. The zero one takes all that are pending.
type TimerFilter struct {
	Failed bool            // those that have failed, in place of those that are pending
	Batch  string          // empty for any
	Player *world.PlayerID // nil for any
}

func (f TimerFilter) takes(t world.Timer) bool {
	return (f.Batch == "" || f.Batch == t.Batch) && (f.Player == nil || *f.Player == t.Player)
}

func (f TimerFilter) index() string {
	form := indexedPending
	if f.Failed {
		form = indexedFailed
	}
	switch {
	case f.Player != nil:
		return timerIndex(form, ofPlayer, string(*f.Player))
	case f.Batch != "":
		return timerIndex(form, ofBatch, f.Batch)
	}
	return timerIndex(form, ofAll, "")
}

// Timers yields the pending timers that come after the given one, by due time and then id.
func (s *State) Timers(after world.Timer) iter.Seq[PendingTimer] {
	return func(yield func(PendingTimer) bool) {
		for timer := range s.ScanTimers(TimerFilter{}, after) {
			if !yield(s.Timer(timer.ID)) {
				return
			}
		}
	}
}

// ScanTimers yields each timer that it looks at after the given one, by due time
// and then id, and whether the filter takes it. So a caller can bound its work.
// It looks at no others than those, except among the timers of entry format 1, and
// among a player's when the filter names a batch too.
func (s *State) ScanTimers(filter TimerFilter, after world.Timer) iter.Seq2[world.Timer, bool] {
	return func(yield func(world.Timer, bool) bool) {
		from := dueOrder(after)
		nextOld, stop := iter.Pull2(s.scan(duePrefix, from))
		defer stop()
		old, more := "", false
		if !filter.Failed {
			old, _, more = nextOld()
		}
		// yieldOld yields those of format 1 before a place, or all that are left.
		yieldOld := func(before string) bool {
			for ; more && (before == "" || old < before); old, _, more = nextOld() {
				if timer := s.Timer(world.TimerID(old[8:])).Timer; !yield(timer, filter.takes(timer)) {
					return false
				}
			}
			return true
		}
		for place, entry := range s.scan(filter.index(), from) {
			row := rowReader(entry)
			timer := world.Timer{ID: world.TimerID(place[8:]), Due: world.Time(unordered(place)), Batch: row.text(), Player: world.PlayerID(row.text())}
			if !yieldOld(place) || !yield(timer, filter.takes(timer)) {
				return
			}
		}
		yieldOld("")
	}
}
