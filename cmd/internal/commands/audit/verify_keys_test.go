package audit

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/cadastre/eventlog/proof"
	"example.com/cadastre/eventlog/world"
)

const (
	rotatingOrigin = "cadastre/test"
	rotatedPath    = "testdata/rotated.jsonl" // a real export, which every later version must verify
)

func TestARealRotationVerifies(t *testing.T) {
	var out strings.Builder
	equal(t, "the error", new(verifyCommand).verify(t.Context(), reading(historyAt(rotatedPath).String()), &out), nil)
	contains(t, out.String(), "Event 2 rotated the key, and the old key endorses the new")
}

func keyOf(seed byte) string { return sample().sign(rotatingOrigin, seed).heading().Key }

// rotate adds a rotation between two keys, which a third endorses unless it is 0.
func (h history) rotate(from, to, endorser byte) history {
	rotated := &world.KeyRotated{Rotation: world.Rotation{OldKey: keyOf(from), NewKey: keyOf(to), SealedKeys: "c2VhbGVk"}}
	if endorser != 0 {
		rotated.Endorsement = must(proof.Endorse(rotatingOrigin, bytes.Repeat([]byte{endorser}, 32), rotated.NewKey))
	}
	h = slices.Clone(h).extend(1)
	return h.reseal(len(h)-1, func(e *world.Event) { e.Change = rotated })
}

func TestWhatEachKeyCountsFor(t *testing.T) {
	const old, next, third, thief = 1, 2, 3, 9
	by := func(key byte, h history) history { return slices.Clone(h).sign(rotatingOrigin, key) }
	before := sample()
	after := before.rotate(old, next, old).extend(2)
	both := []byte{old, next}
	for name, c := range map[string]struct {
		export, saved history
		keys          []byte
		says          string
		passes        bool
	}{
		"both keys":          {by(next, after), by(old, before), both, "Event 31 rotated the key", true},
		"in any order":       {by(next, after), by(old, before), []byte{next, old}, "They extend", true},
		"no saved one":       {by(next, after), nil, both, "one of the keys that you gave", true},
		"only the new key":   {by(next, after), by(next, after[:32]), []byte{next}, "They extend", true},
		"two rotations":      {by(third, after.rotate(next, third, next)), by(old, before), []byte{old, third}, "Event 34 rotated", true},
		"a lost secret":      {by(third, after.rotate(next, third, 0)), by(next, after), []byte{next, third}, "said to be lost", true},
		"a change, no event": {by(next, before), by(old, before[:9]), both, "no event ties the two keys", true},

		"only the old key":             {by(next, after), by(old, before), []byte{old}, "give --key for each key", false},
		"the saved one's key left out": {by(next, after), by(old, before), []byte{next}, "give --key for each key", false},
		"a thief signs the history":    {by(old, after), by(old, before), both, "event 31 retired its key", false},
		"a thief signs the saved one":  {by(next, after), by(old, after[:32]), both, "the saved checkpoint has 31 events", false},
		"a thief leaves the event out": {by(old, sample().extend(5)), by(old, before), both, "has signed nothing here", false},
		"a thief endorses their key":   {by(thief, before.rotate(old, thief, old)), by(old, before), both, "no signature by the key", false},
		"a thief turns it round":       {by(old, before.rotate(next, old, old)), nil, both, "has not endorsed", false},
		"a thief calls the new lost":   {by(old, before.rotate(next, old, 0)), by(old, before), both, "has signed nothing here", false},
		"a thief goes back":            {by(old, after.rotate(next, old, 0)), nil, both, "brings back a key", false},
		"a gap in the chain":           {by(next, before.rotate(old, thief, old).rotate(third, next, third)), nil, both, "another key than the one in use", false},
		"a signer outside the chain":   {by(third, after), nil, []byte{third}, "not signed with the key that event 31", false},
	} {
		var command verifyCommand
		for _, key := range c.keys {
			command.Key = append(command.Key, keyOf(key))
		}
		if c.saved != nil {
			command.Checkpoint = saving(t, c.saved.heading().Checkpoint)
		}
		var out strings.Builder
		err := command.verify(t.Context(), reading(c.export.String()), &out)
		if said := fmt.Sprint(&out, err); !strings.Contains(said, c.says) || (err == nil) != c.passes {
			t.Errorf("%s: %s", name, said)
		}
	}
}
