package rules

import (
	"slices"

	"example.com/cadastre/eventlog/world"
)

// trusted reports whether this turn writes with a server's authority.
func (t *turn) trusted() bool { return t.batch != nil || t.actor.Trusted() }

// allow lets through servers, and players who are not banned and may write this kind.
func (t *turn) allow(kind world.WriteKind) error {
	if t.trusted() {
		return nil
	}
	if t.actor.Role != world.RolePlayer {
		return world.Reject(world.Forbidden, "the role %s may not write", t.actor.Role)
	}
	if err := t.playersMay(kind); err != nil {
		return err
	}
	return t.notBanned(t.actor.Player())
}

func (t *turn) playersMay(kind world.WriteKind) error {
	if !slices.Contains(t.Settings().PlayerWrites, kind) {
		return world.Reject(world.Forbidden, "this world's player_writes does not include %q", kind)
	}
	return t.notPaused()
}

func (t *turn) notPaused() error {
	if t.Settings().Paused && !t.trusted() {
		return world.Reject(world.Paused, "the world is paused for maintenance; the request was not applied")
	}
	return nil
}

func (t *turn) notBanned(player world.PlayerID) error {
	if t.Player(player).Banned {
		return world.Reject(world.Forbidden, "player %q is banned", player)
	}
	return nil
}

// actingFor returns for whom a command is meant: a player themselves, or
// whomever a server names in the given field, which may be nobody.
func (t *turn) actingFor(field string, named world.PlayerID) (world.PlayerID, error) {
	switch {
	case named == "" && t.trusted():
		return "", nil
	case t.trusted():
		return named, named.Check()
	case named != "":
		return "", world.Reject(world.Forbidden, "only a server or an admin may name the %s", field)
	}
	return t.actor.Player(), nil
}

// actingForPlayer is actingFor where it cannot be nobody.
func (t *turn) actingForPlayer(named world.PlayerID) (world.PlayerID, error) {
	player, err := t.actingFor("player", named)
	if err == nil && player == "" {
		err = world.Reject(world.Invalid, "a server must name the player for whom it acts")
	}
	return player, err
}

func (t *turn) require(role world.Role) error {
	if t.actor.Role != role && t.actor.Role != world.RoleSystem {
		return world.Reject(world.Forbidden, "this needs the role %s", role)
	}
	return nil
}
