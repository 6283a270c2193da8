//go:build unix

package faulttest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/coder/websocket"
)

// sockets is a transport that carries requests and streams over one socket for each node and token.
// Clients that share a token therefore have many writes in flight on it. It never resends anything,
// so the checks see each attempt.
type sockets struct {
	ctx               context.Context
	open              sync.Map // of *socket, by host and token
	answers, messages atomic.Int64
}

type socket struct {
	dial sync.Once
	conn *websocket.Conn
	// ended has the reason for which the socket failed to open, or has closed.
	ended context.Context
	end   context.CancelCauseFunc

	lastID  atomic.Int64
	inboxes sync.Map // of *inbox, by id
}

// A socketMessage is one from the node.
type socketMessage struct {
	ID                         *int64
	Status                     int
	Seq                        json.Number
	Epoch, ETag, Cursor, Event string
	Body, Data                 json.RawMessage
	End                        bool
}

// An inbox holds the messages of one request or stream.
type inbox struct {
	messages chan socketMessage
	wanted   context.Context
}

func (all *sockets) RoundTrip(r *http.Request) (*http.Response, error) {
	s := all.socketFor(r)
	if s.conn == nil {
		return nil, context.Cause(s.ended)
	}
	id := s.lastID.Add(1)
	text, err := messageOf(id, r)
	if err != nil {
		return nil, err
	}
	wanted, forget := context.WithCancel(r.Context())
	in := &inbox{make(chan socketMessage, 16), wanted}
	s.inboxes.Store(id, in)
	isStream := strings.HasSuffix(r.URL.Path, "/stream")
	context.AfterFunc(wanted, func() {
		if s.inboxes.Delete(id); isStream {
			_ = s.conn.Write(s.ended, websocket.MessageText, fmt.Appendf(nil, `{"id":%d,"cancel":true}`, id))
		}
	})
	var m socketMessage
	if err = s.conn.Write(r.Context(), websocket.MessageText, text); err == nil {
		m, err = s.next(in)
	}
	if err != nil {
		forget()
		return nil, err
	}
	all.answers.Add(1)
	response := &http.Response{StatusCode: m.Status, Request: r, Body: io.NopCloser(bytes.NewReader(m.Body)), Header: http.Header{
		"Content-Type": {"application/json"}, "Cadastre-Seq": {m.Seq.String()}, "Cadastre-Epoch": {m.Epoch}, "Etag": {m.ETag},
	}}
	if m.Status >= http.StatusBadRequest {
		response.Header.Set("Content-Type", "application/problem+json")
	} else if isStream {
		response.Header.Set("Content-Type", "text/event-stream")
		response.Body = &socketStream{socket: s, in: in, forget: forget}
		return response, nil
	}
	forget()
	return response, nil
}

func messageOf(id int64, r *http.Request) ([]byte, error) {
	headers := map[string]string{}
	for _, name := range []string{"Idempotency-Key", "If-Match", "If-None-Match", "Last-Event-ID"} {
		if value := r.Header.Get(name); value != "" {
			headers[name] = value
		}
	}
	members := map[string]any{"id": id, "method": r.Method, "path": r.URL.RequestURI(), "headers": headers}
	if r.Body != nil {
		defer r.Body.Close()
		if body, _ := io.ReadAll(r.Body); len(body) > 0 { // from memory
			members["body"] = json.RawMessage(body)
		}
	}
	return json.Marshal(members)
}

func (all *sockets) socketFor(r *http.Request) *socket {
	key := [2]string{r.URL.Host, r.Header.Get("Authorization")}
	held, _ := all.open.LoadOrStore(key, &socket{})
	s := held.(*socket)
	s.dial.Do(func() {
		s.ended, s.end = context.WithCancelCause(all.ctx)
		fail := func(err error) {
			all.open.CompareAndDelete(key, s)
			s.end(err)
		}
		ctx, cancel := context.WithTimeout(all.ctx, attemptTimeout)
		defer cancel()
		conn, _, err := websocket.Dial(ctx, "ws://"+key[0]+"/v1/socket", &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {key[1]}}}) //nolint:bodyclose // the library closes it
		if err != nil {
			// The Go client knows from this kind of error that nothing was sent.
			fail(&net.OpError{Op: "dial", Err: err})
			return
		}
		s.conn = conn
		conn.SetReadLimit(-1)
		go func() {
			fail(s.receive(&all.messages))
			_ = conn.CloseNow()
		}()
	})
	return s
}

// receive hands each message to its inbox until the socket ends.
func (s *socket) receive(count *atomic.Int64) error {
	for epoch := ""; ; count.Add(1) {
		var m socketMessage
		_, text, err := s.conn.Read(s.ended)
		if err != nil {
			return err
		}
		if err := json.Unmarshal(text, &m); err != nil || m.ID == nil {
			panic(fmt.Sprintf("no fault excuses the message %s: %v", text, err))
		}
		epoch = cmp.Or(m.Epoch, epoch)
		m.Epoch = epoch
		if held, waits := s.inboxes.Load(*m.ID); waits {
			select {
			case held.(*inbox).messages <- m:
			case <-held.(*inbox).wanted.Done():
			}
		}
	}
}

func (s *socket) next(in *inbox) (socketMessage, error) {
	select {
	case m := <-in.messages:
		return m, nil
	case <-in.wanted.Done():
		return socketMessage{}, context.Cause(in.wanted)
	case <-s.ended.Done():
		return socketMessage{}, errors.Join(io.ErrUnexpectedEOF, context.Cause(s.ended))
	}
}

// A socketStream reads as server-sent events.
type socketStream struct {
	socket *socket
	in     *inbox
	forget context.CancelFunc
	unread bytes.Buffer
}

func (st *socketStream) Read(into []byte) (int, error) {
	if st.unread.Len() == 0 {
		m, err := st.socket.next(st.in)
		if err != nil || m.End {
			return 0, cmp.Or(err, io.EOF)
		}
		for _, field := range [][2]string{{"event", m.Event}, {"id", m.Cursor}, {"data", string(m.Data)}} {
			if field[1] != "" {
				fmt.Fprintf(&st.unread, "%s: %s\n", field[0], field[1])
			}
		}
		st.unread.WriteByte('\n')
	}
	return st.unread.Read(into)
}

func (st *socketStream) Close() error {
	st.forget()
	return nil
}
