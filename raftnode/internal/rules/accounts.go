package rules

import (
	"cmp"
	"encoding/hex"
	"slices"
	"strings"

	"example.com/cadastre/eventlog/world"
)

func init() {
	register(rule[*world.SetName]{
		decide:     noResult((*turn).setName),
		needs:      since[*world.SetName](second),
		writesFor:  func(_ *turn, c *world.SetName) []world.PlayerID { return players(c.Player) },
		checkNames: func(t *turn, c *world.SetName) error { return t.checkNewPlayerAndSender(c.Player) },
	})
	// It has no writesFor, as it holds no text, and must work at any time.
	register(rule[*world.RevokeTokens]{decide: noResult((*turn).revokeTokens), needs: since[*world.RevokeTokens](second)})
	register(rule[*world.LinkLogin]{
		decide:     noResult((*turn).linkLogin),
		needs:      since[*world.LinkLogin](second),
		writesFor:  func(_ *turn, c *world.LinkLogin) []world.PlayerID { return players(c.Player) },
		checkNames: func(t *turn, c *world.LinkLogin) error { return t.checkNewPlayerAndSender(c.Player) },
	})
	register(rule[*world.UnlinkLogins]{
		decide:    noResult((*turn).unlinkLogins),
		needs:     since[*world.UnlinkLogins](second),
		worstCost: world.MaxLogins * eventCost,
	})
}

// managesAccount lets through servers, moderators, and the player themselves while they may write.
func (t *turn) managesAccount(player world.PlayerID) error {
	switch err := player.Check(); {
	case err != nil, t.trusted(), t.moderates():
		return err
	case t.actor.Player() != player:
		return world.Reject(world.Forbidden, "only %q, a server or a moderator changes their account", player)
	}
	return cmp.Or(t.notPaused(), t.notBanned(player))
}

func (t *turn) setName(c *world.SetName) error {
	if err := cmp.Or(t.managesAccount(c.Player), c.Check()); err != nil {
		return err
	}
	switch holder := t.NamedBy(c.Key); {
	case holder != "" && holder != c.Player:
		return world.Reject(world.NameTaken, "another player has the name %q", c.Name)
	case t.Name(c.Player) != c.Name:
		t.emit(&world.PlayerNamed{Person: c.Person}, world.Text{Name: c.Name, NameKey: c.Key})
	}
	return nil
}

func (t *turn) revokeTokens(c *world.RevokeTokens) error {
	err, player := c.Holder.Check(), c.Holder.Player()
	switch {
	case err != nil:
	case player == "":
		err = t.require(world.RoleAdmin)
	case !t.speaksFor(player) && !t.moderates():
		err = world.Reject(world.Forbidden, "only %q, a server or a moderator revokes their tokens", player)
	}
	if err == nil && c.Device && !strings.HasPrefix(string(player), world.GuestPrefix) {
		err = world.Reject(world.Invalid, "%s is not a guest, and so has no device secret", c.Holder)
	}
	if err == nil {
		t.revoke(c.Holder, c.Device)
	}
	return err
}

// revoke covers this very millisecond. It also goes past the last revocation, as nodes issue no token before that one's time.
func (t *turn) revoke(holder world.Actor, device bool) {
	t.record(&world.TokensRevoked{Holder: holder, ValidFrom: max(t.clock(), t.Revocation(holder).ValidFrom) + 1, Device: device})
}

func (t *turn) linkLogin(c *world.LinkLogin) error {
	if err := t.managesAccount(c.Player); err != nil {
		return err
	}
	_, declared := t.Settings().Logins[c.Provider]
	hash, badHash := hex.DecodeString(c.Identity)
	switch holder := t.LinkedTo(c.Identity); {
	case !t.speaksFor(c.Player):
		return world.Reject(world.Forbidden, "the role %s links no login", t.actor.Role)
	case c.ByDevice && t.Revocation(c.Player.Actor()).DeviceRetired:
		return world.Reject(world.Unauthenticated, "this device secret has been retired")
	case !declared:
		return world.Reject(world.Invalid, "%.64q is not among the logins in this world's settings", c.Provider)
	case badHash != nil || len(hash) != world.IdentityBytes:
		return world.Reject(world.Invalid, "an identity is a hash of %d bytes, in hex", world.IdentityBytes)
	case holder == c.Player:
		return nil
	case holder != "":
		return world.Reject(world.AlreadyLinked, "this login belongs to another player")
	case len(slices.Collect(t.Logins(c.Player))) >= world.MaxLogins:
		return world.Reject(world.AlreadyLinked, "%q has %d logins, which is the limit", c.Player, world.MaxLogins)
	}
	t.record(&world.LoginLinked{Login: c.Login})
	return nil
}

func (t *turn) unlinkLogins(c *world.UnlinkLogins) error {
	if err := cmp.Or(t.require(world.RoleAdmin), c.Player.Check()); err != nil {
		return err
	}
	if t.unlink(c.Player, func(login world.Login) bool { return login.Provider == c.Provider }) == 0 {
		return world.Reject(world.NotFound, "%q has no login at %.64q", c.Player, c.Provider)
	}
	return nil
}

// unlink takes away those of a player's logins that it is told to, and counts them.
func (t *turn) unlink(player world.PlayerID, goes func(world.Login) bool) (count int) {
	for _, login := range slices.Collect(t.Logins(player)) {
		if goes(login) {
			t.record(&world.LoginUnlinked{Login: login})
			count++
		}
	}
	return count
}
