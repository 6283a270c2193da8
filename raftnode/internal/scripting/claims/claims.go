// Package claims queues the batches that contend for the same things, so that
// each in turn runs on a world that the others leave alone.
//
// A claim only saves runs among the callers of one leader. It is not needed for safety:
// the state machine checks every read whether or not it was claimed.
//
// A caller waits for all that it needs at once and holds nothing meanwhile, so
// none can deadlock. It waits only for those who came before, so none starves.
package claims

import (
	"context"
	"maps"
	"slices"
	"sync"

	"example.com/cadastre/eventlog/world"
)

// A Use is how a batch uses a thing.
type Use uint8

// The uses, which combine. Only a read and a write conflict: writes that did not
// look first can go in any order.
const (
	Reads Use = 1 << iota
	Writes
)

func (u Use) conflicts(other Use) bool {
	return u&Reads != 0 && other&Writes != 0 || u&Writes != 0 && other&Reads != 0
}

// Needs are what a batch uses, each named by a read with no version.
type Needs map[world.Read]Use

// Covers reports whether n includes every use in other.
func (n Needs) Covers(other Needs) bool {
	for thing, use := range other {
		if use&^n[thing] != 0 {
			return false
		}
	}
	return true
}

// With returns the uses of both, and changes neither.
func (n Needs) With(other Needs) Needs {
	if len(n) == 0 {
		return other
	}
	both := maps.Clone(n)
	for thing, use := range other {
		both[thing] |= use
	}
	return both
}

// A Table holds the claims. Its zero value is ready, and it keeps nothing of a
// claim that has been released.
type Table struct {
	mu     sync.Mutex
	queues map[world.Read]*queue
}

// A queue is those who hold one thing, and those who wait for it.
type queue struct {
	readers, writers int
	waiting          []*Claim
}

// A Claim is held until it is released.
type Claim struct {
	table   *Table
	needs   Needs
	granted chan struct{} // nil if it never waited
	held    bool
}

// Acquire waits for a claim, and reports whether anyone was in the way. An urgent
// claim goes before all that wait; there must be at most one at a time.
func (t *Table) Acquire(ctx context.Context, needs Needs, urgent bool) (claim *Claim, waited bool, err error) {
	claim = &Claim{table: t, needs: needs}
	if t.enter(claim, urgent) {
		return claim, false, nil
	}
	select {
	case <-claim.granted:
		return claim, true, nil
	case <-ctx.Done():
		claim.Release()
		return nil, true, ctx.Err()
	}
}

func (t *Table) enter(c *Claim, urgent bool) (granted bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.queues == nil {
		t.queues = map[world.Read]*queue{}
	}
	for thing := range c.needs {
		q := t.queues[thing]
		if q == nil {
			q = &queue{}
			t.queues[thing] = q
		}
		if urgent {
			q.waiting = slices.Insert(q.waiting, 0, c)
		} else {
			q.waiting = append(q.waiting, c)
		}
	}
	if t.grant(c) {
		return true
	}
	c.granted = make(chan struct{})
	return false
}

// grant makes a waiting claim held, unless it conflicts with a holder or with one ahead of it.
func (t *Table) grant(c *Claim) bool {
	for thing, use := range c.needs {
		q := t.queues[thing]
		if use.conflicts(q.heldFor()) {
			return false
		}
		for i := 0; q.waiting[i] != c; i++ {
			if use.conflicts(q.waiting[i].needs[thing]) {
				return false
			}
		}
	}
	for thing, use := range c.needs {
		t.queues[thing].leave(c)
		t.queues[thing].count(use, +1)
	}
	c.held = true
	if c.granted != nil {
		close(c.granted)
	}
	return true
}

// Release gives up a claim, once. A nil claim holds nothing.
func (c *Claim) Release() {
	if c == nil {
		return
	}
	t := c.table
	t.mu.Lock()
	defer t.mu.Unlock()
	for thing, use := range c.needs {
		if c.held {
			t.queues[thing].count(use, -1)
		} else {
			t.queues[thing].leave(c)
		}
	}
	for thing := range c.needs {
		t.advance(thing)
	}
}

// Keep gives up all of a held claim but the things for which keeps is true. The claim must still be released.
func (c *Claim) Keep(keeps func(world.Read) bool) {
	t := c.table
	t.mu.Lock()
	defer t.mu.Unlock()
	all := c.needs
	c.needs = Needs{}
	for thing, use := range all {
		if keeps(thing) {
			c.needs[thing] = use
		} else {
			t.queues[thing].count(use, -1)
		}
	}
	for thing := range all {
		t.advance(thing)
	}
}

// advance grants what it can in one queue, and forgets the queue if it is empty.
func (t *Table) advance(thing world.Read) {
	q := t.queues[thing]
	for i, ahead := 0, q.heldFor(); i < len(q.waiting) && ahead != Reads|Writes; {
		next := q.waiting[i]
		if next.needs[thing].conflicts(ahead) || !t.grant(next) {
			i++
		}
		ahead |= next.needs[thing]
	}
	if q.heldFor() == 0 && len(q.waiting) == 0 {
		delete(t.queues, thing)
	}
}

func (q *queue) heldFor() (use Use) {
	if q.readers > 0 {
		use |= Reads
	}
	if q.writers > 0 {
		use |= Writes
	}
	return use
}

func (q *queue) count(use Use, change int) {
	if use&Reads != 0 {
		q.readers += change
	}
	if use&Writes != 0 {
		q.writers += change
	}
}

func (q *queue) leave(c *Claim) {
	at := slices.Index(q.waiting, c)
	q.waiting = slices.Delete(q.waiting, at, at+1)
}
