package api

import (
	"slices"
	"strings"
)

// CatchUpHorizon lets a test make an hour pass.
var CatchUpHorizon = &catchUpHorizon

// Inputs are the parameters and headers that a route does not ignore.
type Inputs struct{ Honoured, Refused []string }

// RouteInputs returns them by route, such as "GET /v1/maps/:key".
func RouteInputs() map[string]Inputs {
	all := map[string]Inputs{}
	for _, r := range routes {
		// Every route honours these, so the tests leave them out.
		own := slices.DeleteFunc(slices.Clone(r.honoured), func(name string) bool { return slices.Contains(strings.Fields(freshness), name) })
		all[r.String()] = Inputs{own, r.refused}
	}
	return all
}
