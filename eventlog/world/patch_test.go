package world

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

func TestJSONHasOneSpellingAndKeepsEveryDigit(t *testing.T) {
	got, err := ParseJSON([]byte(` { "b" : [1.10, 1E3, -0, 12345678901234567890123], "a":"\u00e9\/<\n" } `))
	if want := JSON(`{"a":"é/<\n","b":[1.10,1E3,-0,12345678901234567890123]}`); err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

// plainPatch is a merge patch as its RFC words it, and the oracle of JSON.Patch.
func plainPatch(target, patch any) any {
	changes, isObject := patch.(map[string]any)
	if !isObject {
		return patch
	}
	members, isObject := target.(map[string]any)
	if !isObject {
		members = map[string]any{}
	}
	for name, change := range changes {
		if members[name] = plainPatch(members[name], change); change == nil {
			delete(members, name)
		}
	}
	return members
}

func decoded(t *testing.T, j JSON) (value any) {
	decoder := json.NewDecoder(bytes.NewReader([]byte(j)))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("%q: %v", j, err)
	}
	return value
}

func FuzzPatch(f *testing.F) {
	documents := []string{
		`{}`, `null`, `7`, `[null,{"a":null}]`, `{"a":null}`, `{"a":1,"c":"}\",{"}`, `{"a":{"b":{"c":null,"d":1e400}},"b":[1]}`,
		`{"a":{"b":2},"":0,"\"":1,"\n":2,"#":3,"a b":4}`, `{"😀":1,"\uffff":2,"é":{"x":null}}`, `{"\uffff":null,"z":true}`,
	}
	for _, target := range documents {
		for _, patch := range documents {
			f.Add(target, patch)
		}
	}
	f.Fuzz(func(t *testing.T, targetText, patchText string) {
		target, badTarget := ParseJSON([]byte(targetText))
		patch, badPatch := ParseJSON([]byte(patchText))
		if badTarget != nil || badPatch != nil || max(target.depth(), patch.depth()) > 100 {
			t.Skip()
		}
		got := target.Patch(patch)
		if want := plainPatch(decoded(t, target), decoded(t, patch)); !reflect.DeepEqual(decoded(t, got), want) {
			t.Fatalf("%s under %s is %s; want %v", target, patch, got, want)
		}
		if stored, _ := ParseJSON([]byte(got)); stored != got {
			t.Fatalf("%s under %s is spelled %s, and stored as %s", target, patch, got, stored)
		}
	})
}

func TestAPatchReadsALongNameOnce(t *testing.T) {
	var many []string
	for i := range 7000 {
		many = append(many, `"`+string(rune(0xe000+i))+`":0`)
	}
	short := JSON("{" + strings.Join(many, ",") + "}")
	for _, letter := range []string{"a", `\n`, "\ufffd"} {
		long := JSON(`{"` + "\ufffd" + strings.Repeat(letter, 20_000) + `":0}`)
		if allocations := testing.AllocsPerRun(1, func() { short.Patch(long); long.Patch(short) }); allocations > 50 {
			t.Errorf("a name of %q took %.0f allocations", letter, allocations)
		}
	}
}

func TestDeepJSONIsRefusedBeforeItIsPutInOrder(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat(`{"b":`, depth) + "0" + strings.Repeat(`,"a":0}`, depth) }
	for text, want := range map[string]Code{nested(maxDepth): "", nested(maxDepth + 1): Invalid, nested(9000): Invalid, nested(200) + "}": Malformed} {
		var got Code
		if _, err := ParseJSON([]byte(text)); err != nil {
			got = AsRejection(err).Code
		}
		if got != want {
			t.Errorf("%d bytes gave %q; want %q", len(text), got, want)
		}
	}
}
