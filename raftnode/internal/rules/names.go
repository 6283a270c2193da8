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

// checkNewNames refuses a command that would bring "." or ".." into use as a name.
// One that a world has already goes on working.
func (t *turn) checkNewNames(command world.Command) error {
	if !t.stamp.Format.RefusesDotNames() {
		return nil
	}
	var named world.PlayerID
	switch c := command.(type) {
	case *world.Place:
		named = c.Owner
	case *world.Transfer:
		named = c.Owner
	case *world.Report:
		named = c.Player
	case *world.RunBatch:
		if c.Timer != "" {
			return nil // it was set by a run that passed
		}
		named = c.Player
	case *world.SetBan:
		named = c.Player
	case *world.SetBuddy:
		if !c.Listed {
			return nil
		}
		return cmp.Or(t.checkNewPlayer(c.Player), t.checkNewPlayer(c.Buddy))
	case *world.SetMember:
		if !c.In {
			return nil
		}
		named = c.Player
	case *world.FoundClan:
		if isDots(c.Clan) {
			return refuseDots("a clan's id", c.Clan)
		}
		named = c.Player
	case *world.StoreBatch:
		if isDots(c.Name) && t.Batch(c.Name).Version == 0 {
			return refuseDots("a batch's name", c.Name)
		}
	case *world.Schedule:
		if isDots(c.ID) {
			return refuseDots("a timer's id", c.ID)
		}
	}
	if t.batch != nil {
		return t.checkNewPlayer(named) // a script's draft knows no actor
	}
	return cmp.Or(t.checkNewPlayer(named), t.checkNewPlayer(t.actor.Player()))
}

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
