// Package queue coalesces requests. Whatever arrives while the senders are busy
// leaves as one parcel: one Raft entry, or one round trip to the leader. It sets
// no timer to fill a parcel, and does not know where parcels go.
//
// The requests of a parcel share one timer and one channel, so a request costs
// a lock, a copy and a wake-up.
package queue

import (
	"cmp"
	"context"
	"encoding/binary"
	"runtime"
	"slices"
	"sync"
	"time"

	"example.com/cadastre/eventlog/world"
)

// A Parcel is encoded requests, end to end, each after four bytes with its length. It may hold none.
type Parcel struct {
	Requests []byte
	Count    int
	Format   byte // the newest that any of them needs
	// Costly parcels may fill an entry each. They wait in a line of their own, which
	// takes turns with the other, so that no number of them holds up ordinary writes.
	Costly bool
}

// after returns the parcel without its first requests.
func (p Parcel) after(count int) Parcel {
	for range count {
		p.Requests = p.Requests[min(4+int(binary.BigEndian.Uint32(p.Requests)), len(p.Requests)):]
	}
	p.Count -= count
	return p
}

// Deliver sends a parcel on its way, and returns a result for each request and
// the newest event. Its error goes to every caller. It must not keep the parcel's bytes.
//
// Costly requests may fill an entry before the parcel ends. Deliver then returns
// the results of the first ones, and the rest go to the back of the costly line. So
// requests are charged for what they really cost, and others get their turn.
type Deliver func(Parcel) ([]world.Result, world.Seq, error)

// Limits bound a queue.
type Limits struct {
	Senders     int // parcels on their way at once
	ParcelBytes int // a larger request travels alone
	Bytes       int // waiting for a sender
	Callers     int // waiting for a sender
	// A parcel that has not left within Wait is refused. One that has no answer
	// within Answer, from the same start, has an unknown outcome.
	Wait, Answer time.Duration
}

// A Queue is safe for concurrent use.
type Queue struct {
	limits  Limits
	deliver Deliver

	mu               sync.Mutex
	arrived          sync.Cond
	ordinary, costly []*delivery
	costlyIsNext     bool
	bytes, callers   int
	closed           bool
	pace             time.Duration // how long a delivery has taken of late
	spare            [][]byte      // of parcels that have been delivered
}

// A delivery is a parcel and what becomes of it.
type delivery struct {
	Parcel
	callers int
	opened  time.Time
	expiry  *time.Timer
	// leftover marks what an earlier delivery had no room for. Nothing joins it.
	leftover bool

	// Guarded by the queue's lock, and fixed once done is closed.
	left, settled bool
	results       []world.Result
	seq           world.Seq
	err           error
	rest          *delivery // takes on the requests past results
	done          chan struct{}
}

var (
	errFull    = world.Reject(world.Unavailable, "too many writes are waiting; this one was not applied")
	errBehind  = world.Reject(world.Unavailable, "writes arrive faster than they can be applied; this one was not applied")
	errWaited  = world.Reject(world.Unavailable, "earlier writes took too long; this one was not applied")
	errNoRoom  = world.Reject(world.Unavailable, "the request found no room in an entry, and was not applied")
	errClosed  = world.Reject(world.Unavailable, "the node is shutting down; the request was not applied")
	errUnknown = world.Reject(world.OutcomeUnknown, "the write was not confirmed in time and may yet be applied; repeat it with the same Idempotency-Key")
)

// New starts a queue's senders.
func New(limits Limits, deliver Deliver) *Queue {
	q := &Queue{limits: limits, deliver: deliver}
	q.arrived.L = &q.mu
	for range limits.Senders {
		go q.sender()
	}
	return q
}

// Close refuses all that has not left. It does not wait for what has: a Raft
// future can hang for good at shutdown (hashicorp/raft#498).
func (q *Queue) Close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, s := range slices.Concat(q.ordinary, q.costly) {
		s.settle(nil, 0, errClosed)
	}
	q.ordinary, q.costly, q.bytes, q.callers, q.closed = nil, nil, 0, 0, true
	q.arrived.Broadcast()
}

// Depth returns how many callers wait for a sender.
func (q *Queue) Depth() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.callers
}

// CheckBacklog refuses if a new parcel would use up half of its time in waiting.
// The limits on size cannot tell: a byte of one request costs far more than a
// byte of another.
func (q *Queue) CheckBacklog() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	return cmp.Or(q.checkBacklog(q.ordinary), q.checkBacklog(q.costly))
}

func (q *Queue) line(costly bool) *[]*delivery {
	if costly {
		return &q.costly
	}
	return &q.ordinary
}

func (q *Queue) checkBacklog(line []*delivery) error {
	if rounds := len(line) / q.limits.Senders; time.Duration(rounds)*q.pace > q.limits.Wait/2 {
		return errBehind
	}
	return nil
}

// Send adds a copy of parcel to the next one to leave, and returns its share of
// the results. If only its first requests were delivered, the results of the
// others hold the rejection that would have been the error.
func (q *Queue) Send(ctx context.Context, parcel Parcel) (results []world.Result, seq world.Seq, err error) {
	s, offset, err := q.add(parcel)
	for err == nil {
		if err = s.wait(ctx); err != nil {
			break
		}
		share := s.results[min(offset, len(s.results)):]
		share = share[:min(len(share), parcel.Count-len(results))]
		if len(share) == parcel.Count {
			return share, s.seq, nil
		}
		if results, seq = append(results, share...), s.seq; len(results) == parcel.Count {
			return results, seq, nil
		}
		s, offset = s.rest, max(offset-len(s.results), 0)
	}
	if len(results) == 0 {
		return nil, 0, err
	}
	// Any other error sends its caller to try again, which only a whole parcel can.
	unfinished := world.AsRejection(errWaited)
	if rejection := world.AsRejection(err); rejection == nil || rejection.Code == world.OutcomeUnknown {
		unfinished = world.AsRejection(errUnknown)
	}
	for len(results) < parcel.Count {
		results = append(results, world.Result{Seq: seq, Rejection: unfinished})
	}
	return results, seq, nil
}

func (s *delivery) wait(ctx context.Context) error {
	if ctx.Done() == nil {
		<-s.done // which spares hundreds of callers a turn each at the channel's lock
		return s.err
	}
	select {
	case <-s.done:
		return s.err
	case <-ctx.Done():
		return errUnknown
	}
}

func (q *Queue) add(parcel Parcel) (s *delivery, offset int, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case q.closed:
		return nil, 0, errClosed
	case q.callers >= q.limits.Callers || q.bytes+len(parcel.Requests) > q.limits.Bytes:
		return nil, 0, errFull
	}
	line := *q.line(parcel.Costly)
	if len(line) > 0 {
		s = line[len(line)-1]
	}
	// A latecomer gets a new parcel, or it would inherit a deadline that is nearly up.
	if s == nil || s.leftover || len(s.Requests)+len(parcel.Requests) > q.limits.ParcelBytes || time.Since(s.opened) > q.limits.Wait/8 {
		if err := q.checkBacklog(line); err != nil {
			return nil, 0, err
		}
		s = q.open(time.Now(), parcel.Costly)
		if last := len(q.spare) - 1; last >= 0 {
			s.Requests, q.spare = q.spare[last], q.spare[:last]
		}
	}
	offset = s.Count
	s.Requests = append(s.Requests, parcel.Requests...)
	s.Count += parcel.Count
	s.Format = max(s.Format, parcel.Format)
	s.callers++
	q.callers++
	q.bytes += len(parcel.Requests)
	return s, offset, nil
}

func (q *Queue) open(since time.Time, costly bool) *delivery {
	s := &delivery{Parcel: Parcel{Costly: costly}, opened: since, done: make(chan struct{})}
	s.expiry = time.AfterFunc(q.limits.Answer-time.Since(since), func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		if s.left {
			s.settle(nil, 0, errUnknown)
		} else {
			s.settle(nil, 0, errWaited)
		}
	})
	line := q.line(costly)
	*line = append(*line, s)
	q.arrived.Signal()
	return s
}

func (s *delivery) settle(results []world.Result, seq world.Seq, err error) {
	if !s.settled {
		s.settled, s.results, s.seq, s.err = true, results, seq, err
		s.expiry.Stop()
		close(s.done)
	}
}

func (q *Queue) sender() {
	for s := q.next(); s != nil; s = q.next() {
		began := time.Now()
		results, seq, err := q.deliver(s.Parcel)
		q.mu.Lock()
		q.pace += (time.Since(began) - q.pace) / 4
		if err == nil && len(results) < s.Count && !s.settled {
			s.rest = q.requeue(s, len(results))
		} else if len(q.spare) < q.limits.Senders && cap(s.Requests) <= 2*q.limits.ParcelBytes {
			q.spare = append(q.spare, s.Requests[:0])
		}
		s.settle(results, seq, err)
		q.mu.Unlock()
	}
}

// requeue makes a delivery of the requests past those that were delivered. It keeps their deadlines.
func (q *Queue) requeue(s *delivery, delivered int) *delivery {
	if q.closed || delivered == 0 {
		refused := &delivery{err: errNoRoom, done: make(chan struct{})}
		close(refused.done)
		return refused
	}
	rest := q.open(s.opened, true)
	rest.Parcel, rest.leftover = s.after(delivered), true
	rest.callers = min(s.callers, rest.Count)
	q.callers += rest.callers
	q.bytes += len(rest.Requests)
	return rest
}

// maxYields bounds how often a sender lets other goroutines go first.
const maxYields = 8

// gather lets the goroutines that are ready to run add their requests to a parcel. On an idle node there
// are none, and it returns at once. On a busy one it makes for fewer syncs, which gives a tenth more writes.
func (q *Queue) gather(s *delivery) {
	for yields, before := 0, -1; yields < maxYields && s.Count > before && !s.left; yields++ {
		before = s.Count
		q.mu.Unlock()
		runtime.Gosched()
		q.mu.Lock()
	}
}

// next waits for a delivery to deliver, and returns nil once the queue is closed.
func (q *Queue) next() *delivery {
	q.mu.Lock()
	defer q.mu.Unlock()
	for gathered := false; !q.closed; {
		if len(q.ordinary)+len(q.costly) == 0 {
			q.arrived.Wait()
			continue
		}
		if !gathered && len(q.ordinary) == 1 && len(q.costly) == 0 {
			q.gather(q.ordinary[0])
			gathered = true
			continue
		}
		costly := len(q.ordinary) == 0 || q.costlyIsNext && len(q.costly) > 0
		line := q.line(costly)
		s := (*line)[0]
		(*line)[0], *line, q.costlyIsNext = nil, (*line)[1:], !costly
		q.bytes -= len(s.Requests)
		q.callers -= s.callers
		if time.Since(s.opened) > q.limits.Wait {
			s.settle(nil, 0, errWaited)
		}
		if !s.settled {
			s.left = true
			return s
		}
	}
	return nil
}
