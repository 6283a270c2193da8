package raftnode

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"
)

// Metrics returns the node's Prometheus collectors. The gauges are read only
// when they are scraped.
func (n *Node) Metrics() []prometheus.Collector {
	return append(slices.Concat(n.writes.Metrics(), n.healthMetrics(), n.archiveMetrics()),
		gauge("seq", "The newest event on this node.", func() uint64 { return uint64(n.storage.Machine.Seq()) }),
		gauge("history_seq", "The newest event that the history index covers.", n.historySeq),
		gauge("ready", "1 if the node has a leader and has caught up.", func() uint64 { return bit(n.Ready() == nil) }),
		gauge("leader", "1 if this node leads.", func() uint64 { return bit(n.engine.Leadership().Mine) }),
		gauge("raft_term", "Raft's term, which rises with each election.", func() uint64 { return n.engine.Raft().CurrentTerm() }),
		gauge("lag_entries", "Committed entries that this node has yet to apply.", n.engine.Lag),
		gauge("queue_depth", "Requests that wait to be proposed or forwarded.", func() uint64 { return uint64(n.writes.Depth()) }),
		gauge("wal_first_index", "The oldest entry in the write-ahead log.", func() uint64 {
			first, _ := n.storage.Log.Ends()
			return first
		}),
		gauge("wal_last_index", "The newest entry in the write-ahead log.", func() uint64 {
			_, last := n.storage.Log.Ends()
			return last
		}),
		gauge("disk_free_bytes", "Room left on the data directory's disk.", func() uint64 {
			free, _ := n.storage.Dir.FreeBytes()
			return free
		}),
		gauge("disk_wal_bytes", "Room that the write-ahead log takes.", func() uint64 {
			_, log := n.storage.DiskBytes()
			return log
		}),
		gauge("disk_state_bytes", "Room that the event log and the views take.", func() uint64 {
			state, _ := n.storage.DiskBytes()
			return state
		}),
	)
}

func (n *Node) healthMetrics() []prometheus.Collector {
	collectors := []prometheus.Collector{
		counter("repairs_total", "Repairs since the process started.", func() uint64 { return n.findings.Now().Repairs }),
		counter("scrubs_total", "Passes over all stored data that found it sound.", n.scrubber.Passes.Load),
		counter("scrubbed_bytes_total", "Bytes that the scrub has read.", n.scrubber.Bytes.Load),
		gauge("log_time_ahead_seconds", "How far the newest event's time is ahead of this node's clock.", func() uint64 { return uint64(n.checker.LogTimeAhead().Seconds()) }),
	}
	for _, condition := range []Condition{Diverged, Damaged, Repairing, DiskLow, Clock} {
		options := prometheus.GaugeOpts{Name: "cadastre_condition", Help: "1 for the gravest condition that the node is in.", ConstLabels: prometheus.Labels{"condition": string(condition)}}
		collectors = append(collectors, prometheus.NewGaugeFunc(options, func() float64 {
			now, _ := n.findings.Now().Condition()
			return float64(bit(Condition(now) == condition))
		}))
	}
	return collectors
}

func (n *Node) historySeq() uint64 {
	store := n.storage.Machine.Hold()
	if store == nil {
		return 0
	}
	defer store.Release()
	return uint64(store.HistorySeq())
}

func gauge(name, help string, read func() uint64) prometheus.Collector {
	return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "cadastre_" + name, Help: help}, func() float64 { return float64(read()) })
}

func counter(name, help string, read func() uint64) prometheus.Collector {
	return prometheus.NewCounterFunc(prometheus.CounterOpts{Name: "cadastre_" + name, Help: help}, func() float64 { return float64(read()) })
}

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}
