// Package claims queues the batches that contend for the same things, so that
// each in turn runs on a world that the others leave alone.
//
// A claim is only courtesy among the callers of one leader: it saves runs, and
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
	mu    sync.Mutex
	lines map[world.Read]*line
}

// A line is those who hold one thing, and those who wait for it.
type line struct {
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
	if t.lines == nil {
		t.lines = map[world.Read]*line{}
	}
	for thing := range c.needs {
		l := t.lines[thing]
		if l == nil {
			l = &line{}
			t.lines[thing] = l
		}
		if urgent {
			l.waiting = slices.Insert(l.waiting, 0, c)
		} else {
			l.waiting = append(l.waiting, c)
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
		l := t.lines[thing]
		if use.conflicts(l.heldFor()) {
			return false
		}
		for i := 0; l.waiting[i] != c; i++ {
			if use.conflicts(l.waiting[i].needs[thing]) {
				return false
			}
		}
	}
	for thing, use := range c.needs {
		t.lines[thing].leave(c)
		t.lines[thing].count(use, +1)
	}
	if c.held = true; c.granted != nil {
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
			t.lines[thing].count(use, -1)
		} else {
			t.lines[thing].leave(c)
		}
	}
	for thing := range c.needs {
		t.advance(thing)
	}
}

// advance grants what it can in one line, and forgets the line if it is empty.
func (t *Table) advance(thing world.Read) {
	l := t.lines[thing]
	for i, ahead := 0, l.heldFor(); i < len(l.waiting) && ahead != Reads|Writes; {
		next := l.waiting[i]
		if next.needs[thing].conflicts(ahead) || !t.grant(next) {
			i++
		}
		ahead |= next.needs[thing]
	}
	if l.heldFor() == 0 && len(l.waiting) == 0 {
		delete(t.lines, thing)
	}
}

func (l *line) heldFor() (use Use) {
	if l.readers > 0 {
		use |= Reads
	}
	if l.writers > 0 {
		use |= Writes
	}
	return use
}

func (l *line) count(use Use, change int) {
	if use&Reads != 0 {
		l.readers += change
	}
	if use&Writes != 0 {
		l.writers += change
	}
}

func (l *line) leave(c *Claim) {
	at := slices.Index(l.waiting, c)
	l.waiting = slices.Delete(l.waiting, at, at+1)
}
