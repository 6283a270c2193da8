package tester

import (
	"errors"
	"fmt"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
	"go.starlark.net/syntax"

	"example.com/cadastre/eventlog/world"
)

var assertions = &starlarkstruct.Module{Name: "assert", Members: starlark.StringDict{
	"eq":       comparison("eq", func(got, want starlark.Value) error { return differ(got, want, "", false) }),
	"has":      comparison("has", func(got, want starlark.Value) error { return differ(got, want, "", true) }),
	"ne":       comparison("ne", notEqual),
	"contains": comparison("contains", contains),
	"true":     starlark.NewBuiltin("true", assertTrue),
	"refused":  starlark.NewBuiltin("refused", assertRefused),
}}

func comparison(name string, check func(got, want starlark.Value) error) *starlark.Builtin {
	return starlark.NewBuiltin(name, func(_ *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
		var got, want starlark.Value
		var what string
		if err := starlark.UnpackArgs("assert."+name, args, named, "got", &got, "want", &want, "what?", &what); err != nil {
			return nil, err
		}
		return starlark.None, about(what, check(got, want))
	})
}

func about(what string, err error) error {
	if err != nil && what != "" {
		return fmt.Errorf("%s: %w", what, err)
	}
	return err
}

// maxDepth ends the comparison of values that hold themselves.
const maxDepth = 128

// differ describes the first place at which two values differ. With partly, a dict may have more keys than the one wanted.
func differ(got, want starlark.Value, place string, partly bool) error {
	if len(place) > 16*maxDepth {
		return errors.New("the values are nested too deep to be compared")
	}
	switch want := want.(type) {
	case *starlark.Dict:
		if got, is := got.(*starlark.Dict); is && (partly || got.Len() == want.Len()) {
			for key, wanted := range want.Entries() {
				member, found, _ := got.Get(key) // the key of one dict can be looked for in another
				if !found {
					return about(place, fmt.Errorf("got %s, want one with %s: %s", got, key, wanted))
				}
				if err := differ(member, wanted, fmt.Sprintf("%s[%s]", place, key), partly); err != nil {
					return err
				}
			}
			return nil
		}
	case *starlark.List:
		if got, is := got.(*starlark.List); is && got.Len() == want.Len() {
			for i := range want.Len() {
				if err := differ(got.Index(i), want.Index(i), fmt.Sprintf("%s[%d]", place, i), partly); err != nil {
					return err
				}
			}
			return nil
		}
	}
	if equal, err := starlark.EqualDepth(got, want, maxDepth); equal || err != nil {
		return err
	}
	return about(place, fmt.Errorf("got %s, want %s", got, want))
}

func notEqual(got, unwanted starlark.Value) error {
	if equal, err := starlark.EqualDepth(got, unwanted, maxDepth); !equal {
		return err
	}
	return fmt.Errorf("got %s, want anything else", got)
}

func contains(got, item starlark.Value) error {
	if found, err := starlark.Binary(syntax.IN, item, got); err != nil || found == starlark.True {
		return err
	}
	return fmt.Errorf("got %s, want it to contain %s", got, item)
}

func assertTrue(_ *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
	var got starlark.Value
	var what string
	if err := starlark.UnpackArgs("assert.true", args, named, "got", &got, "what?", &what); err != nil || got.Truth() {
		return starlark.None, err
	}
	return nil, about(what, fmt.Errorf("got %s, want a true value", got))
}

// A refusal is the world's answer to a call or a write. It is the only error that a test can catch.
type refusal struct {
	world.Rejection
	story string // who was refused what, with any traceback
}

func (r *refusal) Error() string { return r.story }

// try calls the function that is the first of args, with the rest.
func try(thread *starlark.Thread, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, *refusal, error) {
	if len(args) == 0 || args[0].Type() != "function" && args[0].Type() != "builtin_function_or_method" {
		return nil, nil, errors.New(`give a function and then its arguments, as in attempt(ada.call, "build") or assert.refused("busy", ada.call, "build")`)
	}
	result, err := starlark.Call(thread, args[0], args[1:], named)
	if refused, is := errors.AsType[*refusal](err); is {
		return starlark.None, refused, nil
	}
	return result, nil, err
}

func outcome(result starlark.Value, refused *refusal) starlark.Value {
	members := starlark.StringDict{"result": result, "code": starlark.None, "detail": starlark.None}
	if refused != nil {
		members["code"], members["detail"] = starlark.String(refused.Code), starlark.String(refused.Detail)
	}
	return starlarkstruct.FromStringDict(starlark.String("outcome"), members)
}

func attempt(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
	result, refused, err := try(thread, args, named)
	if refused != nil && refused.Code == world.BatchFailed {
		thread.Print(thread, refused.story) // the outcome has no traceback, and the test may not expect this
	}
	return outcome(result, refused), err
}

func assertRefused(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
	var code string
	if err := starlark.UnpackPositionalArgs("assert.refused", args[:min(len(args), 1)], nil, 1, &code); err != nil {
		return nil, err
	}
	result, refused, err := try(thread, args[1:], named)
	switch {
	case err != nil:
		return nil, err
	case refused == nil:
		return nil, fmt.Errorf("got the result %s, want the refusal %s", result, code)
	case string(refused.Code) != code:
		return nil, fmt.Errorf("got the refusal %s, want %s\n%s", refused.Code, code, refused.story)
	}
	return outcome(result, refused), nil
}
