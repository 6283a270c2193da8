// Package ranks finds how many lines of a leaderboard come before a given one,
// without reading them all. It also owns the sums that boards of gains and of clans rank.
//
// A board is the rows under one prefix. For each board, memory holds a mark at every
// few hundred lines, and the number of lines between each two marks. A count adds those
// up to the last mark before its line, and reads the rows from there.
//
// The marks are made from the rows, and are never stored. So none is stale after a
// restart, whatever wrote the rows, and a board with no marks is only slower to count.
// This package must not write any row, and no fold may depend on it.
package ranks

import (
	"slices"
	"sort"
	"strings"
	"sync"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/rows"
)

// Spacing trades memory against the cost of a count. Any values give the same answers, and tests use small ones.
var Spacing = struct {
	Lines       int // between two new marks; a stretch is merged at a quarter of this, and split at four times this
	Walk        int // the most marks that one walk over the rows makes
	RecentMoves int // a reader who is more moves than this behind does without the marks
}{Lines: 256, Walk: 32, RecentMoves: 1 << 14}

// A Move is a change to the lines of a board.
type Move struct {
	Board  string
	Key    string // of the line's row
	Change int    // +1 for a line that was not there, and -1 for one that was
}

// Dropped returns the Move which says that all boards under a prefix have lost all their lines.
func Dropped(prefix string) Move { return Move{Board: prefix} }

func (m Move) drops(board string) bool { return m.Change == 0 && strings.HasPrefix(board, m.Board) }

// Counts holds the marks of all boards of one database, as of its last commit. It keeps
// the latest moves too, so that a reader of an earlier commit can take them back. Any goroutine may use it.
type Counts struct {
	mutex   sync.Mutex
	seq     world.Seq
	boards  map[string]*stretches
	crowded map[string]bool // the boards that may have a stretch to split

	recent      []*commit // the oldest first; never empty
	recentMoves int
}

// A commit leads to all later ones, so a reader who holds one has every move since.
type commit struct {
	seq   world.Seq
	moves []Move
	next  *commit
}

// NewCounts returns Counts with no marks, for a database whose last commit ended with the given event.
func NewCounts(seq world.Seq) *Counts {
	return &Counts{seq: seq, boards: map[string]*stretches{}, crowded: map[string]bool{}, recent: []*commit{{seq: seq}}}
}

// Advance takes all moves of the commit that ends with the given event, and keeps
// the slice. It must come before the database has that commit. It reports whether Split has work.
func (c *Counts) Advance(seq world.Seq, moves []Move) (crowded bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.seq = seq
	if len(moves) == 0 {
		return false
	}
	for _, move := range moves {
		if move.Change == 0 {
			c.forget(move)
		} else if c.stretchesOf(move.Board).move(move) {
			c.crowded[move.Board] = true
		}
	}
	for len(c.recent) > 1 && c.recentMoves > Spacing.RecentMoves {
		c.recent[0], c.recent = nil, c.recent[1:]
		c.recentMoves -= len(c.recent[0].moves)
	}
	latest := &commit{seq: seq, moves: moves}
	c.recent[len(c.recent)-1].next = latest
	c.recent, c.recentMoves = append(c.recent, latest), c.recentMoves+len(moves)
	return len(c.crowded) > 0
}

func (c *Counts) stretchesOf(board string) *stretches {
	s := c.boards[board]
	if s == nil {
		board = strings.Clone(board)
		s = &stretches{starts: []string{board}, lines: []int{0}}
		c.boards[board] = s
	}
	return s
}

func (c *Counts) forget(move Move) {
	for board := range c.boards {
		if move.drops(board) {
			delete(c.boards, board)
			delete(c.crowded, board)
		}
	}
}

// Before counts the lines of a board whose keys are less than key. from holds the
// commit that ended with the given event. Where it has to read far, it leaves marks for the next reader.
func (c *Counts) Before(from *rows.Source, at world.Seq, board, key string) int {
	base, reached := c.commitAt(at), mark{key: board}
	for reached.key < key && from.Err() == nil {
		if closest, found := c.closest(base, board, key); found && closest.key > reached.key {
			reached = closest
		}
		var passed []mark
		passed, reached = walk(from, reached, key, Spacing.Walk)
		if from.Err() == nil {
			c.add(base, board, passed)
		}
	}
	return reached.before
}

// Split makes marks in one stretch that has grown long, or that was never counted. It
// reads a bounded number of rows, and reports whether to call it again.
func (c *Counts) Split(from *rows.Source, at world.Seq) (again bool) {
	base := c.commitAt(at)
	board, start, marks, found := c.nextCrowded()
	if !found {
		return false
	}
	first, found := c.closest(base, board, start)
	if !found {
		return false
	}
	end := rows.PastPrefix(board)
	passed, reached := walk(from, first, end, marks)
	if reached.key == end {
		passed = append(passed, reached)
	}
	return from.Err() == nil && c.add(base, board, passed)
}

// nextCrowded returns a stretch to split, and how many marks it needs.
func (c *Counts) nextCrowded() (board, start string, marks int, found bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for board := range c.crowded {
		if start, marks := c.boards[board].firstCrowded(); marks > 0 {
			return board, start, marks, true
		}
		delete(c.crowded, board)
	}
	return "", "", 0, false
}

// walk reads the rows from a mark towards a key, and returns the marks that it made on the way. It stops early at the most.
func walk(from *rows.Source, start mark, to string, most int) (passed []mark, reached mark) {
	before := start.before
	for key := range from.Scan(start.key, to) {
		if before-start.before == (len(passed)+1)*Spacing.Lines {
			passed = append(passed, mark{key, before})
		}
		if len(passed) == most {
			return passed, passed[most-1]
		}
		before++
	}
	return passed, mark{to, before}
}

// commitAt returns the last commit that moved a line, up to an event. It is nil if that is no longer known.
func (c *Counts) commitAt(seq world.Seq) *commit {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	later := sort.Search(len(c.recent), func(i int) bool { return c.recent[i].seq > seq })
	if later == 0 || seq > c.seq {
		return nil
	}
	return c.recent[later-1]
}

// closest returns the last mark up to a key, as it was at a commit.
func (c *Counts) closest(base *commit, board, key string) (_ mark, found bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	s := c.boards[board]
	if s == nil {
		return mark{}, false
	}
	marks := []mark{s.markUpTo(key)}
	found = base.shift(board, marks, -1)
	return marks[0], found
}

// add takes marks that were counted at a commit, and reports whether any was new.
func (c *Counts) add(base *commit, board string, marks []mark) bool {
	if len(marks) == 0 {
		return false
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return base.shift(board, marks, +1) && c.stretchesOf(board).add(marks)
}

// shift adds the moves of all later commits to marks, or with a sign of -1 takes them
// back. It is false if there is no commit, or if the board has been dropped since.
func (base *commit) shift(board string, marks []mark, sign int) bool {
	if base == nil {
		return false
	}
	gained := make([]int, len(marks)+1) // by the stretch that ends at each mark
	for later := base.next; later != nil; later = later.next {
		for _, move := range later.moves {
			if move.drops(board) {
				return false
			}
			if move.Board == board {
				gained[sort.Search(len(marks), func(i int) bool { return marks[i].key > move.Key })] += move.Change
			}
		}
	}
	sum := 0
	for i := range marks {
		sum += gained[i]
		marks[i].before += sign * sum
	}
	return true
}

// Gained returns by how much some moves change the number of a board's lines before a key.
// It is not known if one of them drops the board.
func Gained(moves []Move, board, key string) (lines int, known bool) {
	for _, move := range moves {
		if move.Board == board && move.Key < key {
			lines += move.Change
		}
	}
	return lines, !slices.ContainsFunc(moves, func(move Move) bool { return move.drops(board) })
}
