package compat

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/cadastre/cmd/internal/tests/harness"
	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/proof"
	"example.com/cadastre/eventlog/world"
)

// A watch collects the checkpoints that nodes sign, and fails the test if one reports a condition.
type watch struct {
	t      *testing.T
	stop   func()
	signed map[*harness.Node]map[string]bool
}

func startWatch(t *testing.T, nodes ...*harness.Node) *watch {
	ctx, cancel := context.WithCancel(t.Context())
	var watching sync.WaitGroup
	w := &watch{t, func() { cancel(); watching.Wait() }, map[*harness.Node]map[string]bool{}}
	t.Cleanup(w.stop)
	admin := harness.AdminToken(t)
	for _, node := range nodes {
		signed := map[string]bool{}
		w.signed[node] = signed
		watching.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
				if got := (request{token: admin, method: "GET", path: "/v1/checkpoint"}).send(ctx, node); got.isOK() {
					signed[got.body] = true
				}
				if got := (request{token: admin, method: "GET", path: "/v1/cluster"}).send(ctx, node); strings.Contains(got.body, `"condition"`) {
					t.Errorf("%s reports a condition: %v", node.ID, got)
					return
				}
			}
		})
	}
	return w
}

// checkOneHistory ends the watch, and holds every checkpoint to the history of one node. It returns how often each kind of event occurs.
func (w *watch) checkOneHistory(of *harness.Node) (kinds map[string]int64) {
	t := w.t
	t.Helper()
	w.stop()
	var tree eventlog.Tree
	roots, kinds := map[uint64]proof.Hash{}, map[string]int64{}
	_, events, _ := strings.Cut(read(t, of, "/v1/audit"), "\n")
	for line := range strings.Lines(events) {
		record, err := world.RecordOfJSON([]byte(line))
		must(t, err)
		tree.Add(record.Leaf)
		roots[uint64(tree.Size())] = tree.Root()
		kinds[decode[struct{ Type string }](t, line).Type]++
	}
	key := read(t, of, "/v1/checkpoint/key")
	for node, signed := range w.signed {
		if len(signed) == 0 {
			t.Errorf("%s signed no checkpoint", node.ID)
		}
		for text := range signed {
			checkpoint, err := proof.Open(text, key)
			if must(t, err); checkpoint.Root != roots[checkpoint.Size] {
				t.Fatalf("%s signed another history of %d events than %s has", node.ID, checkpoint.Size, of.ID)
			}
		}
	}
	return kinds
}
