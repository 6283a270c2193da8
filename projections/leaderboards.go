package projections

import (
	"iter"
	"math"
	"slices"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/digest"
	"example.com/cadastre/projections/internal/rows"
)

// The view of the leaderboards. Besides the events that it folds, it follows the
// changes of the settings and of each Share.
const (
	rankPrefix    = "l"  // stat number, value (highest first), player
	fillingPrefix = "zf" // stat
	filledPrefix  = "zg" // stat; the row is the event that ended its last filling
)

// A Ranking is a line of a leaderboard. Equal values share a rank.
type Ranking struct {
	Rank   int            `json:"rank"`
	Player world.PlayerID `json:"player"`
	Value  int64          `json:"value,string"`
}

func boardPrefix(stat int) string { return rankPrefix + rows.Ordered(uint64(stat)) }

// Flipping all bits but the sign sorts signed values from the highest down.
func rankKey(stat int, value int64, player world.PlayerID) string {
	return boardPrefix(stat) + rows.Ordered(uint64(value^math.MaxInt64)) + string(player)
}

// Leaderboard yields, best first, every player who has reported and is not
// banned. The stat must be declared with a leaderboard. One that is still
// Filling yields nobody, as its ranks would be wrong.
func (s *State) Leaderboard(stat string) iter.Seq[Ranking] {
	if s.Filling(stat) {
		return func(func(Ranking) bool) {}
	}
	var last Ranking
	place := 0
	return rows.ScanAs(&s.rows, boardPrefix(s.statNumbers[stat]), "", func(key, _ string) Ranking {
		value := int64(rows.Unordered(key)) ^ math.MaxInt64
		place++
		if place == 1 || value != last.Value {
			last.Rank = place
		}
		last.Player, last.Value = world.PlayerID(key[8:]), value
		return last
	})
}

func (s *State) foldLeaderboards(e *world.Event) bool {
	switch change := e.Change.(type) {
	case *world.PlayerBanned:
		s.rank(change.Player, s.Share(change.Player), s.ranked, false)
	case *world.PlayerUnbanned:
		s.rank(change.Player, s.Share(change.Player), s.ranked, true)
	case *world.LeaderboardFilled:
		s.advanceFilling(change)
	default:
		return false
	}
	return true
}

// rank puts a player on the given leaderboards, or takes them off.
func (s *State) rank(player world.PlayerID, share Share, stats []int, listed bool) {
	if share.Version == 0 {
		return
	}
	row := ""
	if listed {
		row = rows.Marked
	}
	for _, stat := range stats {
		s.rows.Put(rankKey(stat, share.values[stat], player), row)
	}
}

// rerank moves a player on the leaderboards whose values a report changed.
func (s *State) rerank(player world.PlayerID, before, after Share) {
	for _, stat := range s.ranked {
		if before.Version != 0 {
			if before.values[stat] == after.values[stat] {
				continue
			}
			s.rows.Put(rankKey(stat, before.values[stat], player), "")
		}
		s.rows.Put(rankKey(stat, after.values[stat], player), rows.Marked)
	}
}

// startAndStopLeaderboards follows a change of settings. A leaderboard that it starts
// takes in every player at once, unless the event before has left that to steps.
func (s *State) startAndStopLeaderboards(before []int) {
	for _, stat := range before {
		if !slices.Contains(s.ranked, stat) {
			s.rows.Drop(boardPrefix(stat), boardPrefix(stat+1))
			s.endFilling(s.statNames[stat])
		}
	}
	started := slices.DeleteFunc(slices.Clone(s.ranked), func(stat int) bool {
		return slices.Contains(before, stat) || s.Filling(s.statNames[stat])
	})
	if len(started) > 0 {
		s.rankAll(started, "", func(world.PlayerID) bool { return true })
	}
}

// rankAll puts the players after the given one on leaderboards, for as long as they are wanted.
func (s *State) rankAll(stats []int, after world.PlayerID, wanted func(world.PlayerID) bool) {
	for id, row := range s.rows.Scan(sharePrefix, string(after)) {
		player := world.PlayerID(id)
		if !wanted(player) {
			return
		}
		if !s.Player(player).Banned {
			s.rank(player, s.parseShare(row), stats, true)
		}
	}
}

// A Filling is a leaderboard that has taken in the players up to and including Through.
// Reports and bans move the others on it too, so it is exact when the last step
// has added those whose stats did not change.
//
// Deprecated: It is only for the node. To tell whether a leaderboard is whole, use [State.Filling].
type Filling struct {
	Stat    string
	Through world.PlayerID
}

func parseFilling(stat, text string) Filling {
	row := rows.Reader(text)
	return Filling{stat, world.PlayerID(row.Text())}
}

// Fillings yields the leaderboards that are being filled, by stat.
//
// Deprecated: It is only for the node. To tell whether a leaderboard is whole, use [State.Filling].
func (s *State) Fillings() iter.Seq[Filling] {
	return rows.ScanAs(&s.rows, fillingPrefix, "", parseFilling)
}

// Filling reports whether a stat's leaderboard has been started and is not yet whole.
func (s *State) Filling(stat string) bool {
	return s.Backlog().Leaderboards > 0 && s.rows.Get(fillingPrefix+stat) != ""
}

// FilledAt returns the event that completed or stopped the last filling of a
// stat's leaderboard, or 0 if there was none.
//
// Deprecated: It is only for the node. To tell whether a leaderboard is whole, use [State.Filling].
func (s *State) FilledAt(stat string) world.Seq {
	row := rows.Reader(s.rows.Get(filledPrefix + stat))
	return row.Seq()
}

func (s *State) advanceFilling(step *world.LeaderboardFilled) {
	switch {
	case !s.Filling(step.Stat):
		s.addToBacklog(Backlog{Leaderboards: +1})
	case s.settings.Stats[step.Stat].Leaderboard:
		after := parseFilling(step.Stat, s.rows.Get(fillingPrefix+step.Stat)).Through
		s.rankAll([]int{s.statNumbers[step.Stat]}, after, func(player world.PlayerID) bool { return player <= step.Through })
	}
	s.rows.Put(fillingPrefix+step.Stat, string(rows.New().Text(string(step.Through))))
	if step.Complete {
		s.endFilling(step.Stat)
	}
}

func (s *State) endFilling(stat string) {
	if s.Filling(stat) {
		s.rows.Put(fillingPrefix+stat, "")
		s.rows.Put(filledPrefix+stat, string(rows.New().Number(uint64(s.seq))))
		s.addToBacklog(Backlog{Leaderboards: -1})
	}
}

func (s *State) digestLeaderboard(d *digest.Hasher, stat string) {
	if s.settings.Stats[stat].Leaderboard {
		for ranking := range s.Leaderboard(stat) {
			d.Fact("ranking", d.Fields().Text(string(ranking.Player)).Signed(ranking.Value))
		}
	}
}

func (s *State) digestFillings(d *digest.Hasher) {
	for filling := range s.Fillings() {
		d.Fact("filling", d.Fields().Text(filling.Stat).Text(string(filling.Through)))
	}
}

// forgetRankings takes a player who is in no clan off every leaderboard, and drops their gains.
func (s *State) forgetRankings(player world.PlayerID, share Share) { //nolint:unused // for the erasure of everything
	s.rank(player, share, s.ranked, false)
}
