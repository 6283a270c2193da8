package api

import (
	"context"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/semaphore"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode"
)

const (
	// A socket is not read while it has maxSocketRequests unanswered. A
	// request counts once for each requestUnitBytes begun, and at most as all.
	maxSocketRequests = 64
	requestUnitBytes  = 16 << 10
	maxSocketStreams  = 64
	// maxMessageBytes leaves room for the path and the headers beside a body.
	maxMessageBytes = maxBodyBytes + 2*maxHeaderBytes
	// maxServerMessageBytes is for the roles that have routes with larger bodies.
	maxServerMessageBytes = max(maxCommandsBytes, maxGameBytes) + 2*maxHeaderBytes
	// readerShift is long enough that a busy socket seldom pays for a new goroutine's stack.
	readerShift = 200 * time.Millisecond
)

// socketLimits are the limits that tests lower.
type socketLimits struct {
	sockets int64 // of a node
	// ping is the time between pings, write bounds each write, and drain the wait for requests when the node leaves.
	ping, write, drain time.Duration
}

var defaultSocketLimits = socketLimits{sockets: 50_000, ping: keepAliveInterval, write: pieceTimeout, drain: 6 * time.Second}

// sockets is what all sockets of a server share.
type sockets struct {
	server *Server
	limits socketLimits
	router *socketRouter
	slots  *semaphore.Weighted
	count  prometheus.Gauge
	pool   goroutinePool // runs the requests
	// These stand for the handshake and for a token message. Each use gives them a handler.
	opening, signIn *endpoint
}

func newSockets(s *Server) *sockets {
	all := &sockets{
		server: s, limits: defaultSocketLimits, router: newSocketRouter(s), slots: semaphore.NewWeighted(defaultSocketLimits.sockets),
		count: prometheus.NewGauge(prometheus.GaugeOpts{Name: "cadastre_sockets", Help: "Sockets that are open."}),
	}
	s.metrics.registry.MustRegister(all.count)
	context.AfterFunc(s.alive, all.pool.close)
	in := refusing("ticket token").advising("ticket", sendToken).advising("token", sendToken).honouring(freshness)
	all.opening = s.endpoint(&route{method: get, path: socketPath, audience: anyone, inputs: in})
	all.signIn = s.endpoint(&route{method: "TOKEN", path: socketPath, audience: audience{roles: anyone.roles, anyCondition: true}, inputs: in})
	return all
}

// handledBy returns a copy of the endpoint with that handler.
func (e *endpoint) handledBy(handler handler) *endpoint {
	r := *e.route
	r.handler = handler
	return &endpoint{e.server, &r, e.observe}
}

const sendToken = `send {"id":1,"token":"…"} as the first message`

// A socket is one WebSocket, with the requests and streams that it carries.
type socket struct {
	*sockets
	ws     *websocket.Conn
	conn   net.Conn
	peer   string
	ctx    context.Context // ends when the connection has ended
	hangUp context.CancelFunc

	// Only the goroutine that reads uses these two. The map is replaced, and never changed.
	headers map[string][]string
	order   raftnode.Order

	caller   atomic.Pointer[grant] // of the latest token; the zero grant if that was bad
	room     *semaphore.Weighted   // for requests
	requests atomic.Int32
	// heard is set by each message, and stalled while the socket is not read for lack of room.
	heard, stalled atomic.Bool
	nextPing       *time.Timer

	mu      sync.Mutex
	calls   map[messageID]*socketCall // until just before their last message
	streams int
	leaving error          // why no more calls start
	running sync.WaitGroup // the calls, until after their last message

	sending   sync.Mutex
	toldEpoch string // guarded by sending
}

// open admits the socket, shakes hands through accept, and starts to serve it.
func (k *socket) open(c *call, accept func() error) error {
	s := k.server
	following := s.node.Following()
	switch {
	case s.alive.Err() != nil:
		return errStopping
	case following.Err() != nil:
		return whyNotFollowing(following)
	case !k.slots.TryAcquire(1):
		return world.Reject(world.Unavailable, "this node has its limit of %d sockets open", k.limits.sockets)
	}
	// From the handshake on, the HTTP server's Shutdown no longer waits for the connection.
	s.workers.Add(1)
	k.count.Inc()
	release := func() {
		k.slots.Release(1)
		k.count.Dec()
		s.workers.Done()
	}
	if err := accept(); err != nil {
		release()
		return err
	}
	k.caller.Store(new(c.grant))
	k.room, k.calls = semaphore.NewWeighted(maxSocketRequests), map[messageID]*socketCall{}
	k.serve(following, release)
	return nil
}

// serve starts to read, and calls release once the connection and all its calls have ended.
func (k *socket) serve(following context.Context, release func()) {
	k.ctx, k.hangUp = context.WithCancel(context.Background())
	ignoreStop := context.AfterFunc(k.server.alive, func() { k.leave(websocket.StatusGoingAway, errStopping) })
	ignoreLoss := context.AfterFunc(following, func() { k.leave(websocket.StatusTryAgainLater, whyNotFollowing(following)) })
	k.nextPing = time.AfterFunc(math.MaxInt64, k.ping) // started apart, because ping uses the field
	// Sockets that open together, as after a failover, would otherwise all be pinged together for good.
	k.nextPing.Reset(k.limits.ping/2 + rand.N(k.limits.ping))
	go k.readInShifts(func() {
		k.hangUp()
		_ = k.ws.CloseNow()
		k.running.Wait()
		k.nextPing.Stop()
		ignoreLoss()
		ignoreStop()
		release()
	})
}

// readInShifts reads until that fails, and then calls ended. After the first message past a shift, a new goroutine goes on.
// One that allocates during a collection takes credit for 64 KiB of marking, and gives back the unused part only when it ends.
// Thousands of waiting readers would hold all the credit there is, and leave the requests to do the marking.
func (k *socket) readInShifts(ended func()) {
	for started := time.Now(); k.read() == nil; {
		k.heard.Store(true)
		if time.Since(started) > readerShift {
			go k.readInShifts(ended)
			return
		}
	}
	ended()
}

// read receives one message, and acts on it.
func (k *socket) read() error {
	kind, source, err := k.ws.Reader(context.Background())
	if err != nil {
		return err
	}
	if kind != websocket.MessageText {
		return errors.Join(errors.ErrUnsupported, k.ws.Close(websocket.StatusUnsupportedData, "messages are JSON in text frames"))
	}
	limit := maxMessageBytes
	if servers.has(k.caller.Load().actor.Role) {
		limit = maxServerMessageBytes
	}
	text, err := readUpTo(make([]byte, 0, 256), source, smallBodyBytes)
	if err == nil { // A large message has as long to arrive as a request over HTTP.
		_ = k.conn.SetReadDeadline(time.Now().Add(requestTimeout))
		defer func() { _ = k.conn.SetReadDeadline(time.Time{}) }()
		text, err = readUpTo(text, source, limit+1)
	}
	if err != nil && err != io.EOF { //nolint:errorlint // a wrapped EOF is a connection that broke
		return err
	}
	m, refused := parseMessage(text)
	if len(text) > limit {
		k.act(&m, 0, world.Reject(world.TooLarge, "the message is larger than this caller's limit of %d KiB", limit>>10))
		if err == nil {
			_, err = io.Copy(io.Discard, source)
			return err
		}
		return nil
	}
	k.act(&m, len(text), refused)
	return nil
}

// readUpTo appends to text until it has that size, or there is an error. Memory follows the bytes that arrive.
func readUpTo(text []byte, source io.Reader, size int) (_ []byte, err error) {
	for err == nil && len(text) < size {
		text = slices.Grow(text, 1)
		var n int
		n, err = source.Read(text[len(text):min(cap(text), size)])
		text = text[:len(text)+n]
	}
	return text, err
}

// act carries out a message of that size, unless it is refused already.
func (k *socket) act(m *message, size int, refused error) {
	k.mu.Lock()
	holder := k.calls[m.id]
	k.mu.Unlock()
	switch {
	case refused == nil && m.members&hasCancel != 0:
		if holder != nil && holder.cancel != nil {
			holder.cancel(errCancelled)
		}
	case holder != nil: // an answer with this id would pass for the holder's
		k.refuse(noID, world.Reject(world.Malformed, "the id %d is in use by a request or a stream that has not ended", m.id))
	case refused != nil:
		k.refuse(m.id, refused)
	case m.members&hasToken != 0:
		k.setToken(m)
	default:
		if err := k.start(m, size); err != nil {
			k.refuse(m.id, err)
		}
	}
}

// refuse answers a message that reached no endpoint.
func (k *socket) refuse(id messageID, err error) {
	refused := call{request: request{ctx: k.ctx}, server: k.server, route: k.opening.route}
	a := refused.refusal(err)
	k.sendAnswer(id, "", &a)
}

func (k *socket) endStreams(cause error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, c := range k.calls {
		if c.cancel != nil {
			c.cancel(cause)
		}
	}
}

// ping comes once in each interval until the peer is gone. One that has sent a message since the last is not asked.
func (k *socket) ping() {
	next := time.Now().Add(k.limits.ping)
	if alive := k.heard.Swap(false) || k.showsLifeBy(next); !alive || k.ctx.Err() != nil {
		k.cut()
		return
	}
	k.nextPing.Reset(time.Until(next))
}

func (k *socket) showsLifeBy(deadline time.Time) bool {
	ctx, cancel := context.WithDeadline(k.ctx, deadline)
	defer cancel()
	return k.ws.Ping(ctx) == nil || k.heard.Load() || k.stalled.Load()
}

// leave ends the streams, lets the requests under way finish, and closes the socket.
func (k *socket) leave(status websocket.StatusCode, cause error) {
	k.mu.Lock()
	k.leaving = cause
	k.mu.Unlock()
	k.endStreams(cause)
	cut := time.AfterFunc(k.limits.drain, k.cut)
	defer cut.Stop()
	k.running.Wait()
	cut.Reset(lastWriteTimeout) // the library would wait longer for the peer's reply
	_ = k.ws.Close(status, "this node is not serving; connect again, to any node")
}

// cut ends the socket without a word.
func (k *socket) cut() {
	k.hangUp()
	_ = k.conn.Close()
}
