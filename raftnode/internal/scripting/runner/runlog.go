package runner

import (
	"cmp"
	"log/slog"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/scripting/drafts"
	"example.com/cadastre/raftnode/internal/scripting/scripts"
)

// Players can make a script fail at will, so the lines that each batch may log are limited.
const (
	logBurst       = 20
	logInterval    = time.Second
	limitedBatches = 1024
)

// A runLog tells the operator what scripts did, in log lines and counters.
type runLog struct {
	logger    *slog.Logger
	runs      *prometheus.CounterVec
	conflicts prometheus.Counter

	mu       sync.Mutex
	limiters *simplelru.LRU[string, *rate.Limiter]
}

func newRunLog(logger *slog.Logger) *runLog {
	limiters, _ := simplelru.NewLRU[string, *rate.Limiter](limitedBatches, nil) // fails only for a size below 1
	return &runLog{
		logger: logger, limiters: limiters,
		runs: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "cadastre_batch_runs_total",
			Help: "Runs that this node settled, by cause (call, timer, read) and outcome (committed, answered, rejected, failed).",
		}, []string{"cause", "outcome"}),
		conflicts: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "cadastre_batch_conflicts_total",
			Help: "Proposals that were dropped, and their scripts run again, because what they read had changed.",
		}),
	}
}

// Metrics returns the runner's Prometheus collectors.
func (r *Runner) Metrics() []prometheus.Collector {
	return append(timerGauges(r.node), r.runLog.runs, r.runLog.conflicts)
}

// ran notes a draft whose outcome is settled.
func (l *runLog) ran(d *drafts.Draft) {
	cause, outcome := "call", "committed"
	if d.Timer != "" {
		cause = "timer"
	} else if d.Batch.ReadOnly {
		cause, outcome = "read", "answered"
	}
	switch {
	case d.Failed():
		outcome = "failed"
		l.logFailure(d, "a batch failed")
	case d.Failure != nil && d.Timer != "" && !d.Refusal().ByBatch:
		outcome = "failed"
		l.logFailure(d, "a batch failed, as one of its writes was refused")
	case d.Failure != nil:
		outcome = "rejected"
		// A caller is told a script's own reason. A timer has no caller.
		if d.Timer != "" || !d.Refusal().ByBatch {
			l.logFailure(d, "a batch was refused")
		}
	}
	l.runs.WithLabelValues(cause, outcome).Inc()
}

// unrecorded notes a timer whose failure cannot be committed yet. It is counted when it is.
func (l *runLog) unrecorded(d *drafts.Draft) {
	l.logFailure(d, "a timer failed, and stays pending until its script changes or every node is upgraded")
}

// setAside notes a player whose timers would hold up those of others.
func (l *runLog) setAside(player world.PlayerID) {
	if l.mayLog("/aside") { // no batch has this name
		l.logger.Warn("one player has a backlog of timers, so those of others go ahead", "player", string(player))
	}
}

func (l *runLog) logFailure(d *drafts.Draft, message string) {
	if !l.mayLog(d.Batch.Name) {
		return
	}
	details := []any{"batch", d.Batch.Name, "version", uint64(d.Batch.Version), "error", d.Failure.Summary}
	optional := func(name, value string) {
		if value != "" && value != d.Failure.Summary {
			details = append(details, name, value)
		}
	}
	optional("player", string(d.Player))
	optional("timer", string(d.Timer))
	optional("traceback", d.Failure.Traceback)
	optional("printed", d.Printed)
	l.logger.Warn(message, details...)
}

// nodeError logs an error of the node, and not of a script.
func (l *runLog) nodeError(err error) {
	if l.mayLog("") {
		l.logger.Error("cannot run scripts", "error", err)
	}
}

func (l *runLog) mayLog(batch string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	limiter, held := l.limiters.Get(batch)
	if !held {
		limiter = rate.NewLimiter(rate.Every(logInterval), logBurst)
		l.limiters.Add(batch, limiter)
	}
	return limiter.Allow()
}

func traceback(failure *scripts.Failure) string { return cmp.Or(failure.Traceback, failure.Summary) }
