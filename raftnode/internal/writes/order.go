package writes

import (
	"context"
	"runtime"
	"slices"
	"sync"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/queue"
)

// An Order keeps one caller's writes in sequence. Its zero value is ready for use.
//
// Parcels overtake each other: between senders, on the way to the leader, and when
// the lead changes. The requests within one parcel never do. So an Order has one
// parcel on its way at a time, and all writes that become ready meanwhile make the next.
type Order struct {
	mu      sync.Mutex
	waiting []*Turn
	sending bool
}

// A Turn is one write's place in an Order. It is also the context that takes that place to Submit.
type Turn struct {
	context.Context
	order *Order
	taken bool // by Submit or by Skip, which one goroutine calls

	// Guarded by the order's lock.
	state  turnState
	parcel queue.Parcel

	// woken is closed when the turn has its outcome, or when it is to send.
	woken   chan struct{}
	sends   bool
	results []world.Result
	err     error
}

type turnState uint8

const (
	preparing turnState = iota
	sharing             // its parcel may travel with others
	alone               // it sends by itself, perhaps several times
)

type turnKey struct{}

// Value gives Submit the turn.
func (t *Turn) Value(key any) any {
	if key == (turnKey{}) {
		return t
	}
	return t.Context.Value(key)
}

// Next returns the place after all that it has returned before.
func (o *Order) Next(ctx context.Context) *Turn {
	t := &Turn{Context: ctx, order: o, woken: make(chan struct{})}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.waiting = append(o.waiting, t)
	return t
}

// Skip lets later writes go on, if Submit has not used the turn.
func (t *Turn) Skip() {
	if t.taken {
		return
	}
	t.taken = true
	o := t.order
	o.mu.Lock()
	defer o.mu.Unlock()
	at := slices.Index(o.waiting, t)
	o.waiting = slices.Delete(o.waiting, at, at+1)
	o.wakeSender()
}

// wakeSender has the first turn send, if it is ready and nothing is on its way.
func (o *Order) wakeSender() {
	if !o.sending && len(o.waiting) > 0 && o.waiting[0].state != preparing {
		o.sending, o.waiting[0].sends = true, true
		close(o.waiting[0].woken)
	}
}

// await returns once the turn has its outcome, or is to send.
func (t *Turn) await(state turnState, parcel queue.Parcel) {
	t.taken = true
	o := t.order
	o.mu.Lock()
	t.state, t.parcel = state, parcel
	o.wakeSender()
	othersFollow := t.sends && len(o.waiting) > 1
	o.mu.Unlock()
	if othersFollow {
		runtime.Gosched() // writes that arrived together are about to be ready, and can share the parcel
	}
	<-t.woken
}

// sent ends the sending of the first turns.
func (o *Order) sent(count int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.waiting, o.sending = slices.Delete(o.waiting, 0, count), false
	o.wakeSender()
}

// runAlone calls do after all earlier writes have their outcome, and before any later one is sent.
func (t *Turn) runAlone(do func()) {
	t.await(alone, queue.Parcel{})
	defer t.order.sent(1)
	do()
}

// send delivers a parcel of one request in its turn, and returns its result.
func (t *Turn) send(parcel queue.Parcel, deliver func(queue.Parcel) ([]world.Result, error)) ([]world.Result, error) {
	t.await(sharing, parcel)
	if !t.sends {
		return t.results, t.err
	}
	followers := t.order.readyAfterFirst()
	for _, follower := range followers {
		parcel.Requests = append(parcel.Requests, follower.parcel.Requests...)
		parcel.Count++
	}
	results, err := deliver(parcel)
	for i, follower := range followers {
		if follower.err = err; err == nil {
			follower.results = results[1+i:]
		}
		close(follower.woken)
	}
	t.order.sent(parcel.Count)
	return results, err
}

// readyAfterFirst returns the turns that can share the first one's parcel. One that
// needs another format does not, since a refusal of that format would hit them all.
func (o *Order) readyAfterFirst() []*Turn {
	o.mu.Lock()
	defer o.mu.Unlock()
	first, end := o.waiting[0].parcel, 1
	for size := len(first.Requests); end < len(o.waiting); end++ {
		next := o.waiting[end]
		size += len(next.parcel.Requests)
		if next.state != sharing || next.parcel.Format != first.Format || next.parcel.Costly != first.Costly || size > proposalLimits.ParcelBytes {
			break
		}
	}
	return slices.Clone(o.waiting[1:end])
}
