package api

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
)

const (
	get   = http.MethodGet
	post  = http.MethodPost
	put   = http.MethodPut
	patch = http.MethodPatch
	del   = http.MethodDelete
)

// A handler answers a call. If it returns an error, the caller gets a problem document.
type handler func(*call) (answer, error)

// A route is a handler, with who may call it and what they may send.
type route struct {
	method, path string
	audience     audience
	inputs
	handler    handler
	takesSteps bool // see inSteps

	// These follow from the fields above, and are computed once.
	pathNames      []string
	refusedHeaders []string
	writes         bool // the handler submits a command
}

// routes has every route that has a caller. It does not change once the package is initialised.
var routes []*route

// addRoute declares a route. Call it on the line above the handler:
//
//	var _ = addRoute(get, "/v1/clans/:id", readers, listRead.honouring(paging), readClan)
func addRoute(method, path string, who audience, in inputs, handler handler) *route {
	r := &route{method: method, path: path, audience: who, inputs: in.honouring(freshness), handler: handler}
	r.bodyLimit = cmp.Or(r.bodyLimit, maxBodyBytes)
	r.writes = slices.Contains(r.honoured, "Idempotency-Key")
	for part := range strings.SplitSeq(path, "/") {
		if name, isName := strings.CutPrefix(part, ":"); isName {
			r.pathNames = append(r.pathNames, name)
		}
	}
	for name := range strings.FieldsSeq(preconditions) {
		if slices.Contains(r.refused, name) {
			r.refusedHeaders = append(r.refusedHeaders, name)
		}
	}
	routes = append(routes, r)
	return r
}

// inSteps marks a write that the node may carry out in many commits, over minutes. Its caller waits with no deadline.
func (r *route) inSteps() *route {
	r.takesSteps = true
	return r
}

func (r *route) String() string { return r.method + " " + r.path }
