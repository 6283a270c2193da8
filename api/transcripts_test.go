package api_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// A line of a transcript is a request and what comes of it:
//
//	WHO METHOD PATH [Header: value] BODY -> STATUS EXPECTED
//
// EXPECTED is JSON, whose objects may leave members out and say "ABSENT" of
// others, or else a code and then a part of the problem's detail. A line that
// starts with a space continues the one before.
var transcriptLine = regexp.MustCompile(`^(\S+) +(\S+ +\S+)(?: +\[([\w-]+: [^\]]*)\])? *(.*?) +-> (\d{3}) ?(.*)$`)

func TestTranscripts(t *testing.T) { playTranscripts(t, func(s *site) *site { return s }) }

func playTranscripts(t *testing.T, connect func(*site) *site) {
	files, err := filepath.Glob("testdata/transcripts/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatal("no transcripts", err)
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txt"), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			s := connect(serve(t, ""))
			for line := range strings.SplitSeq(strings.ReplaceAll(string(text), "\n ", " "), "\n") {
				if line != "" && !strings.HasPrefix(line, "#") {
					play(t, s, line)
				}
			}
		})
	}
}

func play(t *testing.T, s *site, line string) {
	parts := transcriptLine.FindStringSubmatch(line)
	if parts == nil {
		t.Fatalf("cannot read the line %q", line)
	}
	who, route, body, expected := parts[1], strings.Join(strings.Fields(parts[2]), " "), parts[4], strings.TrimSpace(parts[6])
	var headers []string
	if parts[3] != "" {
		headers = append(headers, parts[3])
	}
	got := s.do(who, route, body, headers...)
	holds := strconv.Itoa(got.StatusCode) == parts[5]
	if want := parseLoosely(expected); want != nil {
		holds = holds && matches(parseLoosely(got.body), want)
	} else if expected != "" {
		code, detail, _ := strings.Cut(expected, " ")
		problem, _ := parseLoosely(got.body).(map[string]any)
		said, _ := problem["detail"].(string)
		holds = holds && problem["code"] == code && strings.Contains(said, detail) && got.Header.Get("Content-Type") == "application/problem+json"
	}
	if !holds {
		t.Errorf("%s\n\tgave %d %.600s", line, got.StatusCode, got.body)
	}
}

// parseLoosely keeps numbers as they are written, and returns nil for what is not JSON.
func parseLoosely(text string) (value any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if !json.Valid([]byte(text)) || decoder.Decode(&value) != nil {
		return nil
	}
	return value
}

func matches(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		members, isObject := got.(map[string]any)
		for name, member := range want {
			held, present := members[name]
			if present == (member == "ABSENT") || present && !matches(held, member) {
				return false
			}
		}
		return isObject && (len(want) > 0 || len(members) == 0)
	case []any:
		items, isList := got.([]any)
		for i := range min(len(items), len(want)) {
			if !matches(items[i], want[i]) {
				return false
			}
		}
		return isList && len(items) == len(want)
	}
	return got == want
}
