package world

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// JSON is a value in its one stored spelling: no space, names in order, the
// fewest escapes, and numbers digit for digit as they came. The empty JSON is
// an absent value.
type JSON string

// Null is JSON's null, which in a merge patch removes.
const Null JSON = "null"

// ParseJSON checks a value and returns its stored spelling.
func ParseJSON(text []byte) (JSON, error) {
	formatted, err := jsontext.AppendFormat(nil, text, jsontext.ReorderRawObjects(true))
	return JSON(formatted), explain(err)
}

// UnmarshalJSON is ParseJSON.
func (j *JSON) UnmarshalJSON(text []byte) (err error) {
	*j, err = ParseJSON(text)
	return err
}

// MarshalJSON writes an absent value as null.
func (j JSON) MarshalJSON() ([]byte, error) {
	if j == "" {
		j = Null
	}
	return []byte(j), nil
}

func (j JSON) isObject() bool { return strings.HasPrefix(string(j), "{") }

// OrEmpty returns {} in place of an absent value or null.
func (j JSON) OrEmpty() JSON {
	if j == "" || j == Null {
		return "{}"
	}
	return j
}

// OrAbsent returns an absent value in place of {} or null, so that no data has one spelling.
func (j JSON) OrAbsent() JSON {
	if j.OrEmpty() == "{}" {
		return ""
	}
	return j
}

// CheckObject reports why j cannot be a city's data, or a patch of it.
func (j JSON) CheckObject(what string) error {
	if !j.OrEmpty().isObject() {
		return Reject(Invalid, "%s must be a JSON object", what)
	}
	if j.depth() > MaxDataDepth {
		return Reject(Invalid, "%s is nested more than %d deep", what, MaxDataDepth)
	}
	return nil
}

// CheckSize reports whether j is too large to be stored.
func (j JSON) CheckSize(what string) error {
	if len(j) > MaxDataBytes {
		return Reject(TooLarge, "%s would be %d bytes; the limit is %d", what, len(j), MaxDataBytes)
	}
	return nil
}

func (j JSON) depth() (deepest int) {
	depth, quoted := 0, false
	for i := 0; i < len(j); i++ {
		switch c := j[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			depth++
			deepest = max(deepest, depth)
		case c == '}' || c == ']':
			depth--
		}
	}
	return deepest
}

// Patch returns j under an RFC 7396 merge patch; an absent patch changes
// nothing. The result is state, so it must be the same bytes on every node and
// in every version, which the merge patch libraries do not promise.
func (j JSON) Patch(patch JSON) JSON {
	if patch == "" {
		return j
	}
	if !patch.isObject() {
		return patch
	}
	members := j.members()
	for name, change := range patch.members() {
		if change == verbatim(Null) {
			delete(members, name)
		} else {
			members[name] = verbatim(JSON(members[name]).Patch(JSON(change)))
		}
	}
	// Neither call can fail: all the parts were read as JSON.
	merged, _ := json.Marshal(members)
	result, _ := ParseJSON(merged)
	return result
}

// verbatim is JSON that is known to be in its stored spelling.
type verbatim string

func (v *verbatim) UnmarshalJSON(text []byte) error { *v = verbatim(text); return nil }
func (v verbatim) MarshalJSON() ([]byte, error)     { return []byte(v), nil }

// members splits an object. Any other value has none.
func (j JSON) members() map[string]verbatim {
	members := map[string]verbatim{}
	if j.isObject() && json.Unmarshal([]byte(j), &members) != nil {
		clear(members)
	}
	return members
}

// Unmarshal reads JSON strictly: unknown and repeated names, bad UTF-8 and
// trailing text are refused. Its error is a Rejection that names the place.
func Unmarshal(text []byte, into any) error {
	return explain(json.Unmarshal(text, into, strictly))
}

var strictly = json.RejectUnknownMembers(true)

// explain turns an error of the JSON library into words for the sender.
func explain(err error) error {
	if err == nil {
		return nil
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return Reject(Malformed, "not JSON: %.200v, at byte %d", syntax.Err, syntax.ByteOffset)
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return Reject(Malformed, "not JSON: %.200v", err)
	}
	field := fmt.Sprintf("%.200q", strings.ReplaceAll(strings.TrimPrefix(string(semantic.JSONPointer), "/"), "/", "."))
	if semantic.JSONPointer == "" {
		field = "the value"
	}
	if inner := AsRejection(semantic.Err); inner != nil {
		return Reject(inner.Code, "%s: %s", field, inner.Detail)
	}
	if errors.Is(semantic.Err, json.ErrUnknownName) {
		return Reject(Invalid, "unknown field %s", field)
	}
	return Reject(Invalid, "%s must be %s", field, describe(semantic.GoType))
}

func describe(t reflect.Type) string {
	if t == nil {
		return "of another type"
	}
	switch t.Kind() {
	case reflect.Pointer:
		return describe(t.Elem())
	case reflect.Bool:
		return "true or false"
	case reflect.String:
		return "a string"
	case reflect.Int, reflect.Int64:
		return "a whole number of 64 bits"
	case reflect.Uint64:
		return "a whole number of 64 bits, not below 0"
	case reflect.Slice:
		return "a list"
	case reflect.Array:
		return fmt.Sprintf("a list of %d", t.Len())
	default:
		return "an object"
	}
}
