package scripts

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// idleLifetime is how long a worker is kept without work.
const idleLifetime = time.Minute

var errClosed = errors.New("the node is shutting down")

// A Pool lends workers, which it starts as they are needed. One script gets at
// most half of them, so that a flood of calls to a slow one holds up no other.
type Pool struct {
	methods []Method
	size    int64
	slots   *semaphore.Weighted

	mu     sync.Mutex
	quotas map[string]*quota // only of scripts that have a caller
	idle   []*Worker         // the last used is last, and the first to be lent
	closed bool
}

// A quota is one script's half of the pool.
type quota struct {
	slots   *semaphore.Weighted
	callers int
}

// NewPool returns a pool that suits this machine, whose scripts find these methods in ctx.
func NewPool(methods []Method) *Pool { return newPool(methods, poolSize()) }

// NewHalfPool returns a pool of half the size that NewPool gives.
func NewHalfPool(methods []Method) *Pool { return newPool(methods, poolSize()/2) }

func poolSize() int { return min(max(2*runtime.GOMAXPROCS(0), 8), 32) }

func newPool(methods []Method, size int) *Pool {
	return &Pool{methods: methods, size: int64(size), slots: semaphore.NewWeighted(int64(size)), quotas: map[string]*quota{}}
}

// Quota returns how many workers one script can have at once.
func (p *Pool) Quota() int { return int(p.size / 2) }

// Lend calls use with a worker for the named script, once one is free. Callers
// are served in order. The context bounds only the wait.
func (p *Pool) Lend(ctx context.Context, script string, use func(*Worker) error) error {
	quota := p.join(script)
	defer p.leave(script, quota)
	for _, slots := range []*semaphore.Weighted{quota.slots, p.slots} {
		if err := slots.Acquire(ctx, 1); err != nil {
			return err
		}
		defer slots.Release(1)
	}
	worker, err := p.take(ctx)
	if err != nil {
		return err
	}
	defer p.put(worker)
	return use(worker)
}

func (p *Pool) join(script string) *quota {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.quotas[script] == nil {
		p.quotas[script] = &quota{slots: semaphore.NewWeighted(int64(p.Quota()))}
	}
	p.quotas[script].callers++
	return p.quotas[script]
}

func (p *Pool) leave(script string, q *quota) {
	p.mu.Lock()
	defer p.mu.Unlock()
	q.callers--
	if q.callers == 0 {
		delete(p.quotas, script)
	}
}

func (p *Pool) take(ctx context.Context) (*Worker, error) {
	p.mu.Lock()
	for len(p.idle) > 0 {
		worker := p.idle[len(p.idle)-1]
		p.idle = p.idle[:len(p.idle)-1]
		if worker.usable() {
			p.mu.Unlock()
			return worker, nil
		}
		worker.stop()
	}
	closed := p.closed
	p.mu.Unlock()
	if closed {
		return nil, errClosed
	}
	return startWorker(ctx, p.methods)
}

func (p *Pool) put(worker *Worker) {
	p.mu.Lock()
	keep := worker.usable() && !p.closed
	if keep {
		worker.idleSince = time.Now()
		p.idle = append(p.idle, worker)
	}
	p.mu.Unlock()
	if !keep {
		worker.stop()
	}
}

// Tend stops the workers that have long been idle, until the context ends. Then
// it closes the pool: workers that are on loan stop when they come back.
func (p *Pool) Tend(ctx context.Context) {
	for {
		select {
		case <-time.After(idleLifetime):
			p.trim(false)
		case <-ctx.Done():
			p.trim(true)
			return
		}
	}
}

func (p *Pool) trim(closing bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = closing
	p.idle = slices.DeleteFunc(p.idle, func(worker *Worker) bool {
		unwanted := closing || time.Since(worker.idleSince) >= idleLifetime
		if unwanted {
			worker.stop()
		}
		return unwanted
	})
}
