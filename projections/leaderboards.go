package projections

import (
	"iter"
	"math"
	"slices"

	"example.com/cadastre/eventlog/world"
)

// A Ranking is a line of a leaderboard. Equal values share a rank.
type Ranking struct {
	Rank   int            `json:"rank"`
	Player world.PlayerID `json:"player"`
	Value  int64          `json:"value,string"`
}

func boardPrefix(stat int) string { return rankPrefix + ordered(uint64(stat)) }

// Flipping all bits but the sign sorts signed values from the highest down.
func rankKey(stat int, value int64, player world.PlayerID) string {
	return boardPrefix(stat) + ordered(uint64(value^math.MaxInt64)) + string(player)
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
	return scanAs(s, boardPrefix(s.statNumbers[stat]), "", func(key, _ string) Ranking {
		value := int64(unordered(key)) ^ math.MaxInt64
		if place++; place == 1 || value != last.Value {
			last.Rank = place
		}
		last.Player, last.Value = world.PlayerID(key[8:]), value
		return last
	})
}

// rank puts a player on the given leaderboards, or takes them off.
func (s *State) rank(player world.PlayerID, share Share, stats []int, listed bool) {
	if share.Version == 0 {
		return
	}
	row := ""
	if listed {
		row = marked
	}
	for _, stat := range stats {
		s.put(rankKey(stat, share.values[stat], player), row)
	}
}

// rerank moves a player on the leaderboards whose values a report changed.
func (s *State) rerank(player world.PlayerID, before, after Share) {
	for _, stat := range s.ranked {
		if before.Version != 0 {
			if before.values[stat] == after.values[stat] {
				continue
			}
			s.put(rankKey(stat, before.values[stat], player), "")
		}
		s.put(rankKey(stat, after.values[stat], player), marked)
	}
}

// foldLeaderboards follows a change of settings. A leaderboard that it starts
// takes in every player at once, unless the event before has left that to steps.
func (s *State) foldLeaderboards(before []int) {
	for _, stat := range before {
		if !slices.Contains(s.ranked, stat) {
			s.drop(keyRange{boardPrefix(stat), boardPrefix(stat + 1)})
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
	for id, row := range s.scan(sharePrefix, string(after)) {
		player := world.PlayerID(id)
		if !wanted(player) {
			return
		}
		if !s.Player(player).Banned {
			s.rank(player, s.parseShare(row), stats, true)
		}
	}
}
