package findings

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"example.com/cadastre/raftnode/internal/datadir"
)

// A Record keeps a node's findings, and tells of their changes.
type Record struct {
	dir    *datadir.Dir
	logger *slog.Logger
	alive  context.Context
	found  atomic.Pointer[Findings]

	mu        sync.Mutex
	following context.Context
	unfollow  context.CancelCauseFunc
}

// New returns a Record with no finding. The context ends with the node.
func New(alive context.Context, dir *datadir.Dir, logger *slog.Logger) *Record {
	r := &Record{dir: dir, logger: logger, alive: alive}
	r.found.Store(new(Findings))
	r.following, r.unfollow = context.WithCancelCause(alive)
	return r
}

// Now returns the findings, which must not be changed.
func (r *Record) Now() *Findings { return r.found.Load() }

// Note changes the findings, and logs a change of condition.
func (r *Record) Note(change func(*Findings)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	before, after := *r.Now(), *r.Now()
	if change(&after); after == before {
		return
	}
	r.found.Store(&after)
	if reason := after.Standstill(); reason != nil {
		r.unfollow(reason)
	} else if before.Standstill() != nil {
		r.following, r.unfollow = context.WithCancelCause(r.alive)
	}

	was, _ := before.Condition()
	switch is, problem := after.Condition(); {
	case is == "" && was == DiskLow:
		r.logger.Info("the disk has room again")
	case is == "" && was != "":
		r.logger.Info("the node is sound again", "was", string(was))
	case is == Repairing && was != is:
		r.logger.Warn(problem, "condition", string(is))
	case is != was || is != Repairing && after.Cause() != before.Cause():
		r.logger.Error(problem, "condition", string(is))
	}
}

// Following returns a context that ends at a standstill, with that as its cause.
func (r *Record) Following() context.Context {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.following
}

// NoteDiverged stops this node from serving, also after a restart.
func (r *Record) NoteDiverged(how string) {
	r.Note(func(f *Findings) {
		if f.Diverged != "" {
			return
		}
		f.Diverged = how
		if err := r.dir.SaveDivergence(how); err != nil {
			r.logger.Error("cannot note on disk that the node has diverged", "error", err)
		}
	})
}

// RecallDivergence reads what NoteDiverged has left on disk.
func (r *Record) RecallDivergence() error {
	how, err := r.dir.Divergence()
	r.Note(func(f *Findings) { f.Diverged, f.Withdrawn = how, how != "" })
	return err
}
