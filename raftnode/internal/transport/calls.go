package transport

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"
)

const (
	maxCallBytes     = 32 << 20
	maxCallsServed   = 4096
	maxCallsPerPeer  = 1024
	idleCallsPerPeer = 256
	// The caller gives up an idle connection first. If the other end did, a
	// call could cross the close, and nobody would know whether it had run.
	callerIdleTimeout = time.Minute
	calleeIdleTimeout = 2 * callerIdleTimeout
)

// A Handler answers one kind of call. Its context ends when the caller leaves.
type Handler func(ctx context.Context, question []byte) (answer []byte)

// A Download answers one kind of call with a stream of any length. An error
// before its first write is the caller's; a later one cuts the stream short.
type Download func(ctx context.Context, question []byte, answer io.Writer) error

// Calls is question and answer between nodes: HTTP inside the port's TLS.
type Calls struct {
	inbox  *inbox
	server *http.Server
	client *http.Transport
}

type calleeKey struct{}

// Calls returns the port's calls. It can ask at once, and answers from Serve on.
func (p *Port) Calls() *Calls {
	return &Calls{
		inbox: p.inboxes[callProtocol],
		server: &http.Server{
			ReadTimeout: time.Minute,
			IdleTimeout: calleeIdleTimeout,
			ErrorLog:    slog.NewLogLogger(p.logger.Handler(), slog.LevelWarn),
		},
		client: &http.Transport{
			DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
				return p.dial(ctx, ctx.Value(calleeKey{}).(Member), callProtocol)
			},
			DisableCompression:  true,
			MaxConnsPerHost:     maxCallsPerPeer,
			MaxIdleConnsPerHost: idleCallsPerPeer,
			IdleConnTimeout:     callerIdleTimeout,
			WriteBufferSize:     16 << 10,
		},
	}
}

// Serve starts to answer with handlers and downloads, by name.
func (c *Calls) Serve(handlers map[string]Handler, downloads map[string]Download) {
	c.server.Handler = router{handlers, downloads}
	go func() { _ = c.server.Serve(netutil.LimitListener(c.inbox, maxCallsServed)) }() // ends only when closed
}

type router struct {
	handlers  map[string]Handler
	downloads map[string]Download
}

func (routes router) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name := strings.TrimPrefix(r.URL.Path, "/")
	handle, download := routes.handlers[name], routes.downloads[name]
	if handle == nil && download == nil {
		http.NotFound(w, r)
		return
	}
	question, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxCallBytes))
	if err != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	if handle != nil {
		_, _ = w.Write(handle(r.Context(), question)) // the caller has left
		return
	}
	answer := &progressWriter{to: w}
	if err := download(r.Context(), question, answer); err != nil {
		if answer.began {
			panic(http.ErrAbortHandler)
		}
		http.Error(w, err.Error(), http.StatusConflict)
	}
}

// A progressWriter gives up on a reader that takes nothing.
type progressWriter struct {
	to    http.ResponseWriter
	began bool
}

func (w *progressWriter) Write(data []byte) (int, error) {
	w.began = true
	if err := http.NewResponseController(w.to).SetWriteDeadline(time.Now().Add(senderIdleTimeout)); err != nil {
		return 0, err
	}
	return w.to.Write(data)
}

// Download lends read the answer to a call, and gives up on one that stalls. The call is repeated as in Query.
func (c *Calls) Download(ctx context.Context, from Member, name string, question []byte, read func(io.Reader) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stalled := time.AfterFunc(2*receiverIdleTimeout, cancel)
	defer stalled.Stop()
	answer, err := c.send(ctx, from, name, question, repeatable())
	if err != nil {
		return err
	}
	defer answer.Close()
	return read(progressReader{answer, stalled})
}

type progressReader struct {
	io.Reader
	stalled *time.Timer
}

func (r progressReader) Read(buffer []byte) (int, error) {
	r.stalled.Reset(receiverIdleTimeout)
	defer r.stalled.Stop()
	return r.Reader.Read(buffer)
}

// Ask makes one call, never repeated. After an *UnreachedError the handler has
// not run; after any other error it may have.
func (c *Calls) Ask(ctx context.Context, to Member, name string, question []byte) ([]byte, error) {
	return readAnswer(c.send(ctx, to, name, question, http.Header{}))
}

// Query makes a call that changes nothing, and repeats it if a pooled connection turns out to be dead.
// A peer that has restarted may have left many of those, and they say nothing about how it is now.
func (c *Calls) Query(ctx context.Context, to Member, name string, question []byte) ([]byte, error) {
	return readAnswer(c.send(ctx, to, name, question, repeatable()))
}

// repeatable returns the header that lets net/http repeat a request. With no value, it is not sent.
func repeatable() http.Header { return http.Header{"Idempotency-Key": nil} }

func readAnswer(answer io.ReadCloser, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	return io.ReadAll(answer)
}

func (c *Calls) send(ctx context.Context, to Member, name string, question []byte, header http.Header) (io.ReadCloser, error) {
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(context.WithValue(ctx, calleeKey{}, to), &httptrace.ClientTrace{
		// A second GetConn follows only an attempt that wrote nothing, or that may be repeated.
		GetConn: func(string) { connected.Store(false) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	// The host only keys the pool of connections.
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, fmt.Sprintf("http://%x/%s", to.Instance+to.Raft, name), bytes.NewReader(question))
	if err != nil {
		return nil, &UnreachedError{to.Raft, err}
	}
	request.Header = header
	response, err := c.client.RoundTrip(request)
	if unreached := new(UnreachedError); err != nil && !connected.Load() && !errors.As(err, &unreached) {
		err = &UnreachedError{to.Raft, err}
	}
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusConflict {
		refusal, err := io.ReadAll(response.Body)
		return nil, errors.Join(errors.New(strings.TrimSpace(string(refusal))), err)
	}
	return nil, &UnreachedError{to.Raft, fmt.Errorf("it answers %s to the call %q", response.Status, name)}
}

// Close lets the calls that are being answered finish, until ctx ends.
func (c *Calls) Close(ctx context.Context) {
	if c.server.Shutdown(ctx) != nil {
		c.server.Close()
	}
	c.client.CloseIdleConnections()
}

// JSON encodes a question or an answer of plain fields, which cannot fail.
func JSON(value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}
