package projections

import (
	"iter"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/digest"
	"example.com/cadastre/projections/internal/rows"
)

// The view of who may log in: the identities that are linked to players, and the revocations of tokens.
const (
	identityPrefix   = "yi" // identity; the row is the player
	loginPrefix      = "yl" // player / identity; the row is the provider
	anyRevocationKey = "yq" // it spares a world with none a look for each caller
	revocationPrefix = "yr" // role:name
)

// LinkedTo returns the player as whom an identity logs in, or nobody.
func (s *State) LinkedTo(identity string) world.PlayerID {
	return world.PlayerID(s.rows.Get(identityPrefix + identity))
}

// Logins yields those of a player.
func (s *State) Logins(id world.PlayerID) iter.Seq[world.Login] {
	return rows.ScanAs(&s.rows, rows.Under(loginPrefix, id), "", func(identity, provider string) world.Login {
		return world.Login{Player: id, Provider: provider, Identity: identity}
	})
}

// A Revocation says which of a caller's tokens no longer count. The zero Revocation lets all count.
type Revocation struct {
	ValidFrom     world.Time // those issued earlier
	DeviceRetired bool       // all that came of a guest's device secret
}

func readRevocation(get func(key string) string, holder world.Actor) Revocation {
	if get(anyRevocationKey) == "" {
		return Revocation{}
	}
	row := rows.Reader(get(revocationPrefix + holder.String()))
	return Revocation{world.Time(row.Signed()), row.Flag()}
}

// Revocation returns that of a player or a member of staff.
func (s *State) Revocation(holder world.Actor) Revocation { return readRevocation(s.rows.Get, holder) }

// Revocation is [State.Revocation] as of the last commit. It is cheap enough for every request.
func (s *Store) Revocation(holder world.Actor) (Revocation, error) {
	source := rows.Source{DB: s.db}
	source.UseCache(s.rowCache, s.committed.Load().seq)
	return readRevocation(source.Get, holder), source.Err()
}

func (s *State) foldLogins(e *world.Event) bool {
	switch change := e.Change.(type) {
	case *world.LoginLinked:
		s.rows.Put(identityPrefix+change.Identity, string(change.Player))
		s.rows.Put(rows.Under(loginPrefix, change.Player)+change.Identity, change.Provider)
	case *world.LoginUnlinked:
		s.rows.Put(identityPrefix+change.Identity, "")
		s.rows.Put(rows.Under(loginPrefix, change.Player)+change.Identity, "")
	case *world.TokensRevoked:
		retired := change.Device || s.Revocation(change.Holder).DeviceRetired
		s.rows.Put(anyRevocationKey, rows.Marked)
		s.rows.Put(revocationPrefix+change.Holder.String(), string(rows.New().Signed(int64(change.ValidFrom)).Flag(retired)))
	default:
		return false
	}
	return true
}

func (s *State) digestLogins(d *digest.Hasher) {
	for identity, player := range s.rows.Scan(identityPrefix, "") {
		d.Fact("identity", d.Fields().Text(identity).Text(player))
	}
	for path, provider := range s.rows.Scan(loginPrefix, "") {
		d.Fact("login", d.Fields().Text(path).Text(provider))
	}
	for holder, text := range s.rows.Scan(revocationPrefix, "") {
		row := rows.Reader(text)
		d.Fact("revocation", d.Fields().Text(holder).Signed(row.Signed()).Flag(row.Flag()))
	}
}
