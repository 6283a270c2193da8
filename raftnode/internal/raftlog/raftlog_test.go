package raftlog

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"
)

func TestRaftSpeaksThroughSlogAndDoesNotRepeatItself(t *testing.T) {
	var log strings.Builder
	logger := New(slog.New(slog.NewJSONHandler(&log, nil))).With("id", 7)
	logger.Info("routine")
	for range 3 {
		logger.Error("failed to heartbeat to", "peer", hclog.Fmt("node %d", 2))
	}
	const want = `"level":"WARN","msg":"failed to heartbeat to","from":"raft","id":"7","peer":"node 2"}` + "\n"
	if got := log.String(); strings.Count(got, "\n") != 1 || !strings.HasSuffix(got, want) {
		t.Fatalf("the log reads:\n%s", got)
	}
}
