package ranks

import (
	"slices"

	"example.com/cadastre/projections/internal/rows"
)

// A mark is a key, with the number of a board's lines whose keys are less.
type mark struct {
	key    string
	before int
}

// stretches are the marks of one board. They hold the lines between marks, and not those
// before each, so that a move changes one number.
type stretches struct {
	starts []string // in order; the first is the board's prefix
	lines  []int    // from each start to the next; the last means nothing
}

// holding returns the stretch in which a key lies.
func (s *stretches) holding(key string) int {
	i, isStart := slices.BinarySearch(s.starts, key)
	if isStart {
		return i
	}
	return i - 1
}

// move reports whether the stretch that it changes needs to be split.
func (s *stretches) move(m Move) (crowded bool) {
	i := s.holding(m.Key)
	if i == len(s.starts)-1 {
		return true // Once a board is counted to its end, no line is past the last mark.
	}
	s.lines[i] += m.Change
	if m.Change < 0 && i > 0 && s.lines[i] <= Spacing.Lines/4 {
		s.lines[i-1] += s.lines[i]
		s.starts, s.lines = slices.Delete(s.starts, i, i+1), slices.Delete(s.lines, i, i+1)
		i--
	}
	return s.lines[i] > 4*Spacing.Lines
}

func (s *stretches) markUpTo(key string) mark {
	i := s.holding(key)
	found := mark{key: s.starts[i]}
	for _, lines := range s.lines[:i] {
		found.before += lines
	}
	return found
}

// add takes marks that are in order, and reports whether any was new.
func (s *stretches) add(marks []mark) (added bool) {
	i, before := 0, 0
	for _, m := range marks {
		for holding := s.holding(m.key); i < holding; i++ {
			before += s.lines[i]
		}
		if s.starts[i] != m.key {
			ahead := m.before - before
			s.starts, s.lines = slices.Insert(s.starts, i+1, m.key), slices.Insert(s.lines, i+1, s.lines[i]-ahead)
			s.lines[i], added = ahead, true
		}
	}
	return added
}

// firstCrowded returns the start of the first stretch that is long or was never counted, and how many marks to make in it.
func (s *stretches) firstCrowded() (start string, marks int) {
	last := len(s.starts) - 1
	for i, lines := range s.lines[:last] {
		if lines > 4*Spacing.Lines {
			// The walk stops short of the end, where the deleted rows of many players who have moved up may lie.
			return s.starts[i], min(lines/Spacing.Lines-1, Spacing.Walk)
		}
	}
	if s.starts[last] == rows.PastPrefix(s.starts[0]) {
		return "", 0
	}
	return s.starts[last], Spacing.Walk
}
