package api

// CatchUpHorizon lets a test make an hour pass.
var CatchUpHorizon = &catchUpHorizon

// Inputs are the parameters and headers that a route does not ignore.
type Inputs struct{ Honoured, Refused []string }

// RouteInputs returns them by route, such as "GET /v1/maps/:key".
func RouteInputs() map[string]Inputs {
	all := map[string]Inputs{}
	for route, in := range routeInputs {
		all[route] = Inputs{in.honoured, in.refused}
	}
	return all
}
