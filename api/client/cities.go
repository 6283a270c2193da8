package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
)

// A City is the view of one city.
type City struct {
	Key string `json:"key"`
	// Version is the sequence number of the last event that changed the city.
	Version  uint64          `json:"version"`
	Position Position        `json:"position"`
	Owner    string          `json:"owner"` // empty for none
	Name     string          `json:"name"`
	Data     json.RawMessage `json:"data,omitzero"`
	// Private and ACL are nil unless the caller may read them.
	Private json.RawMessage `json:"private,omitzero"`
	ACL     *ACL            `json:"acl,omitzero"`
	// ETag, for [IfMatch], and Cursor, for [Client.Changes], are set by [Client.City].
	ETag   string `json:"-"`
	Cursor Cursor `json:"-"`
}

// An ACL says who besides its owner may use a city. Each entry is "player:ID",
// "clan:ID", "clan", "buddies" or "*".
type ACL struct {
	Read   []string `json:"read,omitzero"`   // sees the private data
	Write  []string `json:"write,omitzero"`  // also edits
	Manage []string `json:"manage,omitzero"` // also changes the ACL, transfers and removes
}

// A Placement describes a new city. Data and Private are values that encode as
// JSON objects.
type Placement struct {
	Name    string `json:"name"`
	Data    any    `json:"data,omitzero"`
	Private any    `json:"private,omitzero"`
	ACL     *ACL   `json:"acl,omitzero"`
	// Owner may be named by a server or an admin, whose cities are otherwise
	// ownerless. A player's city is their own.
	Owner string `json:"owner,omitzero"`
}

// A Patch changes a city. Data and Private are JSON merge patches: a field set
// to nil is removed, and one not named stays.
type Patch struct {
	Name    string `json:"name,omitzero"`
	Data    any    `json:"data,omitzero"`
	Private any    `json:"private,omitzero"`
}

// An Ack acknowledges a write, which a quorum of nodes then has on disk.
type Ack struct {
	Seq uint64 `json:"seq"`
	// Key is the city concerned, if any.
	Key string `json:"key,omitzero"`
}

// City reads one city. A free spot gives [ErrNotFound].
func (c *Client) City(ctx context.Context, key string, options ...CallOption) (City, error) {
	if !isCityKey(key) {
		return City{}, &Error{Code: ErrMalformed, Detail: fmt.Sprintf("%q is not the key of a city, such as Map_2,2_4,3_8,9", key)}
	}
	city, header, err := callWithHeader[City](ctx, c, newRead(route("/v1/maps/%s", key), nil, options...))
	city.ETag, city.Cursor = header.Get("ETag"), cursorOf(header)
	return city, err
}

// Cities yields every city, whole, as of one moment. It needs the role server,
// auditor, moderator or admin. A moment cannot be resumed, so a lost connection ends it
// with an error.
func (c *Client) Cities(ctx context.Context, options ...CallOption) iter.Seq2[City, error] {
	return func(yield func(City, error) bool) {
		body, err := c.download(ctx, newRead("/v1/cities", nil, options...))
		if err != nil {
			yield(City{}, err)
			return
		}
		defer body.Close()
		for lines := json.NewDecoder(body); ; {
			var city City
			if err := lines.Decode(&city); errors.Is(err, io.EOF) {
				return
			} else if err != nil {
				yield(City{}, &Error{Code: ErrUnavailable, Detail: "the list of cities broke off: " + err.Error(), cause: errors.Join(err, ctx.Err())})
				return
			}
			if !yield(city, nil) {
				return
			}
		}
	}
}

// Place founds a city. A city's key claims that spot; the key of a country, a
// region or the world takes any free spot inside it.
func (c *Client) Place(ctx context.Context, key string, city Placement, options ...CallOption) (Ack, error) {
	return call[Ack](ctx, c, newWrite(http.MethodPost, route("/v1/maps/%s", key), city, options...))
}

// Edit changes a city's name or data.
func (c *Client) Edit(ctx context.Context, key string, patch Patch, options ...CallOption) (Ack, error) {
	return call[Ack](ctx, c, newWrite(http.MethodPatch, route("/v1/maps/%s", key), patch, options...))
}

// Remove frees a city's spot.
func (c *Client) Remove(ctx context.Context, key string, options ...CallOption) (Ack, error) {
	return call[Ack](ctx, c, newWrite(http.MethodDelete, route("/v1/maps/%s", key), nil, options...))
}

// Transfer gives a city to a player, or to nobody if owner is empty, and resets its ACL.
func (c *Client) Transfer(ctx context.Context, key, owner string, options ...CallOption) (Ack, error) {
	return call[Ack](ctx, c, newWrite(http.MethodPost, route("/v1/maps/%s/transfer", key), transferTo(owner), options...))
}

// SetACL replaces a city's ACL.
func (c *Client) SetACL(ctx context.Context, key string, acl ACL, options ...CallOption) (Ack, error) {
	return call[Ack](ctx, c, newWrite(http.MethodPut, route("/v1/maps/%s/acl", key), acl, options...))
}

type transfer struct {
	Owner *string `json:"owner"`
}

func transferTo(owner string) transfer {
	if owner == "" {
		return transfer{}
	}
	return transfer{&owner}
}
