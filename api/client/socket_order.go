package client

import (
	"context"
	"sync"
)

// writeOrder keeps each caller's unfinished writes in the order in which they were called. A
// node applies a socket's writes in the order sent, so a write is sent only once the one before it
// is on the same socket. Those that a lost socket left unanswered are thus repeated first, and in order.
type writeOrder struct {
	mutex sync.Mutex
	last  map[caller]*turn
}

// A turn is a write's place in that order, across all its attempts. A nil turn has no place.
type turn struct {
	order   *writeOrder
	caller  caller
	changed chan struct{} // the turn before it has been sent, or has left

	// The order's mutex guards these.
	before, after *turn
	sentOn        *socket
}

func (o *writeOrder) join(c caller) *turn {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	t := &turn{order: o, caller: c, changed: make(chan struct{}, 1), before: o.last[c]}
	if t.before != nil {
		t.before.after = t
	}
	o.last[c] = t
	return t
}

func (t *turn) leave() {
	t.order.mutex.Lock()
	defer t.order.mutex.Unlock()
	if t.before != nil {
		t.before.after = t.after
	}
	switch {
	case t.after != nil:
		t.after.before = t.before
		wake(t.after.changed)
	case t.before != nil:
		t.order.last[t.caller] = t.before
	default:
		delete(t.order.last, t.caller)
	}
	t.before, t.after = nil, nil
}

// take calls send when the write may go out on that socket.
func (t *turn) take(ctx context.Context, k *socket, send func() error) error {
	if t == nil {
		return send()
	}
	for !t.isNextOn(k) {
		select {
		case <-t.changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	err := send()
	if err == nil {
		t.setSentOn(k)
	}
	return err
}

func (t *turn) isNextOn(k *socket) bool {
	t.order.mutex.Lock()
	defer t.order.mutex.Unlock()
	return t.before == nil || t.before.sentOn == k
}

// unsend makes later writes wait for one that was refused, since it may be sent again.
func (t *turn) unsend() {
	if t != nil {
		t.setSentOn(nil)
	}
}

func (t *turn) setSentOn(k *socket) {
	t.order.mutex.Lock()
	defer t.order.mutex.Unlock()
	t.sentOn = k
	if t.after != nil {
		wake(t.after.changed)
	}
}
