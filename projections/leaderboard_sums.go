package projections

import (
	"cmp"
	"slices"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/digest"
	"example.com/cadastre/projections/internal/ranks"
	"example.com/cadastre/projections/internal/rows"
)

// The view of the leaderboards that rank sums: a player's gains in a period, and
// the values or gains of a clan's present members. Numbers in these keys are varints.
//
// A board's prefix holds the event that began it, so no prefix is used again once its rows are dropped.
const (
	sumBoardsPrefix = "zh" // stat number
	gainsPrefix     = "zi" // stat number, period; then one of the two below
	clanSumsPrefix  = "zj" // stat number, the event that turned clans on, period; then one of the two below

	linesInfix     = "l" // sum (highest first), player or clan
	subtotalsInfix = "t" // player or clan
)

// sumBoards says which boards of sums a stat has.
type sumBoards struct {
	stat       int
	clansSince world.Seq    // 0 while clans are not ranked
	periods    []openPeriod // in the order in which they were opened
}

// An openPeriod is one in which somebody has gained. The zero openPeriod is all time.
type openPeriod struct {
	world.Period
	opened world.Seq
}

func statKey(prefix string, stat int) rows.Writer {
	return rows.New().Rest(prefix).Number(uint64(stat))
}

func (p openPeriod) under(prefix rows.Writer) string {
	return string(prefix.Number(uint64(p.Kind)).Number(uint64(p.opened)))
}

func (b *sumBoards) ofPlayers(p openPeriod) string { return p.under(statKey(gainsPrefix, b.stat)) }

func (b *sumBoards) ofClans(p openPeriod) string {
	return p.under(statKey(clanSumsPrefix, b.stat).Number(uint64(b.clansSince)))
}

func (b *sumBoards) find(period world.Period) (_ openPeriod, found bool) {
	for _, open := range slices.Backward(b.periods) {
		if open.Period == period {
			return open, true
		}
	}
	return openPeriod{}, false
}

func (s *State) sumBoards(stat int) *sumBoards {
	row := rows.Reader(s.rows.Get(string(statKey(sumBoardsPrefix, stat))))
	b := &sumBoards{stat: stat, clansSince: row.Seq(), periods: make([]openPeriod, row.Number())}
	for i := range b.periods {
		b.periods[i] = openPeriod{world.Period{Kind: world.PeriodKind(row.Number()), Number: row.Signed()}, row.Seq()}
	}
	return b
}

func (s *State) putSumBoards(b *sumBoards) {
	row := rows.New().Number(uint64(b.clansSince)).Number(uint64(len(b.periods)))
	for _, p := range b.periods {
		row = row.Number(uint64(p.Kind)).Signed(p.Number).Number(uint64(p.opened))
	}
	s.rows.Put(string(statKey(sumBoardsPrefix, b.stat)), string(row))
}

// openPeriod returns a period, and opens it if nobody has gained in it yet. To make room it drops
// the one that was opened first. It does not go by their age, as one wrong clock would then drop them all.
func (s *State) openPeriod(b *sumBoards, period world.Period) openPeriod {
	if open, found := b.find(period); found {
		return open
	}
	same := slices.DeleteFunc(slices.Clone(b.periods), func(p openPeriod) bool { return p.Kind != period.Kind })
	if len(same) == period.Kind.Stored() {
		s.dropPeriods(b, func(p openPeriod) bool { return p == same[0] })
	}
	open := openPeriod{period, s.seq}
	b.periods = append(b.periods, open)
	s.putSumBoards(b)
	return open
}

func (s *State) dropPeriods(b *sumBoards, unwanted func(openPeriod) bool) {
	for _, p := range b.periods {
		if !unwanted(p) {
			continue
		}
		s.dropBoards(b.ofPlayers(p))
		if b.clansSince != 0 {
			s.dropBoards(b.ofClans(p))
		}
	}
	b.periods = slices.DeleteFunc(b.periods, unwanted)
}

// A subtotal is a sum, and the number of players that it is of. One of no players has no row and no line.
type subtotal struct {
	sum     ranks.Sum
	players int64
}

func (t subtotal) times(sign int) subtotal {
	if sign < 0 {
		return subtotal{t.sum.Negated(), -t.players}
	}
	return t
}

func parseSubtotal(text string) subtotal {
	row := rows.Reader(text)
	return subtotal{ranks.ReadSum(&row), row.Signed()}
}

func (s *State) subtotal(board, member string) subtotal {
	return parseSubtotal(s.rows.Get(board + subtotalsInfix + member))
}

// addToSubtotal changes a member's subtotal and, if they are listed, moves their line.
func (s *State) addToSubtotal(board, member string, change subtotal, listed bool) {
	before := s.subtotal(board, member)
	after, row := subtotal{before.sum.Plus(change.sum), before.players + change.players}, ""
	if after.players > 0 {
		row = string(after.sum.AppendTo(rows.New()).Signed(after.players))
	}
	s.rows.Put(board+subtotalsInfix+member, row)
	if listed {
		s.listSubtotal(board, member, before, -1)
		s.listSubtotal(board, member, after, +1)
	}
}

func (s *State) listSubtotal(board, member string, t subtotal, change int) {
	if t.players > 0 {
		key := board + linesInfix + t.sum.Key() + member
		s.moveLine(key[:len(board)+len(linesInfix)], key, change)
	}
}

// sumsInclude reports whether a stat's clan boards count a player who is in a clan and is not banned.
// While they are being filled, they count only those whom the steps have reached.
func (s *State) sumsInclude(b *sumBoards, player world.PlayerID) bool {
	if b.clansSince == 0 {
		return false
	}
	filling := Filling{Stat: s.statNames[b.stat], Clans: true}
	return !s.isFilling(filling) || player <= s.filledThrough(filling)
}

// addToSums follows a report.
func (s *State) addToSums(e *world.Event, added *world.StatsAdded) {
	if len(s.summed) == 0 || added.Player == "" {
		return
	}
	clan := string(s.Player(added.Player).Clan)
	counts := func(b *sumBoards) bool { return clan != "" && !added.Withheld && s.sumsInclude(b, added.Player) }
	if added.First {
		for _, stat := range s.summed {
			if b := s.sumBoards(stat); counts(b) {
				s.addToSubtotal(b.ofClans(openPeriod{}), clan, subtotal{players: 1}, true)
			}
		}
	}
	for stat, delta := range s.numbered(added.Deltas) {
		if !slices.Contains(s.summed, stat) {
			continue
		}
		b := s.sumBoards(stat)
		forClan := counts(b)
		if forClan {
			s.addToSubtotal(b.ofClans(openPeriod{}), clan, subtotal{sum: ranks.SumOf(delta)}, true)
		}
		for _, kind := range s.settings.Stats[s.statNames[stat]].Periods.Kinds() {
			period := s.openPeriod(b, kind.At(cmp.Or(added.Clock, e.Time)))
			board := b.ofPlayers(period)
			gain := subtotal{ranks.SumOf(delta), 1 - s.subtotal(board, string(added.Player)).players}
			s.addToSubtotal(board, string(added.Player), gain, !added.Withheld)
			if forClan {
				s.addToSubtotal(b.ofClans(period), clan, gain, true)
			}
		}
	}
}

// listGains puts a player's gains on the boards of all periods, or with a change of -1 takes them off.
func (s *State) listGains(player world.PlayerID, change int) {
	for _, stat := range s.summed {
		b := s.sumBoards(stat)
		for _, period := range b.periods {
			board := b.ofPlayers(period)
			s.listSubtotal(board, string(player), s.subtotal(board, string(player)), change)
		}
	}
}

// forgetGains deletes a player's gains, which must not be listed.
func (s *State) forgetGains(player world.PlayerID) {
	for _, stat := range s.summed {
		b := s.sumBoards(stat)
		for _, period := range b.periods {
			s.rows.Put(b.ofPlayers(period)+subtotalsInfix+string(player), "")
		}
	}
}

// followMember is countForClan for a player who joins or leaves.
func (s *State) followMember(m world.Membership, change int) {
	if len(s.summed) > 0 && !s.Player(m.Player).Banned {
		s.countForClan(m, s.Share(m.Player), change)
	}
}

// countForClan adds a member to their clan on every board, or with a change of -1 takes them away.
func (s *State) countForClan(m world.Membership, share Share, change int) {
	for _, stat := range s.summed {
		if b := s.sumBoards(stat); s.sumsInclude(b, m.Player) {
			s.addToClan(b, m, share, change)
		}
	}
}

func (s *State) addToClan(b *sumBoards, m world.Membership, share Share, change int) {
	if m.Clan == "" || share.Version == 0 {
		return
	}
	s.addToSubtotal(b.ofClans(openPeriod{}), string(m.Clan), subtotal{ranks.SumOf(share.values[b.stat]), 1}.times(change), true)
	for _, period := range b.periods {
		if gain := s.subtotal(b.ofPlayers(period), string(m.Player)); gain.players > 0 {
			s.addToSubtotal(b.ofClans(period), string(m.Clan), gain.times(change), true)
		}
	}
}

// startAndStopSums follows a change of settings. Gains count from then on, so only the boards of clans need filling.
func (s *State) startAndStopSums(before []int) {
	for _, stat := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(before, s.summed)))) {
		b, filling := s.sumBoards(stat), Filling{Stat: s.statNames[stat], Clans: true}
		wanted := s.settings.Stats[filling.Stat]
		s.dropPeriods(b, func(p openPeriod) bool { return !wanted.Periods.Has(p.Kind) })
		switch {
		case wanted.Clans && b.clansSince == 0:
			b.clansSince = s.seq
			for range s.Reporters("") {
				s.putFilling(filling)
				break
			}
		case !wanted.Clans && b.clansSince != 0:
			b.clansSince = 0
			s.dropBoards(string(statKey(clanSumsPrefix, stat)))
			s.endFilling(filling)
		}
		s.putSumBoards(b)
	}
}

func (s *State) digestSums(d *digest.Hasher, stat int) {
	if !slices.Contains(s.summed, stat) {
		return
	}
	b := s.sumBoards(stat)
	digestBoard := func(kind, board string, period openPeriod) {
		d.Fact(kind, d.Fields().Text(period.String()))
		for member, row := range s.rows.Scan(board+subtotalsInfix, "") {
			t := parseSubtotal(row)
			d.Fact("subtotal", d.Fields().Text(member).Text(t.sum.Int().String()).Signed(t.players))
		}
		for key := range s.rows.Scan(board+linesInfix, "") {
			d.Fact("line", d.Fields().Text(key[ranks.KeyBytes:]).Text(ranks.SumOfKey(key).Int().String()))
		}
	}
	for _, period := range b.periods {
		digestBoard("gains", b.ofPlayers(period), period)
	}
	if b.clansSince != 0 {
		for _, period := range append(b.periods, openPeriod{}) {
			digestBoard("clan sums", b.ofClans(period), period)
		}
	}
}
