package projections

import "example.com/cadastre/eventlog/world"

// Right returns the strongest right that an actor holds to a city. It reads
// the rows of two players at most, and so costs the same for a clan of any size.
func (s *State) Right(by world.Actor, city *world.City) world.Right {
	if right, settled := plainRight(by, city); settled {
		return right
	}
	player := by.Player()
	clan := s.Player(player).Clan
	for principal, right := range city.ACL.Grants() {
		var holds bool
		switch principal {
		case world.Everyone:
			holds = true
		case world.OwnersClan:
			holds = clan != "" && city.Owner != "" && clan == s.Player(city.Owner).Clan
		case world.OwnersBuddies:
			holds = s.Trusts(world.Trust{Player: city.Owner, Buddy: player})
		default:
			namedPlayer, isPlayer := principal.Player()
			namedClan, isClan := principal.Clan()
			holds = isPlayer && namedPlayer == player || isClan && namedClan == clan
		}
		if holds {
			return right
		}
	}
	return world.RightNone
}

// plainRight settles the rights that need no row but the city's.
func plainRight(by world.Actor, city *world.City) (right world.Right, settled bool) {
	switch player := by.Player(); {
	case by.Trusted(), player != "" && player == city.Owner:
		return world.RightManage, true
	case by.Role == world.RoleAuditor:
		return world.RightRead, true
	default:
		return world.RightNone, player == "" || city.ACL.Len() == 0
	}
}
