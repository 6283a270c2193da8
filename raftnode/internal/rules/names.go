package rules

import (
	"cmp"

	"example.com/cadastre/eventlog/world"
)

// isDots reports whether a name is one that clients resolve away in the path of a URL.
func isDots[Name ~string](name Name) bool { return name == "." || name == ".." }

func refuseDots[Name ~string](what string, name Name) error {
	return world.Reject(world.Invalid, "%q cannot be %s, as no URL could reach it", name, what)
}

// checkNewPlayerAndSender checks the id of a player whom a command names, and that of its sender.
func (t *turn) checkNewPlayerAndSender(named world.PlayerID) error {
	return cmp.Or(t.checkNewPlayer(named), t.checkNewSender())
}

func (t *turn) checkNewSender() error {
	if t.batch != nil {
		return nil // a script's draft knows no sender
	}
	return t.checkNewPlayer(t.actor.Player())
}

// checkNewPlayer refuses "." and ".." as ids, unless the world has such a player already.
func (t *turn) checkNewPlayer(id world.PlayerID) error {
	if !isDots(id) || t.Player(id).Version != 0 {
		return nil
	}
	t.chargeShare()
	if t.Share(id).Version == 0 {
		return refuseDots("a player's id", id)
	}
	return nil
}
