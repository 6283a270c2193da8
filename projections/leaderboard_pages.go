package projections

import (
	"cmp"
	"encoding/base64"
	"iter"
	"math/big"
	"slices"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/ranks"
	"example.com/cadastre/projections/internal/rows"
)

// A RankingsQuery asks for a page of one of a stat's leaderboards.
type RankingsQuery struct {
	Stat   string
	Period world.Period // whose gains are ranked; the zero Period ranks the values
	Clans  bool         // ranks the sums of the clans' present members, in place of players
	Around string       // a player or a clan, to stand in the middle of the page
	After  string       // the Next of the page before, in place of Around
	Limit  int
	// WithPrivate is for staff. Without it, a private stat is refused.
	WithPrivate bool
}

// Choose sets Period and Clans from the words that callers use for them. Either may be empty.
func (q *RankingsQuery) Choose(period, of string, now world.Time) (err error) {
	if q.Clans = of == "clans"; !q.Clans && of != "" && of != "players" {
		return world.Reject(world.Invalid, "of is %.40q; it may be players or clans", of)
	}
	q.Period, err = world.ParsePeriod(period, now)
	return err
}

// A RankingsPage is consecutive lines of a leaderboard, the highest first and then by id.
type RankingsPage struct {
	Lines []RankedLine // none if the Around of the query is not on the board
	Next  string       // empty at the end of the board
}

// A RankedLine is a player or a clan on a leaderboard. Its Rank is 1 more than the number of lines with a higher Value.
type RankedLine struct {
	Rank   int
	Player world.PlayerID
	Name   string // the player's display name, if they have one
	Clan   world.ClanID
	Value  *big.Int
}

// Rankings returns a page of a leaderboard, or the reason why there is no such board.
// now tells which periods are still kept. In a Store its cost does not depend on the ranks.
func (s *State) Rankings(q RankingsQuery, now world.Time) (page RankingsPage, err error) {
	if err := cmp.Or(s.checkBoard(q, now), q.check()); err != nil {
		return page, err
	}
	b, opened := s.board(q)
	after, err := b.parseCursor(q.After)
	if err != nil || !opened {
		return page, err
	}
	var keys []string
	if q.Around != "" {
		keys = b.around(q.Around, q.Limit)
	} else {
		keys = take(b.keys(after, false), q.Limit+1)
	}
	if len(keys) > q.Limit {
		keys = keys[:q.Limit]
		page.Next = base64.RawURLEncoding.EncodeToString([]byte(string(b.kind()) + keys[q.Limit-1]))
	}
	page.Lines = b.lines(keys)
	return page, nil
}

func (q *RankingsQuery) check() error {
	switch {
	case q.Limit < 1:
		return world.Reject(world.Invalid, "limit must be at least 1")
	case q.Around == "":
		return nil
	case q.After != "":
		return world.Reject(world.Invalid, "give around or after, not both")
	case q.Clans:
		return world.ClanID(q.Around).Check()
	}
	return world.PlayerID(q.Around).Check()
}

func (s *State) checkBoard(q RankingsQuery, now world.Time) error {
	stat, declared := s.settings.Stats[q.Stat]
	switch kind := q.Period.Kind; {
	case !declared:
		return unknownStat(q.Stat)
	case stat.Private && !q.WithPrivate:
		return world.Reject(world.NotFound, "the stat %q is private, so it has no public leaderboard", q.Stat)
	case kind != 0 && !stat.Periods.Has(kind):
		return world.Reject(world.NotFound, `the stat %q has no leaderboard by the %s; "periods": ["%[2]s"] in its settings starts one`, q.Stat, kind)
	case q.Clans && !stat.Clans:
		return world.Reject(world.NotFound, `the stat %q has no leaderboard of clans; "clans": true in its settings starts one`, q.Stat)
	case kind == 0 && !q.Clans && !stat.Leaderboard:
		return world.Reject(world.NotFound, `the stat %q has no leaderboard; "leaderboard": true in its settings starts one`, q.Stat)
	case kind != 0 && q.Period.Number < kind.At(now).Number-int64(kind.Kept()):
		return world.Reject(world.NotFound, "the leaderboards of %s are no longer kept; those of this %s and the %d before it are", q.Period, kind, kind.Kept())
	case (q.Clans || kind == 0) && s.isFilling(Filling{Stat: q.Stat, Clans: q.Clans}):
		return world.Reject(world.Unavailable, "the leaderboard of %q has just been started, and is still being filled", q.Stat)
	}
	return nil
}

// A board reads the lines of one leaderboard. The key of a line is its value, and then the id.
type board struct {
	state  *State
	stat   int
	prefix string // of its lines
	sums   string // of its subtotals and lines, if it is a board of sums
	clans  bool
}

// board returns the board of a query. That of a period is not opened until somebody has gained in it.
func (s *State) board(q RankingsQuery) (_ board, opened bool) {
	b := board{state: s, stat: s.statNumbers[q.Stat], clans: q.Clans}
	if q.Period.Kind == 0 && !q.Clans {
		b.prefix = boardPrefix(b.stat)
		return b, true
	}
	boards := s.sumBoards(b.stat)
	period, opened := boards.find(q.Period)
	if b.sums = boards.ofPlayers(period); q.Clans {
		b.sums = boards.ofClans(period)
	}
	b.prefix = b.sums + linesInfix
	return b, opened || q.Period.Kind == 0
}

func (b board) valueBytes() int {
	if b.sums != "" {
		return ranks.KeyBytes
	}
	return valueKeyBytes
}

func (b board) value(key string) *big.Int {
	if b.sums != "" {
		return ranks.SumOfKey(key).Int()
	}
	return big.NewInt(valueOfKey(key))
}

// kind begins a cursor, so that one is not taken for the key of another kind of line.
func (b board) kind() byte {
	switch {
	case b.clans:
		return 'c'
	case b.sums != "":
		return 'g'
	}
	return 'v'
}

// parseCursor returns the key in a cursor. That is a place in the order, which stays one when its line has moved.
func (b board) parseCursor(cursor string) (key string, err error) {
	if cursor == "" {
		return "", nil
	}
	text, err := base64.RawURLEncoding.DecodeString(cursor)
	if err != nil || len(text) <= 1+b.valueBytes() || text[0] != b.kind() {
		return "", world.Reject(world.Invalid, `after is %.40q; it must be the "next" of a page of this leaderboard`, cursor)
	}
	return string(text[1:]), nil
}

// keyOf returns the key of a member's line, if they have one.
func (b board) keyOf(member string) (key string, listed bool) {
	if !b.clans && b.state.Player(world.PlayerID(member)).Banned {
		return "", false
	}
	if b.sums != "" {
		t := b.state.subtotal(b.sums, member)
		return t.sum.Key() + member, t.players > 0
	}
	share := b.state.Share(world.PlayerID(member))
	return valueKey(share.values[b.stat]) + member, share.Version != 0
}

func (b board) keys(after string, reverse bool) iter.Seq[string] {
	return func(yield func(string) bool) {
		for key := range b.state.rows.ScanSpan(rows.Span{Under: b.prefix, After: after, Reverse: reverse}) {
			if !yield(key) {
				return
			}
		}
	}
}

func take(keys iter.Seq[string], most int) (taken []string) {
	if most == 0 {
		return nil
	}
	for key := range keys {
		if taken = append(taken, key); len(taken) == most {
			break
		}
	}
	return taken
}

// around returns the keys of a page with a member in the middle, and the key after it. Near an end of
// the board, the page takes more lines from the other side.
func (b board) around(member string, limit int) []string {
	key, listed := b.keyOf(member)
	if !listed {
		return nil
	}
	below := take(b.keys(key, false), limit)
	above := take(b.keys(key, true), max((limit-1)/2, limit-1-len(below)))
	slices.Reverse(above)
	return slices.Concat(above, []string{key}, below)
}

// lines gives consecutive keys their ranks. That takes two counts: of the
// lines above the first one's value, and of those before the first one itself.
func (b board) lines(keys []string) (lines []RankedLine) {
	if len(keys) == 0 {
		return nil
	}
	value := keys[0][:b.valueBytes()]
	rank := 1 + b.state.linesBefore(b.prefix, value)
	firstPlace := 0
	for i, key := range keys {
		if key[:len(value)] != value {
			if firstPlace == 0 {
				firstPlace = 1 + b.state.linesBefore(b.prefix, keys[0])
			}
			value, rank = key[:len(value)], firstPlace+i
		}
		line := RankedLine{Rank: rank, Value: b.value(key)}
		if member := key[len(value):]; b.clans {
			line.Clan = world.ClanID(member)
		} else {
			line.Player, line.Name = world.PlayerID(member), b.state.Name(world.PlayerID(member))
		}
		lines = append(lines, line)
	}
	return lines
}
