package tester

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	starlarkjson "go.starlark.net/lib/json"
	"go.starlark.net/starlark"

	"example.com/cadastre/eventlog/world"
)

// An object is a value with members, each of which is made when it is asked for.
type object struct {
	kind    string
	members map[string]func() starlark.Value
}

type method func(arguments) (starlark.Value, error)

// arguments are those of one call of a method.
type arguments struct {
	method     string
	positional starlark.Tuple
	named      []starlark.Tuple
}

func (a arguments) unpack(pairs ...any) error {
	return starlark.UnpackArgs(a.method, a.positional, a.named, pairs...)
}

func newObject(kind string, methods map[string]method) *object {
	o := &object{kind, map[string]func() starlark.Value{}}
	for name, do := range methods {
		o.addMethod(name, do)
	}
	return o
}

func (o *object) addMethod(name string, do method) {
	builtin := starlark.NewBuiltin(name, func(_ *starlark.Thread, _ *starlark.Builtin, positional starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
		return do(arguments{name, positional, named})
	})
	o.members[name] = func() starlark.Value { return builtin }
}

func (o *object) String() string        { return "<" + o.kind + ">" }
func (o *object) Type() string          { return o.kind }
func (o *object) Freeze()               {}
func (o *object) Truth() starlark.Bool  { return true }
func (o *object) Hash() (uint32, error) { return 0, errors.New("unhashable type: " + o.kind) }
func (o *object) AttrNames() []string   { return slices.Sorted(maps.Keys(o.members)) }

func (o *object) Attr(name string) (starlark.Value, error) {
	if member, known := o.members[name]; known {
		return member(), nil
	}
	return nil, nil // Starlark words the error, with a guess at what was meant
}

func dictOf(pairs []starlark.Tuple) *starlark.Dict {
	dict := starlark.NewDict(len(pairs))
	for _, pair := range pairs {
		_ = dict.SetKey(pair[0], pair[1]) // the keys are strings
	}
	return dict
}

// A jsonArgument takes any argument that JSON can hold.
type jsonArgument struct{ world.JSON }

func (a *jsonArgument) Unpack(value starlark.Value) (err error) {
	a.JSON, err = toJSON(value)
	return err
}

func callJSON(function string, value starlark.Value) (starlark.Value, error) {
	result, err := starlark.Call(new(starlark.Thread), starlarkjson.Module.Members[function], starlark.Tuple{value}, nil)
	if err != nil {
		return nil, errors.New(err.Error()) // without the calls of that thread, which would hide the test's
	}
	return result, nil
}

func toJSON(value starlark.Value) (world.JSON, error) {
	text, err := callJSON("encode", value)
	if err != nil {
		return "", err
	}
	return world.ParseJSON([]byte(text.(starlark.String)))
}

func fromJSON(text world.JSON) (starlark.Value, error) {
	return callJSON("decode", starlark.String(cmp.Or(text, world.Null)))
}

func fromGo(value any) (starlark.Value, error) {
	text, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	return fromJSON(world.JSON(text))
}
