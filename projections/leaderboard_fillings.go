package projections

import (
	"iter"
	"strings"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/digest"
	"example.com/cadastre/projections/internal/rows"
)

// The view of the leaderboards that are being filled in steps.
const (
	fillingPrefix = "zf" // stat; and stat / for the boards of its clans
	filledPrefix  = "zg" // stat; the row is the event that ended its last filling
)

// A Filling is a leaderboard that has taken in the players up to and including Through.
// Reports and bans move the others on it too, so it is exact when the last step
// has added those whose stats did not change. The boards of clans leave the others to their step.
//
// Deprecated: It is only for the node. To tell whether a leaderboard is whole, use [State.Filling].
type Filling struct {
	Stat    string
	Through world.PlayerID
	Clans   bool
}

func (f Filling) name() string {
	if f.Clans {
		return rows.Under("", f.Stat)
	}
	return f.Stat
}

func parseFilling(name, text string) Filling {
	row := rows.Reader(text)
	stat, clans := strings.CutSuffix(name, "\x00")
	return Filling{stat, world.PlayerID(row.Text()), clans}
}

// Fillings yields the leaderboards that are being filled, by stat.
//
// Deprecated: It is only for the node. To tell whether a leaderboard is whole, use [State.Filling].
func (s *State) Fillings() iter.Seq[Filling] {
	return rows.ScanAs(&s.rows, fillingPrefix, "", parseFilling)
}

// Filling reports whether a stat's leaderboard has been started and is not yet whole.
func (s *State) Filling(stat string) bool { return s.isFilling(Filling{Stat: stat}) }

// FillingClans is Filling for the leaderboards of a stat's clans.
func (s *State) FillingClans(stat string) bool { return s.isFilling(Filling{Stat: stat, Clans: true}) }

func (s *State) isFilling(f Filling) bool {
	return s.Backlog().Leaderboards > 0 && s.rows.Get(fillingPrefix+f.name()) != ""
}

func (s *State) filledThrough(f Filling) world.PlayerID {
	return parseFilling("", s.rows.Get(fillingPrefix+f.name())).Through
}

// FilledAt returns the event that completed or stopped the last filling of one of a
// stat's leaderboards, or 0 if there was none.
//
// Deprecated: It is only for the node. To tell whether a leaderboard is whole, use [State.Filling].
func (s *State) FilledAt(stat string) world.Seq {
	row := rows.Reader(s.rows.Get(filledPrefix + stat))
	return row.Seq()
}

func (s *State) advanceFilling(step *world.LeaderboardFilled) {
	filling, stat := Filling{step.Stat, step.Through, step.Clans}, s.statNumbers[step.Stat]
	reached := func(player world.PlayerID) bool { return player <= step.Through }
	switch {
	case !s.isFilling(filling):
	case step.Clans && s.settings.Stats[step.Stat].Clans:
		boards := s.sumBoards(stat)
		s.eachUnbanned(s.filledThrough(filling), reached, func(m world.Membership, share Share) { s.addToClan(boards, m, share, +1) })
	case !step.Clans && s.settings.Stats[step.Stat].Leaderboard:
		s.eachUnbanned(s.filledThrough(filling), reached, func(m world.Membership, share Share) { s.rank(m.Player, share, []int{stat}, +1) })
	}
	s.putFilling(filling)
	if step.Complete {
		s.endFilling(filling)
	}
}

// eachUnbanned visits the players after the given one who have reported and are not banned, for as long as they are wanted.
func (s *State) eachUnbanned(after world.PlayerID, wanted func(world.PlayerID) bool, visit func(world.Membership, Share)) {
	for key, row := range s.rows.Scan(sharePrefix, string(after)) {
		id := world.PlayerID(key)
		if !wanted(id) {
			return
		}
		if player := s.Player(id); !player.Banned {
			visit(world.Membership{Clan: player.Clan, Player: id}, s.parseShare(row))
		}
	}
}

func (s *State) putFilling(f Filling) {
	if !s.isFilling(f) {
		s.addToBacklog(Backlog{Leaderboards: +1})
	}
	s.rows.Put(fillingPrefix+f.name(), string(rows.New().Text(string(f.Through))))
}

func (s *State) endFilling(f Filling) {
	if s.isFilling(f) {
		s.rows.Put(fillingPrefix+f.name(), "")
		s.rows.Put(filledPrefix+f.Stat, string(rows.New().Number(uint64(s.seq))))
		s.addToBacklog(Backlog{Leaderboards: -1})
	}
}

func (s *State) digestFillings(d *digest.Hasher) {
	for filling := range s.Fillings() {
		d.Fact("filling", d.Fields().Text(filling.name()).Text(string(filling.Through)))
	}
}
