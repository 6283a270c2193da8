// Package runner takes calls and timers from a script's first run to their commit.
//
// A script runs on the leader, outside the state machine, on one moment of the
// world. The runner proposes what it did with the versions of what it read, and
// runs it again if the state machine finds those stale. Calls that contend for a city
// or a record each run on what the one before has proposed, and share commits. Nothing
// here is needed for safety: two runners at once would only make each other's runs stale.
package runner

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/clock"
	"example.com/cadastre/raftnode/internal/rules"
	"example.com/cadastre/raftnode/internal/scripting/claims"
	"example.com/cadastre/raftnode/internal/scripting/drafts"
	"example.com/cadastre/raftnode/internal/scripting/scripts"
)

const (
	// maxCalls is how many calls a node holds at once, running or waiting, and as many of read-only batches.
	maxCalls = 4096
	// maxWait is how long a call may wait for workers and for its turn.
	maxWait = 3500 * time.Millisecond
)

var (
	errTooManyCalls  = world.Reject(world.Unavailable, "too many batches are being called; this one changed nothing")
	errWaitedTooLong = world.Reject(world.Unavailable, "the batch waited too long for its turn, and changed nothing")
	errCannotRun     = world.Reject(world.Unavailable, "the node cannot run scripts just now, and its log says why; nothing was changed")
)

// A Node is what a Runner needs of its replica.
type Node interface {
	// Read calls read with the world as of now.
	Read(read func(*projections.View) error) error
	// Changed returns a channel that is closed at the next event.
	Changed() <-chan struct{}
	// Format returns that of an entry proposed now.
	Format() rules.Format
	// Propose commits a request, if this node leads.
	Propose(context.Context, world.Request) (world.Result, error)
	// Alone calls do once no entry is in flight, and lets none follow but those
	// that do proposes, until it returns.
	Alone(ctx context.Context, do func(Propose) error) error
}

// Propose commits a request.
type Propose func(context.Context, world.Request) (world.Result, error)

// A Runner is safe for concurrent use.
type Runner struct {
	node   Node
	runLog *runLog
	// The reserve is for runs that others wait on, which must not queue behind
	// callers: a timer's, and one for which all writes are held back.
	workers, reserve *scripts.Pool
	// Read-only batches have their own workers and their own count, so that they take no room from the others.
	readers        *scripts.Pool
	claims         claims.Table
	pending        pending
	trips          trips
	habits         *lru.Cache[string, habits] // by batch
	calls, queries atomic.Int64
	sleeper        sleeper
	firing         sync.Mutex // FireTimers may be called for a new term before it returns for the last
}

// New returns a Runner, which needs Tend to be running.
func New(node Node, logger *slog.Logger) *Runner {
	methods := drafts.Methods()
	known, _ := lru.New[string, habits](rememberedBatches) // fails only for a size below 1
	return &Runner{node: node, habits: known, runLog: newRunLog(logger), workers: scripts.NewPool(methods), reserve: scripts.NewPool(methods),
		readers: scripts.NewHalfPool(methods), sleeper: newSleeper()}
}

// Tend stops idle workers until the context ends, and then all.
func (r *Runner) Tend(ctx context.Context) {
	var pools sync.WaitGroup
	pools.Go(func() { r.workers.Tend(ctx) })
	pools.Go(func() { r.reserve.Tend(ctx) })
	pools.Go(func() { r.readers.Tend(ctx) })
	pools.Wait()
}

// admit counts a call against maxCalls, and returns the context that bounds its waiting.
func admit(ctx context.Context, held *atomic.Int64) (waiting context.Context, leave func(), err error) {
	if held.Add(1) > maxCalls {
		held.Add(-1)
		return nil, nil, errTooManyCalls
	}
	waiting, cancel := context.WithTimeout(ctx, maxWait)
	return waiting, func() {
		cancel()
		held.Add(-1)
	}, nil
}

// asRejection turns an error that came before anything was proposed into the answer for the caller.
func (r *Runner) asRejection(err error) error {
	switch {
	case err == nil, world.AsRejection(err) != nil:
		return err
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return errWaitedTooLong
	}
	r.runLog.nodeError(err)
	return errCannotRun
}

// stamp is what an entry proposed at once would have.
func (r *Runner) stamp() rules.Stamp { return rules.Stamp{Format: r.node.Format(), Time: clock.Now()} }

// A plan is what to propose, as of one moment of the world.
type plan struct {
	request world.Request // without a command if there is nothing to propose
	needs   claims.Needs
	drafts  []*drafts.Draft
	result  world.Result // of the proposal, or known without one
}
