package rules

import (
	"cmp"

	"example.com/cadastre/eventlog/world"
)

func (t *turn) setBan(c *world.SetBan) error {
	if err := cmp.Or(t.require(world.RoleAdmin), c.Player.Check()); err != nil {
		return err
	}
	share := t.Share(c.Player)
	standing := world.Standing{Person: c.Person, Reported: share.Version != 0, Share: share.Values()}
	switch {
	case t.Player(c.Player).Banned == c.Banned:
	case c.Banned:
		t.record(&world.PlayerBanned{Standing: standing})
	default:
		t.record(&world.PlayerUnbanned{Standing: standing})
	}
	return nil
}
