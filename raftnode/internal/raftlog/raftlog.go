// Package raftlog sends Raft's log lines to slog, so that a node's log has one form.
package raftlog

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"regexp"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/hashicorp/raft"

	"example.com/cadastre/raftnode/internal/transport"
)

// Raft complains several times a second for as long as a peer is down.
const (
	repeatAfter        = 10 * time.Second
	rememberedMessages = 128
)

// routine matches the warnings that each start, join and hand-over brings.
var routine = regexp.MustCompile(`^(appendEntries rejected|failed to get previous log|peer has newer term|rejecting .*vote request|no known peers|skipping application of old log|failed to decode incoming command)`)

// particulars matches what a member's address carries besides its host and port.
var particulars = regexp.MustCompile(`\?format=[^\s}]*`)

func isRoutine(message string, pairs []any) bool {
	var last string
	if len(pairs) > 0 {
		last = fmt.Sprint(pairs[len(pairs)-1])
	}
	deposesNobody := strings.HasPrefix(message, "heartbeat timeout reached") && last == ""
	return routine.MatchString(message) || deposesNobody || last == raft.ErrNothingNewToSnapshot.Error() || last == transport.ErrDeposed.Error()
}

// New returns a logger for Raft. What Raft calls information is routine, and
// becomes debug; what it calls an error it retries, and becomes a warning.
func New(logger *slog.Logger) hclog.Logger {
	said, _ := lru.New[string, time.Time](rememberedMessages) // fails only on a size below 1
	intercept := hclog.NewInterceptLogger(&hclog.LoggerOptions{Output: io.Discard, Level: hclog.Off})
	intercept.RegisterSink(&sink{logger.With("from", "raft"), said})
	return intercept
}

type sink struct {
	logger *slog.Logger
	said   *lru.Cache[string, time.Time]
}

func (s *sink) Accept(_ string, severity hclog.Level, message string, pairs ...any) {
	level := slog.LevelDebug
	if severity >= hclog.Warn && !isRoutine(message, pairs) {
		if last, ok := s.said.Get(message); !ok || time.Since(last) > repeatAfter {
			s.said.Add(message, time.Now())
			level = slog.LevelWarn
		}
	}
	if !s.logger.Enabled(context.Background(), level) {
		return
	}
	texts := make([]any, len(pairs))
	for i, value := range pairs {
		if format, ok := value.(hclog.Format); ok {
			value = fmt.Sprintf(fmt.Sprint(format[0]), format[1:]...)
		}
		texts[i] = particulars.ReplaceAllString(fmt.Sprint(value), "")
	}
	s.logger.Log(context.Background(), level, message, texts...)
}
