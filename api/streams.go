package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"
	"weak"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode"
)

const (
	maxStreams        = 50_000
	keepAliveInterval = 15 * time.Second
)

// reconnectHint tells an EventSource how many milliseconds to wait before it comes again.
const reconnectHint = "retry: 1000\n"

var keepAlive = []byte(":\n\n")

// A stream is an answer of server-sent events.
type stream struct {
	*call
	server *Server
	// open ends when the client leaves, the server stops, or the node no longer follows its cluster.
	open  context.Context
	quiet *time.Ticker // ticks when a keep-alive is due
}

// serveStream sends the headers and the opening, and lends a stream to run.
// Whatever ends it, the client comes again, and learns any reason from that answer.
func (s *Server) serveStream(c *call, opening []byte, run func(*stream) error) error {
	if c.following.Err() != nil {
		return whyNotFollowing(c.following)
	}
	if !s.streamSlots.TryAcquire(1) {
		return world.Reject(world.Unavailable, "this node has its limit of %d streams open", maxStreams)
	}
	defer s.streamSlots.Release(1)
	s.metrics.streams.Inc()
	defer s.metrics.streams.Dec()

	c.describe("text/event-stream")
	c.setHeader("Cache-Control", "no-store")
	c.setHeader("X-Accel-Buffering", "no")
	c.Response().WriteHeader(http.StatusOK)
	if c.Request().Method == http.MethodHead {
		return nil
	}
	// A stream outlives the store, which a snapshot from the leader replaces.
	c.release()
	open, end := context.WithCancel(c.context())
	defer end()
	defer context.AfterFunc(s.alive, end)()
	defer context.AfterFunc(c.following, end)()
	st := &stream{c, s, open, time.NewTicker(keepAliveInterval)}
	defer st.quiet.Stop()
	err := st.send(append([]byte(reconnectHint), opening...))
	if err == nil {
		err = run(st)
	}
	if err != nil && open.Err() == nil && world.AsRejection(err) == nil && !errors.Is(err, errReaderGone) {
		s.fail(c, err)
	}
	return nil
}

// whyNotFollowing returns the refusal of a node whose streams would show nothing, or nothing true.
func whyNotFollowing(following context.Context) error {
	return world.Reject(world.Unavailable, "%s", cmp.Or(world.AsRejection(context.Cause(following)), errStopping).Detail)
}

var errStopping = &world.Rejection{Code: world.Unavailable, Detail: "the node is shutting down"}

var errReaderGone = errors.New("the reader has left, or is too slow")

// send writes events, if the caller may still read.
func (st *stream) send(events []byte) error {
	// The context open ends a moment later, and nothing may go out in between.
	if st.following.Err() != nil {
		return whyNotFollowing(st.following)
	}
	err := st.server.withStore(func(store *projections.Store) error { return watchers.admit(st.grant, store.Settings()) })
	if err != nil {
		return err
	}
	st.quiet.Reset(keepAliveInterval)
	if _, err := (pieceWriter{st.Response()}).Write(events); err != nil {
		return errReaderGone
	}
	control := http.NewResponseController(st.Response().Writer)
	// Under HTTP/2 a deadline ends the stream even if nothing is being written.
	if errors.Join(control.Flush(), control.SetWriteDeadline(time.Time{})) != nil {
		return errReaderGone
	}
	return nil
}

// A storeID tells a store from the one that replaces it, and does not keep it in
// memory. After a repair the new store may have fewer events, or other ones.
type storeID = weak.Pointer[projections.Store]

// isCurrent reports whether the node serves from that store.
func (s *Server) isCurrent(id storeID) bool {
	var current storeID
	err := s.withStore(func(store *projections.Store) error {
		current = weak.Make(store)
		return nil
	})
	return err == nil && current == id
}

// A storeLender is Server.withStore.
type storeLender func(use func(*projections.Store) error) error

// withStore lends the node's store as it is now.
func (s *Server) withStore(use func(*projections.Store) error) error {
	store, err := s.node.Store(s.alive, raftnode.Freshness{})
	if err != nil {
		return err
	}
	defer store.Release()
	return use(store)
}
