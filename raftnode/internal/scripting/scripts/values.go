package scripts

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.starlark.net/starlark"
)

// values translates between JSON and Starlark for one run.
//
// Integers are exact at any size. Other numbers become floats, which cannot hold
// every digit, so the spelling of each is kept: a float that the script only
// moves about goes out as it came in.
type values struct {
	// The key is reflect.ValueOf the float. That is equal for copies of one starlark.Value,
	// and differs for a float that the script computed, even if the number is the same.
	// Package reflect does not promise this, so TestResults holds it. A type of our own
	// cannot stand in for the float, as Starlark compares only its own numbers.
	spellings map[reflect.Value]string
}

var decoder jsontext.Decoder // a worker decodes one value at a time

var checkedAlready = jsontext.AllowDuplicateNames(true) // all JSON comes from the parent

func (v *values) decode(text string) (starlark.Value, error) {
	decoder.Reset(strings.NewReader(text), checkedAlready)
	return v.decodeNext()
}

func (v *values) decodeNext() (starlark.Value, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '"':
		return starlark.String(token.String()), nil
	case '0':
		return v.decodeNumber(token.String()), nil
	case 't', 'f':
		return starlark.Bool(token.Bool()), nil
	case '[':
		return v.decodeList()
	case '{':
		return v.decodeDict()
	}
	return starlark.None, nil
}

func (v *values) decodeNumber(text string) starlark.Value {
	if small, err := strconv.ParseInt(text, 10, 64); err == nil {
		return starlark.MakeInt64(small)
	}
	if large, whole := new(big.Int).SetString(text, 10); whole {
		return starlark.MakeBigInt(large)
	}
	nearest, _ := strconv.ParseFloat(text, 64) // infinite, if out of range
	// A plain conversion would give every zero the same key.
	float := reflect.ValueOf(new(starlark.Float(nearest))).Elem().Interface().(starlark.Value)
	if v.spellings == nil {
		v.spellings = map[reflect.Value]string{}
	}
	v.spellings[reflect.ValueOf(float)] = text
	return float
}

func (v *values) decodeList() (starlark.Value, error) {
	var items []starlark.Value
	for decoder.PeekKind() != ']' {
		item, err := v.decodeNext()
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, err := decoder.ReadToken()
	return starlark.NewList(items), err
}

func (v *values) decodeDict() (starlark.Value, error) {
	dict := new(starlark.Dict)
	for decoder.PeekKind() != '}' {
		name, err := v.decodeNext()
		if err != nil {
			return nil, err
		}
		value, err := v.decodeNext()
		if err != nil {
			return nil, err
		}
		if err := dict.SetKey(name, value); err != nil {
			return nil, err
		}
	}
	_, err := decoder.ReadToken()
	return dict, err
}

var (
	errTooLarge = fmt.Errorf("it is more than %d bytes of JSON", MaxValueBytes)
	errTooDeep  = fmt.Errorf("it is nested more than %d deep, or holds itself", MaxValueDepth)
)

// encode appends a value that lies inside depth lists and dicts.
func (v *values) encode(b []byte, value starlark.Value, depth int) (_ []byte, err error) {
	switch typed := value.(type) {
	case starlark.NoneType:
		b = append(b, "null"...)
	case starlark.Bool:
		b = strconv.AppendBool(b, bool(typed))
	case starlark.Int:
		b = append(b, typed.String()...)
	case starlark.Float:
		b, err = v.encodeFloat(b, value)
	case starlark.String:
		b, err = encodeString(b, typed)
	case *starlark.Dict:
		b, err = v.encodeDict(b, typed, depth+1)
	case *starlark.List, starlark.Tuple:
		b, err = v.encodeList(b, typed.(starlark.Indexable), depth+1)
	default:
		err = fmt.Errorf("JSON cannot hold a value of type %s", value.Type())
	}
	if err == nil && len(b) > MaxValueBytes {
		err = errTooLarge
	}
	return b, err
}

func (v *values) encodeFloat(b []byte, float starlark.Value) ([]byte, error) {
	if spelling, untouched := v.spellings[reflect.ValueOf(float)]; untouched {
		return append(b, spelling...), nil
	}
	if f := float64(float.(starlark.Float)); math.IsInf(f, 0) || math.IsNaN(f) {
		return nil, fmt.Errorf("JSON cannot hold the number %s", float)
	}
	return append(b, float.String()...), nil
}

func encodeString(b []byte, text starlark.String) ([]byte, error) {
	if len(text) > MaxValueBytes {
		return nil, errTooLarge
	}
	b, err := jsontext.AppendQuote(b, string(text))
	if err != nil {
		return nil, errors.New("a string is not UTF-8; a slice counts bytes, and may have cut a character in two")
	}
	return b, nil
}

func (v *values) encodeList(b []byte, list starlark.Indexable, depth int) (_ []byte, err error) {
	if depth > MaxValueDepth {
		return nil, errTooDeep
	}
	b = append(b, '[')
	for i := range list.Len() {
		if b, err = v.encode(appendComma(b), list.Index(i), depth); err != nil {
			return nil, err
		}
	}
	return append(b, ']'), nil
}

func (v *values) encodeDict(b []byte, dict *starlark.Dict, depth int) (_ []byte, err error) {
	if depth > MaxValueDepth {
		return nil, errTooDeep
	}
	b = append(b, '{')
	for _, item := range dict.Items() {
		name, isString := item[0].(starlark.String)
		if !isString {
			return nil, fmt.Errorf("a dict has a key of type %s, and JSON's are strings", item[0].Type())
		}
		if b, err = encodeString(appendComma(b), name); err != nil {
			return nil, err
		}
		if b, err = v.encode(append(b, ':'), item[1], depth); err != nil {
			return nil, err
		}
	}
	return append(b, '}'), nil
}

// appendComma comes before each item of a list or an object.
func appendComma(b []byte) []byte {
	if last := b[len(b)-1]; last == '[' || last == '{' {
		return b
	}
	return append(b, ',')
}
