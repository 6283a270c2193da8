package transport

import (
	"bytes"
	"context"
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

// Calls is question and answer between nodes: HTTP inside the port's TLS.
type Calls struct {
	server *http.Server
	client *http.Transport
}

type calleeKey struct{}

// Calls starts to answer with handlers, by name.
func (p *Port) Calls(handlers map[string]Handler) *Calls {
	c := &Calls{
		server: &http.Server{
			Handler:     router(handlers),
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
	go func() { _ = c.server.Serve(netutil.LimitListener(p.inboxes[callProtocol], maxCallsServed)) }() // ends only when closed
	return c
}

type router map[string]Handler

func (handlers router) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	handle, ok := handlers[strings.TrimPrefix(r.URL.Path, "/")]
	if !ok {
		http.NotFound(w, r)
		return
	}
	question, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxCallBytes))
	if err != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	_, _ = w.Write(handle(r.Context(), question)) // the caller has left
}

// Ask makes one call, never repeated. After an *UnreachedError the handler has
// not run; after any other error it may have.
func (c *Calls) Ask(ctx context.Context, to Member, name string, question []byte) ([]byte, error) {
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(context.WithValue(ctx, calleeKey{}, to), &httptrace.ClientTrace{
		// A second GetConn follows only an attempt that wrote nothing.
		GetConn: func(string) { connected.Store(false) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	// The host only keys the pool of connections.
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, fmt.Sprintf("http://%x/%s", to.Instance+to.Raft, name), bytes.NewReader(question))
	if err != nil {
		return nil, &UnreachedError{to.Raft, err}
	}
	response, err := c.client.RoundTrip(request)
	if unreached := new(UnreachedError); err != nil && !connected.Load() && !errors.As(err, &unreached) {
		err = &UnreachedError{to.Raft, err}
	}
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, &UnreachedError{to.Raft, fmt.Errorf("it answers %s to the call %q", response.Status, name)}
	}
	return io.ReadAll(response.Body)
}

// Close lets the calls that are being answered finish, until ctx ends.
func (c *Calls) Close(ctx context.Context) {
	if c.server.Shutdown(ctx) != nil {
		c.server.Close()
	}
	c.client.CloseIdleConnections()
}
