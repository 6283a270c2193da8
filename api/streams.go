package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

const (
	maxStreams        = 50_000
	keepAliveInterval = 15 * time.Second
)

// An event is one message of a stream. One that has only an id tells the reader where to resume from.
type event struct {
	id, name string
	data     []byte // JSON, on one line
}

// An eventGroup is events that go out in one write. Many streams may share it, so it must not change once it is sent.
type eventGroup struct {
	events []event
	// The first HTTP stream to send the group frames it for all the others.
	frameOnce sync.Once
	framed    []byte
}

func groupOf(events ...event) *eventGroup { return &eventGroup{events: events} }

// keepAlive has no events. Sending it shows that the connection still works.
var keepAlive = groupOf()

// A stream is what a handler sends its events to, once the caller has the headers.
type stream struct {
	*call
	out responder
	// open ends when the client leaves, the server stops, the node stops following its cluster, or the token's secret is retired.
	open context.Context
	// keepAliveDue is filled by the timer silence. A select on the timer's own channel would re-sort the timers for each event.
	keepAliveDue chan struct{}
	silence      *time.Timer
	showsMap     bool // so map_reads may close it
	// latest is the grant of a socket's newest token, and nil over HTTP. A stream lives on under its caller's renewed token.
	latest *atomic.Pointer[grant]
}

// sendStream sends an answer's headers and then its events. It returns an error only if it has sent nothing.
// Whatever ends a stream, the client connects again, and learns any reason from that answer.
func (c *call) sendStream(a answer, out responder) error {
	s := c.server
	if c.following.Err() != nil {
		return whyNotFollowing(c.following)
	}
	if !s.streamSlots.TryAcquire(1) {
		return world.Reject(world.Unavailable, "this node has its limit of %d streams open", maxStreams)
	}
	defer s.streamSlots.Release(1)
	s.metrics.streams.Inc()
	defer s.metrics.streams.Dec()

	c.complete(&a)
	out.startStream(a)
	if c.method == http.MethodHead {
		return nil
	}
	// A stream outlives the store, which a snapshot from the leader replaces.
	c.release()
	open, end := context.WithCancel(c.ctx)
	defer end()
	defer context.AfterFunc(s.alive, end)()
	defer context.AfterFunc(c.following, end)()
	if c.signer != nil {
		defer context.AfterFunc(c.signer.valid, end)()
	}
	st := &stream{call: c, out: out, open: open, keepAliveDue: make(chan struct{}, 1)}
	st.silence = time.AfterFunc(keepAliveInterval, func() { wake(st.keepAliveDue) })
	defer st.silence.Stop()
	if err := a.stream(st); err != nil && open.Err() == nil && world.AsRejection(err) == nil && !errors.Is(err, errReaderGone) {
		c.logFailure(err)
	}
	return nil
}

// whyNotFollowing returns the refusal of a node that does not follow its cluster, and so cannot serve a stream.
func whyNotFollowing(following context.Context) error {
	return world.Reject(world.Unavailable, "%s", cmp.Or(world.AsRejection(context.Cause(following)), errStopping).Detail)
}

var errStopping = &world.Rejection{Code: world.Unavailable, Detail: "the node is shutting down"}

var errReaderGone = errors.New("the reader has left, or is too slow")

// checkAllowed reports why the caller may no longer read the stream.
func (st *stream) checkAllowed() error {
	// The context open ends a moment later, and nothing may go out in between.
	if st.following.Err() != nil {
		return whyNotFollowing(st.following)
	}
	if st.latest != nil {
		if renewed := st.latest.Load(); renewed.actor == st.actor {
			st.grant = *renewed
		}
	}
	if err := cmp.Or(st.signer.check(), st.server.checkNotRevoked(st.grant)); err != nil {
		return err
	}
	return st.server.withStore(func(store *projections.Store) error {
		err := st.route.audience.admit(st.grant, store.Settings())
		if err == nil && st.showsMap {
			err = st.checkSeesMap(store.Settings())
		}
		return err
	})
}

// send passes events to the connection, if the caller may still read.
func (st *stream) send(group *eventGroup) error {
	if err := st.checkAllowed(); err != nil {
		return err
	}
	st.silence.Reset(keepAliveInterval)
	if st.out.sendEvents(group) != nil {
		return errReaderGone
	}
	return nil
}
