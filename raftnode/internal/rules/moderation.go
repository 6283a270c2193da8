package rules

import (
	"cmp"
	"slices"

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

// erase first removes all that holds the player's text, so that the views after
// it are the same whether or not a replay still has that text.
func (t *turn) erase(c *world.Erase) error {
	if err := cmp.Or(t.require(world.RoleAdmin), c.Player.Check()); err != nil {
		return err
	}
	for _, spot := range slices.Collect(t.Holdings(c.Player, world.Key{})) {
		t.record(&world.CityRemoved{Plot: world.Plot{Spot: spot, Owner: c.Player}})
	}
	for _, timer := range slices.Collect(t.TimersOf(c.Player)) {
		t.record(&world.TimerCancelled{Timer: timer.Timer})
	}
	t.record(&world.PlayerErased{Person: c.Person})
	return nil
}
