package raftnode

import "github.com/prometheus/client_golang/prometheus"

func newCommitHistogram() prometheus.Histogram {
	return prometheus.NewHistogram(prometheus.HistogramOpts{
		Name:    "cadastre_commit_duration_seconds",
		Help:    "Time from proposing an entry to having applied it, on the leader.",
		Buckets: prometheus.ExponentialBuckets(0.00025, 2, 15),
	})
}

// Metrics returns the node's Prometheus collectors. The gauges are read only
// when they are scraped.
func (n *Node) Metrics() []prometheus.Collector {
	return append(append(n.runner.Metrics(), n.healthMetrics()...),
		n.commitSeconds,
		gauge("seq", "The newest event on this node.", func() uint64 { return uint64(n.machine.Seq()) }),
		gauge("history_seq", "The newest event that the history index covers.", n.historySeq),
		gauge("ready", "1 if the node has a leader and has caught up.", func() uint64 { return bit(n.Ready() == nil) }),
		gauge("leader", "1 if this node leads.", func() uint64 { return bit(n.reign.Load().mine) }),
		gauge("raft_term", "Raft's term, which rises with each election.", func() uint64 { return n.raft().CurrentTerm() }),
		gauge("lag_entries", "Committed entries that this node has yet to apply.", n.lag),
		gauge("queue_depth", "Requests that wait to be proposed or forwarded.", func() uint64 { return uint64(n.proposals.Depth() + n.forwards.Depth()) }),
		gauge("wal_first_index", "The oldest entry in the write-ahead log.", func() uint64 {
			first, _ := n.log.Ends()
			return first
		}),
		gauge("wal_last_index", "The newest entry in the write-ahead log.", func() uint64 {
			_, last := n.log.Ends()
			return last
		}),
		gauge("disk_free_bytes", "Room left on the data directory's disk.", func() uint64 {
			free, _ := n.dir.FreeBytes()
			return free
		}),
		gauge("disk_wal_bytes", "Room that the write-ahead log takes.", func() uint64 {
			_, log := n.diskBytes()
			return log
		}),
		gauge("disk_state_bytes", "Room that the event log and the views take.", func() uint64 {
			state, _ := n.diskBytes()
			return state
		}),
	)
}

func (n *Node) healthMetrics() []prometheus.Collector {
	collectors := []prometheus.Collector{
		counter("repairs_total", "Repairs since the process started.", n.repairs.Load),
		counter("scrubs_total", "Passes over all stored data that found it sound.", n.scrubs.Load),
		counter("scrubbed_bytes_total", "Bytes that the scrub has read.", n.scrubbedBytes.Load),
		gauge("log_time_ahead_seconds", "How far the newest event's time is ahead of this node's clock.", func() uint64 { return uint64(n.logTimeAhead().Seconds()) }),
	}
	for _, condition := range conditions {
		options := prometheus.GaugeOpts{Name: "cadastre_condition", Help: "1 for the gravest condition that the node is in.", ConstLabels: prometheus.Labels{"condition": string(condition)}}
		collectors = append(collectors, prometheus.NewGaugeFunc(options, func() float64 {
			now, _ := n.health.now().condition()
			return float64(bit(now == condition))
		}))
	}
	return collectors
}

func (n *Node) historySeq() uint64 {
	store := n.machine.Hold()
	if store == nil {
		return 0
	}
	defer store.Release()
	return uint64(store.HistorySeq())
}

func (n *Node) diskBytes() (state, log uint64) {
	// Holding the store keeps the log open too, which closes after it.
	store := n.machine.Hold()
	if store == nil {
		return 0, 0
	}
	defer store.Release()
	return store.DB().Metrics().DiskSpaceUsage(), n.log.DiskBytes()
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
