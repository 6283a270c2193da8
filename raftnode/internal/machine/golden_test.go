package machine

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/hashicorp/raft"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

// The golden entries of a format are recorded once, by the build that releases it:
//
//	go test ./raftnode/internal/machine -run TestRecordGoldenEntries -record-format 2
//
// Those of format 1 come from commit 84404d6, with this file and golden_story_test.go copied into it.
var recordFormat = flag.Int("record-format", 0, "record the golden entries of this format")

// A goldenEntry is an entry with all that came of it.
type goldenEntry struct {
	Data   []byte
	Codes  []string // of its requests' results
	Leaves [][]byte
	Digest string
}

func goldenPath(format int) string {
	return filepath.Join("testdata", fmt.Sprintf("format%d.json.gz", format))
}

func TestGoldenEntriesGiveTheSameLeavesAndViews(t *testing.T) {
	for format := 1; format <= Format; format++ {
		t.Run(fmt.Sprint("format ", format), func(t *testing.T) {
			golden, r, atOnce := readGolden(t, format), newRig(t), newRig(t)
			var logs []*raft.Log
			for i, want := range golden {
				logs = append(logs, &raft.Log{Index: uint64(i + 1), Term: 1, Data: want.Data})
				got, _ := r.observe(logs[i])
				compareGolden(t, i+1, got, want)
			}
			atOnce.ApplyBatch(logs)
			must(t, r.store.Load().Rebuild(t.Context(), func(world.Seq) {}))
			if want := golden[len(golden)-1].Digest; atOnce.digest() != want || r.digest() != want {
				t.Errorf("one commit gives %s and a rebuild %s; want %s", atOnce.digest(), r.digest(), want)
			}
		})
	}
}

func compareGolden(t *testing.T, index int, got, want goldenEntry) {
	t.Helper()
	if !slices.Equal(got.Codes, want.Codes) || len(got.Leaves) != len(want.Leaves) {
		t.Fatalf("entry %d gave %q and %d leaves; want %q and %d", index, got.Codes, len(got.Leaves), want.Codes, len(want.Leaves))
	}
	for i := range want.Leaves {
		if !bytes.Equal(got.Leaves[i], want.Leaves[i]) {
			t.Fatalf("entry %d gave the leaf\n%.2000q; want\n%.2000q", index, got.Leaves[i], want.Leaves[i])
		}
	}
	if got.Digest != want.Digest {
		t.Fatalf("after entry %d the views are %s; want %s", index, got.Digest, want.Digest)
	}
}

func readGolden(t *testing.T, format int) (golden []goldenEntry) {
	packed, err := os.ReadFile(goldenPath(format))
	must(t, err)
	text, err := gzip.NewReader(bytes.NewReader(packed))
	must(t, err)
	must(t, json.NewDecoder(text).Decode(&golden))
	return golden
}

// observe applies an entry, and returns what came of it.
func (r *rig) observe(log *raft.Log) (goldenEntry, []world.Result) {
	before, seen := r.Seq(), goldenEntry{Data: log.Data}
	results := r.Apply(log).(Outcome).Results
	seen.Codes = appendCodes(nil, results)
	must(r.t, r.store.Load().Read(func(view *projections.View) error {
		for record, err := range view.EventLog().Scan(before) {
			must(r.t, err)
			seen.Leaves = append(seen.Leaves, []byte(record.Leaf))
		}
		seen.Digest = view.Digest()
		return nil
	}))
	return seen, results
}

func appendCodes(codes []string, results []world.Result) []string {
	for _, result := range results {
		code := world.Code("ok")
		if result.Rejection != nil {
			code = result.Rejection.Code
		}
		codes = appendCodes(append(codes, fmt.Sprint(code, " at ", result.Seq)), result.Results)
	}
	return codes
}

func TestRecordGoldenEntries(t *testing.T) {
	if *recordFormat == 0 {
		t.Skip("it runs only with -record-format")
	}
	var packed bytes.Buffer
	text, err := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	must(t, err)
	must(t, json.NewEncoder(text).Encode(tellStory(t, byte(*recordFormat))))
	must(t, text.Close())
	must(t, os.MkdirAll("testdata", 0o755))
	if _, err := os.Stat(goldenPath(*recordFormat)); err == nil {
		t.Fatal("this format is recorded already, and a released one must stay as it is")
	}
	must(t, os.WriteFile(goldenPath(*recordFormat), packed.Bytes(), 0o644))
}
