package world

import (
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"
)

// Patch returns j under an RFC 7396 merge patch; an absent patch changes
// nothing. The result is state, so it must be the same bytes on every node and
// in every version, which the merge patch libraries do not promise.
func (j JSON) Patch(patch JSON) JSON {
	if patch == "" {
		return j
	}
	return JSON(appendPatched(make([]byte, 0, len(j)+len(patch)), j, patch))
}

// appendPatched merges two lists that are in order, which spares each edit a decoding and an encoding.
func appendPatched(b []byte, target, patch JSON) []byte {
	if !patch.isObject() {
		return append(b, patch...)
	}
	b = append(b, '{')
	first := len(b)
	begin := func(name string) []byte {
		if len(b) > first {
			b = append(b, ',')
		}
		return append(append(b, name...), ':')
	}
	kept := membersOf(string(target))
	for change := membersOf(string(patch)); change.name != ""; change.next() {
		for ; kept.name != "" && sortsBefore(kept.name, change.name); kept.next() {
			b = append(begin(kept.name), kept.value...)
		}
		var before JSON
		if kept.name == change.name {
			before = JSON(kept.value)
			kept.next()
		}
		if JSON(change.value) != Null {
			b = appendPatched(begin(change.name), before, JSON(change.value))
		}
	}
	for ; kept.name != ""; kept.next() {
		b = append(begin(kept.name), kept.value...)
	}
	return append(b, '}')
}

// sortsBefore orders two quoted names as ParseJSON does: by their UTF-16 code units.
func sortsBefore(a, b string) bool {
	a, b = unquote(a), unquote(b)
	if !strings.ContainsFunc(a, func(r rune) bool { return r > 0xd7ff }) {
		return a < b
	}
	return slices.Compare(utf16.Encode([]rune(a)), utf16.Encode([]rune(b))) < 0
}

func unquote(quoted string) string {
	if !strings.Contains(quoted, `\`) {
		return strings.Trim(quoted, `"`)
	}
	text, _ := jsontext.AppendUnquote(nil, quoted) // it has been read as JSON
	return string(text)
}

// members walks an object that has been read as JSON, and copies nothing. Any other value has none.
type members struct {
	name, value string // as they are written; the name is empty past the last member
	rest        string
}

func membersOf(value string) (m members) {
	if rest, isObject := strings.CutPrefix(value, "{"); isObject {
		m.rest = rest
		m.next()
	}
	return m
}

func (m *members) next() { m.name, m.value = m.cut(), m.cut() }

// cut takes all up to the next colon, comma or closing brace of the object itself.
func (m *members) cut() string {
	text, depth := m.rest, 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case c == '{' || c == '[':
			depth++
		case depth > 0 && (c == '}' || c == ']'):
			depth--
		case depth == 0 && (c == ':' || c == ',' || c == '}'):
			m.rest = text[i+1:]
			return strings.TrimSpace(text[:i])
		}
	}
	return ""
}
