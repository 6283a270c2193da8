package rules

import (
	"cmp"

	"example.com/cadastre/eventlog/world"
)

func init() {
	register(rule[*world.SetBuddy]{
		decide:    noResult((*turn).setBuddy),
		writesFor: func(_ *turn, c *world.SetBuddy) []world.PlayerID { return players(c.Player) },
		checkNames: func(t *turn, c *world.SetBuddy) error {
			if !c.Listed {
				return nil
			}
			return cmp.Or(t.checkNewPlayer(c.Player), t.checkNewPlayer(c.Buddy))
		},
	})
	register(rule[*world.FoundClan]{
		decide:    noResult((*turn).foundClan),
		writesFor: func(_ *turn, c *world.FoundClan) []world.PlayerID { return players(c.Player) },
		checkNames: func(t *turn, c *world.FoundClan) error {
			if isDots(c.Clan) {
				return refuseDots("a clan's id", c.Clan)
			}
			return t.checkNewPlayerAndSender(c.Player)
		},
	})
	register(rule[*world.SetMember]{
		decide:    noResult((*turn).setMember),
		worstCost: worstLeaderCost,
		writesFor: func(_ *turn, c *world.SetMember) []world.PlayerID { return players(c.Player) },
		checkNames: func(t *turn, c *world.SetMember) error {
			if !c.In {
				return nil
			}
			return t.checkNewPlayerAndSender(c.Player)
		},
	})
}

func (t *turn) setBuddy(c *world.SetBuddy) error {
	if err := cmp.Or(t.allow(world.WriteSocial), c.Player.Check(), c.Buddy.Check()); err != nil {
		return err
	}
	switch {
	case !t.speaksFor(c.Player):
		return world.Reject(world.Forbidden, "only %q says who their buddies are", c.Player)
	case c.Player == c.Buddy:
		return world.Reject(world.Invalid, "a player cannot be their own buddy")
	case t.Trusts(c.Trust) == c.Listed:
	case c.Listed:
		t.record(&world.BuddyAdded{Trust: c.Trust})
	default:
		t.record(&world.BuddyRemoved{Trust: c.Trust})
	}
	return nil
}

func (t *turn) speaksFor(player world.PlayerID) bool {
	return t.trusted() || t.actor.Player() == player
}

func (t *turn) foundClan(c *world.FoundClan) error {
	leader, err := t.actingForPlayer(c.Player)
	if err := cmp.Or(t.allow(world.WriteSocial), err, c.Clan.Check()); err != nil {
		return err
	}
	if t.Clan(c.Clan).Version != 0 {
		return world.Reject(world.Invalid, "the clan id %q is taken; an id is never used twice", c.Clan)
	}
	if err = t.clanless(leader); err == nil {
		t.record(&world.ClanFounded{Membership: world.Membership{Clan: c.Clan, Player: leader}})
	}
	return err
}

func (t *turn) setMember(c *world.SetMember) error {
	if err := cmp.Or(t.allow(world.WriteSocial), c.Clan.Check(), c.Player.Check()); err != nil {
		return err
	}
	clan := t.Clan(c.Clan)
	asLeader, asPlayer := t.speaksFor(clan.Leader), t.speaksFor(c.Player)
	member, invited := t.Player(c.Player).Clan == c.Clan, t.Invited(c.Membership)
	switch {
	case !clan.Exists():
		return world.Reject(world.NotFound, "there is no clan %q", c.Clan)
	case !asLeader && !asPlayer:
		return world.Reject(world.Forbidden, "only the leader of %q, or %q, decides this", c.Clan, c.Player)
	case !c.In && member:
		t.leaveClan(c.Membership)
	case !c.In && invited:
		t.record(&world.ClanUninvited{Membership: c.Membership})
	case !c.In, member, invited && !asPlayer: // it is so already
	case !asPlayer:
		t.record(&world.ClanInvited{Membership: c.Membership})
	case !invited && !asLeader:
		return world.Reject(world.Forbidden, "the clan %q has not invited %q", c.Clan, c.Player)
	default:
		if err := t.clanless(c.Player); err != nil {
			return err
		}
		t.record(&world.ClanJoined{Membership: c.Membership})
		t.offerLeadTo(c.Player)
	}
	return nil
}

func (t *turn) clanless(player world.PlayerID) error {
	if clan := t.Player(player).Clan; clan != "" {
		return world.Reject(world.Invalid, "%q is in the clan %q, and must leave it first", player, clan)
	}
	return nil
}
