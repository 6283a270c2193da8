package projections

import (
	"fmt"
	"iter"
	"maps"
	"slices"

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

	changedBytes int
	sorted       *sortedKeys // of changed; nil until a scan needs them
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
	s.seq, s.time, s.format = e.Seq, e.Time, max(s.format, e.Format)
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
	case *world.NothingChanged: // its receipt is all
	default:
		s.source.fail(fmt.Errorf("no projection knows the event %s", change.Type()))
	}
}

// Err returns the first error of any read or fold. After one, what s says is void.
func (s *State) Err() error { return s.source.err }

func (s *State) get(key string) string {
	if row, held := s.changedRow(key); held {
		return row
	}
	return s.source.get(key)
}

// getUnlessDropped is get for a row that may lie in a range which waits to be deleted.
func (s *State) getUnlessDropped(key string) string {
	for layer := s; layer != nil; layer = layer.parent {
		row, held := layer.changed[key]
		if held || slices.ContainsFunc(layer.dropped, func(keys keyRange) bool { return keys.from <= key && key < keys.to }) {
			return row
		}
	}
	return s.source.get(key)
}

func (s *State) changedRow(key string) (row string, held bool) {
	for layer := s; layer != nil && !held; layer = layer.parent {
		row, held = layer.changed[key]
	}
	return row, held
}

func (s *State) put(key, row string) {
	if s.changed == nil {
		s.changed = map[string]string{}
	}
	before, held := s.changed[key]
	s.changed[key] = row
	s.changedBytes += len(row) - len(before)
	if !held {
		s.changedBytes += len(key)
		s.sorted.add(key)
	}
}

// drop deletes a range of rows that no rule or fold reads again, but by getUnlessDropped.
func (s *State) drop(keys keyRange) {
	changed := s.sortedKeys().between(keys, nil)
	for key, more := changed.next(); more; key, more = changed.next() {
		delete(s.changed, key)
	}
	s.dropped = append(s.dropped, keys)
}

// scan yields in order the rows whose keys have the prefix, less that prefix.
// If after is not empty, it starts past that key. It costs only as much as is
// read of it, however many rows have changed. Rows that are added meanwhile are left out.
func (s *State) scan(prefix, after string) iter.Seq2[string, string] {
	keys := keyRange{prefix, pastPrefix(prefix)}
	if after != "" {
		keys.from += after + "\x00"
	}
	return func(yield func(string, string) bool) {
		var changed keyRuns
		for layer := s; layer != nil; layer = layer.parent {
			if len(layer.changed) > 0 {
				changed = layer.sortedKeys().between(keys, changed)
			}
		}
		emit := func(key, stored string) bool {
			row, held := s.changedRow(key)
			if !held {
				row = stored
			}
			return row == "" || yield(key[len(prefix):], row)
		}
		waiting, more := changed.next()
		for key, row := range s.source.scan(keys.from, keys.to) {
			for ; more && waiting <= key; waiting, more = changed.next() {
				if waiting < key && !emit(waiting, "") {
					return
				}
			}
			if !emit(key, row) {
				return
			}
		}
		for more && emit(waiting, "") {
			waiting, more = changed.next()
		}
	}
}

// sortedKeys returns the keys of changed. They are kept in order only from the first scan on.
func (s *State) sortedKeys() *sortedKeys {
	if s.sorted == nil {
		s.sorted = &sortedKeys{added: slices.Collect(maps.Keys(s.changed))}
	}
	return s.sorted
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
