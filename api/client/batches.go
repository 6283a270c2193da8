package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"time"
)

// CallableBy says who may call a batch. Its timers run it either way.
type CallableBy string

// Those who may call a batch. Admins always may.
const (
	CallableByServer  CallableBy = "server"
	CallableByPlayers CallableBy = "players" // and servers
)

// ErrBatchInUse means that a pending or failed timer needs the batch that was to be removed.
const ErrBatchInUse Code = "batch_in_use"

// A Batch is the current version of one of the game's scripts.
type Batch struct {
	Name string `json:"name"`
	// Version is the sequence number of the event that stored it.
	Version    uint64     `json:"version"`
	Hash       string     `json:"hash"` // SHA-256 of the source and any modules, in hex
	CallableBy CallableBy `json:"callable_by"`
	ReadOnly   bool       `json:"read_only,omitzero"`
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
	return c.putBatch(ctx, name, source, url.Values{"callable_by": {string(by)}}, options)
}

// PutReadOnlyBatch is [Client.PutBatch] for a script that writes nothing. It runs on
// the node that is asked, and its calls leave no event.
func (c *Client) PutReadOnlyBatch(ctx context.Context, name, source string, by CallableBy, options ...CallOption) (Ack, error) {
	return c.putBatch(ctx, name, source, url.Values{"callable_by": {string(by)}, "read_only": {"true"}}, options)
}

func (c *Client) putBatch(ctx context.Context, name, source string, query url.Values, options []CallOption) (Ack, error) {
	put := newWrite(http.MethodPut, route("/v1/batches/%s", name), []byte(source), options...)
	put.query = query
	put.header.Set("Content-Type", textType)
	return call[Ack](ctx, c, put)
}

// DeleteBatch removes a batch. It needs the role admin, and gives [ErrBatchInUse] while a timer needs the batch.
func (c *Client) DeleteBatch(ctx context.Context, name string, options ...CallOption) (Ack, error) {
	return call[Ack](ctx, c, newWrite(http.MethodDelete, route("/v1/batches/%s", name), nil, options...))
}

// Batch reads one batch, with its source. It needs the role server, auditor, moderator or admin.
func (c *Client) Batch(ctx context.Context, name string, options ...CallOption) (Batch, error) {
	batch, header, err := callWithHeader[Batch](ctx, c, newRead(route("/v1/batches/%s", name), nil, options...))
	batch.ETag = header.Get("ETag")
	return batch, err
}

// BatchModules reads the source of each module that a batch loads, by its path. It needs the role server, auditor, moderator or admin.
func (c *Client) BatchModules(ctx context.Context, name string, options ...CallOption) (map[string]string, error) {
	batch, err := call[struct{ Modules map[string]string }](ctx, c, newRead(route("/v1/batches/%s", name), nil, options...))
	return batch.Modules, err
}

// Batches lists all batches by name. It needs the role server, auditor, moderator or admin.
func (c *Client) Batches(ctx context.Context, options ...CallOption) ([]Batch, error) {
	list, err := call[struct{ Batches []Batch }](ctx, c, newRead("/v1/batches", nil, options...))
	return list.Batches, err
}

// CallBatch runs a batch, all or nothing. If the script rejects the call, the
// error has the script's code: errors.Is(err, client.Code("too_poor")).
//
// A read-only batch sees the client's own writes, and takes [MinSeq] and [Linearizable], as any read does.
func (c *Client) CallBatch(ctx context.Context, batch BatchCall, options ...CallOption) (BatchResult, error) {
	post := newWrite(http.MethodPost, route("/v1/batches/%s", batch.Name), batch.Args, options...)
	post.fresh = true
	if batch.Player != "" {
		post.query = url.Values{"player": {batch.Player}}
	}
	return call[BatchResult](ctx, c, post)
}

// TryBatch shows what a call would do, and commits nothing. Unless source is
// empty, it stands in for the stored batch. It needs the role admin.
func (c *Client) TryBatch(ctx context.Context, batch BatchCall, source string, options ...CallOption) (Trial, error) {
	return c.TryBatchWith(ctx, batch, TrialOptions{Source: source}, options...)
}

// TrialOptions say how a trial differs from a call of the stored batch, made now.
type TrialOptions struct {
	// Source stands in for the stored batch, unless it is empty. Modules and ReadOnly go with it.
	Source   string            `json:"source,omitzero"`
	Modules  map[string]string `json:"modules,omitzero"`
	ReadOnly bool              `json:"read_only,omitzero"`
	// Timer makes it the run of a timer with this id. If the world has that
	// timer, its player, arguments and due time are the defaults.
	Timer string `json:"timer,omitzero"`
	// Now is the time that the script sees, unless it is zero.
	Now time.Time `json:"now,omitzero"`
}

// TryBatchWith is [Client.TryBatch] with more options.
func (c *Client) TryBatchWith(ctx context.Context, batch BatchCall, how TrialOptions, options ...CallOption) (Trial, error) {
	try := newRead(route("/v1/batches/%s/try", batch.Name), nil, options...)
	try.method = http.MethodPost
	try.body = struct {
		TrialOptions
		Args   any    `json:"args,omitzero"`
		Player string `json:"player,omitzero"`
	}{how, batch.Args, batch.Player}
	return call[Trial](ctx, c, try)
}
