package scripts

import (
	"errors"
	"math"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// UnknownVersion is what a Host gives as the version of a city or a record whose last
// write is not committed. The Job must have HidesVersions set.
const UnknownVersion = math.MaxInt64

// A hiddenVersion takes the place of an UnknownVersion. A script can move it about, but
// Starlark can learn nothing of it without calling a method, and each of those is noted.
// So a run that notes none would have done the same with the real version.
type hiddenVersion struct{ used *bool }

var errHiddenVersion = errors.New("the version is not known yet")

func (v hiddenVersion) String() string { return v.Type() }
func (hiddenVersion) Freeze()          {}

// Type is also called by each comparison, and for the error of each operation that needs a number.
func (v hiddenVersion) Type() string {
	*v.used = true
	return "version"
}

func (v hiddenVersion) Truth() starlark.Bool {
	*v.used = true
	return true
}

func (v hiddenVersion) Hash() (uint32, error) {
	*v.used = true
	return 0, errHiddenVersion
}

func (v hiddenVersion) CompareSameType(syntax.Token, starlark.Value, int) (bool, error) {
	*v.used = true
	return false, errHiddenVersion
}

// decodeAnswer decodes what a method of ctx returns.
func (c *scriptContext) decodeAnswer(text string) (starlark.Value, error) {
	value, err := c.values.decode(text)
	view, isDict := value.(*starlark.Dict)
	if err != nil || !isDict || !c.hidesVersions {
		return value, err
	}
	const field = starlark.String("version")
	version, _, _ := view.Get(field) // a string can be hashed
	if number, isInt := version.(starlark.Int); isInt {
		if n, _ := number.Int64(); n == UnknownVersion {
			err = view.SetKey(field, hiddenVersion{&c.usedVersion})
		}
	}
	return view, err
}
