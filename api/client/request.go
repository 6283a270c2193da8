package client

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

const (
	seqHeader   = "Cadastre-Seq"
	epochHeader = "Cadastre-Epoch"

	textType        = "text/plain; charset=utf-8"
	eventStreamType = "text/event-stream"
)

var errAttemptTimeout = errors.New("no answer")

// A request is one call, which may take several attempts at several nodes.
type request struct {
	method string
	path   string // escaped: see route
	query  url.Values
	header http.Header
	// body is sent as it is if it is a []byte, and otherwise as JSON.
	body any

	// idempotencyKey lets the server recognise a write that is sent again.
	idempotencyKey string
	// changes marks a request whose effect is in doubt when its answer is lost.
	changes bool
	// fresh marks a read that must reflect all that the client has seen.
	fresh        bool
	minSeq       uint64
	linearizable bool
	// patient lifts the attempt timeout, for an answer that takes long to make.
	patient bool
	// download marks an answer that only HTTP carries.
	download bool
	// turn is set for a plain write over a socket.
	turn *turn
}

func (r request) isText() bool { return r.header.Get("Content-Type") == textType }

// newRead describes a read of the world that sees the client's own writes.
func newRead(path string, query url.Values, options ...CallOption) request {
	return request{method: http.MethodGet, path: path, query: query, fresh: true}.with(options)
}

// newWrite describes a write that happens once however often it is sent.
func newWrite(method, path string, body any, options ...CallOption) request {
	return request{method: method, path: path, body: body, changes: true, idempotencyKey: rand.Text()}.with(options)
}

func (r request) with(options []CallOption) request {
	r.header = http.Header{}
	for _, option := range options {
		option(&r)
	}
	return r
}

// route fills each %s of a path with one escaped segment.
func route(pattern string, segments ...string) string {
	escaped := make([]any, len(segments))
	for i, segment := range segments {
		escaped[i] = url.PathEscape(segment)
	}
	return fmt.Sprintf(pattern, escaped...)
}

// call makes a request and decodes its JSON answer into a T.
func call[T any](ctx context.Context, c *Client, r request) (T, error) {
	answer, _, err := callWithHeader[T](ctx, c, r)
	return answer, err
}

func callWithHeader[T any](ctx context.Context, c *Client, r request) (T, http.Header, error) {
	var answer T
	body, header, err := c.fetch(ctx, r)
	if err != nil {
		return answer, nil, err
	}
	if err := json.Unmarshal(body, &answer); err != nil {
		return answer, nil, fmt.Errorf("the answer to %s %s is not a Cadastre node's: %w", r.method, r.path, err)
	}
	return answer, header, nil
}

// fetch makes a request and returns its whole answer. An answer that breaks off
// counts as a failed attempt.
func (c *Client) fetch(ctx context.Context, r request) (body []byte, header http.Header, err error) {
	err = c.retry(ctx, r, func(response *http.Response) (err error) {
		defer response.Body.Close()
		header = response.Header
		body, err = io.ReadAll(response.Body)
		return err
	})
	return body, header, err
}

// open makes a request and returns as soon as a successful answer begins. The
// caller closes its body.
func (c *Client) open(ctx context.Context, r request) (response *http.Response, err error) {
	err = c.retry(ctx, r, func(opened *http.Response) error {
		response = opened
		return nil
	})
	return response, err
}

// download is open for an answer that may be of any length. The caller closes it.
func (c *Client) download(ctx context.Context, r request) (io.ReadCloser, error) {
	r.download = true
	response, err := c.open(ctx, r)
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

// attempt sends a request to one node, and hands a successful answer to accept.
func (c *Client) attempt(ctx context.Context, node string, r request, body []byte, accept func(*http.Response) error) *Error {
	ctx, cancel := context.WithCancelCause(ctx)
	if !r.patient {
		timer := time.AfterFunc(c.attemptTimeout, func() { cancel(fmt.Errorf("%w within %s", errAttemptTimeout, c.attemptTimeout)) })
		defer timer.Stop()
	}
	epoch, seen := c.seen.load()
	target := r.target(seen)
	outgoing, err := http.NewRequestWithContext(ctx, r.method, node+target, bytes.NewReader(body))
	if err != nil {
		cancel(nil)
		return &Error{Code: ErrMalformed, Detail: err.Error(), cause: err}
	}
	c.setHeaders(outgoing.Header, r)
	// Left alone, net/http resends a write with an Idempotency-Key by itself, and
	// reports only the second failure: a write in doubt would look never sent.
	if r.changes && len(body) == 0 {
		outgoing.Body = io.NopCloser(bytes.NewReader(nil))
	}
	outgoing.GetBody = nil

	var response *http.Response
	if c.overSocket(r) {
		response, err = c.sockets.roundTrip(c, node, r, outgoing, target, body)
	} else {
		response, err = c.http.Do(outgoing)
	}
	if err != nil {
		cancel(nil)
		return networkFailure(node, err)
	}
	response.Body = cancelOnClose{response.Body, cancel}
	c.nodes.reached.Store(true)
	c.seen.observe(epoch, response.Header)
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		return readProblem(response)
	}
	if err := accept(response); err != nil {
		return networkFailure(node, err)
	}
	return nil
}

// target is the path and query for a client that has seen that many events.
func (r request) target(seen uint64) string {
	query := url.Values{}
	maps.Copy(query, r.query)
	if seq := max(seen, r.minSeq); r.fresh && seq > 0 {
		query.Set("min_seq", strconv.FormatUint(seq, 10))
	}
	if r.fresh && r.linearizable {
		query.Set("consistency", "linearizable")
	}
	if len(query) == 0 {
		return r.path
	}
	return r.path + "?" + query.Encode()
}

func (c *Client) setHeaders(header http.Header, r request) {
	if r.body != nil {
		header.Set("Content-Type", "application/json")
	}
	if token := c.caller.token(); token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	if r.changes && r.idempotencyKey != "" {
		header.Set("Idempotency-Key", r.idempotencyKey)
	}
	maps.Copy(header, r.header)
}

func encodeBody(body any) ([]byte, error) {
	if raw, isRaw := body.([]byte); isRaw || body == nil {
		return raw, nil
	}
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false) // Escapes would count against the limits on size.
	err := encoder.Encode(body)
	return encoded.Bytes(), err
}

type cancelOnClose struct {
	io.ReadCloser
	cancel context.CancelCauseFunc
}

func (c cancelOnClose) Close() error {
	defer c.cancel(nil)
	return c.ReadCloser.Close()
}
