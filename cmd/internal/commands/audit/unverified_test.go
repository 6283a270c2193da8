package audit

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"strings"
	"testing"
)

// checkRefused tries each way in which a file is read.
func checkRefused(t *testing.T, forged history, says string) {
	t.Helper()
	command := verifyCommand{Key: []string{sample().heading().Key}}
	contains(t, fmt.Sprint(command.verify(t.Context(), reading(forged.String()), io.Discard)), says)
	if new(verifyCommand).verify(t.Context(), reading(forged.String()), io.Discard) == nil {
		t.Errorf("with no key it verifies, and should say %q", says)
	}
	if _, err := new(replayCommand).replay(t.Context(), reading(forged.String())); err == nil {
		t.Errorf("it replays, and should say %q", says)
	}
}

func TestTheFirstLineHoldsNothingUnverified(t *testing.T) {
	const forgery = `"seq":31,"type":"city_placed","actor":"player:eve","owner":"eve"`
	checkRefused(t, sample().replace(0, `{`, `{`+forgery+`,`), `unknown field "seq"`)
	checkRefused(t, sample().replace(0, `{`, `{"Key":null,`), `unknown field "Key"`)
	checkRefused(t, sample().replace(0, `{`, `{"key":"another",`), "the first line is not the checkpoint")
	checkRefused(t, sample().replace(0, `}`, `}{`+forgery+`}`), "the first line is not the checkpoint")
	checkRefused(t, sample().replace(0, `}`, `}`+strings.Repeat(" ", chunkBytes)+`{`+forgery+`}`), "the first line is not the checkpoint")
	checkRefused(t, sample().replace(0, `"key":"`, `"key":"another`), "not the one that signed")
	checkRefused(t, sample().replace(0, `\n","key"`, `\n— the-notary AAAAAAAAAAAA\n","key"`), "a signature was added")
}

func TestNothingHidesBetweenEvents(t *testing.T) {
	for _, space := range []string{"\u00A0", "\u2028", "\v", "\x00", "\x1e", "null", "{}\r"} {
		checkRefused(t, sample().replace(7, `{"seq"`, space+`{"seq"`), "event 7 is bad")
		checkRefused(t, append(sample(), space), "event 31 was added")
	}
}

// Every line gains each member that any other has, and has each of its own changed and taken away.
func TestEveryMemberOfEveryLineIsVerified(t *testing.T) {
	var lines []map[string]json.RawMessage
	others := map[string]json.RawMessage{"note": []byte(`"trust me"`)}
	for _, line := range sample() {
		var members map[string]json.RawMessage
		must(0, json.Unmarshal([]byte(line), &members))
		lines = append(lines, members)
		maps.Copy(others, members)
	}
	for i, honest := range lines {
		for name, other := range others {
			for _, value := range []string{string(other), "null", `""`, "0", "false", "{}", ""} {
				if value == string(honest[name]) {
					continue
				}
				forged := maps.Clone(honest)
				if forged[name] = []byte(value); value == "" {
					delete(forged, name)
				}
				line, err := must(json.Marshal(forged)), error(nil)
				if i == 0 {
					_, _, err = readHeading(reading(string(line)), sample().heading().Key)
				} else {
					_, err = new(entry).decode(line, nil)
				}
				if err == nil {
					t.Errorf("line %d passes with %q as %s", i+1, name, value)
				}
			}
		}
	}
}
