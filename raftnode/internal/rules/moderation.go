package rules

import (
	"cmp"

	"example.com/cadastre/eventlog/world"
)

func init() {
	// It has no writesFor, as a ban may go ahead during an erasure: it holds no
	// text, and keeps the player from coming back.
	register(rule[*world.SetBan]{
		decide:     noResult((*turn).setBan),
		checkNames: func(t *turn, c *world.SetBan) error { return t.checkNewPlayerAndSender(c.Player) },
		worstCost:  worstShareCost,
	})
}

func (t *turn) setBan(c *world.SetBan) error {
	t.chargeShare()
	if err := cmp.Or(t.require(world.RoleAdmin), c.Player.Check()); err != nil {
		return err
	}
	share := t.Share(c.Player)
	standing := world.Standing{Person: c.Person, Reported: share.Version != 0, Share: share.Values()}
	switch {
	case t.Player(c.Player).Banned == c.Banned:
		return nil
	case c.Banned:
		t.record(&world.PlayerBanned{Standing: standing})
	default:
		t.record(&world.PlayerUnbanned{Standing: standing})
	}
	t.chargeLogged(countersCost(standing.Share))
	t.chargeRankings(t.Leaderboards())
	return nil
}
