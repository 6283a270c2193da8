package cityfile

import (
	"os/exec"
	"strings"
	"testing"
)

func TestOtherFormsOfJSONGetAHintThatWorks(t *testing.T) {
	const oak, elm = `{"x":1,"y":2,"name":"Oak"}`, `{"x":3,"y":4,"name":"Elm"}`
	const both, want = oak + "," + elm, `1,2 "" "Oak"` + "\n" + `3,4 "" "Elm"`
	for content, filter := range map[string]string{
		"[" + both + "]":              ".[]",
		`{"villages":[` + both + `]}`: ".villages[]",
		"\n{\r\n \"villages\": [\r\n" + both + "\r\n]\r\n}\r\n":       ".villages[]",
		`{"players":[{"id":7}],"count":2,"villages":[` + both + `]}`:  ".villages[]",
		`{"centre":{"x":5,"y":5},"data":{"cities":[` + both + `]}}`:   ".data.cities[]",
		`{"page":[` + oak + "]}\n" + `{"page":[` + elm + "]}":         ".page[]",
		`{"lands":[{"towns":[` + oak + `]},{"towns":[` + elm + `]}]}`: ".lands[].towns[]",
		`{"17":` + oak + `,"18":` + elm + `}`:                         ".[]",
		`{"villages":{"17":` + oak + `,"18":` + elm + `}}`:            ".villages[]",
		`{"ada's\u001b":[` + both + `]}`:                              `.["ada\u0027s\u001b"][]`,
		oak + "\r" + elm:                                              ".",
		strings.ReplaceAll(oak+"\n"+elm, ",", ",\n  "):                ".",

		`{"villages":[` + both + `],"notes":"` + strings.Repeat("a", maxRowBytes) + `"}`: ".villages[]",
	} {
		if got := transcript(content, Options{}); !strings.HasPrefix(got, "refused: ") || !strings.Contains(got, "jq -c '"+filter+"' FILE") {
			t.Errorf("%.80q gave %.200s, not the filter %s", content, got, filter)
		}
		if jq := exec.Command("jq", "-c", filter); jq.Err == nil {
			jq.Stdin = strings.NewReader(content)
			if lines, err := jq.Output(); err != nil || transcript(string(lines), Options{}) != want {
				t.Errorf("jq makes %q of %.80q: %v", lines, content, err)
			}
		}
	}
}

func TestJSONLinesBelowATitle(t *testing.T) {
	const content = "// exported today\n\n" + `{"x":1,"y":2,"name":"Oak"}`
	if got := transcript(content, Options{}); !strings.Contains(got, "--skip 2") {
		t.Error(got)
	}
	if got := transcript(content, Options{Skip: 2}); got != `1,2 "" "Oak"` {
		t.Error(got)
	}
}

func TestRowsThatHoldListsAreStillRows(t *testing.T) {
	for content, want := range map[string]string{
		`{"route":[{"x":5,"y":6}],"X":1,"y":2}`:            `1,2 "" "Map_0,0_0,0_1,2" {"route":[{"x":5,"y":6}]}`,
		`{"troops":[{"n":1}]}` + "\n" + `{"x":1,"y":2}`:    "line 1: the row has no position",
		`{"name":"x","data":{"x":1,"key":2}}`:              "line 1: the row has no position",
		`{"x":1,` + "\n" + `{"x":1,"y":2}`:                 "line 1: not JSON",
		`{"villages":[{"name":"Oak","coords":"488|469"}]}`: "refused: this looks like one JSON object",
	} {
		if got := transcript(content, Options{}); !strings.HasPrefix(got, want) {
			t.Errorf("%s:\n got %s\nwant %s", content, got, want)
		}
	}
}
