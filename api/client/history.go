package client

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// The calls here need the role auditor, moderator or admin, but for the checkpoint and its key.

// At makes [Client.Map], [Client.City], [Client.Area], [Client.Player], [Client.PlayerCities], [Client.Record] or
// [Client.Stats] read the view as it was after that event. Other reads fail with [ErrInvalid].
func At(seq uint64) CallOption { return at(strconv.FormatUint(seq, 10)) }

// AtTime is [At] for the last event that is not later than t.
func AtTime(t time.Time) CallOption { return at(t.UTC().Format(time.RFC3339Nano)) }

func at(moment string) CallOption {
	return func(r *request) {
		if r.query == nil {
			r.query = url.Values{}
		}
		r.query.Set("at", moment)
	}
}

// An Event is one entry of the history.
type Event struct {
	Seq   uint64    `json:"seq"`
	Time  time.Time `json:"time"`
	Type  string    `json:"type"`
	Actor string    `json:"actor"`
	// Key, Owner and From are set in the events of a city, and Player in most others.
	Key    string `json:"key"`
	Owner  string `json:"owner"`
	From   string `json:"from"`
	Player string `json:"player"`
	// Collection and Record, which is the key, are set in the events of a record. So are Owner and From.
	Collection string `json:"collection"`
	Record     string `json:"record"`
	// Provider is set in "login_linked" and "login_unlinked".
	Provider string `json:"provider,omitzero"`
	// Reason and Until are the terms in "player_banned" and "ban_changed".
	Reason string    `json:"reason,omitzero"`
	Until  time.Time `json:"until,omitzero"`
	// Holder is whose tokens "tokens_revoked" ends, such as "player:ada". With Device it retires their device secret too.
	Holder string `json:"holder,omitzero"`
	Device bool   `json:"device,omitzero"`
	// Everything is set in the events of an erasure that takes everything.
	Everything bool `json:"everything,omitzero"`
	// Batch is set in the events that a batch caused.
	Batch string `json:"batch"`
	// Erased means that the event had text, which is gone.
	Erased bool `json:"erased"`
	// Leaf is the bytes that the Merkle tree hashes.
	Leaf []byte `json:"leaf"`
	// JSON is the whole event, with its text and the other fields of its type.
	JSON json.RawMessage `json:"-"`
	// Cursor is where a later stream carries on after this event. Only [Client.FollowEvents] sets it.
	Cursor Cursor `json:"-"`
}

// An EventFilter picks the events that meet all of its conditions. The zero one picks all.
type EventFilter struct {
	After  uint64
	Key    string // of a city, or of a map for all cities under it
	Player string // the actor, the owner, the former owner or the player concerned
	Type   string
	// Collection picks the events of its records, and Record those of the one with that key.
	Collection string
	Record     string
	Batch      string // the runs of this batch, and the events that they caused
	// Reverse has [Client.Events] go from the newest down, or from the one before After. A stream refuses it.
	Reverse bool
}

// Events yields the matching events in order, page by page, up to the newest. An error ends it.
func (c *Client) Events(ctx context.Context, filter EventFilter, options ...CallOption) iter.Seq2[Event, error] {
	query := filter.query()
	query.Set("limit", strconv.Itoa(maxPageLength))
	return itemsOf[eventsPage](ctx, c, listing{path: "/v1/events", query: query, options: options})
}

func (f EventFilter) query() url.Values {
	query := queryOf(map[string]string{
		"after": strconv.FormatUint(f.After, 10), "key": f.Key, "player": f.Player, "type": f.Type,
		"collection": f.Collection, "record": f.Record, "batch": f.Batch,
	})
	if f.Reverse {
		query.Set("reverse", "true")
	}
	return query
}

type eventsPage struct {
	Events []json.RawMessage
	Next   uint64
	More   bool
}

func (p eventsPage) Contents() (events []Event, next string, _ error) {
	events = make([]Event, len(p.Events))
	for i, text := range p.Events {
		events[i].JSON = text
		if err := json.Unmarshal(text, &events[i]); err != nil {
			return nil, "", err
		}
	}
	if p.More {
		next = strconv.FormatUint(p.Next, 10)
	}
	return events, next, nil
}

// FollowEvents yields the matching events in order and once, and then each new one as it happens.
// It starts after the cursor or, if that is empty, after filter.After. It resumes and ends as [Client.Changes] does.
func (c *Client) FollowEvents(ctx context.Context, filter EventFilter, after Cursor) iter.Seq2[Event, error] {
	return changesOf(c.follow(ctx, "/v1/events/stream", filter.query(), &position{after}), func(e streamEvent) Event {
		return Event{JSON: json.RawMessage(strings.TrimSpace(e.data)), Cursor: e.id}
	})
}

// A Digest is a hash of all views, which is the same on every node and in every replay.
type Digest struct {
	Seq    uint64 `json:"seq"`
	Digest string `json:"digest"`
}

// Digest has a node read all its views, which takes seconds in a large world.
func (c *Client) Digest(ctx context.Context, options ...CallOption) (Digest, error) {
	digest := newRead("/v1/digest", nil, options...)
	digest.patient, digest.download = true, true
	return call[Digest](ctx, c, digest)
}

// Checkpoint returns the signed checkpoint of the history so far. Package
// eventlog/proof checks it, and the proofs.
func (c *Client) Checkpoint(ctx context.Context, options ...CallOption) (string, error) {
	signed, _, err := c.fetch(ctx, newRead("/v1/checkpoint", nil, options...))
	return string(signed), err
}

// CheckpointKey returns the key that verifies checkpoints.
func (c *Client) CheckpointKey(ctx context.Context) (string, error) {
	key, _, err := c.fetch(ctx, newRead("/v1/checkpoint/key", nil))
	return string(key), err
}

// ProveInclusion returns the proof that an event is in the checkpoint of the given size.
func (c *Client) ProveInclusion(ctx context.Context, seq, size uint64) ([][sha256.Size]byte, error) {
	return c.prove(ctx, "/v1/proofs/inclusion", "seq", seq, "size", size)
}

// ProveConsistency returns the proof that the checkpoint of size to extends that of size from.
func (c *Client) ProveConsistency(ctx context.Context, from, to uint64) ([][sha256.Size]byte, error) {
	return c.prove(ctx, "/v1/proofs/consistency", "from", from, "to", to)
}

func (c *Client) prove(ctx context.Context, path, first string, low uint64, second string, high uint64) ([][sha256.Size]byte, error) {
	query := url.Values{first: {strconv.FormatUint(low, 10)}, second: {strconv.FormatUint(high, 10)}}
	answer, err := call[struct{ Hashes [][]byte }](ctx, c, newRead(path, query))
	hashes := make([][sha256.Size]byte, len(answer.Hashes))
	for i, hash := range answer.Hashes {
		if len(hash) != sha256.Size {
			return nil, fmt.Errorf("the answer to GET %s has a hash of %d bytes", path, len(hash))
		}
		hashes[i] = [sha256.Size]byte(hash)
	}
	return hashes, err
}

// Audit streams the whole history as of one moment, for "cadastre audit verify":
// a line with the checkpoint, and then one for each event. The caller closes it.
// A stream that breaks off ends with an error.
func (c *Client) Audit(ctx context.Context, options ...CallOption) (io.ReadCloser, error) {
	return c.download(ctx, newRead("/v1/audit", nil, options...))
}
