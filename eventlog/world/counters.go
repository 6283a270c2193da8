package world

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A Counter is a stat's name with a value or a change.
type Counter struct {
	Stat  string
	Value int64
}

// Counters are in order of their names, each once. In JSON they are an object.
type Counters []Counter

// Sort puts the counters in their order.
func (cs Counters) Sort() {
	slices.SortFunc(cs, func(a, b Counter) int { return cmp.Compare(a.Stat, b.Stat) })
}

// ParseCounter reads a whole number of 64 bits. As JSON writers differ, it may
// have a zero fraction or an exponent.
func ParseCounter(stat, number string) (Counter, error) {
	if value, err := strconv.ParseInt(number, 10, 64); err == nil {
		return Counter{stat, value}, nil
	}
	value, ok := parseDecimal(number)
	switch {
	case !ok || !value.IsInt():
		return Counter{}, Reject(Invalid, "%.64q is %.40q, which is not a whole number of 64 bits", stat, number)
	case !value.Num().IsInt64():
		return Counter{}, Reject(OutOfBounds, "%.64q is %.40s, which does not fit 64 bits", stat, number)
	}
	return Counter{stat, value.Num().Int64()}, nil
}

// UnmarshalJSON reads an object whose values are numbers, bare or in strings.
// The names share one copy of the text, which spares each report a map and a string for each.
func (cs *Counters) UnmarshalJSON(text []byte) error {
	if string(text) == string(Null) {
		return nil
	}
	if text[0] != '{' {
		return Reject(Invalid, "this must be an object of stats and whole numbers")
	}
	counters := make(Counters, 0, min(bytes.Count(text, []byte(":")), MaxStats))
	for m := membersOf(string(text)); m.quoted != ""; m.next() {
		counter, err := ParseCounter(m.name, strings.Trim(m.cut(), `"`))
		if err != nil {
			return err
		}
		if counters = append(counters, counter); len(counters) > MaxStats {
			return Reject(Invalid, "a report holds at most %d stats", MaxStats)
		}
	}
	counters.Sort()
	*cs = counters
	return nil
}

// MarshalJSON writes an object of numbers.
func (cs Counters) MarshalJSON() (b []byte, err error) {
	b = append(b, '{')
	for i, counter := range cs {
		if i > 0 {
			b = append(b, ',')
		}
		if b, err = jsontext.AppendQuote(b, counter.Stat); err != nil {
			return nil, err
		}
		b = strconv.AppendInt(append(b, ':'), counter.Value, 10)
	}
	return append(b, '}'), nil
}

func (v *Counter) fields(c *codec) {
	text(c, 1, &v.Stat)
	signed(c, 2, &v.Value)
}
