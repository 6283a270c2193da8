package world

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

type (
	generalForm struct{ Counters }
	quickForm   struct{ Counters }
)

func (v *generalForm) fields(c *codec) { list(c, 2, &v.Counters, messageItem) }
func (v *quickForm) fields(c *codec)   { counters(c, 2, &v.Counters) }

func anyCounters(random *rand.Rand) (all Counters) {
	for range random.IntN(6) {
		name := strings.Repeat("a", []int{0, 1, 5, 5, 5, 64, 70, 100, 101, 130}[random.IntN(10)]) + []string{"", "b", "bc", "é"}[random.IntN(4)]
		all = append(all, Counter{name, []int64{0, 1, -1, 64, 300, math.MinInt64, math.MaxInt64}[random.IntN(7)]})
	}
	return all
}

func damage(random *rand.Rand, data []byte) string {
	if data = slices.Clone(data); len(data) > 0 {
		data[random.IntN(min(len(data), 1+random.IntN(40)))] = byte(random.IntN(1 << (1 + random.IntN(8))))
	}
	return string(data[:len(data)-random.IntN(2)*random.IntN(len(data)+1)])
}

func TestCountersHaveTheBytesOfAnyList(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 20_000 {
		all := anyCounters(random)
		encoded := Encode(nil, &generalForm{all})
		if got := Encode(nil, &quickForm{all}); !bytes.Equal(got, encoded) {
			t.Fatalf("%v became %x; want %x", all, got, encoded)
		}
		for _, data := range []string{string(encoded), damage(random, encoded)} {
			var got quickForm
			var want generalForm
			gotErr, wantErr := Decode(data, &got), Decode(data, &want)
			if (gotErr == nil) != (wantErr == nil) || gotErr == nil && !slices.Equal(got.Counters, want.Counters) {
				t.Fatalf("%x was read as %v, %v; want %v, %v", data, got, gotErr, want, wantErr)
			}
		}
	}
}

func TestAReportsLeafIsPackedFromTheSecondFormatOn(t *testing.T) {
	seal := func(format uint8, deltas Counters) Record {
		return (&Event{Seq: 1, Format: format, Change: &StatsAdded{Deltas: deltas}}).Seal([32]byte{})
	}
	deltas := Counters{{"wood", 1}, {"wool", -2}}
	for format, want := range map[uint8]string{
		1: "\x12\x08\x0a\x04wood\x10\x02\x12\x08\x0a\x04wool\x10\x03",
		2: "\x42\x09\x00\x04wood\x03\x01l\x4a\x02\x02\x03",
	} {
		if leaf := seal(format, deltas).Leaf; !strings.HasSuffix(leaf, want) {
			t.Errorf("the leaf of format %d is %q; want it to end in %q", format, leaf, want)
		}
	}
	random := rand.New(rand.NewPCG(5, 6))
	for range 20_000 {
		deltas := anyCounters(random)
		record := seal(2, deltas)
		if event, err := record.Open(); err != nil || !slices.Equal(event.Change.(*StatsAdded).Deltas, deltas) {
			t.Fatalf("%v came back as %+v, %v", deltas, event.Change, err)
		}
		_, _ = Record{Leaf: damage(random, []byte(record.Leaf))}.Open() // it must not panic
	}
	for name, fields := range map[string]string{
		"shares more than there is": "\x42\x03\x01\x01a\x4a\x01\x02",
		"lacks a value":             "\x42\x03\x00\x01a",
		"has a value too many":      "\x42\x03\x00\x01a\x4a\x02\x02\x02",
		"has both forms":            "\x12\x05\x0a\x01a\x10\x02\x42\x03\x00\x01a\x4a\x01\x02",
	} {
		if Decode(fields, new(StatsAdded)) == nil {
			t.Errorf("a report that %s was read", name)
		}
	}
}
