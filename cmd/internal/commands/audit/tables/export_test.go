package tables

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/transparency-dev/merkle/rfc6962"
	"github.com/transparency-dev/merkle/testonly"

	"example.com/cadastre/api/client"
	"example.com/cadastre/eventlog/proof"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A history stands in for a node, which cannot be made to live through days. It has an event each hour.
type history struct {
	events []json.RawMessage
	tree   *testonly.Tree
}

// newHistory's first event sets a grid, and the others edit one city. The word is in the leaves from the hundredth on.
func newHistory(size int, word string) *history {
	h := &history{tree: testonly.New(rfc6962.DefaultHasher)}
	for seq := 1; seq <= size; seq++ {
		leaf, change := fmt.Append(nil, seq), `"type":"city_edited","key":"Map_1,0_0,0_0,1","novel":7`
		if seq == 1 {
			change = `"type":"world_created","settings":{"grid":{"regions":[2,2],"countries":[3,3],"cities":[5,5]}}`
		} else if seq >= 100 {
			leaf = append(leaf, word...)
		}
		at := time.Date(2026, 1, 1, seq-1, 0, 0, 0, time.UTC).Format(time.RFC3339)
		h.tree.AppendData(leaf)
		h.events = append(h.events, fmt.Appendf(nil, `{"seq":%d,"time":%q,%s,"leaf":%q}`, seq, at, change, base64.StdEncoding.EncodeToString(leaf)))
	}
	return h
}

func (h *history) answer(r *http.Request) any {
	if r.URL.Path == "/v1/proofs/inclusion" {
		size := must(strconv.ParseUint(r.FormValue("size"), 10, 64))
		return map[string]any{"hashes": must(h.tree.InclusionProof(size-1, size))}
	}
	after := must(strconv.Atoi(r.FormValue("after")))
	next := min(after+10, len(h.events))
	return map[string]any{"events": h.events[after:next], "next": next, "more": next < len(h.events)}
}

// exportOf returns an export of a history, from a node that answers each request from the one that pick returns.
func exportOf(t *testing.T, h *history, dir string, pick func() *history) Export {
	node := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewEncoder(w).Encode(pick().answer(r)) // The client may have left.
	}))
	t.Cleanup(node.Close)
	upTo := proof.Checkpoint{Origin: "test", Size: h.tree.Size(), Root: proof.Hash(h.tree.Hash())}
	return Export{From: must(client.New(client.Options{URLs: []string{node.URL}})), UpTo: upTo, Dir: dir}
}

// checkRows returns how many events a directory holds, which must be the first ones, each once and in the folder of its day.
func checkRows(t *testing.T, dir string) (count int64) {
	t.Helper()
	for _, path := range must(filepath.Glob(filepath.Join(dir, "*", "*"))) {
		for _, r := range must(parquet.ReadFile[row](path)) {
			if count++; r.Seq != count || !strings.Contains(path, "day="+dayOf(&r)) {
				t.Fatalf("%s has event %d of %s in the place of event %d", path, r.Seq, r.Time, count)
			}
			if r.Seq > 1 && (*r.X != 15 || *r.Y != 1 || r.Details != `{"novel":7}`) {
				t.Fatalf("event %d is at %d,%d, with %s", r.Seq, *r.X, *r.Y, r.Details)
			}
		}
	}
	return count
}

func TestRunsThatAreInterruptedAnywhereAddUpToEachEventOnce(t *testing.T) {
	defer func(group, file int) { rowGroupBytes, fileBytes = group, file }(rowGroupBytes, fileBytes)
	rowGroupBytes, fileBytes = 500, 2000
	h, dir := newHistory(150, ""), t.TempDir()
	for patience, total := int64(1), int64(0); total < 150; patience++ {
		ctx, cancel := context.WithCancel(t.Context())
		var requests atomic.Int64
		added, err := exportOf(t, h, dir, func() *history {
			if requests.Add(1) > patience {
				cancel()
			}
			return h
		}).Run(ctx)
		if total += int64(added); checkRows(t, dir) != total || err != nil && ctx.Err() == nil {
			t.Fatalf("the runs added %d events, and the files hold %d: %v", total, checkRows(t, dir), err)
		}
		cancel()
		// A run that is killed leaves this.
		if err := os.WriteFile(filepath.Join(dir, draftName), make([]byte, 100<<10), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if files := must(filepath.Glob(filepath.Join(dir, "day=2026-01-02", "*"))); len(files) != 2 {
		t.Errorf("a day that is too large for one file has %v", files)
	}
}

func TestNoFileMixesTheHistoriesBeforeAndAfterARestore(t *testing.T) {
	before, after, dir := newHistory(150, "before"), newHistory(150, "after"), t.TempDir()
	var requests atomic.Int64
	added, err := exportOf(t, before, dir, func() *history {
		if requests.Add(1) > 15 {
			return after
		}
		return before
	}).Run(t.Context())
	if !errors.Is(err, errRestored) || added == 0 || added >= 100 {
		t.Fatalf("it added %d events: %v", added, err)
	}
	must(exportOf(t, after, dir, func() *history { return after }).Run(t.Context()))
	if count := checkRows(t, dir); count != 150 {
		t.Errorf("the files hold %d events", count)
	}
}

func TestOneExportAtATimeWritesIntoADirectory(t *testing.T) {
	dir := t.TempDir()
	defer must(openFolder(dir)).close()
	if _, err := (Export{Dir: dir}).Run(t.Context()); !strings.Contains(fmt.Sprint(err), "in use by another export") {
		t.Errorf("the second got %v", err)
	}
}
