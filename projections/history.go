package projections

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog/world"
)

// The keys of the history index. Like the views it follows from the log, but it
// trails behind on a cursor of its own, so that no write waits for it.
const (
	indexedKey  = "HC" // the last event that the index covers
	purgedKey   = "HP" // the last erasure whose text has left the tables
	scrubbedKey = "HS" // the last erasure whose text has left the rows

	cityFramePrefix     = "Hc" // path, seq
	editListPrefix      = "He" // level, path, seq
	shapeListPrefix     = "Hl" // level, path, seq
	mapFramePrefix      = "Hm" // level, path, seq
	playerListPrefix    = "Hp" // player / seq
	settingsFramePrefix = "Hs" // seq
	totalsFramePrefix   = "Ht" // seq
	typeListPrefix      = "Hy" // type / seq

	firstHistory, pastHistory = "H", "I"
)

// Waiting makes runs long, and a long run writes fewer rows for each event. So the
// index waits up to indexDelay, unless a burst of writes has come to a lull.
const (
	indexDelay  = time.Second
	lull        = 25 * time.Millisecond
	burstEvents = 64
)

const purgeInterval = 10 * time.Minute

// history keeps the index up with the log, and carries out erasures.
type history struct {
	store  *Store
	status atomic.Pointer[historyStatus]
	wanted chan struct{} // asks for a run ahead of its time
	cancel context.CancelFunc
	work   sync.WaitGroup
}

type historyStatus struct {
	seq      world.Seq // all up to it is indexed and scrubbed
	err      error     // why the last attempt to go on failed
	replaced chan struct{}
}

func startHistory(s *Store) *history {
	ctx, cancel := context.WithCancel(context.Background())
	h := &history{store: s, wanted: make(chan struct{}, 1), cancel: cancel}
	h.status.Store(&historyStatus{replaced: make(chan struct{})})
	h.work.Go(func() { h.repeat(ctx, h.catchUp, h.untilRunIsDue) })
	h.work.Go(func() { h.repeat(ctx, s.purge, func(ctx context.Context) { rest(ctx, purgeInterval, nil) }) })
	return h
}

func (h *history) stop() {
	h.cancel()
	h.work.Wait()
}

// repeat goes on after a failure: the log and the views are sound without this work.
func (h *history) repeat(ctx context.Context, job func(context.Context) error, pause func(context.Context)) {
	for ; ctx.Err() == nil; pause(ctx) {
		if err := job(ctx); err != nil && ctx.Err() == nil {
			h.store.options.Logger.Error("the history index cannot go on, and will try again", "error", err)
		}
	}
}

// rest waits for that long, and is false if it was woken or stopped before.
func rest(ctx context.Context, d time.Duration, wake <-chan struct{}) bool {
	select {
	case <-time.After(d):
		return true
	case <-wake:
	case <-ctx.Done():
	}
	return false
}

func (h *history) untilRunIsDue(ctx context.Context) {
	for began, seen := time.Now(), h.store.Seq(); time.Since(began) < indexDelay && rest(ctx, lull, h.wanted); {
		now, status := h.store.Seq(), h.status.Load()
		if now == seen && now >= status.seq+burstEvents && status.err == nil {
			return
		}
		seen = now
	}
}

func (h *history) catchUp(ctx context.Context) error {
	for target := h.store.Seq(); h.status.Load().seq < target && ctx.Err() == nil; {
		seq, err := h.store.indexRun(target)
		if err == nil {
			err = h.store.scrub(ctx, seq)
		}
		if err != nil {
			h.publish(h.status.Load().seq, err)
			return err
		}
		h.publish(seq, nil)
	}
	return nil
}

func (h *history) publish(seq world.Seq, err error) {
	close(h.status.Swap(&historyStatus{seq, err, make(chan struct{})}).replaced)
}

// await returns once the index covers an event that has been committed.
func (h *history) await(ctx context.Context, seq world.Seq) error {
	for status := h.status.Load(); status.seq < seq; {
		select {
		case h.wanted <- struct{}{}:
		default:
		}
		select {
		case <-status.replaced:
		case <-ctx.Done():
			return ctx.Err()
		}
		if status = h.status.Load(); status.seq < seq && status.err != nil {
			return status.err
		}
	}
	return nil
}

// HistorySeq returns the last event that the history index covers. The text of
// every erasure up to it is out of the log.
func (s *Store) HistorySeq() world.Seq { return s.history.status.Load().seq }

// awaitHistory returns once HistorySeq has reached what Seq was at the call.
func (s *Store) awaitHistory(ctx context.Context) error { return s.history.await(ctx, s.Seq()) }

// spoolBytes keeps the index's commits small. Pebble publishes commits in
// order, so a large one would hold up the write that follows it.
const spoolBytes = 32 << 10

// A spool writes rows in order, in as many commits as they take. After a crash
// some first part of them is there, so a cursor is written last.
type spool struct {
	db     *pebble.DB
	staged *pebble.Batch
	report func(error)
}

func (s *spool) writer() pebble.Writer {
	if s.staged != nil && s.staged.Len() >= spoolBytes {
		s.flush()
	}
	if s.staged == nil {
		s.staged = s.db.NewBatch()
	}
	return s.staged
}

func (s *spool) flush() {
	if s.staged != nil {
		s.report(errors.Join(s.staged.Commit(pebble.NoSync), s.staged.Close()))
		s.staged = nil
	}
}

// A scribe reads the archive as it stands, and adds to it.
type scribe struct {
	archive
	spool
}

func (s *Store) newScribe() *scribe {
	rows := &source{reader: s.db}
	return &scribe{archive{rows}, spool{db: s.db, report: rows.fail}}
}

// put writes nothing after a failed read, as the row may rest on it.
func (s *scribe) put(key string, row []byte) {
	if s.err == nil {
		s.fail(s.writer().Set([]byte(key), row, nil))
	}
}

// advance moves a cursor past all that was put before.
func (s *scribe) advance(key string, seq world.Seq) error {
	s.flush()
	s.put(key, newRow().number(uint64(seq)))
	s.flush()
	return s.err
}
