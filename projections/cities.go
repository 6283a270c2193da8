package projections

import (
	"iter"
	"strconv"

	"example.com/cadastre/eventlog/world"
)

func cityKey(spot world.Spot) string { return cityPrefix + pathOf(spot.Key()) }

// City returns the city on a spot, or one that does not exist.
func (s *State) City(spot world.Spot) world.City { return s.source.city(spot, s.get(cityKey(spot))) }

// Cities yields every city, in the order of their paths.
func (s *State) Cities() iter.Seq[world.City] {
	return scanAs(s, cityPrefix, "", func(path, row string) world.City { return s.source.city(spotOfPath(path), row) })
}

func (s *source) city(spot world.Spot, row string) world.City {
	city := world.City{Spot: spot}
	s.fail(world.Decode(row, &city))
	return city
}

func (s *State) foldCity(e *world.Event) {
	spot := e.Change.About().City.Spot()
	before := world.City{Spot: spot}
	if _, placed := e.Change.(*world.CityPlaced); !placed {
		before = s.City(spot)
	}
	after := before.After(e)
	s.put(cityKey(spot), string(world.Encode(newRow(), &after)))
	s.foldMaps(e, &before, &after)
	if before.Owner != after.Owner {
		s.foldHolding(before.Owner, spot, -1)
		s.foldHolding(after.Owner, spot, +1)
	}
}

// AppendCity appends a city's view. Only with secrets does it show private and the ACL.
func AppendCity(b []byte, grid world.Grid, city *world.City, secrets bool) []byte {
	at := grid.Position(city.Spot)
	b = appendHeading(b, city.Spot.Key(), city.Version)
	b = strconv.AppendInt(append(b, `,"position":{"x":`...), int64(at.X), 10)
	b = strconv.AppendInt(append(b, `,"y":`...), int64(at.Y), 10)
	b = appendLabel(append(b, '}'), city.Owner, city.Name)
	data, private := city.Data.OrEmpty(), city.Private.OrEmpty()
	if city.Erased {
		data, private = world.Null, world.Null
	}
	b = append(append(b, `,"data":`...), data...)
	if secrets {
		b = append(append(b, `,"private":`...), private...)
		b = appendPrincipals(append(b, `,"acl":{"read":`...), city.ACL.Read)
		b = appendPrincipals(append(b, `,"write":`...), city.ACL.Write)
		b = append(appendPrincipals(append(b, `,"manage":`...), city.ACL.Manage), '}')
	}
	return append(b, '}')
}

func appendPrincipals(b []byte, principals []world.Principal) []byte {
	b = append(b, '[')
	for _, principal := range principals {
		b = appendString(appendComma(b), string(principal))
	}
	return append(b, ']')
}
