package projections

import (
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/ranks"
	"example.com/cadastre/projections/internal/rows"
)

// counting joins a State to the counts of its Store, from which ranks are found. It
// is no part of any view. A State that has no Store counts lines by reading them.
type counting struct {
	counts *ranks.Counts
	at     world.Seq    // the last event of the commit beneath the State
	moves  []ranks.Move // of the State itself, without those of its parent
}

func (c *counting) fork() counting { return counting{counts: c.counts, at: c.at} }

func (c *counting) note(moves ...ranks.Move) {
	if c.counts != nil {
		c.moves = append(c.moves, moves...)
	}
}

// moveLine adds a line that a board lacks, or with a change of -1 removes one that it has.
func (s *State) moveLine(board, key string, change int) {
	s.putLine(key, change)
	s.counting.note(ranks.Move{Board: board, Key: key, Change: change})
}

func (s *State) putLine(key string, change int) {
	if change > 0 {
		s.rows.Put(key, rows.Marked)
	} else {
		s.rows.Put(key, "")
	}
}

// dropBoards deletes all rows under a prefix, at a cost that does not depend on their number.
func (s *State) dropBoards(prefix string) {
	s.rows.Drop(prefix, rows.PastPrefix(prefix))
	s.counting.note(ranks.Dropped(prefix))
}

// linesBefore counts the lines of a board that come before a key, which is without the board's prefix.
func (s *State) linesBefore(board, key string) (lines int) {
	known := s.counting.counts != nil
	for state := s; state != nil && known; state = state.parent {
		var gained int
		gained, known = ranks.Gained(state.counting.moves, board, board+key)
		lines += gained
	}
	if known {
		return lines + s.counting.counts.Before(s.rows.Source(), s.counting.at, board, board+key)
	}
	lines = 0
	for line := range s.rows.Scan(board, "") {
		if line >= key {
			break
		}
		lines++
	}
	return lines
}

// advanceCounts gives the counts the moves of the commit that is about to be made, and reports whether a board needs new marks.
func (w *Writer) advanceCounts() (crowded bool) {
	c := &w.state.counting
	if c.counts == nil {
		return false
	}
	crowded = c.counts.Advance(w.state.seq, c.moves)
	c.at, c.moves = w.state.seq, nil
	return crowded
}

// splitCrowded makes marks in the background, so that no reader has to. An error only
// ends it: readers and the scrub meet the same rows, and report what is wrong.
func (s *Store) splitCrowded(counts *ranks.Counts) {
	if s.splitting.Swap(true) {
		return
	}
	go func() {
		defer s.splitting.Store(false)
		for again := true; again && s.Hold(); s.Release() {
			snapshot := s.snapshots.Take()
			source := &rows.Source{DB: snapshot.DB}
			head := rows.Reader(source.Read(headKey))
			again = counts.Split(source, head.Seq())
			snapshot.Release()
		}
	}()
}
