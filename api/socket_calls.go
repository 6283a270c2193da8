package api

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"runtime/debug"
	"sync"

	"github.com/coder/websocket"

	"example.com/cadastre/eventlog/world"
)

// A socketCall is one request or stream of a socket, and its responder.
type socketCall struct {
	socket  *socket
	id      messageID
	request request
	body    heldBody
	weight  int64                   // what it holds of the socket's room
	cancel  context.CancelCauseFunc // nil unless the route is a stream
	endTurn func()                  // nil unless the route is a plain write
}

// A heldBody is the content of a request that has arrived whole.
type heldBody struct{ bytes.Buffer }

func (*heldBody) Close() error { return nil }

var (
	errCancelled  = errors.New("the client cancelled the stream")
	errNoDownload = world.Reject(world.Invalid, "this route is a download, which a socket does not carry; ask for it over HTTP")
)

// overSocket returns a route as sockets serve it: it refuses a download, and tells why a stream has ended.
func overSocket(r *route) *route {
	adapted := *r
	adapted.handler = func(c *call) (answer, error) {
		a, err := r.handler(c)
		if a.download != nil {
			return answer{}, errNoDownload
		}
		if run := a.stream; run != nil {
			a.stream = func(st *stream) error { return st.out.(*socketCall).runStream(st, run) }
		}
		return a, err
	}
	return &adapted
}

// start begins to serve a request. It waits while the socket has no room for it.
func (k *socket) start(m *message, size int) error {
	c := &socketCall{socket: k, id: m.id, weight: min(int64(1+size/requestUnitBytes), maxSocketRequests)}
	c.request = request{ctx: k.ctx, method: m.method, headers: k.headers, peer: k.peer, content: &c.body}
	if m.headers != nil {
		maps.Copy(m.headers, k.headers)
		c.request.headers = m.headers
	}
	e, err := k.router.find(&c.request, m.path)
	if err != nil {
		return err
	}
	body, err := bodyFor(e.route, m)
	if err != nil {
		return err
	}
	c.body.Buffer, c.request.contentLength = *bytes.NewBuffer(body), int64(len(body))
	if !k.room.TryAcquire(c.weight) {
		k.stalled.Store(true)
		err := k.room.Acquire(k.ctx, c.weight)
		k.heard.Store(true)
		k.stalled.Store(false)
		if err != nil {
			return err
		}
	}
	k.requests.Add(1)
	if err := k.register(c, e.route); err != nil {
		c.leaveRoom()
		return err
	}
	if e.route.writes && !e.route.takesSteps {
		c.request.ctx, c.endTurn = k.order.Next(k.ctx)
	}
	if e.route.audience.streams { // it lasts, and so should not keep a stack that another call has grown
		go c.serve(e)
	} else {
		k.pool.run(func() { c.serve(e) })
	}
	return nil
}

// textRoutes are those whose body is not JSON, by method and pattern. A message holds such a body as a string.
var textRoutes = map[[2]string]bool{{put, "/v1/batches/:name"}: true, {post, "/update"}: true}

func bodyFor(r *route, m *message) ([]byte, error) {
	switch {
	case m.body == nil || !textRoutes[[2]string{r.method, r.path}]:
		return m.body, nil
	case m.body.Kind() != '"':
		return nil, world.Reject(world.Malformed, `this route takes text, so "body" must be a string`)
	}
	return unquote(m.body)
}

func (k *socket) register(c *socketCall, r *route) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.leaving != nil {
		return k.leaving
	}
	if r.audience.streams {
		if k.streams == maxSocketStreams {
			return world.Reject(world.RateLimited, "this socket has its limit of %d streams open; cancel one first", maxSocketStreams)
		}
		k.streams++
		c.request.ctx, c.cancel = context.WithCancelCause(k.ctx)
	}
	k.calls[c.id] = c
	k.running.Add(1)
	return nil
}

func (k *socket) hasRequests() bool { return k.requests.Load() > 0 }

func (c *socketCall) serve(e *endpoint) {
	k := c.socket
	defer k.running.Done()
	defer func() {
		if c.endTurn != nil {
			c.endTurn()
		}
		c.leaveRoom()
		if failure := recover(); failure != nil { // As net/http does, this costs the connection and not the node.
			k.server.logger.Error("a request panicked", "route", e.route.String(), "panic", failure, "stack", string(debug.Stack()))
			k.cut()
		}
	}()
	_ = e.serve(&c.request, c) // only a download gives an error
}

func (c *socketCall) leaveRoom() {
	if c.weight > 0 {
		c.socket.requests.Add(-1)
		c.socket.room.Release(c.weight)
		c.weight = 0
	}
}

// finish sends the call's last message. The id is free before the client can know it.
func (c *socketCall) finish(members string, a *answer) {
	k := c.socket
	k.mu.Lock()
	delete(k.calls, c.id)
	if c.cancel != nil {
		k.streams--
		c.cancel(nil)
	}
	k.mu.Unlock()
	k.sendAnswer(c.id, members, a)
}

func (c *socketCall) send(a answer) { c.finish("", &a) }

func (c *socketCall) startDownload(answer) (io.Writer, error) { return nil, errNoDownload }

func (c *socketCall) startStream(a answer) {
	c.socket.sendAnswer(c.id, "", &a)
	c.leaveRoom()
}

func (c *socketCall) sendEvents(group *eventGroup) error {
	k := c.socket
	k.sending.Lock()
	defer k.sending.Unlock()
	// Checked under the lock, so that no event follows the answer to another caller's token.
	err := c.request.ctx.Err()
	for i := 0; i < len(group.events) && err == nil; i++ {
		err = k.write(c.id, func(b []byte) (head, data []byte) { return appendStreamEvent(b, &group.events[i]) })
	}
	return err
}

// runStream runs a stream that has been answered, and tells the client of its end.
func (c *socketCall) runStream(st *stream, run func(*stream) error) error {
	st.latest = &c.socket.caller
	err := run(st)
	cause := context.Cause(c.request.ctx)
	if errors.Is(cause, errCancelled) {
		c.finish(`,"end":true`, nil)
		return err
	}
	why := cmp.Or(world.AsRejection(cause), world.AsRejection(err), world.AsRejection(st.checkAllowed()),
		&world.Rejection{Code: world.Unavailable, Detail: "the stream broke off; open it again from its last cursor"})
	st.meta = metadata{}
	a := st.refusal(why)
	a.hasSeq = false // it would pass for a place to resume from
	c.finish(`,"end":true`, &a)
	return err
}

// sendAnswer sends an answer, if there is one, after other members. The epoch is told only when it is new to the client.
func (k *socket) sendAnswer(id messageID, members string, a *answer) {
	k.sending.Lock()
	defer k.sending.Unlock()
	// An error means that the connection has ended, which its reading finds too.
	_ = k.write(id, func(b []byte) (head, body []byte) {
		if b = append(b, members...); a == nil {
			return b, nil
		}
		if a.epoch == k.toldEpoch {
			a.epoch = ""
		}
		k.toldEpoch = cmp.Or(a.epoch, k.toldEpoch)
		return appendAnswer(b, a)
	})
}

var messageBuffers = sync.Pool{New: func() any { return new([4 << 10]byte) }}

// write sends one message: the id, the members that fill appends, and the value that it returns apart.
func (k *socket) write(id messageID, fill func([]byte) (head, value []byte)) error {
	buffer := messageBuffers.Get().(*[4 << 10]byte)
	defer messageBuffers.Put(buffer)
	head, value := fill(appendID(buffer[:0], id))
	if len(head)+len(value) < len(buffer) {
		return k.ws.Write(context.Background(), websocket.MessageText, append(append(head, value...), '}'))
	}
	// Fragments spare a large value a copy.
	w, err := k.ws.Writer(context.Background(), websocket.MessageText)
	if err != nil {
		return err
	}
	for _, part := range [][]byte{head, value, []byte("}")} {
		if _, err := w.Write(part); err != nil {
			k.cut()
			return err
		}
	}
	return w.Close()
}
