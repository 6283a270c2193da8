package api

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

// retuneWithin is how soon open streams follow a change of update_interval.
const retuneWithin = 100 * time.Millisecond

// An edition is the stats as one event, rendered once for all listeners.
type edition struct {
	event      []byte
	version    world.Seq
	interval   time.Duration
	superseded chan struct{}
}

// A press publishes editions.
type press struct {
	latest  atomic.Pointer[edition]
	printed time.Time
}

func newPress() *press {
	p := &press{}
	p.latest.Store(&edition{superseded: make(chan struct{})})
	return p
}

// run publishes at most once an interval, and nothing while nothing changes.
func (p *press) run(ctx context.Context, withStore func(func(*projections.Store) error) error) {
	for ctx.Err() == nil {
		pause := retuneWithin
		// A node that has no world yet has no listeners either.
		_ = withStore(func(store *projections.Store) error {
			interval := store.Settings().Interval()
			if due := interval - time.Since(p.printed); due > 0 && interval == p.latest.Load().interval {
				pause = min(pause, due)
				return nil
			}
			pause = min(pause, interval)
			page, err := store.Stats()
			if err == nil && page.Version > p.latest.Load().version {
				p.printed = time.Now()
				close(p.latest.Swap(editionOf(page, interval)).superseded)
			}
			return err
		})
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

func editionOf(page projections.Page, interval time.Duration) *edition {
	return &edition{slices.Concat([]byte("event: stats\ndata: "), page.Body, []byte("\n\n")), page.Version, interval, make(chan struct{})}
}

func (s *Server) streamStats(c *call) error {
	// The first event is as fresh as a read, which the latest edition need not be.
	page, err := c.store.Stats()
	if err != nil {
		return err
	}
	sent := editionOf(page, 0)
	return s.serveStream(c, func(st *stream) error {
		sentAt := time.Now()
		err := st.send(sent.event)
		for err == nil {
			latest := s.press.latest.Load()
			var due <-chan time.Time
			if latest.version > sent.version {
				due = time.After(latest.interval - time.Since(sentAt))
			}
			select {
			case <-due:
				sent, sentAt = s.press.latest.Load(), time.Now()
				err = st.send(sent.event)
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
