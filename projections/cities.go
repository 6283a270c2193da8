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

// AppendCity appends a city's view. Only with secrets does it show private, the ACL, and a version that counts the changes to private.
func AppendCity(b []byte, grid world.Grid, city *world.City, secrets bool) []byte {
	return render.City(b, grid, city, secrets)
}

// Right returns the strongest right that an actor holds to a city. It costs the same for a clan of any size.
func (s *State) Right(by world.Actor, city *world.City) world.Right {
	return s.right(by, city.Owner, city.ACL)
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
	s.putBuilt(cityKey(spot), world.Encode(s.room.row[:0], &after))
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
		d.Fact("city", withGrants(fields, city.ACL))
		if public := city.PublicVersion(); public != city.Version {
			d.Fact("public version", d.Fields().Number(uint64(public)))
		}
	}
}
