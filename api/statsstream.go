package api

import (
	"context"
	"slices"
	"sync/atomic"
	"time"
	"weak"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

// retuneWithin is how soon open streams follow a change of update_interval.
const retuneWithin = 100 * time.Millisecond

// An edition is the stats as one event, rendered once for all listeners.
type edition struct {
	event      []byte
	store      storeID
	version    world.Seq // comparable only within one store
	interval   time.Duration
	superseded chan struct{}
}

// A statsPublisher renders the stats once for all streams.
type statsPublisher struct {
	latest    atomic.Pointer[edition]
	published time.Time
}

func newStatsPublisher() *statsPublisher {
	p := &statsPublisher{}
	p.latest.Store(&edition{superseded: make(chan struct{})})
	return p
}

// run publishes at most once an interval, and nothing while nothing changes.
func (p *statsPublisher) run(ctx context.Context, withStore storeLender) {
	for ctx.Err() == nil {
		pause := retuneWithin
		// A node that serves no world has no listeners either.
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
				close(p.latest.Swap(editionOf(store, page, interval)).superseded)
			}
			return err
		})
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

func editionOf(store *projections.Store, page projections.Page, interval time.Duration) *edition {
	return &edition{slices.Concat([]byte("event: stats\ndata: "), page.Body, []byte("\n\n")), weak.Make(store), page.Version, interval, make(chan struct{})}
}

// supersedes reports whether an edition is newer than the one sent. The latest may still be of a former store.
func (s *Server) supersedes(latest, sent *edition) bool {
	if latest.store == sent.store {
		return latest.version > sent.version
	}
	return s.isCurrent(latest.store)
}

func (s *Server) streamStats(c *call) error {
	// The first event is as fresh as a read, which the latest edition need not be.
	page, err := c.store.Stats()
	if err != nil {
		return err
	}
	sent := editionOf(c.store, page, 0)
	return s.serveStream(c, sent.event, func(st *stream) (err error) {
		sentAt := time.Now()
		for err == nil {
			latest := s.stats.latest.Load()
			var due <-chan time.Time
			if s.supersedes(latest, sent) {
				due = time.After(latest.interval - time.Since(sentAt))
			}
			select {
			case <-due:
				if latest = s.stats.latest.Load(); s.supersedes(latest, sent) {
					sent, sentAt = latest, time.Now()
					err = st.send(sent.event)
				}
			case <-latest.superseded:
			case <-st.quiet.C:
				err = st.send(keepAlive)
			case <-st.open.Done():
				return nil
			}
		}
		return err
	})
}
