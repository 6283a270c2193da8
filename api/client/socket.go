package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
)

// closePatience is how long a socket that is being closed waits for its node to agree.
const closePatience = time.Second

var errSilent = errors.New("the socket has gone silent")

// A socket is one WebSocket to one node, as docs/socket.md describes it. It never
// reconnects: its calls fail as attempts do over HTTP, and the next attempt makes another.
type socket struct {
	pool *sockets
	key  socketKey
	// ctx ends, with the reason, once the socket takes no more calls. When ended is closed, the connection is too.
	ctx   context.Context
	end   context.CancelCauseFunc
	ended chan struct{}
	// outgoing has no buffer, so what has not been taken from it has surely not been sent.
	outgoing chan []byte
	lastID   atomic.Uint64
	// heard counts the messages and pings from the node.
	heard atomic.Uint64

	// The pool's mutex guards these two.
	users int
	idle  *time.Timer

	mutex       sync.Mutex
	calls       map[uint64]*socketCall
	streamsTold time.Time // when they were last kept alive
}

// A socketCall is a request that awaits its answer, or a stream that has not ended.
type socketCall struct {
	answer chan *socketMessage // has room for the one answer
	turn   *turn               // nil unless it is a plain write
	stream *socketStream       // nil unless it asks for a stream
}

func newSocket(pool *sockets, key socketKey) *socket {
	k := &socket{pool: pool, key: key, ended: make(chan struct{}), outgoing: make(chan []byte), calls: map[uint64]*socketCall{}}
	k.ctx, k.end = context.WithCancelCause(context.Background())
	k.idle = time.AfterFunc(idleTimeout, func() { pool.endIfIdle(k) })
	return k
}

// run connects, and returns when the connection has ended.
func (k *socket) run(c *Client) {
	defer close(k.ended)
	defer k.pool.forget(k)
	silence := time.AfterFunc(maxSilence, func() { k.end(errSilent) })
	defer silence.Stop()
	hear := func() {
		silence.Reset(maxSilence)
		k.noteLife()
	}
	conn, err := k.dial(c, hear)
	if err != nil {
		k.end(err)
		return
	}
	conn.SetReadLimit(-1) // An answer is as long as over HTTP.

	connected, cut := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { k.end(k.read(connected, conn, hear)) })
	running.Go(func() { k.end(k.write(connected, conn)) })
	<-k.ctx.Done()
	if errors.Is(context.Cause(k.ctx), errClosed) {
		timer := time.AfterFunc(closePatience, cut)
		_ = conn.Close(websocket.StatusNormalClosure, "")
		timer.Stop()
	}
	cut()
	_ = conn.CloseNow()
	running.Wait()
}

func (k *socket) dial(c *Client, hear func()) (*websocket.Conn, error) {
	ctx, cancel := context.WithTimeout(k.ctx, c.attemptTimeout)
	defer cancel()
	onPing := func(context.Context, []byte) bool {
		hear()
		return true
	}
	conn, response, err := websocket.Dial(ctx, k.key.node+"/v1/socket", &websocket.DialOptions{HTTPClient: c.http, OnPingReceived: onPing}) //nolint:bodyclose // Dial does
	if err != nil && response != nil {
		// The refusal is not passed on as it is, or a node that has no socket would seem to lack the city that was asked for.
		if response.StatusCode >= http.StatusInternalServerError {
			c.nodes.reached.Store(true)
		}
		return nil, fmt.Errorf("it refused a socket with %q", response.Status)
	}
	return conn, err
}

// write sends each message, and before it the caller's token if the node does not have that yet.
func (k *socket) write(ctx context.Context, conn *websocket.Conn) error {
	for told := ""; ; {
		select {
		case <-k.ctx.Done():
			return nil
		case message := <-k.outgoing:
			if token := k.key.caller.token(); token != told {
				told = token
				// No call has this id. If the token is bad, the requests behind it say so.
				signIn, _ := json.Marshal(map[string]any{"id": 0, "token": token})
				if err := conn.Write(ctx, websocket.MessageText, signIn); err != nil {
					return err
				}
			}
			if err := conn.Write(ctx, websocket.MessageText, message); err != nil {
				return err
			}
		}
	}
}

// read hands each message to its call. It never waits for one, so a slow reader of a stream holds up nobody else.
func (k *socket) read(ctx context.Context, conn *websocket.Conn, hear func()) error {
	for epoch := ""; ; {
		_, text, err := conn.Read(ctx)
		if err != nil {
			return err
		}
		hear()
		m := &socketMessage{Epoch: epoch} // The node tells it only when it changes.
		if err := json.Unmarshal(text, m); err != nil {
			return fmt.Errorf("a message is not a Cadastre node's: %w", err)
		}
		epoch = m.Epoch
		k.deliver(m)
	}
}

func (k *socket) deliver(m *socketMessage) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	call := k.calls[m.ID]
	switch {
	case call == nil:
	case m.End && call.stream != nil:
		// Whatever the reason, the stream is opened again, and that is refused if the reason lasts.
		delete(k.calls, m.ID)
		call.stream.finish()
	case m.Status != 0:
		if m.Status >= http.StatusMultipleChoices {
			call.turn.unsend()
		}
		if m.Status != http.StatusOK || call.stream == nil {
			delete(k.calls, m.ID)
		}
		select {
		case call.answer <- m:
		default: // A node answers once.
		}
	case call.stream != nil && !call.stream.add(m.serverSentEvent()):
		delete(k.calls, m.ID)
		go k.cancel(m.ID)
	}
}

// noteLife counts a message or a ping. Either keeps the quiet streams alive, because the node does not ping a busy socket.
func (k *socket) noteLife() {
	k.heard.Add(1)
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if time.Since(k.streamsTold) < maxSilence/12 {
		return
	}
	k.streamsTold = time.Now()
	for _, call := range k.calls {
		if call.stream != nil {
			call.stream.keepAlive()
		}
	}
}

// abandon forgets a call, and tells the node if that is a stream which it may still have.
func (k *socket) abandon(id uint64) {
	k.mutex.Lock()
	call := k.calls[id]
	delete(k.calls, id)
	k.mutex.Unlock()
	if call != nil && call.stream != nil {
		go k.cancel(id)
	}
}

func (k *socket) cancel(id uint64) {
	_ = k.send(k.ctx, fmt.Appendf(nil, `{"id":%d,"cancel":true}`, id))
}

func (k *socket) send(ctx context.Context, message []byte) error {
	select {
	case k.outgoing <- message:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// exchange makes one attempt. The body of a stream's answer is a [*socketStream].
func (k *socket) exchange(outgoing *http.Request, r request, target string, body []byte) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(outgoing.Context())
	defer cancel(nil)
	defer context.AfterFunc(k.ctx, func() { cancel(context.Cause(k.ctx)) })()

	id, heard := k.lastID.Add(1), k.heard.Load()
	call := &socketCall{answer: make(chan *socketMessage, 1), turn: r.turn}
	if r.header.Get("Accept") == eventStreamType {
		call.stream = newSocketStream(outgoing.Context(), k, id)
	}
	k.mutex.Lock()
	k.calls[id] = call
	k.mutex.Unlock()

	message := requestMessage(id, r, outgoing.Header, target, body)
	if err := r.turn.take(ctx, k, func() error { return k.send(ctx, message) }); err != nil {
		k.abandon(id)
		return nil, notSent{err}
	}
	select {
	case answer := <-call.answer:
		if answer.Status >= http.StatusMultipleChoices {
			r.turn.unsend() // The answer may have come before take marked the write as sent.
		}
		return answer.response(outgoing, call.stream), nil
	case <-ctx.Done():
	}
	k.abandon(id)
	select {
	case answer := <-call.answer: // A node that stops closes the socket just after its last answers.
		return answer.response(outgoing, nil), nil
	default:
	}
	if errors.Is(context.Cause(ctx), errAttemptTimeout) && k.heard.Load() == heard {
		k.end(errSilent)
	}
	return nil, context.Cause(ctx)
}
