package world

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Unmarshal reads JSON strictly: unknown and repeated names, bad UTF-8 and
// trailing text are refused. Its error is a Rejection that names the place.
//
// Deprecated: It is only for the node. Use a JSON package.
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
