package api

import (
	"context"
	"sync/atomic"
	"time"
	"weak"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

// intervalCheckPeriod is how soon open streams follow a change of update_interval.
const intervalCheckPeriod = 100 * time.Millisecond

// renderedStats is one version of the stats as an event, shared by all streams.
type renderedStats struct {
	event      *eventGroup
	store      storeID
	version    world.Seq // comparable only within one store
	interval   time.Duration
	superseded chan struct{}
}

// A statsPublisher renders the stats once for all streams.
type statsPublisher struct {
	latest    atomic.Pointer[renderedStats]
	published time.Time
}

func newStatsPublisher() *statsPublisher {
	p := &statsPublisher{}
	p.latest.Store(&renderedStats{superseded: make(chan struct{})})
	return p
}

// run publishes at most once an interval, and nothing while nothing changes.
func (p *statsPublisher) run(ctx context.Context, withStore storeAccess) {
	for ctx.Err() == nil {
		pause := intervalCheckPeriod
		// A node that serves no world has no streams either.
		_ = withStore(func(store *projections.Store) error {
			interval, latest := store.Settings().Interval(), p.latest.Load()
			replaced := weak.Make(store) != latest.store
			if due := interval - time.Since(p.published); due > 0 && interval == latest.interval && !replaced {
				pause = min(pause, due)
				return nil
			}
			pause = min(pause, interval)
			page, err := store.Stats()
			if err == nil && (page.Version > latest.version || replaced) {
				p.published = time.Now()
				close(p.latest.Swap(renderStats(store, page, interval)).superseded)
			}
			return err
		})
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

func renderStats(store *projections.Store, page projections.Page, interval time.Duration) *renderedStats {
	return &renderedStats{groupOf(event{name: "stats", data: page.Body}), weak.Make(store), page.Version, interval, make(chan struct{})}
}

// supersedes reports whether the latest stats are newer than those sent. They may still be of a former store.
func (s *Server) supersedes(latest, sent *renderedStats) bool {
	if latest.store == sent.store {
		return latest.version > sent.version
	}
	return s.isCurrent(latest.store)
}

var _ = addRoute(get, "/v1/stats/stream", watchers, summaryRead.honouring("ticket"), streamStats)

func streamStats(c *call) (answer, error) {
	// The first event is as fresh as a read, which the latest published stats need not be.
	page, err := c.store.Stats()
	if err != nil {
		return answer{}, err
	}
	sent := renderStats(c.store, page, 0)
	return streamAnswer(func(st *stream) error {
		err := st.send(sent.event)
		sentAt := time.Now()
		for err == nil {
			latest := c.server.stats.latest.Load()
			var due <-chan time.Time
			if c.server.supersedes(latest, sent) {
				due = time.After(latest.interval - time.Since(sentAt))
			}
			select {
			case <-due:
				latest = c.server.stats.latest.Load()
				if c.server.supersedes(latest, sent) {
					sent, sentAt = latest, time.Now()
					err = st.send(sent.event)
				}
			case <-latest.superseded:
			case <-st.keepAliveDue.C:
				err = st.send(keepAlive)
			case <-st.open.Done():
				return nil
			}
		}
		return err
	}), nil
}
