// Package client is the Go client of Cadastre's HTTP API. It imports no part of
// the server.
//
// A [Client] knows one or more nodes of a cluster and moves to the next when one
// fails. It repeats a failed write under one idempotency key, so the write
// happens once. Its reads, at whichever node, are never older than its own writes
// or its earlier reads. Its streams reconnect and resume where they stopped.
// With [Options.Socket], all of that travels over one WebSocket.
//
// A refusal is an [*Error], which matches its [Code] under [errors.Is].
package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	defaultRetryFor       = 30 * time.Second
	defaultAttemptTimeout = 15 * time.Second
	idleConnections       = 256
	idleTimeout           = time.Minute
)

// Options configure a [Client]. Only URLs is required.
type Options struct {
	// URLs are the HTTP addresses of nodes of one cluster, in order of preference.
	URLs []string
	// Token is sent with every request. Without one the client reads anonymously.
	Token string
	// RenewToken, if set, is called for a new token of the same caller when a node refuses
	// the present one. The call, or the stream, then goes on. It must not use this client.
	RenewToken func(context.Context) (string, error)
	// Socket sends calls and streams over one WebSocket in place of HTTP requests, but for
	// downloads. A socket holds up to 64 streams. It is closed after a minute without a call or a stream.
	Socket bool
	// RetryFor is how long after its start a failing call is still tried again:
	// 30 seconds if zero, and not at all if negative.
	RetryFor time.Duration
	// AttemptTimeout is how long one node may take to answer: 15 seconds if zero.
	AttemptTimeout time.Duration
	// HTTPClient sends the requests. Leave its Timeout zero, or it cuts streams short.
	HTTPClient *http.Client
}

// A Client talks to one cluster. It is safe for concurrent use.
type Client struct {
	http           *http.Client
	caller         caller
	derived        bool     // by WithToken
	sockets        *sockets // nil without Options.Socket
	retryFor       time.Duration
	attemptTimeout time.Duration
	nodes          *nodes
	seen           *watermark
}

// New returns a client. It makes no connection until the first call.
func New(options Options) (*Client, error) {
	if len(options.URLs) == 0 {
		return nil, errors.New("a client needs the URL of at least one node")
	}
	urls := make([]string, len(options.URLs))
	for i, address := range options.URLs {
		parsed, err := url.Parse(address)
		if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" || strings.ContainsAny(address, "?#") {
			return nil, fmt.Errorf("%q is not the URL of a node, such as http://127.0.0.1:7400", address)
		}
		urls[i] = strings.TrimRight(address, "/")
	}
	if options.HTTPClient == nil {
		options.HTTPClient = newHTTPClient()
	}
	var pool *sockets
	if options.Socket {
		pool = &sockets{open: map[socketKey]*socket{}, order: writeOrder{last: map[caller]*turn{}}}
	}
	return &Client{
		http:           options.HTTPClient,
		caller:         newCaller(options.Token, options.RenewToken),
		sockets:        pool,
		retryFor:       cmp.Or(options.RetryFor, defaultRetryFor),
		attemptTimeout: cmp.Or(options.AttemptTimeout, defaultAttemptTimeout),
		nodes:          &nodes{urls: urls},
		seen:           &watermark{},
	}, nil
}

func newHTTPClient() *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			ForceAttemptHTTP2:   true,
			MaxIdleConnsPerHost: idleConnections,
			IdleConnTimeout:     idleTimeout,
		},
		// Following a redirect would turn a write into a GET, and report success.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// WithToken returns a client that acts under another token, which it does not renew. The two share
// their HTTP connections, and each reads the other's writes. With [Options.Socket] each token has a
// socket of its own, so a server that uses many players' tokens in turn is better off with HTTP.
func (c *Client) WithToken(token string) *Client {
	other := *c
	other.caller, other.derived = newCaller(token, nil), true
	return &other
}

// Close closes the sockets of a client from [New], and of all that were made from it. The calls and
// streams that need one fail from then on. For a client from [Client.WithToken], it only closes that
// token's socket, if nothing is using it. Without [Options.Socket] it does nothing.
func (c *Client) Close() {
	if c.sockets != nil {
		c.sockets.close(!c.derived, c.caller)
	}
}

// A CallOption adjusts one call.
type CallOption func(*request)

// IdempotencyKey names a write in place of the random key that it would get. The
// server recognises the key for 24 hours, so a program that stores it can repeat
// the write after a crash of its own.
func IdempotencyKey(key string) CallOption {
	return func(r *request) { r.idempotencyKey = key }
}

// IfMatch makes a write to a city, a record, a batch or the settings fail with [ErrVersionMismatch]
// unless that still has this [City.ETag], [Record.ETag], [Batch.ETag] or [Settings.ETag].
func IfMatch(etag string) CallOption {
	return func(r *request) { r.header.Set("If-Match", etag) }
}

// IfAbsent makes [Client.PutRecord] or [Client.PutBatch] fail with [ErrVersionMismatch] if there is one already.
func IfAbsent() CallOption {
	return func(r *request) {
		if r.changes {
			r.header.Set("If-None-Match", "*")
		}
	}
}

// MinSeq makes a read wait until the node has that event, such as the write of
// another client.
func MinSeq(seq uint64) CallOption {
	return func(r *request) { r.minSeq = seq }
}

// Linearizable makes a read see every write that was acknowledged, to anyone,
// before it began. It costs a round of consensus.
func Linearizable() CallOption {
	return func(r *request) { r.linearizable = true }
}
