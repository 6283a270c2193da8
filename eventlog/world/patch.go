package world

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Patch returns j under an RFC 7396 merge patch; an absent patch changes
// nothing. The result is state, so it must be the same bytes on every node and
// in every version, which the merge patch libraries do not promise.
//
// It reads each of the two once, however long their names or deep their objects.
func (j JSON) Patch(patch JSON) JSON {
	if patch == "" {
		return j
	}
	if !patch.isObject() {
		return patch
	}
	patched, _, _ := appendPatched(make([]byte, 0, len(j)+len(patch)), membersOf(string(j)), membersOf(string(patch)))
	return JSON(patched)
}

// appendPatched merges two lists that are in order, which spares each edit a
// decoding and an encoding. It returns both at their ends.
func appendPatched(b []byte, kept, changes members) ([]byte, members, members) {
	b = append(b, '{')
	first := len(b)
	begin := func(quoted string) []byte {
		if len(b) > first {
			b = append(b, ',')
		}
		return append(append(b, quoted...), ':')
	}
	for ; changes.quoted != ""; changes.next() {
		for ; kept.quoted != "" && sortsBefore(kept.name, changes.name); kept.next() {
			b = append(begin(kept.quoted), kept.cut()...)
		}
		replaces := kept.quoted == changes.quoted
		var before members
		if inner, isObject := changes.enter(); isObject {
			if replaces {
				before, _ = kept.enter() // any other value has no members
			}
			b, before, inner = appendPatched(begin(changes.quoted), before, inner)
			changes.leave(&inner)
		} else if value := changes.cut(); JSON(value) != Null {
			b = append(begin(changes.quoted), value...)
		}
		if replaces {
			kept.leave(&before)
			kept.next()
		}
	}
	for ; kept.quoted != ""; kept.next() {
		b = append(begin(kept.quoted), kept.cut()...)
	}
	return append(b, '}'), kept, changes
}

// sortsBefore orders two names as ParseJSON does: by their UTF-16 code units. It
// reads no further than they agree.
func sortsBefore(a, b string) bool {
	at := 0
	for at < len(a) && at < len(b) && a[at] == b[at] {
		at++
	}
	if at == len(a) || at == len(b) {
		return len(a) < len(b)
	}
	// The two orders differ only between characters that start with different bytes.
	ofA, _ := utf8.DecodeRuneInString(a[at:])
	ofB, _ := utf8.DecodeRuneInString(b[at:])
	if pairA, pairB := utf16.RuneLen(ofA) == 2, utf16.RuneLen(ofB) == 2; pairA != pairB && min(ofA, ofB) >= 0xe000 {
		return pairA
	}
	return a[at] < b[at]
}

// members walks an object that has been read as JSON, and copies nothing. Any other
// value has none. Take each member's value, by cut or by enter and leave, before next.
type members struct {
	quoted string // the name as it is written; empty past the last member
	name   string
	rest   string
	open   bool // the closing brace is still to come
	object bool
}

func membersOf(value string) (m members) {
	if rest, isObject := strings.CutPrefix(value, "{"); isObject {
		m = members{rest: rest, open: true, object: true}
		m.next()
	}
	return m
}

func (m *members) next() {
	// Most names have no escape and no space around them, which spares two more readings.
	if text, end := m.rest, 1; m.open && strings.HasPrefix(text, `"`) {
		for end < len(text) && text[end] != '"' && text[end] != '\\' {
			end++
		}
		if strings.HasPrefix(text[end:], `":`) {
			m.quoted, m.name, m.rest = text[:end+1], text[1:end], text[end+2:]
			return
		}
	}
	m.quoted = m.cut()
	m.name = strings.Trim(m.quoted, `"`)
	if strings.Contains(m.name, `\`) {
		// A name that is not JSON sorts as it is written.
		if name, err := jsontext.AppendUnquote(nil, m.quoted); err == nil {
			m.name = string(name)
		}
	}
}

// enter returns the members of the value that comes next, if that is an object.
func (m *members) enter() (inner members, isObject bool) {
	if m.open {
		inner = membersOf(strings.TrimLeft(m.rest, " \t\r\n"))
	}
	return inner, inner.object
}

// leave takes the value that comes next, of which inner may have been read to its end.
func (m *members) leave(inner *members) {
	if inner.object {
		m.rest = inner.rest
	}
	m.cut()
}

// cut takes all up to the next colon, comma or closing brace of the object itself.
func (m *members) cut() string {
	text, depth := m.rest, 0
	for i := 0; m.open && i < len(text); i++ {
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
			m.rest, m.open = text[i+1:], c != '}'
			return strings.TrimSpace(text[:i])
		}
	}
	m.open = false
	return ""
}
