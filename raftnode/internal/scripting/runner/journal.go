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

// Players can make a script fail at will, so each batch has a ration of the log.
const (
	logBurst     = 20
	logInterval  = time.Second
	logRationsOf = 1024 // batches
)

// A journal tells the operator what scripts did.
type journal struct {
	logger    *slog.Logger
	runs      *prometheus.CounterVec
	conflicts prometheus.Counter

	mu      sync.Mutex
	rations *simplelru.LRU[string, *rate.Limiter]
}

func newJournal(logger *slog.Logger) *journal {
	rations, _ := simplelru.NewLRU[string, *rate.Limiter](logRationsOf, nil) // fails only for a size below 1
	return &journal{
		logger: logger, rations: rations,
		runs: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "cadastre_batch_runs_total",
			Help: "Runs that this node settled as leader, by cause (call, timer) and outcome (committed, rejected, failed).",
		}, []string{"cause", "outcome"}),
		conflicts: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "cadastre_batch_conflicts_total",
			Help: "Proposals that were dropped, and their scripts run again, because what they read had changed.",
		}),
	}
}

// Metrics returns the runner's Prometheus collectors.
func (r *Runner) Metrics() []prometheus.Collector {
	return append(timerGauges(r.node), r.journal.runs, r.journal.conflicts)
}

// ran notes a draft that has taken its course.
func (j *journal) ran(d *drafts.Draft) {
	cause, outcome := "call", "committed"
	if d.Timer != "" {
		cause = "timer"
	}
	switch {
	case d.Failed():
		outcome = "failed"
		j.explain(d, "a batch failed")
	case d.Failure != nil && d.Timer != "" && !d.Refusal().ByBatch:
		outcome = "failed"
		j.explain(d, "a batch failed, as one of its writes was refused")
	case d.Failure != nil:
		outcome = "rejected"
		// A caller is told a script's own reason. A timer has no caller.
		if d.Timer != "" || !d.Refusal().ByBatch {
			j.explain(d, "a batch was refused")
		}
	}
	j.runs.WithLabelValues(cause, outcome).Inc()
}

// unrecorded notes a timer whose failure cannot be committed yet. It is counted when it is.
func (j *journal) unrecorded(d *drafts.Draft) {
	j.explain(d, "a timer failed, and stays pending until its script changes or every node is upgraded")
}

// setAside notes a player whose timers would hold up those of others.
func (j *journal) setAside(player world.PlayerID) {
	if j.mayLog("/aside") { // no batch has this name
		j.logger.Warn("one player has a backlog of timers, so those of others go ahead", "player", string(player))
	}
}

func (j *journal) explain(d *drafts.Draft, message string) {
	if !j.mayLog(d.Batch.Name) {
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
	j.logger.Warn(message, details...)
}

// trouble logs a fault of the node's, which is no script's doing.
func (j *journal) trouble(err error) {
	if j.mayLog("") {
		j.logger.Error("cannot run scripts", "error", err)
	}
}

func (j *journal) mayLog(batch string) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	ration, held := j.rations.Get(batch)
	if !held {
		ration = rate.NewLimiter(rate.Every(logInterval), logBurst)
		j.rations.Add(batch, ration)
	}
	return ration.Allow()
}

func traceback(failure *scripts.Failure) string { return cmp.Or(failure.Traceback, failure.Summary) }
