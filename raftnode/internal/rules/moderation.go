package rules

import (
	"cmp"
	"time"

	"example.com/cadastre/eventlog/world"
)

func init() {
	// These have no writesFor, as a ban may go ahead during an erasure: it keeps the
	// player from coming back, and the erasure's last event covers its reason.
	register(rule[*world.SetBan]{
		decide: noResult((*turn).setBan),
		needs: func(c *world.SetBan, _ bool) Format {
			if c.Reason != "" || c.Until != 0 {
				return second
			}
			return First
		},
		checkNames: func(t *turn, c *world.SetBan) error { return t.checkNewPlayerAndSender(c.Player) },
		worstCost:  worstShareCost + worstLeaderCost,
	})
	register(rule[*world.EndBan]{
		decide:    noResult((*turn).endBan),
		needs:     since[*world.EndBan](second),
		worstCost: worstShareCost + worstLeaderCost,
	})
}

const longestBan = 100 * 365 * 24 * time.Hour

func (t *turn) moderates() bool {
	return t.actor.Role == world.RoleModerator && t.stamp.Format.HasModerators()
}

func (t *turn) setBan(c *world.SetBan) (err error) {
	t.chargeShare()
	if !t.moderates() {
		err = t.require(world.RoleAdmin)
	}
	if err := cmp.Or(err, c.Player.Check(), t.checkTerms(c)); err != nil {
		return err
	}
	switch terms := t.Account(c.Player); {
	case t.Player(c.Player).Banned != c.Banned:
		t.changeStanding(c)
	case terms.BanReason != c.Reason || terms.BannedUntil != c.Until:
		t.emit(&world.BanChanged{Person: c.Person, Until: c.Until}, world.Text{Reason: c.Reason})
	}
	return nil
}

func (t *turn) checkTerms(c *world.SetBan) error {
	switch now := t.clock(); {
	case !c.Banned && (c.Reason != "" || c.Until != 0):
		return world.Reject(world.Invalid, "only a ban has a reason and an end")
	case c.Until != 0 && (c.Until <= now || c.Until > now.Add(longestBan)):
		return world.Reject(world.Invalid, "until must be in the next 100 years; the time is now %s", now.UTC().Format(time.RFC3339))
	case c.Reason != "":
		return world.CheckBanReason(c.Reason)
	}
	return nil
}

func (t *turn) endBan(c *world.EndBan) error {
	t.chargeShare()
	if err := t.require(world.RoleSystem); err != nil {
		return err
	}
	if end := t.Account(c.Player).BannedUntil; end == 0 || end > t.stamp.Time {
		return world.Reject(world.Stale, "%q has no ban whose time is up", c.Player)
	}
	t.changeStanding(&world.SetBan{Person: c.Person})
	return nil
}

// changeStanding bans a player who is not banned, or the reverse.
func (t *turn) changeStanding(c *world.SetBan) {
	standing := t.standing(c.Player)
	if c.Banned {
		t.emit(&world.PlayerBanned{Standing: standing, Until: c.Until}, world.Text{Reason: c.Reason})
	} else {
		t.record(&world.PlayerUnbanned{Standing: standing})
	}
	t.chargeStanding(standing)
	if c.Banned {
		t.passLeadFrom(c.Player)
	} else {
		t.offerLeadTo(c.Player)
	}
}

func (t *turn) standing(player world.PlayerID) world.Standing {
	share := t.Share(player)
	return world.Standing{Person: world.Person{Player: player}, Reported: share.Version != 0, Share: share.Values()}
}

// chargeStanding is for an event that takes a player off every leaderboard, or puts them back.
func (t *turn) chargeStanding(standing world.Standing) {
	t.chargeLogged(countersCost(standing.Share))
	t.chargeRankings(t.Leaderboards())
}
