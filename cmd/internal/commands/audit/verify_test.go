package audit

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/proof"
	"example.com/cadastre/eventlog/world"
)

// The sample is a real export with every kind of event of entry format 1. Every later version must
// verify it, and replay it to the same digest.
const (
	samplePath   = "testdata/history.jsonl"
	sampleDigest = `{"seq":30,"digest":"v1:f7eb9d8d31755991b080dc2e479070259e3a01471c54bff1e09fdb09e6387d05"}`
)

// A history is the lines of an audit file, so that each event's index is its number.
type history []string

func sample() history { return historyAt(samplePath) }

func historyAt(path string) history {
	return strings.Split(strings.TrimSpace(string(must(os.ReadFile(path)))), "\n")
}

func (h history) String() string { return strings.Join(h, "\n") + "\n" }

func (h history) heading() heading {
	var first struct{ Checkpoint, Key string }
	must(0, json.Unmarshal([]byte(h[0]), &first))
	return heading{format, first.Checkpoint, first.Key}
}

func (h history) replace(seq int, old, forged string) history {
	if !strings.Contains(h[seq], old) {
		panic(old + " is not in " + h[seq])
	}
	h[seq] = strings.Replace(h[seq], old, forged, 1)
	return h
}

func lineOf(record world.Record) string {
	return string(must(record.AppendJSON(nil, new(must(record.Open())))))
}

// reseal changes an event, leaf and all.
func (h history) reseal(seq int, change func(*world.Event)) history {
	event := must(must(world.RecordOfJSON([]byte(h[seq]))).Open())
	change(&event)
	h[seq] = lineOf(event.Seal([32]byte{}))
	return h
}

// withhold takes an event's text away just as an erasure does.
func (h history) withhold(seq int) history {
	h[seq] = lineOf(world.Record{Leaf: must(world.RecordOfJSON([]byte(h[seq]))).Leaf})
	return h
}

// sign gives the events a checkpoint, as an operator can who has that key.
func (h history) sign(origin string, key byte) history {
	var tree eventlog.Tree
	for _, line := range h[1:] {
		tree.Add(must(world.RecordOfJSON([]byte(line))).Leaf)
	}
	signed, public, err := proof.Checkpoint{Origin: origin, Size: uint64(tree.Size()), Root: tree.Root()}.Sign(bytes.Repeat([]byte{key}, 32))
	h[0] = string(must(json.Marshal(map[string]any{"cadastre_audit": format, "checkpoint": must(signed, err), "key": public})))
	return h
}

// extend adds events that the server reported, so many that the file has several chunks.
func (h history) extend(count int) history {
	last := must(must(world.RecordOfJSON([]byte(h[len(h)-1]))).Open())
	for range count {
		last.Seq, last.Change = last.Seq+1, &world.StatsAdded{Deltas: world.Counters{{Stat: "score", Value: 1}}}
		h = append(h, lineOf(last.Seal([32]byte{})))
	}
	return h
}

func reading(text string) *bufio.Reader {
	return bufio.NewReaderSize(strings.NewReader(text), chunkBytes)
}

func saving(t *testing.T, content string) *string {
	path := filepath.Join(t.TempDir(), "file")
	return must(&path, os.WriteFile(path, []byte(content), 0o600))
}

func TestTampering(t *testing.T) {
	const origin, operator, stranger, placed, last = "cadastre/test", 1, 2, 5, 2000
	honest := sample()
	honest = honest.extend(last+1-len(honest)).sign(origin, operator)
	monday := slices.Clone(honest[:21]).sign(origin, operator).heading()
	command := verifyCommand{Key: []string{monday.Key}, Checkpoint: saving(t, monday.Checkpoint)}
	steal := func(e *world.Event) { e.Change.(*world.CityPlaced).Owner = "eve" }
	erasure := slices.IndexFunc(honest, func(line string) bool { return strings.Contains(line, `"player_erased"`) })

	for name, test := range map[string]struct {
		tamper func(history) history
		says   string
	}{
		"nothing": {func(h history) history { return h }, "Verified 2000 events"},

		"a changed field":     {func(h history) history { return h.replace(placed, `"owner":"cy"`, `"owner":"eve"`) }, `event 5 is bad: its field "owner" is "eve", but by its leaf it is "cy"`},
		"a changed actor":     {func(h history) history { return h.replace(placed, `player:cy`, `player:eve`) }, `event 5 is bad: its field "actor"`},
		"a changed time":      {func(h history) history { return h.replace(placed, `"time":"2`, `"time":"1`) }, `event 5 is bad: its field "time"`},
		"a changed delta":     {func(h history) history { return h.replace(1500, `"score":1`, `"score":9`) }, `event 1500 is bad: its field "deltas"`},
		"a changed name":      {func(h history) history { return h.replace(placed, "Oakford", "Ashford") }, "event 5 is bad: the text of event 5 is not what its leaf commits to"},
		"a changed digit":     {func(h history) history { return h.replace(placed, "67890,", "67891,") }, "event 5 is bad: the text"},
		"a field more":        {func(h history) history { return h.replace(placed, `"key"`, `"note":1,"key"`) }, `event 5 is bad: its field "note" is 1`},
		"a field less":        {func(h history) history { return h.replace(placed, `"owner":"cy",`, ``) }, `event 5 is bad: its field "owner" is absent`},
		"a field twice":       {func(h history) history { return h.replace(placed, `"owner":"cy"`, `"owner":"cy","owner":"eve"`) }, "event 5 is bad: not JSON: duplicate"},
		"text where none was": {func(h history) history { return h.replace(1500, `"leaf"`, `"name":"Eve","leaf"`) }, `event 1500 is bad: its field "name"`},
		"text after erasure":  {func(h history) history { return h.replace(4, `"name":null`, `"name":"Eve"`) }, `event 4 is bad: its field "name"`},
		"no leaf":             {func(h history) history { return h.replace(placed, `"leaf"`, `"twig"`) }, "event 5 is bad: its line has no leaf"},
		"a changed leaf":      {func(h history) history { return h.reseal(1500, func(e *world.Event) { e.Actor.Name = "eve" }) }, "not those that the checkpoint signs"},

		"a dropped event":  {func(h history) history { return slices.Delete(h, 7, 8) }, "event 7 was dropped or moved"},
		"a repeated event": {func(h history) history { return slices.Insert(h, 7, h[6]) }, "event 6 was added or moved"},
		"an added event":   {func(h history) history { return h.extend(1) }, "event 2001 was added"},
		"reordered events": {func(h history) history { h[900], h[901] = h[901], h[900]; return h }, "event 900 was dropped or moved"},
		"a cut file":       {func(h history) history { return h[:1999] }, "cut short: event 1999 is missing"},
		"no checkpoint":    {func(h history) history { return h[1:] }, "the first line is not the checkpoint"},
		"a newer format":   {func(h history) history { return h.replace(0, `audit":1`, `audit":2`) }, "run a newer cadastre"},
		"an endless line":  {func(h history) history { h[9] = strings.Repeat("x", maxLineBytes+chunkBytes); return h }, "event 9 is bad: its line is longer"},

		"a cut file, and its size": {func(h history) history { return h[:last].replace(0, `\n2000\n`, `\n1999\n`) }, "its signature fails"},
		"a stranger's history":     {func(h history) history { return h.reseal(placed, steal).sign(origin, stranger) }, "no signature by the key"},
		"another world":            {func(h history) history { return h.sign("cadastre/other", operator) }, "no signature by the key"},
		"a rewritten past":         {func(h history) history { return h.reseal(placed, steal).sign(origin, operator) }, "the past was rewritten: the events up to 20"},
		"a rollback":               {func(h history) history { return h[:20].sign(origin, operator) }, "it was rolled back"},
		"a backdated event": {func(h history) history {
			return h.reseal(last, func(e *world.Event) { e.Time-- }).sign(origin, operator)
		}, "event 2000 is dated before"},

		"withheld text":        {func(h history) history { return h.withhold(6).withhold(placed) }, "event 5 lacks its text, and no later erasure covers it"},
		"the erasure left out": {func(h history) history { return h[:erasure].sign(origin, operator) }, "event 4 lacks its text"},
		"text after its erasure": {func(h history) history {
			return h.reseal(last, func(e *world.Event) {
				e.Change, e.Text = &world.BatchRan{Player: "ada"}, world.Text{Args: "1"}
			}).withhold(last).sign(origin, operator)
		}, "event 2000 lacks its text"},
	} {
		var out strings.Builder
		err := command.verify(t.Context(), reading(test.tamper(slices.Clone(honest)).String()), &out)
		if said := fmt.Sprint(&out, err); !strings.Contains(said, test.says) || (err == nil) != (name == "nothing") {
			t.Errorf("with %s: %s", name, said)
		}
	}
}

func TestNoCutOrChangedByteGoesUnnoticed(t *testing.T) {
	whole := strings.TrimSpace(sample().String())
	command := verifyCommand{Key: []string{sample().heading().Key}}
	for at := strings.Index(whole, "\n"); at < len(whole); at += 53 {
		if err := command.verify(t.Context(), reading(whole[:at]), io.Discard); !strings.Contains(fmt.Sprint(err), "cut short") {
			t.Errorf("cut at byte %d: %v", at, err)
		}
		changed := []byte(whole)
		if changed[at] ^= 0x10; command.verify(t.Context(), reading(string(changed)), io.Discard) == nil {
			t.Errorf("byte %d was changed unnoticed: %s", at, changed[at-20:at+1])
		}
	}
	failing := io.MultiReader(strings.NewReader(whole[:len(whole)/2]), iotest.ErrReader(os.ErrDeadlineExceeded))
	contains(t, fmt.Sprint(command.verify(t.Context(), bufio.NewReader(failing), io.Discard)), os.ErrDeadlineExceeded.Error())
}

func TestWithoutAKeyVerifySaysSo(t *testing.T) {
	var out strings.Builder
	equal(t, "the error", new(verifyCommand).verify(t.Context(), reading(sample().String()), &out), nil)
	contains(t, out.String(), "only against the file's own key", sample().heading().Key)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for name, save := range map[string]func(string) string{
		"as it is": func(text string) string { return text },
		"CRLF":     func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"BOM":      func(text string) string { return "\uFEFF" + text },
		"UTF-16": func(text string) string {
			return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))
		},
		"no final break": strings.TrimSpace,
		"blank lines":    func(text string) string { return "\n" + text + " \n\n" },
		"encoded again": func(text string) string { // with members sorted, and more escapes
			return regexp.MustCompile(`(?m)^\{.*`).ReplaceAllStringFunc(text, func(line string) string {
				var members map[string]json.RawMessage
				return string(must(json.Marshal(must(&members, json.Unmarshal([]byte(line), &members)))))
			})
		},
	} {
		file, verify := *saving(t, save(sample().String())), verifyCommand{Checkpoint: saving(t, save(sample().heading().Checkpoint))}
		equal(t, "verifying "+name, withText(file, func(from *bufio.Reader) error { return verify.verify(t.Context(), from, io.Discard) }), nil)
		equal(t, "replaying "+name, withText(file, func(from *bufio.Reader) error {
			shown, err := new(replayCommand).replay(t.Context(), from)
			equal(t, "the digest of "+name, string(shown), sampleDigest)
			return err
		}), nil)
	}
}

func TestReplayRefusesWhatVerifyDoes(t *testing.T) {
	_, err := new(replayCommand).replay(t.Context(), reading(sample().replace(5, `"owner":"cy"`, `"owner":"eve"`).String()))
	contains(t, fmt.Sprint(err), "event 5 is bad")
}

func TestReplayRefusesSignedEventsThatNoNodeWrites(t *testing.T) {
	for says, change := range map[string]world.Change{
		"outside":          &world.CityPlaced{Plot: world.Plot{Spot: world.Spot{{X: 10}}}},
		"never declared":   &world.StatsAdded{Deltas: world.Counters{{Stat: "wood", Value: 1}}},
		"changes the grid": &world.ConfigChanged{Settings: `{"grid":{"regions":[1,1],"countries":[1,1],"cities":[1,1]}}`},
	} {
		forged := sample()[:7].reseal(6, func(e *world.Event) { e.Change = change }).sign("cadastre/test", 1)
		_, err := (&replayCommand{Show: "Map"}).replay(t.Context(), reading(forged.String()))
		contains(t, fmt.Sprint(err), "folding event 6", says)
	}
}

func TestAnExportThatBreaksOffFails(t *testing.T) {
	_, err := download(io.Discard, strings.NewReader(sample()[:10].String()))
	contains(t, fmt.Sprint(err), "broke off after 9 of")
}
