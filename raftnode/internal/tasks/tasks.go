// Package tasks runs the background work of one node, and ends it.
package tasks

import (
	"context"
	"sync"
	"time"
)

// A Group is goroutines that end together.
type Group struct {
	Alive   context.Context // ends with Stop
	Stop    context.CancelFunc
	running sync.WaitGroup
}

// New returns an empty Group.
func New() *Group {
	g := new(Group)
	g.Alive, g.Stop = context.WithCancel(context.Background())
	return g
}

// Go starts work, which must return once Alive has ended.
func (g *Group) Go(work func()) { g.running.Go(work) }

// Wait returns once all work has.
func (g *Group) Wait() { g.running.Wait() }

// Every calls do at once and then at each interval, until Stop.
func (g *Group) Every(interval time.Duration, do func()) {
	for g.Alive.Err() == nil {
		do()
		select {
		case <-time.After(interval):
		case <-g.Alive.Done():
		}
	}
}
