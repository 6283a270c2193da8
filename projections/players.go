package projections

import (
	"iter"

	"example.com/cadastre/eventlog/world"
)

// A Player is what the world knows of one, apart from their stats. Players are
// not registered: one who has done nothing is the zero Player.
type Player struct {
	Version world.Seq // the last event that changed any of this, or their buddies
	Cities  int64
	Banned  bool
	Clan    world.ClanID
	joined  world.Seq
}

func parsePlayer(text string) Player {
	row := rowReader(text)
	return Player{row.seq(), row.signed(), row.flag(), world.ClanID(row.text()), row.seq()}
}

// Player returns one player.
func (s *State) Player(id world.PlayerID) Player {
	return parsePlayer(s.get(playerPrefix + string(id)))
}

func (s *State) putPlayer(id world.PlayerID, p Player) {
	row := newRow().number(uint64(s.seq)).signed(p.Cities).flag(p.Banned).text(string(p.Clan)).number(uint64(p.joined))
	s.put(playerPrefix+string(id), string(row))
}

// Holdings yields the spots of a player's cities that come after the given key.
func (s *State) Holdings(id world.PlayerID, after world.Key) iter.Seq[world.Spot] {
	return scanAs(s, under(playerPrefix, id), pathOf(after), func(path, _ string) world.Spot { return spotOfPath(path) })
}

func (s *State) foldHolding(owner world.PlayerID, spot world.Spot, change int64) {
	if owner == "" {
		return
	}
	path, row := pathOf(spot.Key()), marked
	if change < 0 {
		row = ""
		s.advanceErasure(owner, path, "")
	}
	s.put(under(playerPrefix, owner)+path, row)
	player := s.Player(owner)
	player.Cities += change
	s.putPlayer(owner, player)
}

func buddyKey(t world.Trust) string { return under(buddyPrefix, t.Player) + string(t.Buddy) }

// Trusts reports whether a player lists another as a buddy.
func (s *State) Trusts(t world.Trust) bool { return s.get(buddyKey(t)) != "" }

// Buddies yields, in order, those whom a player lists and whose ids come after the given one.
func (s *State) Buddies(id, after world.PlayerID) iter.Seq[world.PlayerID] {
	return scanAs(s, under(buddyPrefix, id), string(after), func(buddy, _ string) world.PlayerID { return world.PlayerID(buddy) })
}

func (s *State) foldBuddy(t world.Trust, row string) {
	s.put(buddyKey(t), row)
	s.putPlayer(t.Player, s.Player(t.Player))
}

func (s *State) foldBan(id world.PlayerID, banned bool) {
	player := s.Player(id)
	player.Banned = banned
	s.putPlayer(id, player)
	s.rank(id, s.Share(id), s.ranked, !banned)
}
