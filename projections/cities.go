package projections

import (
	"iter"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/digest"
	"example.com/cadastre/projections/internal/render"
	"example.com/cadastre/projections/internal/rows"
)

// The view of the cities, each with its text and its ACL.
const cityPrefix = "c" // path

func cityKey(spot world.Spot) string { return cityPrefix + rows.PathOf(spot.Key()) }

// City returns the city on a spot, or one that does not exist.
func (s *State) City(spot world.Spot) world.City {
	return parseCity(s.rows.Source(), spot, s.rows.Get(cityKey(spot)))
}

// Cities yields every city, in the order of their paths.
func (s *State) Cities() iter.Seq[world.City] {
	return rows.ScanAs(&s.rows, cityPrefix, "", func(path, row string) world.City { return parseCity(s.rows.Source(), rows.SpotOfPath(path), row) })
}

func parseCity(from *rows.Source, spot world.Spot, row string) world.City {
	city := world.City{Spot: spot}
	from.Fail(world.Decode(row, &city))
	return city
}

// AppendCity appends a city's view. Only with secrets does it show private and the ACL.
func AppendCity(b []byte, grid world.Grid, city *world.City, secrets bool) []byte {
	return render.City(b, grid, city, secrets)
}

// Right returns the strongest right that an actor holds to a city. It reads
// the rows of two players at most, and so costs the same for a clan of any size.
func (s *State) Right(by world.Actor, city *world.City) world.Right {
	if right, known := rightFromCityAlone(by, city); known {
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

// rightFromCityAlone returns an actor's right if the city's own row is enough to tell it.
func rightFromCityAlone(by world.Actor, city *world.City) (right world.Right, known bool) {
	switch player := by.Player(); {
	case by.Trusted(), player != "" && player == city.Owner:
		return world.RightManage, true
	case by.Role == world.RoleAuditor:
		return world.RightRead, true
	default:
		return world.RightNone, player == "" || city.ACL.Len() == 0
	}
}

func (s *State) foldCities(e *world.Event) bool {
	switch e.Change.(type) {
	case *world.CityPlaced, *world.CityEdited, *world.CityRemoved, *world.CityTransferred, *world.ACLChanged:
		s.changeCity(e)
	default:
		return false
	}
	return true
}

func (s *State) changeCity(e *world.Event) {
	spot := e.Change.About().City.Spot()
	before := world.City{Spot: spot}
	if _, placed := e.Change.(*world.CityPlaced); !placed {
		before = s.City(spot)
	}
	after := before.After(e)
	s.rows.Put(cityKey(spot), string(world.Encode(rows.New(), &after)))
	s.updateMaps(e, &before, &after)
	if before.Owner != after.Owner {
		s.changeHolding(before.Owner, spot, -1)
		s.changeHolding(after.Owner, spot, +1)
	}
}

// cityRowsWithText returns the rows in which an event may have put a city's text.
func cityRowsWithText(e *world.Event) []string {
	if city := e.Change.About().City; city.Level() == world.LevelCity {
		return []string{cityKey(city.Spot()), mapKey(city)}
	}
	return nil
}

func (s *State) digestCities(d *digest.Hasher) {
	for city := range s.Cities() {
		fields := d.Fields().Text(rows.PathOf(city.Spot.Key())).Number(uint64(city.Version)).
			Text(string(city.Owner)).Text(city.Name).Text(string(city.Data)).Text(string(city.Private))
		for principal, right := range city.ACL.Grants() {
			fields = fields.Text(string(principal)).Text(right.String())
		}
		d.Fact("city", fields)
	}
}
