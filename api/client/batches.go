package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
)

// CallableBy says who may call a batch. Its timers run it either way.
type CallableBy string

// Those who may call a batch. Admins always may.
const (
	CallableByServer  CallableBy = "server"
	CallableByPlayers CallableBy = "players" // and servers
)

// A Batch is the current version of one of the game's scripts.
type Batch struct {
	Name string `json:"name"`
	// Version is the sequence number of the event that stored it.
	Version    uint64     `json:"version"`
	Hash       string     `json:"hash"` // SHA-256 of the source, in hex
	CallableBy CallableBy `json:"callable_by"`
	// Source is set by [Client.Batch], and not by [Client.Batches].
	Source string `json:"source,omitzero"`
	// ETag is for [IfMatch]. It too is set only by [Client.Batch].
	ETag string `json:"-"`
}

// A BatchCall names a batch and its arguments.
type BatchCall struct {
	Name string
	// Args is any value that encodes as JSON; nil is an empty object.
	Args any
	// Player may be named by a server or an admin. A player calls for themselves.
	Player string
}

// A BatchResult acknowledges a call.
type BatchResult struct {
	Seq uint64 `json:"seq"`
	// Result is what the script returned. It is nil only in the answer to a
	// repeated call whose text has been erased.
	Result json.RawMessage `json:"result"`
}

// A Trial is what a call would do.
type Trial struct {
	// Seq is the newest event that the script could see.
	Seq     uint64            `json:"seq"`
	Result  json.RawMessage   `json:"result,omitzero"`
	Events  []json.RawMessage `json:"events"`
	Printed string            `json:"printed,omitzero"`
	// Rejection is what the caller would get in place of a result.
	Rejection *TrialRejection `json:"rejection,omitzero"`
}

// A TrialRejection is a caller's error, with the traceback that a caller never sees.
type TrialRejection struct {
	Code      Code   `json:"code"`
	Detail    string `json:"detail"`
	Traceback string `json:"traceback,omitzero"`
}

// PutBatch stores Starlark source as the new version of a batch. It needs the
// role admin. A script that does not compile gives [ErrInvalid], with the line and column.
func (c *Client) PutBatch(ctx context.Context, name, source string, by CallableBy, options ...CallOption) (Ack, error) {
	put := newWrite(http.MethodPut, route("/v1/batches/%s", name), []byte(source), options...)
	put.query = url.Values{"callable_by": {string(by)}}
	put.header.Set("Content-Type", "text/plain; charset=utf-8")
	return call[Ack](ctx, c, put)
}

// Batch reads one batch, with its source. It needs the role server, auditor or admin.
func (c *Client) Batch(ctx context.Context, name string, options ...CallOption) (Batch, error) {
	batch, header, err := callWithHeader[Batch](ctx, c, newRead(route("/v1/batches/%s", name), nil, options...))
	batch.ETag = header.Get("ETag")
	return batch, err
}

// Batches lists all batches by name. It needs the role server, auditor or admin.
func (c *Client) Batches(ctx context.Context, options ...CallOption) ([]Batch, error) {
	list, err := call[struct{ Batches []Batch }](ctx, c, newRead("/v1/batches", nil, options...))
	return list.Batches, err
}

// CallBatch runs a batch, all or nothing. If the script rejects the call, the
// error has the script's code: errors.Is(err, client.Code("too_poor")).
func (c *Client) CallBatch(ctx context.Context, batch BatchCall, options ...CallOption) (BatchResult, error) {
	post := newWrite(http.MethodPost, route("/v1/batches/%s", batch.Name), batch.Args, options...)
	if batch.Player != "" {
		post.query = url.Values{"player": {batch.Player}}
	}
	return call[BatchResult](ctx, c, post)
}

// TryBatch shows what a call would do, and commits nothing. Unless source is
// empty, it stands in for the stored batch. It needs the role admin.
func (c *Client) TryBatch(ctx context.Context, batch BatchCall, source string, options ...CallOption) (Trial, error) {
	try := newRead(route("/v1/batches/%s/try", batch.Name), nil, options...)
	try.method = http.MethodPost
	try.body = struct {
		Source string `json:"source,omitzero"`
		Args   any    `json:"args,omitzero"`
		Player string `json:"player,omitzero"`
	}{source, batch.Args, batch.Player}
	return call[Trial](ctx, c, try)
}
