package projections

import (
	"iter"

	"example.com/cadastre/eventlog/world"
)

// A Clan's row outlives its last member, so that its id is never used again.
type Clan struct {
	Version world.Seq // 0 if it was never founded
	Leader  world.PlayerID
	Size    int64
}

// Exists reports whether the clan was founded and has not ended.
func (c Clan) Exists() bool { return c.Size > 0 }

// A Member is a player in a clan, with the event by which they joined.
type Member struct {
	Player world.PlayerID
	Joined world.Seq
}

func parseClan(text string) Clan {
	row := rowReader(text)
	return Clan{row.seq(), world.PlayerID(row.text()), row.signed()}
}

// Clan returns one clan.
func (s *State) Clan(id world.ClanID) Clan { return parseClan(s.get(clanPrefix + string(id))) }

// Members yields those who joined a clan after the given event, the longest-standing first.
func (s *State) Members(id world.ClanID, after world.Seq) iter.Seq[Member] {
	return scanAs(s, under(memberPrefix, id), ordered(uint64(after)), func(joined, player string) Member {
		return Member{world.PlayerID(player), world.Seq(unordered(joined))}
	})
}

// LeaderWithout returns who leads once a member has left: the longest-standing
// of the others, as the founder was before. It is nobody if there are none.
func (s *State) LeaderWithout(leaving world.Membership) world.PlayerID {
	if leader := s.Clan(leaving.Clan).Leader; leader != leaving.Player {
		return leader
	}
	// Starting at the leader spares stepping over the rows of all who have left before.
	for member := range s.Members(leaving.Clan, s.Player(leaving.Player).joined) {
		return member.Player
	}
	return ""
}

func invitationKey(m world.Membership) string {
	return under(invitationPrefix, m.Clan) + string(m.Player)
}

// Invited reports whether a player holds a clan's invitation.
func (s *State) Invited(m world.Membership) bool { return s.get(invitationKey(m)) != "" }

func (s *State) foldClan(change world.Change) {
	switch change := change.(type) {
	case *world.ClanInvited:
		s.put(invitationKey(change.Membership), marked)
	case *world.ClanUninvited:
		s.put(invitationKey(change.Membership), "")
	case *world.ClanFounded:
		s.join(change.Membership, change.Player)
	case *world.ClanJoined:
		s.put(invitationKey(change.Membership), "")
		s.join(change.Membership, s.Clan(change.Clan).Leader)
	case *world.ClanLeft:
		player := s.Player(change.Player)
		s.put(under(memberPrefix, change.Clan)+ordered(uint64(player.joined)), "")
		player.Clan, player.joined = "", 0
		s.putPlayer(change.Player, player)
		s.putClan(change.Clan, change.Leader, -1)
	}
}

func (s *State) join(m world.Membership, leader world.PlayerID) {
	player := s.Player(m.Player)
	player.Clan, player.joined = m.Clan, s.seq
	s.putPlayer(m.Player, player)
	s.put(under(memberPrefix, m.Clan)+ordered(uint64(s.seq)), string(m.Player))
	s.putClan(m.Clan, leader, +1)
}

func (s *State) putClan(id world.ClanID, leader world.PlayerID, growth int64) {
	s.put(clanPrefix+string(id), string(newRow().number(uint64(s.seq)).text(string(leader)).signed(s.Clan(id).Size+growth)))
}
