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
	logger.Warn("heartbeat timeout reached, starting election", "last-leader-id", "")
	for range 3 {
		logger.Error("failed to heartbeat to", "peer", hclog.Fmt("n%d:7401?format=1&id=n2", 2))
	}
	const want = `"level":"WARN","msg":"failed to heartbeat to","from":"raft","id":"7","peer":"n2:7401"}` + "\n"
	if got := log.String(); strings.Count(got, "\n") != 1 || !strings.HasSuffix(got, want) {
		t.Fatalf("the log reads:\n%s", got)
	}
}
