package projections

import (
	"iter"
	"strings"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/digest"
	"example.com/cadastre/projections/internal/rows"
)

// The view of the clans, their members and their invitations.
const (
	invitationPrefix = "i" // clan / player
	memberPrefix     = "j" // clan / seq of joining
	clanPrefix       = "k" // clan
)

// A Clan's row outlives its last member, so that its id is never used again.
type Clan struct {
	Version world.Seq // 0 if it was never founded
	Leader  world.PlayerID
	Size    int64
	named   bool // the leader was named, so others may have joined before them
}

// Exists reports whether the clan was founded and has not ended.
func (c Clan) Exists() bool { return c.Size > 0 }

// A Member is a player in a clan, with the event by which they joined.
type Member struct {
	Player world.PlayerID
	Joined world.Seq
}

func parseClan(text string) Clan {
	row := rows.Reader(text)
	return Clan{row.Seq(), world.PlayerID(row.Text()), row.Signed(), row.Flag()}
}

// Clan returns one clan.
func (s *State) Clan(id world.ClanID) Clan { return parseClan(s.rows.Get(clanPrefix + string(id))) }

// Members yields those who joined a clan after the given event, the longest-standing first.
func (s *State) Members(id world.ClanID, after world.Seq) iter.Seq[Member] {
	return rows.ScanAs(&s.rows, rows.Under(memberPrefix, id), rows.Ordered(uint64(after)), func(joined, player string) Member {
		return Member{world.PlayerID(player), world.Seq(rows.Unordered(joined))}
	})
}

// LeaderWithout returns who leads once a member has left: the longest-standing
// of the others, as the founder was before. It is nobody if there are none.
//
// Deprecated: It is only for the node's rules. For the leader of a clan, use [State.Clan].
func (s *State) LeaderWithout(leaving world.Membership) world.PlayerID {
	clan := s.Clan(leaving.Clan)
	if clan.Leader != leaving.Player {
		return clan.Leader
	}
	var from world.Seq
	if !clan.named { // Starting at the leader saves stepping over the rows of all who have left before.
		from = s.Player(leaving.Player).joined
	}
	for member := range s.Members(leaving.Clan, from) {
		if member.Player != leaving.Player {
			return member.Player
		}
	}
	return ""
}

func invitationKey(m world.Membership) string {
	return rows.Under(invitationPrefix, m.Clan) + string(m.Player)
}

// Invited reports whether a player holds a clan's invitation.
func (s *State) Invited(m world.Membership) bool { return s.rows.Get(invitationKey(m)) != "" }

func (s *State) foldClans(e *world.Event) bool {
	switch change := e.Change.(type) {
	case *world.ClanInvited:
		s.rows.Put(invitationKey(change.Membership), rows.Marked)
	case *world.ClanUninvited:
		s.rows.Put(invitationKey(change.Membership), "")
	case *world.ClanFounded:
		s.join(change.Membership, change.Player)
	case *world.ClanJoined:
		s.rows.Put(invitationKey(change.Membership), "")
		s.join(change.Membership, s.Clan(change.Clan).Leader)
	case *world.ClanLeaderNamed:
		s.writeClan(change.Clan, Clan{Leader: change.Player, Size: s.Clan(change.Clan).Size, named: true})
	case *world.ClanLeft:
		player := s.Player(change.Player)
		s.rows.Put(rows.Under(memberPrefix, change.Clan)+rows.Ordered(uint64(player.joined)), "")
		player.Clan, player.joined = "", 0
		s.putPlayer(change.Player, player)
		s.putClan(change.Clan, change.Leader, -1)
	default:
		return false
	}
	return true
}

func (s *State) join(m world.Membership, leader world.PlayerID) {
	player := s.Player(m.Player)
	player.Clan, player.joined = m.Clan, s.seq
	s.putPlayer(m.Player, player)
	s.rows.Put(rows.Under(memberPrefix, m.Clan)+rows.Ordered(uint64(s.seq)), string(m.Player))
	s.putClan(m.Clan, leader, +1)
}

func (s *State) putClan(id world.ClanID, leader world.PlayerID, growth int64) {
	before := s.Clan(id)
	s.writeClan(id, Clan{Leader: leader, Size: before.Size + growth, named: before.named && leader == before.Leader})
}

func (s *State) writeClan(id world.ClanID, clan Clan) {
	row := rows.New().Number(uint64(s.seq)).Text(string(clan.Leader)).Signed(clan.Size)
	if clan.named {
		row = row.Flag(true)
	}
	s.rows.Put(clanPrefix+string(id), string(row))
}

func (s *State) digestClans(d *digest.Hasher) {
	for id, row := range s.rows.Scan(clanPrefix, "") {
		clan := parseClan(row)
		fields := d.Fields().Text(id).Text(string(clan.Leader)).Signed(clan.Size)
		for member := range s.Members(world.ClanID(id), 0) {
			fields = fields.Text(string(member.Player))
		}
		d.Fact("clan", fields)
	}
}

func (s *State) digestInvitations(d *digest.Hasher) {
	for key := range s.rows.Scan(invitationPrefix, "") {
		clan, player, _ := strings.Cut(key, "\x00")
		d.Fact("invitation", d.Fields().Text(clan).Text(player))
	}
}
