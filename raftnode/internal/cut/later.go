package cut

import "example.com/cadastre/eventlog/world"

// Later is what a history holds past a cut that concerns privacy or access.
type Later struct {
	// Erasures holds those that began or ended, each with whether any took everything.
	Erasures map[world.PlayerID]bool
	// Revocations holds whose tokens were revoked, each with whether a device secret was retired too.
	Revocations map[world.Actor]bool
	// Rotations are those of the secret, in order.
	Rotations []world.Rotation
	// Settings are the last that were set, if any were.
	Settings world.JSON
	// Bans holds the players whose ban began or changed, and has not ended.
	Bans map[world.PlayerID]bool
	// Unlinked holds the logins that were taken away, and not linked again.
	Unlinked map[world.Login]bool
}

func (l *Later) add(e *world.Event) {
	switch change := e.Change.(type) {
	case *world.ErasureBegan:
		note(&l.Erasures, change.Player, change.Everything)
	case *world.PlayerErased:
		note(&l.Erasures, change.Player, change.Everything)
	case *world.TokensRevoked:
		note(&l.Revocations, change.Holder, change.Device)
	case *world.KeyRotated:
		l.Rotations = append(l.Rotations, change.Rotation)
	case *world.ConfigChanged:
		l.Settings = change.Settings
	case *world.PlayerBanned:
		note(&l.Bans, change.Player, true)
	case *world.BanChanged:
		note(&l.Bans, change.Player, true)
	case *world.PlayerUnbanned:
		delete(l.Bans, change.Player)
	case *world.LoginUnlinked:
		note(&l.Unlinked, change.Login, true)
	case *world.LoginLinked:
		delete(l.Unlinked, change.Login)
	}
}

// note adds a key, whose flag stays set once it has been. The map is made only
// then, as a Finder starts a new Later after each request.
func note[K comparable](in *map[K]bool, key K, flag bool) {
	if *in == nil {
		*in = map[K]bool{}
	}
	(*in)[key] = (*in)[key] || flag
}
