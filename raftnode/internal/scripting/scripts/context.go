package scripts

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"go.starlark.net/starlark"
)

// A method is one of ctx's that the host carries out.
type method struct {
	parameters []string // as starlark.UnpackArgs takes them: "?" marks the optional
	// A method with no answer costs no round trip: the call travels with the next
	// message. Starlark cannot catch an error, so a script cannot tell that the
	// refusal of such a call comes late.
	answers bool
	writes  bool
}

var methods = map[string]method{
	"city":   {parameters: []string{"key"}, answers: true},
	"map":    {parameters: []string{"key"}, answers: true},
	"cities": {parameters: []string{"player?", "after?", "limit?"}, answers: true},
	"stats":  {parameters: []string{"player?"}, answers: true},
	"clan":   {parameters: []string{"id?", "player?", "after?", "limit?"}, answers: true},
	"can":    {parameters: []string{"key", "right", "player?"}, answers: true},

	"place":     {parameters: []string{"key", "name", "data?", "private?", "acl?", "owner?"}, answers: true, writes: true},
	"edit":      {parameters: []string{"key", "name?", "data?", "private?"}, writes: true},
	"remove":    {parameters: []string{"key"}, writes: true},
	"transfer":  {parameters: []string{"key", "owner"}, writes: true},
	"set_acl":   {parameters: []string{"key", "read?", "write?", "manage?"}, writes: true},
	"add_stats": {parameters: []string{"deltas?", "player?", "values?"}},
	"schedule":  {parameters: []string{"seconds", "batch", "args?"}, answers: true},
	"cancel":    {parameters: []string{"id"}, answers: true},
	"reject":    {parameters: []string{"code", "detail?"}},
}

// A scriptContext is the ctx of one run.
type scriptContext struct {
	wire
	values        values
	player, timer string
	nowMillis     int64
	cities        []string // pairs of a key and its city; good until a city is written
	firstTimer    string   // the id that the first schedule gave
	timers        int
}

func newContext(w wire, job message) *scriptContext {
	now, _ := strconv.ParseInt(job.field(4), 10, 64)
	return &scriptContext{wire: w, player: job.field(2), timer: job.field(3), nowMillis: now, cities: job.fields[6:]}
}

func (*scriptContext) String() string        { return "<ctx>" }
func (*scriptContext) Type() string          { return "ctx" }
func (*scriptContext) Freeze()               {}
func (*scriptContext) Truth() starlark.Bool  { return true }
func (*scriptContext) Hash() (uint32, error) { return 0, errors.New("unhashable type: ctx") }

func (*scriptContext) AttrNames() []string {
	return append(slices.Collect(maps.Keys(methods)), "now", "now_ms", "player", "random", "timer")
}

func (c *scriptContext) Attr(name string) (starlark.Value, error) {
	switch name {
	case "now":
		return starlark.MakeInt64(c.nowMillis / 1000), nil
	case "now_ms":
		return starlark.MakeInt64(c.nowMillis), nil
	case "player":
		return stringOrNone(c.player), nil
	case "timer":
		return stringOrNone(c.timer), nil
	case "random":
		return starlark.NewBuiltin(name, random), nil
	}
	if _, known := methods[name]; !known {
		return nil, nil // Starlark words the error, with a guess at what was meant
	}
	return starlark.NewBuiltin(name, c.call), nil
}

func stringOrNone(text string) starlark.Value {
	if text == "" {
		return starlark.None
	}
	return starlark.String(text)
}

func random(_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
	if len(args)+len(named) == 0 {
		return starlark.Float(rand.Float64()), nil
	}
	var n int64
	if err := starlark.UnpackArgs(b.Name(), args, named, "n", &n); err != nil {
		return nil, err
	}
	if n < 1 {
		return nil, fmt.Errorf("random: n is %d, and must be 1 or more", n)
	}
	return starlark.MakeInt64(rand.Int64N(n)), nil
}

func (c *scriptContext) call(thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
	name, m := b.Name(), methods[b.Name()]
	given := make([]starlark.Value, len(m.parameters))
	pairs := make([]any, 0, 2*len(given))
	for i, parameter := range m.parameters {
		pairs = append(pairs, parameter, &given[i])
	}
	if err := starlark.UnpackArgs(name, args, named, pairs...); err != nil {
		return nil, err
	}
	arguments, err := c.encodeArguments(m, given)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	position := callers(thread)
	if m.writes {
		c.cities = nil
	}
	if city, held := c.heldCity(given[0]); held && name == "city" {
		c.post(tellKind, "saw", position, arguments)
		return c.values.decode(city)
	}
	if name == "schedule" {
		return c.schedule(position, arguments)
	}
	if m.answers {
		answer, err := c.ask(askKind, name, position, arguments)
		if err != nil {
			return nil, err
		}
		return c.values.decode(answer)
	}
	if c.post(tellKind, name, position, arguments); name == "reject" {
		return nil, errStopped
	}
	return starlark.None, nil
}

// schedule asks only for the id of a run's first timer, so that a thousand cost one round trip.
func (c *scriptContext) schedule(position, arguments string) (starlark.Value, error) {
	if c.timers++; c.timers > 1 {
		c.post(tellKind, "schedule", position, arguments)
		return starlark.String(TimerID(c.firstTimer, c.timers)), nil
	}
	quoted, err := c.ask(askKind, "schedule", position, arguments)
	c.firstTimer = strings.Trim(quoted, `"`)
	return starlark.String(c.firstTimer), err
}

// TimerID returns the id that a Host must give a run's nth timer, counted from 1.
// It chooses the first, which must need no escape in JSON.
func TimerID(first string, n int) string {
	if n == 1 {
		return first
	}
	return fmt.Sprintf("%s-%04d", first, n)
}

// callers returns where ctx was called from: a line for each call that is under
// way, with its position and function, the innermost first.
func callers(thread *starlark.Thread) string {
	var lines strings.Builder
	for depth := 1; depth < min(thread.CallStackDepth(), tracebackFrames+1); depth++ {
		frame := thread.CallFrame(depth)
		lines.WriteString(frame.Pos.String() + inFunction + frame.Name + "\n")
	}
	return lines.String()
}

const inFunction = ": in "

func (c *scriptContext) heldCity(key starlark.Value) (string, bool) {
	for pair := range slices.Chunk(c.cities, 2) {
		if key == starlark.String(pair[0]) {
			return pair[1], true
		}
	}
	return "", false
}

func (c *scriptContext) encodeArguments(m method, given []starlark.Value) (_ string, err error) {
	b := append(make([]byte, 0, 128), '{')
	for i, value := range given {
		if value == nil || value == starlark.None {
			continue
		}
		name := strings.TrimSuffix(m.parameters[i], "?")
		b = append(append(append(appendComma(b), '"'), name...), `":`...)
		if b, err = c.values.encode(b, value, 0); err != nil {
			return "", fmt.Errorf("%s: %w", name, err)
		}
	}
	return string(append(b, '}')), nil
}
