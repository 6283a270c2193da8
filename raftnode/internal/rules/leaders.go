package rules

import (
	"cmp"

	"example.com/cadastre/eventlog/world"
)

// This file keeps each clan led by a member who can act.

func init() {
	register(rule[*world.NameLeader]{
		decide:    noResult((*turn).nameLeader),
		needs:     since[*world.NameLeader](second),
		writesFor: func(_ *turn, c *world.NameLeader) []world.PlayerID { return players(c.Player) },
	})
}

const (
	// maxMembersSearched bounds the search for a member who is not banned. If it finds none, any member may name the leader.
	maxMembersSearched = 1024
	memberCost         = 64
	worstLeaderCost    = maxMembersSearched*memberCost + eventCost
)

func (t *turn) nameLeader(c *world.NameLeader) error {
	if err := cmp.Or(t.allow(world.WriteSocial), c.Clan.Check(), c.Player.Check()); err != nil {
		return err
	}
	clan := t.Clan(c.Clan)
	unled := t.Player(clan.Leader).Banned && t.Player(t.actor.Player()).Clan == c.Clan
	switch {
	case !clan.Exists():
		return world.Reject(world.NotFound, "there is no clan %q", c.Clan)
	case !t.speaksFor(clan.Leader) && !unled:
		return world.Reject(world.Forbidden, "only the leader of %q names another", c.Clan)
	case t.Player(c.Player).Clan != c.Clan:
		return world.Reject(world.Invalid, "%q is not a member of the clan %q", c.Player, c.Clan)
	case clan.Leader == c.Player:
	case t.Player(c.Player).Banned:
		return world.Reject(world.Invalid, "%q is banned, and so cannot lead", c.Player)
	default:
		t.giveLead(c.Clan, c.Player)
	}
	return nil
}

func (t *turn) giveLead(clan world.ClanID, to world.PlayerID) {
	t.record(&world.ClanLeaderNamed{Membership: world.Membership{Clan: clan, Player: to}, From: t.Clan(clan).Leader})
}

// passLeadFrom gives the clan that a player leads, if any, to the longest-standing of the others who can act.
func (t *turn) passLeadFrom(leader world.PlayerID) {
	clan := t.Player(leader).Clan
	if !t.stamp.Format.KeepsClansLed() || clan == "" || t.Clan(clan).Leader != leader {
		return
	}
	var heir world.PlayerID
	searched := 0
	for member := range t.Members(clan, 0) {
		if searched++; searched > maxMembersSearched {
			break
		}
		t.cost += memberCost
		if member.Player != leader && !t.Player(member.Player).Banned && !t.Erasing(member.Player) {
			heir = member.Player
			break
		}
	}
	if heir != "" {
		t.giveLead(clan, heir)
	}
}

// offerLeadTo lets a member who can act take over from a leader who is banned.
func (t *turn) offerLeadTo(id world.PlayerID) {
	if player := t.Player(id); t.stamp.Format.KeepsClansLed() && player.Clan != "" && !player.Banned && t.Player(t.Clan(player.Clan).Leader).Banned {
		t.giveLead(player.Clan, id)
	}
}

// leaveClan takes a member out of their clan.
func (t *turn) leaveClan(leaving world.Membership) {
	leader := t.LeaderWithout(leaving)
	isNew := t.stamp.Format.MarksNewLeaders() && leader != "" && leader != t.Clan(leaving.Clan).Leader
	t.record(&world.ClanLeft{Membership: leaving, Leader: leader, NewLeader: isNew})
	if t.Player(leader).Banned {
		t.passLeadFrom(leader)
	}
}
