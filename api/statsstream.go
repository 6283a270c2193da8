package api

import (
	"context"
	"sync"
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

// A statsReader reads one of the two views of the stats.
type statsReader func(*projections.Store) (projections.Page, error)

// A statsPublisher renders the stats once for all streams. The view for staff has the private stats. It is
// published apart, so that not even the time of a public event depends on those.
type statsPublisher struct {
	latest, latestForStaff atomic.Pointer[renderedStats]
}

func newStatsPublisher() *statsPublisher {
	p := &statsPublisher{}
	p.latest.Store(&renderedStats{superseded: make(chan struct{})})
	p.latestForStaff.Store(&renderedStats{superseded: make(chan struct{})})
	return p
}

func (p *statsPublisher) run(ctx context.Context, withStore storeAccess) {
	var both sync.WaitGroup
	both.Go(func() { publishStats(ctx, withStore, (*projections.Store).Stats, &p.latest) })
	both.Go(func() { publishStats(ctx, withStore, (*projections.Store).StatsWithPrivate, &p.latestForStaff) })
	both.Wait()
}

// publishStats publishes at most once an interval, and nothing while nothing changes.
func publishStats(ctx context.Context, withStore storeAccess, read statsReader, to *atomic.Pointer[renderedStats]) {
	var published time.Time
	for ctx.Err() == nil {
		pause := intervalCheckPeriod
		// A node that serves no world has no streams either.
		_ = withStore(func(store *projections.Store) error {
			interval, latest := store.Settings().Interval(), to.Load()
			replaced := weak.Make(store) != latest.store
			if due := interval - time.Since(published); due > 0 && interval == latest.interval && !replaced {
				pause = min(pause, due)
				return nil
			}
			pause = min(pause, interval)
			page, err := read(store)
			// The page may have been read just after a change of the interval, and published with the former one.
			if err == nil && (page.Version > latest.version || interval != latest.interval || replaced) {
				published = time.Now()
				close(to.Swap(renderStats(store, page, interval)).superseded)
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
	read, published := (*projections.Store).Stats, &c.server.stats.latest
	if staff.has(c.actor.Role) {
		read, published = (*projections.Store).StatsWithPrivate, &c.server.stats.latestForStaff
	}
	// The first event is as fresh as a read, which the latest published stats need not be.
	page, err := read(c.store)
	if err != nil {
		return answer{}, err
	}
	sent := renderStats(c.store, page, 0)
	return streamAnswer(func(st *stream) error {
		err := st.send(sent.event)
		sentAt := time.Now()
		for err == nil {
			latest := published.Load()
			var due <-chan time.Time
			if c.server.supersedes(latest, sent) {
				due = time.After(latest.interval - time.Since(sentAt))
			}
			select {
			case <-due:
				latest = published.Load()
				if c.server.supersedes(latest, sent) {
					sent, sentAt = latest, time.Now()
					err = st.send(sent.event)
				}
			case <-latest.superseded:
			case <-st.keepAliveDue:
				err = st.send(keepAlive)
			case <-st.open.Done():
				return nil
			}
		}
		return err
	}), nil
}
