package projections

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"example.com/cadastre/eventlog/world"
)

// A State is the views as of one event: rows changed in memory, over those of a
// parent or of the database. It is for one goroutine.
type State struct {
	head
	source  *source
	parent  *State
	changed map[string]string // an empty row is a deleted one
	dropped []keyRange        // to be deleted before changed is written
}

type keyRange struct{ from, to string }

// NewState returns the State before event 1. It lives in memory alone.
func NewState() *State { return &State{head: head{catalog: emptyCatalog()}, source: &source{}} }

// Fork returns a State that starts as s and changes apart from it. Until the
// fork is merged or abandoned, s must not change.
func (s *State) Fork() *State { return &State{head: s.head, source: s.source, parent: s} }

// Merge makes a fork's changes those of the State that it came from.
func (s *State) Merge() {
	for _, keys := range s.dropped {
		s.parent.drop(keys)
	}
	for key, row := range s.changed {
		s.parent.put(key, row)
	}
	s.parent.head = s.head
}

// Fold applies the next event to every view that it touches.
func (s *State) Fold(e *world.Event) {
	if e.Seq != s.seq+1 {
		s.source.fail(fmt.Errorf("event %d came after event %d", e.Seq, s.seq))
	}
	s.expireReceipts(e.Time)
	s.FoldReceipt(e)
	s.seq, s.time = e.Seq, e.Time
	switch change := e.Change.(type) {
	case *world.CityPlaced, *world.CityEdited, *world.CityRemoved, *world.CityTransferred, *world.ACLChanged:
		s.foldCity(e)
	case *world.StatsAdded:
		s.foldShare(e, change)
		s.foldTotals(e)
	case *world.PlayerBanned:
		s.foldBan(change.Player, true)
		s.foldTotals(e)
	case *world.PlayerUnbanned:
		s.foldBan(change.Player, false)
		s.foldTotals(e)
	case *world.BuddyAdded:
		s.foldBuddy(change.Trust, marked)
	case *world.BuddyRemoved:
		s.foldBuddy(change.Trust, "")
	case *world.ClanFounded, *world.ClanInvited, *world.ClanUninvited, *world.ClanJoined, *world.ClanLeft:
		s.foldClan(change)
	case *world.BatchStored, *world.BatchRan, *world.TimerSet, *world.TimerCancelled, *world.TimerFailed, *world.TimerRetried:
		s.foldBatch(e)
	case *world.ErasureBegan, *world.LeaderboardFilled:
		s.foldStep(e)
	case *world.WorldCreated, *world.EpochStarted, *world.ConfigChanged:
		s.foldSettings(change)
		s.foldTotals(e)
	case *world.PlayerErased: // the events before it emptied the views
		s.foldErasure(change.Player)
	default:
		s.source.fail(fmt.Errorf("no projection knows the event %s", change.Type()))
	}
}

// Err returns the first error of any read or fold. After one, what s says is void.
func (s *State) Err() error { return s.source.err }

func (s *State) get(key string) string {
	for layer := s; layer != nil; layer = layer.parent {
		if row, ok := layer.changed[key]; ok {
			return row
		}
	}
	return s.source.get(key)
}

func (s *State) put(key, row string) {
	if s.changed == nil {
		s.changed = map[string]string{}
	}
	s.changed[key] = row
}

// drop deletes a range of rows that no rule or fold reads again.
func (s *State) drop(keys keyRange) {
	maps.DeleteFunc(s.changed, func(key, _ string) bool { return keys.from <= key && key < keys.to })
	s.dropped = append(s.dropped, keys)
}

// scan yields in order the rows whose keys have the prefix, less that prefix.
// If after is not empty, it starts past that key.
func (s *State) scan(prefix, after string) iter.Seq2[string, string] {
	from := prefix
	if after != "" {
		from += after + "\x00"
	}
	return func(yield func(string, string) bool) {
		changed := s.changedRows(prefix, from)
		waiting := slices.Sorted(maps.Keys(changed))
		emit := func(key, row string) bool { return row == "" || yield(key[len(prefix):], row) }
		for key, row := range s.source.scan(from, pastPrefix(prefix)) {
			for ; len(waiting) > 0 && waiting[0] <= key; waiting = waiting[1:] {
				if !emit(waiting[0], changed[waiting[0]]) {
					return
				}
			}
			if _, replaced := changed[key]; !replaced && !emit(key, row) {
				return
			}
		}
		for _, key := range waiting {
			if !emit(key, changed[key]) {
				return
			}
		}
	}
}

func (s *State) changedRows(prefix, from string) map[string]string {
	rows := map[string]string{}
	if s.parent != nil {
		rows = s.parent.changedRows(prefix, from)
	}
	for key, row := range s.changed {
		if key >= from && strings.HasPrefix(key, prefix) {
			rows[key] = row
		}
	}
	return rows
}

// scanAs is scan, with each row made into a value.
func scanAs[T any](s *State, prefix, after string, parse func(key, row string) T) iter.Seq[T] {
	return func(yield func(T) bool) {
		for key, row := range s.scan(prefix, after) {
			if !yield(parse(key, row)) {
				return
			}
		}
	}
}
