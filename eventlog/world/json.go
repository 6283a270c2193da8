package world

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// JSON is a value in its one stored spelling: no space, names in order, the
// fewest escapes, and numbers digit for digit as they came. The empty JSON is
// an absent value. Make one with ParseJSON.
type JSON string

// Null is JSON's null, which in a merge patch removes.
const Null JSON = "null"

// maxDepth is above that of any value that is stored. Putting names in order may
// move a value once for each level that it lies in.
const maxDepth = 128

// ParseJSON checks a value and returns its stored spelling. It refuses one that is nested more than 128 deep.
func ParseJSON(text []byte) (JSON, error) {
	if len(text) > 2*maxDepth && depthOf(text) > maxDepth {
		if _, err := jsontext.AppendFormat(nil, text); err != nil {
			return "", explain(err)
		}
		return "", Reject(Invalid, "the JSON is nested more than %d deep", maxDepth)
	}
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
//
// Deprecated: It is only for the node.
func (j JSON) OrEmpty() JSON {
	if j == "" || j == Null {
		return "{}"
	}
	return j
}

// OrAbsent returns an absent value in place of {} or null, so that no data has one spelling.
//
// Deprecated: It is only for the node.
func (j JSON) OrAbsent() JSON {
	if j.OrEmpty() == "{}" {
		return ""
	}
	return j
}

// CheckObject reports why j cannot be a city's data, or a patch of it.
//
// Deprecated: It is only for the node. The rules make this check of every command.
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
//
// Deprecated: It is only for the node. The rules make this check of every command.
func (j JSON) CheckSize(what string) error {
	if len(j) > MaxDataBytes {
		return Reject(TooLarge, "%s would be %d bytes; the limit is %d", what, len(j), MaxDataBytes)
	}
	return nil
}

func (j JSON) depth() int { return depthOf(j) }

func depthOf[Text JSON | []byte](j Text) (deepest int) {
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
