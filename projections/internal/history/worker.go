package history

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/database"
)

// A long run writes fewer rows for each event. So the index waits up to indexDelay
// for more events, unless at least burstEvents wait and none has come for quietTime.
const (
	indexDelay  = time.Second
	quietTime   = 25 * time.Millisecond
	burstEvents = 64
)

const purgeInterval = 10 * time.Minute

type progress struct {
	seq      world.Seq // all up to it is done
	err      error     // why the last attempt to go on failed
	replaced chan struct{}
}

// Jobs are what a Worker does.
type Jobs struct {
	// Committed returns the last event of the log.
	Committed func() world.Seq
	// Advance takes the index, and the work that follows it, some way towards target.
	// It returns the last event that is then done.
	Advance func(ctx context.Context, target world.Seq) (world.Seq, error)
	// Purge runs at the start, and then every purgeInterval.
	Purge  func(context.Context) error
	Logger *slog.Logger
	// Fatal is told of a failure of the disk that Pebble has raised as a panic. It must not return.
	Fatal func(error)
}

// A Worker keeps the index up with the log, in the background.
type Worker struct {
	jobs   Jobs
	status atomic.Pointer[progress]
	wanted chan struct{} // asks for a run before it is due
	cancel context.CancelFunc
	work   sync.WaitGroup
}

// StartWorker starts a Worker, which the caller stops.
func StartWorker(jobs Jobs) *Worker {
	ctx, cancel := context.WithCancel(context.Background())
	w := &Worker{jobs: jobs, wanted: make(chan struct{}, 1), cancel: cancel}
	w.status.Store(&progress{replaced: make(chan struct{})})
	w.work.Go(func() { w.repeat(ctx, w.catchUp, w.untilRunIsDue) })
	w.work.Go(func() { w.repeat(ctx, jobs.Purge, func(ctx context.Context) { sleep(ctx, purgeInterval, nil) }) })
	return w
}

// Seq returns the last event that is done.
func (w *Worker) Seq() world.Seq { return w.status.Load().seq }

// Stop returns once the jobs have ended.
func (w *Worker) Stop() {
	w.cancel()
	w.work.Wait()
}

// repeat goes on after a failure: the log and the views are sound without this work.
func (w *Worker) repeat(ctx context.Context, job func(context.Context) error, pause func(context.Context)) {
	defer database.OnDiskPanic(w.jobs.Fatal)
	var logged time.Time // Each waiting reader has it try again, so failures can be many.
	for ; ctx.Err() == nil; pause(ctx) {
		if err := job(ctx); err != nil && ctx.Err() == nil && time.Since(logged) >= time.Minute {
			logged = time.Now()
			w.jobs.Logger.Error("the history index cannot go on, and will try again", "error", err)
		}
	}
}

// sleep waits for that long, and is false if it was woken or stopped before.
func sleep(ctx context.Context, d time.Duration, wake <-chan struct{}) bool {
	select {
	case <-time.After(d):
		return true
	case <-wake:
	case <-ctx.Done():
	}
	return false
}

func (w *Worker) untilRunIsDue(ctx context.Context) {
	for began, seen := time.Now(), w.jobs.Committed(); time.Since(began) < indexDelay && sleep(ctx, quietTime, w.wanted); {
		now, status := w.jobs.Committed(), w.status.Load()
		if now == seen && now >= status.seq+burstEvents && status.err == nil {
			return
		}
		seen = now
	}
}

func (w *Worker) catchUp(ctx context.Context) error {
	for target := w.jobs.Committed(); w.status.Load().seq < target && ctx.Err() == nil; {
		seq, err := w.jobs.Advance(ctx, target)
		if err != nil {
			w.publish(w.status.Load().seq, err)
			return err
		}
		w.publish(seq, nil)
	}
	return nil
}

func (w *Worker) publish(seq world.Seq, err error) {
	close(w.status.Swap(&progress{seq, err, make(chan struct{})}).replaced)
}

// Await returns once the index covers an event that has been committed.
func (w *Worker) Await(ctx context.Context, seq world.Seq) error {
	for status := w.status.Load(); status.seq < seq; {
		select {
		case w.wanted <- struct{}{}:
		default:
		}
		select {
		case <-status.replaced:
		case <-ctx.Done():
			return ctx.Err()
		}
		status = w.status.Load()
		if status.seq < seq && status.err != nil {
			return status.err
		}
	}
	return nil
}
