package runner

import (
	"math"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/clock"
	"example.com/cadastre/raftnode/internal/rules"
)

// timerGauges read a node's own state when they are scraped, whether or not it leads.
func timerGauges(node Node) []prometheus.Collector {
	gauge := func(name, help string, read func(*projections.State) float64) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() (value float64) {
			err := node.Read(func(view *projections.View) error {
				value = read(&view.State)
				return nil
			})
			if err != nil && world.AsRejection(err) == nil { // a node with no world has no timers
				return math.NaN()
			}
			return value
		})
	}
	var counter projections.TimerCounter
	var lag lagMeter
	return []prometheus.Collector{
		gauge("cadastre_timers_pending", "Timers that have not yet fired, failed or been cancelled.", func(state *projections.State) float64 {
			pending, _ := counter.Count(state)
			return float64(pending)
		}),
		gauge("cadastre_timers_failed", "Timers that have failed, and wait to be retried or cancelled.", func(state *projections.State) float64 {
			_, failed := counter.Count(state)
			return float64(failed)
		}),
		gauge("cadastre_timer_lag_seconds", "How long the oldest pending timer has been due, leaving out those of banned players.", func(state *projections.State) float64 {
			return lag.measure(state, clock.Now()).Seconds()
		}),
	}
}

// lagMemory is how long a lagMeter trusts that no timer has been set behind it.
const lagMemory = 10 * time.Minute

// A lagMeter finds the oldest timer that should have fired. It remembers how far
// it has come, so that it passes over a banned player's timers only once.
type lagMeter struct {
	mu     sync.Mutex
	after  world.Timer
	held   map[world.PlayerID]bool // whose timers it has passed over
	cutoff world.Time              // no later timer is due much before this
	began  time.Time
}

func (m *lagMeter) measure(state *projections.State, now world.Time) time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	outdated := time.Since(m.began) > lagMemory || now < m.cutoff
	for player := range m.held {
		outdated = outdated || !isHeld(state, player)
	}
	if outdated {
		m.after, m.held, m.began = world.Timer{}, map[world.PlayerID]bool{}, time.Now()
	}
	m.cutoff = min(now, state.Time())
	for timer := range state.ScanTimers(projections.TimerFilter{}, m.after) {
		if timer.Due >= now || !m.held[timer.Player] && !isHeld(state, timer.Player) {
			return time.Duration(max(now-timer.Due, 0)) * time.Millisecond
		}
		m.held[timer.Player] = true
		if timer.Due < m.cutoff.Add(-rules.ClockTolerance) {
			m.after = timer
		}
	}
	return 0
}
