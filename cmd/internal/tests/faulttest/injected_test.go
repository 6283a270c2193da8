//go:build unix

package faulttest

import (
	_ "embed"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/cadastre/cmd/internal/tests/harness"
)

//go:embed testdata/injected/injected.go
var injectedSource string

const injectedPackage = "example.com/cadastre/raftnode/internal/injected"

// The product has no switch for faults. This build has, and until one is used it acts as the product does.
var buildWithSwitches = sync.OnceValues(func() (string, error) {
	alter := func(file, old, replacement string) harness.Alteration {
		return harness.Alteration{File: file, Old: old, New: replacement, Import: injectedPackage}
	}
	const judging = "verdict, accounts := c.compareWithPeers(c.tasks.Alive, servers)"
	return harness.BuildAltered(
		harness.Alteration{File: "raftnode/internal/injected/injected.go", New: injectedSource},
		alter("raftnode/internal/clock/clock.go", "time.Now()", "time.Now().Add(injected.Skew())"),
		alter("raftnode/config.go", "vfs.Default", "vfs.FS(injected.Disk{FS: vfs.Default})"),
		alter("raftnode/internal/consensus/guards.go", "if covered ||", "if injected.Unguarded || covered ||"),
		alter("raftnode/internal/rules/reads.go", "switch read.Kind {",
			"if injected.BlindToRecords && (read.Kind == world.ReadRecord || read.Kind == world.ReadRecords) { return 0 }; switch read.Kind {"),
		alter("raftnode/internal/health/checker.go", judging, judging+"; if injected.Unguarded { verdict = compare.Verdict{} }"),
	)
})

// newClusterWithSwitches starts nodes that take orders, with some more variables in their environment.
func newClusterWithSwitches(t testing.TB, size int, env []string, flags ...string) *cluster {
	program, err := buildWithSwitches()
	must(t, err)
	return newPreparedCluster(t, size, flags, func(node *harness.Node) {
		node.Program, node.Env = program, append([]string{"INJECTED_ORDERS=" + ordersPath(node)}, env...)
	})
}

// orders last until the next, through restarts too. The zero value ends every fault.
type orders struct {
	Skew time.Duration `json:",omitzero"`
	// Failing matches the operation (create, read, write or sync), a space and the file's path.
	Failing string `json:",omitzero"`
	Once    bool   `json:",omitzero"`
}

// ioError is what a node prints whenever its orders make something fail.
const ioError = "injected: an I/O error"

func ordersPath(node *harness.Node) string {
	return filepath.Join(filepath.Dir(node.Dir), "orders.json")
}

// order waits until the node obeys, unless it is not running. The orders must differ from its last.
func (c *cluster) order(node *harness.Node, o orders) {
	text, err := json.Marshal(o)
	must(c.t, err)
	before := node.LogSize()
	must(c.t, os.WriteFile(ordersPath(node), text, 0o600))
	harness.Until(c.t, node.ID+" has its orders", func() bool {
		return node.Exited() || strings.Contains(node.LogSince(before), "injected: obeying "+string(text))
	})
}
