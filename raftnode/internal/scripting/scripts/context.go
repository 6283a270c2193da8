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

// A scriptContext is the ctx of one run.
type scriptContext struct {
	wire
	methods       map[string]Method
	values        values
	player, timer string
	nowMillis     int64
	chance        *rand.Rand
	cities        []string // pairs of a key and its city; good until a city is written
	firstTimer    string   // the id that the first schedule gave
	timers        int

	hidesVersions, usedVersion bool // see hiddenVersion
}

func newContext(w wire, methods map[string]Method, job message) *scriptContext {
	now, _ := strconv.ParseInt(job.field(4), 10, 64)
	seed, _ := strconv.ParseUint(job.field(6), 10, 64)
	return &scriptContext{wire: w, methods: methods, player: job.field(2), timer: job.field(3), nowMillis: now, chance: Chance(seed),
		hidesVersions: job.field(7) == "true", cities: job.fields[8:]}
}

// Chance returns numbers that follow from a seed, or that nobody can foresee if the seed is 0.
func Chance(seed uint64) *rand.Rand {
	if seed == 0 {
		return unseeded
	}
	return rand.New(rand.NewPCG(seed, seed))
}

var unseeded = rand.New(runtimeSource{})

type runtimeSource struct{}

func (runtimeSource) Uint64() uint64 { return rand.Uint64() }

func (*scriptContext) String() string        { return "<ctx>" }
func (*scriptContext) Type() string          { return "ctx" }
func (*scriptContext) Freeze()               {}
func (*scriptContext) Truth() starlark.Bool  { return true }
func (*scriptContext) Hash() (uint32, error) { return 0, errors.New("unhashable type: ctx") }

func (c *scriptContext) AttrNames() []string {
	return append(slices.Collect(maps.Keys(c.methods)), "now", "now_ms", "player", "random", "timer")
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
		return starlark.NewBuiltin(name, c.random), nil
	}
	if _, known := c.methods[name]; !known {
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

func (c *scriptContext) random(_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
	if len(args)+len(named) == 0 {
		return starlark.Float(c.chance.Float64()), nil
	}
	var n int64
	if err := starlark.UnpackArgs(b.Name(), args, named, "n", &n); err != nil {
		return nil, err
	}
	if n < 1 {
		return nil, fmt.Errorf("random: n is %d, and must be 1 or more", n)
	}
	return starlark.MakeInt64(c.chance.Int64N(n)), nil
}

func (c *scriptContext) call(thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
	name, m := b.Name(), c.methods[b.Name()]
	given := make([]starlark.Value, len(m.Parameters))
	pairs := make([]any, 0, 2*len(given))
	for i, parameter := range m.Parameters {
		pairs = append(pairs, parameter, &given[i])
	}
	if err := starlark.UnpackArgs(name, args, named, pairs...); err != nil {
		return nil, err
	}
	arguments, err := c.encodeArguments(m, given)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return c.callHost(m, given, callers(thread), arguments)
}

func (c *scriptContext) callHost(m Method, given []starlark.Value, stack, arguments string) (starlark.Value, error) {
	if m.ChangesCities {
		c.cities = nil
	}
	switch m.Returns {
	case ReturnsNone:
		c.post(tellKind, m.Name, stack, arguments)
		return starlark.None, nil
	case ReturnsNever:
		c.post(tellKind, m.Name, stack, arguments)
		return nil, errStopped
	case ReturnsTimerID:
		return c.nextTimerID(m.Name, stack, arguments)
	case ReturnsCity:
		if city, held := c.citySentAhead(given[0]); held {
			c.post(tellKind, UsedCity, stack, arguments)
			return c.decodeAnswer(city)
		}
	}
	answer, err := c.ask(askKind, m.Name, stack, arguments)
	if err != nil {
		return nil, err
	}
	return c.decodeAnswer(answer)
}

// nextTimerID asks only for the id of a run's first timer, so that a thousand cost one round trip.
func (c *scriptContext) nextTimerID(method, stack, arguments string) (starlark.Value, error) {
	c.timers++
	if c.timers > 1 {
		c.post(tellKind, method, stack, arguments)
		return starlark.String(TimerID(c.firstTimer, c.timers)), nil
	}
	quoted, err := c.ask(askKind, method, stack, arguments)
	c.firstTimer = strings.Trim(quoted, `"`)
	return starlark.String(c.firstTimer), err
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

func (c *scriptContext) citySentAhead(key starlark.Value) (string, bool) {
	for pair := range slices.Chunk(c.cities, 2) {
		if key == starlark.String(pair[0]) {
			return pair[1], true
		}
	}
	return "", false
}

func (c *scriptContext) encodeArguments(m Method, given []starlark.Value) (_ string, err error) {
	b := append(make([]byte, 0, 128), '{')
	for i, value := range given {
		if value == nil || value == starlark.None {
			continue
		}
		name := strings.TrimSuffix(m.Parameters[i], "?")
		b = append(append(append(appendComma(b), '"'), name...), `":`...)
		if b, err = c.values.encode(b, value, 0); err != nil {
			return "", fmt.Errorf("%s: %w", name, err)
		}
	}
	return string(append(b, '}')), nil
}
