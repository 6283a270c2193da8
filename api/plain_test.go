package api

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"example.com/cadastre/eventlog/world"
)

var plainSamples = []string{
	`{"name":"Åby 7","data":{"walls":1,"a":{"}":"\"{"}},"private":{},"owner":"ada"}`,
	`{"data":{"gold":-1.50,"b":null},"private":{"z":[1,{}]}}`,
	`{"client":"tab-1","n":12,"deltas":{"b":-20,"a":0,"c":999999999999999999}}`,
	"{ \"player\": \"bo\",\r\n\t\"values\": {\"a\": 10, \"b\": -0} }\n",
	`{"commands":[{"op":"stats","player":"p1","deltas":{"a":1,"b":2}},{"deltas":{},"op":"stats","player":"p2","client":"c","n":0}]}`,
	`{"commands":[]}`,
}

// readsLikeTheLibrary reports whether any body took the text.
func readsLikeTheLibrary(t *testing.T, text string) (taken bool) {
	for _, plain := range []plainBody{new(placement), new(cityPatch), new(statsReport), new(listBody)} {
		if !readPlainly([]byte(text), plain) {
			continue
		}
		taken = true
		want := reflect.New(reflect.TypeOf(plain).Elem()).Interface()
		if err := world.Unmarshal([]byte(text), want); err != nil || !reflect.DeepEqual(want, any(plain)) {
			t.Fatalf("%q was read as %+v, and by the library as %+v, %v", text, plain, want, err)
		}
	}
	return taken
}

func TestPlainBodiesAreReadAsTheLibraryReadsThem(t *testing.T) {
	pieces := strings.Split(`{ } [ ] , : " \ \" \u0061 - 0 9 . e null "a" "a":1, "n":1, "op":"stats", "data":{}, "atomic":true, `+"\x00 \x7f \xff \xc3 \v", " ")
	pieces = append(pieces, " ", "")
	random, taken := rand.New(rand.NewPCG(1, 2)), 0
	for _, sample := range plainSamples {
		if !readsLikeTheLibrary(t, sample) {
			t.Errorf("%q was not read plainly", sample)
		}
		for range 10_000 {
			text := sample
			for range 1 + random.IntN(2) {
				at := random.IntN(len(text) + 1)
				text = text[:at] + pieces[random.IntN(len(pieces))] + text[min(at+random.IntN(3), len(text)):]
			}
			if readsLikeTheLibrary(t, text) {
				taken++
			}
		}
	}
	if taken < 1000 {
		t.Errorf("only %d changed bodies were read plainly", taken)
	}
	const report = `{"op":"stats","player":"p","deltas":{}}`
	if readsLikeTheLibrary(t, `{"commands":[`+strings.Repeat(report+",", world.MaxCommands)+report+`]}`) {
		t.Error("a list past the limit was read")
	}
}

func FuzzPlainBodies(f *testing.F) {
	for _, sample := range plainSamples {
		f.Add(sample)
	}
	f.Fuzz(func(t *testing.T, text string) { readsLikeTheLibrary(t, text) })
}
