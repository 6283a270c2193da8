package projections

import (
	"fmt"
	"slices"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/digest"
	"example.com/cadastre/projections/internal/erasure"
	"example.com/cadastre/projections/internal/rows"
)

// A State is the views as of one event: rows changed in memory, over those of a
// parent or of the database. It is for one goroutine.
type State struct {
	head
	rows     rows.Layer
	parent   *State // of a fork
	counting counting
	// newTotals, if set, is newer than its row. Every report changes it, so it is changed in place and made a row once for each commit.
	newTotals totals
	room      foldRoom
}

// A foldRoom is memory that the commonest folds use again and again.
type foldRoom struct {
	row           rows.Writer
	before, after []int64
}

// putBuilt changes a row to one that was built on s.room.row[:0].
func (s *State) putBuilt(key string, row rows.Writer) {
	s.room.row = row
	s.rows.Put(key, string(row))
}

// NewState returns the State before event 1. It lives in memory alone.
func NewState() *State {
	return &State{head: head{catalog: emptyCatalog()}, rows: rows.Over(&rows.Source{})}
}

// Fold applies the next event to every view that it touches.
func (s *State) Fold(e *world.Event) {
	if e.Seq != s.seq+1 {
		s.rows.Fail(fmt.Errorf("event %d came after event %d", e.Seq, s.seq))
	}
	if !s.foldViews(e) {
		s.rows.Fail(fmt.Errorf("no projection knows the event %s", e.Change.Type()))
	}
}

// foldViews offers an event to each view, and reports whether any folds that kind of event.
func (s *State) foldViews(e *world.Event) bool {
	folded := s.foldReceipts(e) // first, as it compares the event's time with that of the one before
	s.seq, s.time, s.format = e.Seq, e.Time, max(s.format, e.Format)
	return slices.Contains([]bool{
		s.foldSettings(e), // before the totals, which have a sum for each declared stat
		s.foldCities(e),   // with the maps and the players' holdings, which follow the cities
		s.foldRecords(e),
		s.foldPlayers(e),
		s.foldAccounts(e),
		s.foldLogins(e),
		s.foldClans(e),
		s.foldBuddies(e),
		s.foldShares(e),
		s.foldTotals(e),
		s.foldLeaderboards(e),
		s.foldBatches(e),
		s.foldTimers(e),
		s.foldErasures(e),
		s.foldKeyring(e),
	}, true) || folded
}

// Digest returns a hash of all views. It is made of what they say, not of their
// rows, so it stays the same when their layout changes. It reads them all.
func (s *State) Digest() string {
	// Nodes of different builds compare digests, so this order must not change.
	d := digest.New()
	s.digestSettings(d)
	s.digestMaps(d)
	s.digestCities(d)
	s.digestPlayers(d)
	s.digestClans(d)
	s.digestBuddies(d)
	s.digestInvitations(d)
	s.digestTotals(d) // with the leaderboards
	s.digestShares(d)
	s.digestBatches(d)
	s.digestTimers(d)
	s.digestClockCorrection(d)
	s.digestReceipts(d)
	s.digestErasures(d)
	s.digestFillings(d)
	s.digestRecords(d)
	s.digestAccounts(d)
	s.digestLogins(d)
	s.digestKeyring(d)
	return d.Sum()
}

// eraser lists the views whose rows hold text that players typed.
var eraser = &erasure.Eraser{
	ListPrefix:   erasedPrefix,
	TextPrefixes: []string{cityPrefix, mapPrefix, timerPrefix, recordPrefix, accountPrefix, namePrefix},
	NamePrefix:   namePrefix,
	RowsWithText: func(e *world.Event) []string {
		return slices.Concat(cityRowsWithText(e), timerRowsWithText(e), recordRowsWithText(e), accountRowsWithText(e))
	},
}

// Err returns the first error of any read or fold. After one, nothing read from s can be trusted.
func (s *State) Err() error { return s.rows.Err() }

// Fork returns a State that starts as s and changes apart from it. Until the
// fork is merged or abandoned, s must not change.
//
// Deprecated: It is only for the node's rules. To fold events of your own, use [NewState] or a [Replay].
func (s *State) Fork() *State {
	return &State{head: s.head, rows: s.rows.Fork(), parent: s, counting: s.counting.fork()}
}

// Merge makes a fork's changes those of the State that it came from.
//
// Deprecated: It is only for the node's rules. To fold events of your own, use [NewState] or a [Replay].
func (s *State) Merge() {
	s.rows.Merge()
	s.parent.counting.note(s.counting.moves...)
	s.parent.head = s.head
	if s.newTotals != nil {
		s.parent.newTotals, s.newTotals = s.newTotals, nil
	}
}
