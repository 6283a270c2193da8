// Package render owns the JSON of maps, cities, records and stats, and the cache of rendered pages.
//
// It must not read rows or decide who may see what: it is given the values to show.
// Maps and cities are written piece by piece, because a country has hundreds of
// cells, and reflection would cost several times as much as reading them.
package render

import (
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/cadastre/eventlog/world"
)

// appendHeading opens the view of a map or a city.
func appendHeading(b []byte, key world.Key, version world.Seq) []byte {
	b = append(append(appendKey(b, key), `,"level":"`...), key.Level().String()...)
	return strconv.AppendUint(append(b, `","version":`...), uint64(version), 10)
}

// appendKey opens an object with its key.
func appendKey(b []byte, key world.Key) []byte {
	b, _ = key.AppendText(append(b, `{"key":"`...))
	return append(b, '"')
}

// appendLabel appends what a country shows of a city. Only an erased city has no name.
func appendLabel(b []byte, owner world.PlayerID, name string) []byte {
	b = appendString(append(b, `,"owner":`...), string(owner))
	b = appendString(append(b, `,"name":`...), name)
	if name == "" {
		b = append(b, `,"erased":true`...)
	}
	return b
}

func appendNumber(b []byte, member string, n int) []byte {
	return strconv.AppendInt(append(b, member...), int64(n), 10)
}

// appendString writes the empty string as null.
func appendString(b []byte, s string) []byte {
	if s == "" {
		return append(b, world.Null...)
	}
	b, _ = jsontext.AppendQuote(b, s) // it fails only for bad UTF-8, which the rules keep out
	return b
}

// appendComma comes before each item of a list.
func appendComma(b []byte) []byte {
	if b[len(b)-1] == '[' {
		return b
	}
	return append(b, ',')
}
