package api

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"example.com/cadastre/eventlog/world"
)

// inputs is what a route does with each input: a parameter of the query or, if its name has a capital, a header.
// It honours it, or refuses it where ignoring it would give a wrong answer
// or an unwanted write. All else is ignored: cache busters rely on that, and the
// clients and the proxy send Idempotency-Key with requests that have no use for it.
type inputs struct{ honoured, refused []string }

func refusing(lists ...string) inputs { return inputs{}.andRefusing(strings.Join(lists, " ")) }

func (in inputs) andRefusing(names string) inputs {
	in.refused = slices.Concat(in.refused, strings.Fields(names))
	return in
}

func (in inputs) honouring(names string) inputs {
	in.honoured = slices.Concat(in.honoured, strings.Fields(names))
	in.refused = slices.DeleteFunc(slices.Clone(in.refused), func(name string) bool { return slices.Contains(in.honoured, name) })
	return in
}

const (
	freshness     = "min_seq consistency" // every route in the table honours these
	preconditions = "If-Match If-None-Match"
	paging        = "after limit"
	// The width and the height stand for a rectangle, as x and y alone may be cache busters.
	filters = "key player type batch state callable_by width height"
	spans   = "seq size from to"
)

// The kinds of route.
var (
	timelessRead = inputs{}       // its answer is the same at any moment
	singleRead   = refusing("at") // it reads what no filter could narrow
	summaryRead  = refusing("at", filters)
	listRead     = refusing("at", filters, paging)
	historyRead  = refusing("at", filters, paging, spans)
	hashRead     = refusing("at", spans) // it hashes or proves the log as a whole
	unkeyedWrite = refusing("at player", preconditions)
	keyedWrite   = unkeyedWrite.honouring("Idempotency-Key")
)

// routeInputs has every route that has a caller. The others serve no part of the world.
var routeInputs = map[string]inputs{
	"GET /v1/maps/:key": summaryRead.honouring("at " + preconditions),
	// A placement takes only a free spot, and so meets every If-None-Match.
	"POST /v1/maps/:key":          keyedWrite.andRefusing("key").honouring("If-None-Match"),
	"PATCH /v1/maps/:key":         keyedWrite.andRefusing("key").honouring(preconditions),
	"DELETE /v1/maps/:key":        keyedWrite.andRefusing("key").honouring(preconditions),
	"POST /v1/maps/:key/transfer": keyedWrite.andRefusing("key").honouring(preconditions),
	"PUT /v1/maps/:key/acl":       keyedWrite.andRefusing("key").honouring(preconditions),
	"GET /v1/maps/:key/stream":    summaryRead.andRefusing(spans).honouring("after Last-Event-ID ticket"),
	"GET /v1/area":                listRead.honouring("at x y width height"),
	"GET /v1/cities":              listRead,
	"POST /v1/commands":           keyedWrite.andRefusing("key"),

	"POST /v1/tokens":  timelessRead,
	"POST /v1/guests":  timelessRead,
	"POST /v1/tickets": refusing("player"),

	"GET /v1/players/:id":                   listRead.honouring("at " + paging),
	"GET /v1/players/:id/buddies":           listRead.honouring(paging),
	"PUT /v1/players/:id/buddies/:other":    keyedWrite,
	"DELETE /v1/players/:id/buddies/:other": keyedWrite,
	"PUT /v1/players/:id/ban":               keyedWrite,
	"DELETE /v1/players/:id/ban":            keyedWrite,
	"POST /v1/players/:id/erase":            keyedWrite.andRefusing(filters),
	// A clan is founded only under an id that was never used, which meets every If-None-Match.
	"POST /v1/clans":                       keyedWrite.honouring("If-None-Match"),
	"GET /v1/clans/:id":                    listRead.honouring(paging),
	"PUT /v1/clans/:id/members/:player":    keyedWrite,
	"DELETE /v1/clans/:id/members/:player": keyedWrite,

	"POST /v1/stats":             keyedWrite,
	"GET /v1/stats":              summaryRead.honouring("at " + preconditions),
	"GET /v1/stats/stream":       summaryRead.honouring("ticket"),
	"GET /v1/leaderboards/:stat": listRead.honouring("limit"),
	"POST /update":               keyedWrite,
	"GET /ping":                  timelessRead,

	"GET /v1/batches":            listRead.honouring(paging),
	"GET /v1/batches/:name":      singleRead.honouring(preconditions),
	"PUT /v1/batches/:name":      keyedWrite.honouring("callable_by " + preconditions),
	"POST /v1/batches/:name":     keyedWrite.honouring("player"),
	"POST /v1/batches/:name/try": unkeyedWrite,
	"GET /v1/timers":             listRead.honouring("state batch player " + paging),
	"POST /v1/timers/:id/retry":  keyedWrite.andRefusing(filters),
	"DELETE /v1/timers/:id":      keyedWrite.andRefusing(filters),

	"GET /v1/events":             historyRead.honouring("key player type " + paging),
	"GET /v1/digest":             hashRead.andRefusing(filters),
	"GET /v1/audit":              historyRead,
	"GET /v1/checkpoint":         hashRead,
	"GET /v1/checkpoint/key":     timelessRead,
	"GET /v1/proofs/inclusion":   hashRead.honouring("seq size"),
	"GET /v1/proofs/consistency": hashRead.honouring("from to"),

	"GET /v1/config":                     singleRead.honouring(preconditions),
	"PATCH /v1/config":                   keyedWrite.honouring(preconditions),
	"GET /v1/cluster":                    singleRead,
	"DELETE /v1/cluster/nodes/:id":       unkeyedWrite,
	"POST /v1/cluster/nodes/:id/promote": unkeyedWrite,
	"POST /v1/cluster/nodes/:id/demote":  unkeyedWrite,
	"POST /v1/cluster/step-down":         unkeyedWrite,
	"GET /v1/backup":                     historyRead,
}

// otherWays says what to do in place of a refused input, by route and name.
var otherWays = map[string]string{
	"POST /v1/maps/:key If-Match":       "; a placement takes a spot only if it is free",
	"POST /v1/maps/:key player":         `; the body names the "owner"`,
	"POST /v1/stats player":             `; the body names the "player"`,
	"POST /v1/batches/:name/try player": `; the body names the "player"`,
	"GET /v1/digest at":                 `; a node has only the digest of the present, and "cadastre audit replay --until" gives an earlier one`,
}

// An inputReader picks a route's inputs out of its requests.
type inputReader struct {
	inputs
	route          string
	writes         bool     // the route submits a command
	refusedHeaders []string // in canonical form, as the two that can be refused are written
}

func newInputReader(method, path string) *inputReader {
	route := method + " " + path
	declared, listed := routeInputs[route]
	if !listed {
		panic("api: routeInputs lacks " + route)
	}
	s := &inputReader{inputs: declared.honouring(freshness), route: route, writes: slices.Contains(declared.honoured, "Idempotency-Key")}
	for name := range strings.FieldsSeq(preconditions) {
		if slices.Contains(s.refused, name) {
			s.refusedHeaders = append(s.refusedHeaders, name)
		}
	}
	return s
}

// read returns the parameters that the route honours, and the first input that it refuses. An empty one counts
// as absent. It reads the query itself, because net/url drops a pair that is badly escaped or holds a semicolon.
func (s *inputReader) read(r *http.Request) (parameters map[string]string, err error) {
	for pair := range strings.SplitSeq(r.URL.RawQuery, "&") {
		name, escaped, _ := strings.Cut(pair, "=")
		if name, _ = url.QueryUnescape(name); escaped == "" || name != strings.ToLower(name) {
			continue
		}
		if slices.Contains(s.refused, name) && err == nil {
			err = s.refusal("parameter", name)
		}
		if !slices.Contains(s.honoured, name) {
			continue
		}
		value, badEscape := url.QueryUnescape(escaped)
		switch first, repeated := parameters[name]; {
		case err != nil:
		case badEscape != nil:
			err = world.Reject(world.Invalid, "the parameter %s is not URL-encoded: %v", name, badEscape)
		case repeated && first != value:
			err = world.Reject(world.Invalid, "the parameter %s is given twice, and takes one value", name)
		}
		if parameters == nil {
			parameters = map[string]string{}
		}
		parameters[name] = value
	}
	for _, name := range s.refusedHeaders {
		if err == nil && strings.Join(r.Header[name], "") != "" {
			err = s.refusal("header", name)
		}
	}
	return parameters, err
}

func (s *inputReader) refusal(kind, name string) error {
	return world.Reject(world.Invalid, "this route cannot honour the %s %s%s", kind, name, otherWays[s.route+" "+name])
}
