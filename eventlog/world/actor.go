package world

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A PlayerID is a player's pseudonym. The empty one is nobody, and null in JSON.
type PlayerID string

// A ClanID names a clan, for good. The empty one is no clan, and null in JSON.
type ClanID string

// The prefixes of the ids that only Cadastre gives out.
const (
	GuestPrefix    = "guest:"
	CandyBoxPrefix = "candybox:"
)

// Check reports why p cannot be a player's id.
func (p PlayerID) Check() error { return checkID("the player id", string(p)) }

// Reserved reports whether only Cadastre may give out this id.
func (p PlayerID) Reserved() bool {
	return strings.HasPrefix(string(p), GuestPrefix) || strings.HasPrefix(string(p), CandyBoxPrefix)
}

// Check reports why id cannot be a clan's.
func (id ClanID) Check() error { return checkID("the clan id", string(id)) }

// MarshalJSON writes nobody as null.
func (p PlayerID) MarshalJSON() ([]byte, error) { return quoteOrNull(string(p)) }

// MarshalJSON writes no clan as null.
func (id ClanID) MarshalJSON() ([]byte, error) { return quoteOrNull(string(id)) }

func quoteOrNull(id string) ([]byte, error) {
	if id == "" {
		return []byte("null"), nil
	}
	return jsontext.AppendQuote(nil, id)
}

// A Role is what a caller may do. Its number is stored.
type Role uint8

// The roles.
const (
	RoleNone Role = iota // no token
	RolePlayer
	RoleServer
	RoleAuditor
	RoleAdmin
	RoleSystem // the cluster itself; no token carries it
	RoleModerator
)

var roleNames = [...]string{"none", "player", "server", "auditor", "admin", "system", "moderator"}

func (r Role) String() string {
	if int(r) >= len(roleNames) {
		return "unknown"
	}
	return roleNames[r]
}

// ParseRole reads one of the roles that a token can carry.
func ParseRole(name string) (Role, error) {
	for role := RolePlayer; role <= RoleModerator; role++ {
		if role.String() == name && role != RoleSystem {
			return role, nil
		}
	}
	return RoleNone, Reject(Invalid, "%q is not a role; use player, server, auditor, moderator or admin", name)
}

// An Actor is a caller. The zero Actor has no token.
type Actor struct {
	Role Role
	Name string
}

// System is the actor of the events that a cluster writes by itself.
var System = Actor{RoleSystem, "cadastre"}

// Actor returns the player as a caller.
func (p PlayerID) Actor() Actor { return Actor{RolePlayer, string(p)} }

// Player returns the player who is calling, or nobody for every other role.
func (a Actor) Player() PlayerID {
	if a.Role != RolePlayer {
		return ""
	}
	return PlayerID(a.Name)
}

// Trusted reports whether the actor may write for any player, past ACLs and quotas.
func (a Actor) Trusted() bool {
	return a.Role == RoleServer || a.Role == RoleAdmin || a.Role == RoleSystem
}

// Check reports why a cannot be the subject of a token.
func (a Actor) Check() error {
	if _, err := ParseRole(a.Role.String()); err != nil {
		return err
	}
	return checkID("the "+a.Role.String()+"'s name", a.Name)
}

func (a Actor) String() string { return a.Role.String() + ":" + a.Name }

// MarshalText writes the actor as "role:name".
func (a Actor) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

func (a *Actor) fields(c *codec) {
	number(c, 1, &a.Role)
	text(c, 2, &a.Name)
}
