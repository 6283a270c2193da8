package projections

import (
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/rows"
)

// Cities and records have the same kind of owner and ACL. This file says what those grant.

// right returns the strongest right that an actor holds to a thing. It reads the
// rows of two players at most, and so costs the same for a clan of any size.
func (s *State) right(by world.Actor, owner world.PlayerID, acl world.ACL) world.Right {
	if right, known := rightWithoutRows(by, owner, acl); known {
		return right
	}
	id := by.Player()
	player := s.Player(id)
	if player.Banned {
		return world.RightNone
	}
	for principal, right := range acl.Grants() {
		var holds bool
		switch principal {
		case world.Everyone:
			holds = true
		case world.OwnersClan:
			holds = player.Clan != "" && owner != "" && player.Clan == s.Player(owner).Clan
		case world.OwnersBuddies:
			holds = s.Trusts(world.Trust{Player: owner, Buddy: id})
		default:
			namedPlayer, isPlayer := principal.Player()
			namedClan, isClan := principal.Clan()
			holds = isPlayer && namedPlayer == id || isClan && namedClan == player.Clan
		}
		if holds {
			return right
		}
	}
	return world.RightNone
}

// rightWithoutRows returns an actor's right if the owner and the ACL are enough to tell it.
func rightWithoutRows(by world.Actor, owner world.PlayerID, acl world.ACL) (right world.Right, known bool) {
	switch player := by.Player(); {
	case by.Trusted(), player != "" && player == owner:
		return world.RightManage, true
	case by.Role == world.RoleAuditor, by.Role == world.RoleModerator:
		return world.RightRead, true
	default:
		return world.RightNone, player == "" || acl.Len() == 0
	}
}

// withGrants adds an ACL to the fields of a fact in the digest.
func withGrants(fields rows.Writer, acl world.ACL) rows.Writer {
	for principal, right := range acl.Grants() {
		fields = fields.Text(string(principal)).Text(right.String())
	}
	return fields
}
