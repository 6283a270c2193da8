package projections

import (
	"iter"
	"math"
	"slices"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/digest"
	"example.com/cadastre/projections/internal/rows"
)

// The view of the leaderboards of players' values. Besides the events that it folds, it follows
// the changes of the settings and of each Share. The files leaderboard_*.go hold the rest of the rankings.
const rankPrefix = "l" // stat number, value (highest first), player

// A Ranking is a line of a leaderboard. Equal values share a rank.
type Ranking struct {
	Rank   int            `json:"rank"`
	Player world.PlayerID `json:"player"`
	Value  int64          `json:"value,string"`
}

func boardPrefix(stat int) string { return rankPrefix + rows.Ordered(uint64(stat)) }

// Flipping all bits but the sign sorts signed values from the highest down.
func valueKey(value int64) string { return rows.Ordered(uint64(value ^ math.MaxInt64)) }

func valueOfKey(key string) int64 { return int64(rows.Unordered(key)) ^ math.MaxInt64 }

const valueKeyBytes = 8

// Leaderboard yields, best first, every player who has reported and is not
// banned. The stat must be declared with a leaderboard. One that is still
// Filling yields nobody, as its ranks would be wrong. [State.Rankings] reads any part of any board.
func (s *State) Leaderboard(stat string) iter.Seq[Ranking] {
	if s.Filling(stat) {
		return func(func(Ranking) bool) {}
	}
	var last Ranking
	place := 0
	return rows.ScanAs(&s.rows, boardPrefix(s.statNumbers[stat]), "", func(key, _ string) Ranking {
		value := valueOfKey(key)
		place++
		if place == 1 || value != last.Value {
			last.Rank = place
		}
		last.Player, last.Value = world.PlayerID(key[valueKeyBytes:]), value
		return last
	})
}

func (s *State) foldLeaderboards(e *world.Event) bool {
	switch change := e.Change.(type) {
	case *world.StatsAdded:
		s.addToSums(e, change)
	case *world.PlayerBanned:
		s.list(change.Player, s.Share(change.Player), -1)
	case *world.PlayerUnbanned:
		s.list(change.Player, s.Share(change.Player), +1)
	case *world.ClanFounded:
		s.followMember(change.Membership, +1)
	case *world.ClanJoined:
		s.followMember(change.Membership, +1)
	case *world.ClanLeft:
		s.followMember(change.Membership, -1)
	case *world.LeaderboardFilled:
		s.advanceFilling(change)
	default:
		return false
	}
	return true
}

// list puts a player on every leaderboard, or with a change of -1 takes them off.
func (s *State) list(player world.PlayerID, share Share, change int) {
	s.rank(player, share, s.ranked, change)
	s.listGains(player, change)
	s.countForClan(world.Membership{Clan: s.Player(player).Clan, Player: player}, share, change)
}

// forgetRankings takes a player off every leaderboard, and drops their gains.
func (s *State) forgetRankings(player world.PlayerID, share Share) {
	if !s.Player(player).Banned {
		s.list(player, share, -1)
	}
	s.forgetGains(player)
}

// rank is list for the boards of the values of some stats.
func (s *State) rank(player world.PlayerID, share Share, stats []int, change int) {
	if share.Version == 0 {
		return
	}
	for _, stat := range stats {
		s.rankValue(player, stat, share.values[stat], change)
	}
}

// rerank moves a player on the leaderboards whose values a report changed.
func (s *State) rerank(player world.PlayerID, before, after Share) {
	for _, stat := range s.ranked {
		if before.Version != 0 {
			if before.values[stat] == after.values[stat] {
				continue
			}
			s.rankValue(player, stat, before.values[stat], -1)
		}
		s.rankValue(player, stat, after.values[stat], +1)
	}
}

func (s *State) rankValue(player world.PlayerID, stat int, value int64, change int) {
	key := boardPrefix(stat) + valueKey(value) + string(player)
	if s.Filling(s.statNames[stat]) {
		// It is not known whether the board has this line. Nothing counts its lines until it is whole.
		s.putLine(key, change)
	} else {
		s.moveLine(key[:len(key)-valueKeyBytes-len(player)], key, change)
	}
}

// startAndStopLeaderboards follows a change of settings. A leaderboard that it starts
// takes in every player at once, unless the event before has left that to steps.
func (s *State) startAndStopLeaderboards(before *catalog) {
	for _, stat := range before.ranked {
		if !slices.Contains(s.ranked, stat) {
			s.dropBoards(boardPrefix(stat))
			s.endFilling(Filling{Stat: s.statNames[stat]})
		}
	}
	started := slices.DeleteFunc(slices.Clone(s.ranked), func(stat int) bool {
		return slices.Contains(before.ranked, stat) || s.Filling(s.statNames[stat])
	})
	if len(started) > 0 {
		everyone := func(world.PlayerID) bool { return true }
		s.eachUnbanned("", everyone, func(m world.Membership, share Share) { s.rank(m.Player, share, started, +1) })
	}
	s.startAndStopSums(before.summed)
}

// SummedStats counts the stats that have periods or clans.
//
// Deprecated: It is only for the node's rules.
func (s *State) SummedStats() int { return len(s.summed) }

func (s *State) digestLeaderboard(d *digest.Hasher, stat string) {
	if s.settings.Stats[stat].Leaderboard {
		for ranking := range s.Leaderboard(stat) {
			d.Fact("ranking", d.Fields().Text(string(ranking.Player)).Signed(ranking.Value))
		}
	}
	s.digestSums(d, s.statNumbers[stat])
}
