package operate

import (
	"net/http"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"example.com/cadastre/cmd/internal/tests/harness"
)

func TestFailedWriteEndsTheProcessAndLosesNothing(t *testing.T) {
	t.Parallel()
	node := harness.Serve(t)
	load := startLoad(t, 4, node)
	// From here the kernel refuses to let any of the node's files pass 64 KiB.
	check(t, unix.Prlimit(node.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 64 << 10, Max: 64 << 10}, nil))
	if exit := node.Wait(); exit != 1 || !strings.Contains(node.Log(), "file too large") {
		t.Fatalf("it exited with %d", exit)
	}
	node.Start()
	load.flow()
	load.assertExact(node)
}

func TestNearlyFullDiskAnswers507(t *testing.T) {
	t.Parallel()
	node := harness.Serve(t, "--min-free-mib", "4000000000")
	if status, body := send(t, http.MethodPost, node.URL()+"/v1/maps/Map", `{"name":"Oakford"}`); status != http.StatusInsufficientStorage || !strings.Contains(body, "disk_full") {
		t.Fatalf("a write: %d %s", status, body)
	}
	if cities, _ := count(t, node); cities != 0 {
		t.Fatalf("the refused write left %d cities", cities)
	}
}
