package api

import "sync"

// maxIdleGoroutines keeps the pool's memory to some tens of MiB.
const maxIdleGoroutines = 4096

// A goroutinePool runs each task at once, and if it can, in a goroutine that has run one before.
// A new goroutine has to grow its stack for a request, which costs a twentieth of a write.
type goroutinePool struct {
	mu     sync.Mutex
	idle   []chan func() // the last was busy most recently, so its stack is the likeliest to be in a cache
	closed bool
}

func (p *goroutinePool) run(task func()) {
	p.mu.Lock()
	last := len(p.idle) - 1
	if last < 0 {
		p.mu.Unlock()
		go p.work(task)
		return
	}
	worker := p.idle[last]
	p.idle = p.idle[:last]
	p.mu.Unlock()
	worker <- task
}

func (p *goroutinePool) work(task func()) {
	for next := make(chan func(), 1); task != nil; task = <-next {
		if task(); !p.keeps(next) {
			return
		}
	}
}

func (p *goroutinePool) keeps(worker chan func()) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || len(p.idle) == maxIdleGoroutines {
		return false
	}
	p.idle = append(p.idle, worker)
	return true
}

// close ends the idle goroutines, and the others once they are done.
func (p *goroutinePool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, worker := range p.idle {
		close(worker)
	}
	p.idle, p.closed = nil, true
}
