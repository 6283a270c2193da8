package api

import (
	"slices"
	"unicode/utf8"

	"example.com/cadastre/eventlog/world"
)

// A plainReader reads the commonest bodies in one pass, with no reflection. It
// knows only JSON as programs mostly write it: no escapes, nulls or fractions. At
// anything else it gives up, and the JSON library reads the body or words its refusal.
// So it must never take a body that the library refuses, nor read one differently.
type plainReader struct {
	rest   string
	gaveUp bool
}

// A plainBody can read the value of one of its members. It gives up on a name that it does not know.
type plainBody interface {
	readPlain(r *plainReader, name string)
}

// readPlainly reports whether it has read the whole text into body. If not, body holds parts of it.
func readPlainly(text []byte, body plainBody) bool {
	r := &plainReader{rest: string(text)}
	r.object(body)
	r.skipSpace()
	return !r.gaveUp && r.rest == ""
}

func (r *plainReader) giveUp() { r.rest, r.gaveUp = "", true }

func (r *plainReader) skipSpace() {
	for r.rest != "" && r.rest[0] <= ' ' && (r.rest[0] == ' ' || r.rest[0] == '\n' || r.rest[0] == '\r' || r.rest[0] == '\t') {
		r.rest = r.rest[1:]
	}
}

// takes reports whether a sign comes next, and if so passes it.
func (r *plainReader) takes(sign byte) bool {
	if r.skipSpace(); r.rest == "" || r.rest[0] != sign {
		return false
	}
	r.rest = r.rest[1:]
	return true
}

func (r *plainReader) expect(sign byte) {
	if !r.takes(sign) {
		r.giveUp()
	}
}

// each calls read for every item between two brackets.
func (r *plainReader) each(opening, closing byte, read func()) {
	if r.expect(opening); r.takes(closing) {
		return
	}
	for more := true; more; more = r.takes(',') {
		read()
	}
	r.expect(closing)
}

func (r *plainReader) name() string {
	name := r.text()
	r.expect(':')
	return name
}

func (r *plainReader) object(body plainBody) {
	seen := make([]string, 0, 8)
	r.each('{', '}', func() {
		name := r.name()
		if slices.Contains(seen, name) {
			r.giveUp()
		}
		seen = append(seen, name)
		body.readPlain(r, name)
	})
}

func (r *plainReader) text() string {
	r.expect('"')
	rest, allBits := r.rest, byte(0)
	for i := 0; i < len(rest) && rest[i] >= ' ' && rest[i] != '\\'; i++ {
		if rest[i] == '"' {
			if allBits >= utf8.RuneSelf && !utf8.ValidString(rest[:i]) {
				break
			}
			r.rest = rest[i+1:]
			return rest[:i]
		}
		allBits |= rest[i]
	}
	r.giveUp()
	return ""
}

// natural reads up to 18 digits, which cannot overflow. Whatever follows them is not what the next step expects.
func (r *plainReader) natural() (n int64) {
	rest, digits := r.rest, 0
	for ; digits < min(len(rest), 18) && rest[digits]-'0' <= 9; digits++ {
		n = 10*n + int64(rest[digits]-'0')
	}
	if r.rest = rest[digits:]; digits == 0 || digits > 1 && rest[0] == '0' {
		r.giveUp()
	}
	return n
}

func (r *plainReader) unsigned() uint64 {
	r.skipSpace()
	return uint64(r.natural())
}

func (r *plainReader) integer() int64 {
	if r.takes('-') {
		return -r.natural()
	}
	return r.natural()
}

func (r *plainReader) counters() world.Counters {
	counters, ordered := make(world.Counters, 0, 64), true // on the stack, until its length is known
	r.each('{', '}', func() {
		counter := world.Counter{Stat: r.name(), Value: r.integer()}
		ordered = ordered && (len(counters) == 0 || counters[len(counters)-1].Stat < counter.Stat)
		if counters = append(counters, counter); len(counters) > world.MaxStats {
			r.giveUp()
		}
	})
	read := append(make(world.Counters, 0, len(counters)), counters...)
	if !ordered {
		read.Sort()
		if len(slices.CompactFunc(read, func(a, b world.Counter) bool { return a.Stat == b.Stat })) < len(read) {
			r.giveUp()
		}
	}
	return read
}

// document reads an object of any content. It only finds the end, and leaves all checks to world.ParseJSON.
func (r *plainReader) document() world.JSON {
	r.skipSpace()
	rest, depth, quoted := r.rest, 0, false
	for i := 0; i < len(rest) && rest[0] == '{'; i++ {
		switch c := rest[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case c == '{' && !quoted:
			depth++
		case c == '}' && !quoted:
			depth--
		}
		if depth == 0 {
			document, err := world.ParseJSON([]byte(rest[:i+1]))
			if r.rest = rest[i+1:]; err != nil {
				r.giveUp()
			}
			return document
		}
	}
	r.giveUp()
	return ""
}
