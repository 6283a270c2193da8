package api

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"example.com/cadastre/eventlog/world"
)

// inputs says what a route does with each input. An input is a parameter of the
// query or, if its name has a capital, a header.
//
// A route honours an input, or refuses it where ignoring it would give a wrong
// answer or an unwanted write. It ignores all others: cache busters rely on that,
// and the clients and the proxy send Idempotency-Key with requests that have no use for it.
type inputs struct {
	honoured, refused []string
	advice            map[string]string // what to do in place of a refused input, by its name
	bodyLimit         int64             // in bytes; addRoute reads 0 as maxBodyBytes
}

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

func (in inputs) advising(name, advice string) inputs {
	all := map[string]string{name: advice}
	maps.Copy(all, in.advice)
	in.advice = all
	return in
}

func (in inputs) withBodyLimit(bytes int64) inputs {
	in.bodyLimit = bytes
	return in
}

const playerInBody = `the body names the "player"`

const (
	freshness     = "min_seq consistency" // every route honours these
	preconditions = "If-Match If-None-Match"
	paging        = "after limit"
	// A rectangle is refused by its width and height only, because x and y may be cache busters.
	filters = "key player type batch collection record prefix owner reverse state callable_by width height"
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
	unkeyedWrite = refusing("at player owner", preconditions)
	keyedWrite   = unkeyedWrite.honouring("Idempotency-Key")
)

// readInputs returns the parameters that the route honours, and the first input that it refuses. An empty one counts
// as absent. It reads the query itself, because net/url drops a pair that is badly escaped or holds a semicolon.
func (r *route) readInputs(req *request) (parameters map[string]string, err error) {
	for pair := range strings.SplitSeq(req.rawQuery, "&") {
		name, escaped, _ := strings.Cut(pair, "=")
		if name, _ = url.QueryUnescape(name); escaped == "" || name != strings.ToLower(name) {
			continue
		}
		if slices.Contains(r.refused, name) && err == nil {
			err = r.refusal("parameter", name)
		}
		if !slices.Contains(r.honoured, name) {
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
	for _, name := range r.refusedHeaders {
		if err == nil && strings.Join(req.headers[name], "") != "" {
			err = r.refusal("header", name)
		}
	}
	return parameters, err
}

func (in inputs) refusal(kind, name string) error {
	if advice := in.advice[name]; advice != "" {
		name += "; " + advice
	}
	return world.Reject(world.Invalid, "this route cannot honour the %s %s", kind, name)
}

// flag returns a parameter of the query that is true or false, and false if it is absent.
func (c *call) flag(name string) (bool, error) {
	text := c.query(name)
	set, err := strconv.ParseBool(text)
	if err != nil && text != "" {
		return false, world.Reject(world.Invalid, "%s is %.40q; it may be true or false", name, text)
	}
	return set, nil
}
