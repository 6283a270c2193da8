package render

import (
	"strconv"

	"example.com/cadastre/eventlog/world"
)

// City appends a city's view. Only with secrets does it show private and the ACL.
func City(b []byte, grid world.Grid, city *world.City, secrets bool) []byte {
	at := grid.Position(city.Spot)
	version := city.PublicVersion()
	if secrets {
		version = city.Version
	}
	b = appendHeading(b, city.Spot.Key(), version)
	b = strconv.AppendInt(append(b, `,"position":{"x":`...), int64(at.X), 10)
	b = strconv.AppendInt(append(b, `,"y":`...), int64(at.Y), 10)
	b = appendLabel(append(b, '}'), city.Owner, city.Name)
	data, private := city.Data.OrEmpty(), city.Private.OrEmpty()
	if city.Erased {
		data, private = world.Null, world.Null
	}
	b = append(append(b, `,"data":`...), data...)
	if secrets {
		b = appendACL(append(append(b, `,"private":`...), private...), city.ACL)
	}
	return append(b, '}')
}

func appendACL(b []byte, acl world.ACL) []byte {
	b = appendPrincipals(append(b, `,"acl":{"read":`...), acl.Read)
	b = appendPrincipals(append(b, `,"write":`...), acl.Write)
	return append(appendPrincipals(append(b, `,"manage":`...), acl.Manage), '}')
}

func appendPrincipals(b []byte, principals []world.Principal) []byte {
	b = append(b, '[')
	for _, principal := range principals {
		b = appendString(appendComma(b), string(principal))
	}
	return append(b, ']')
}
