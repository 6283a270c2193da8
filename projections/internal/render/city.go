package render

import (
	"strconv"

	"example.com/cadastre/eventlog/world"
)

// City appends a city's view. Only with secrets does it show private and the ACL.
func City(b []byte, grid world.Grid, city *world.City, secrets bool) []byte {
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
