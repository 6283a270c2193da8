package client

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	// maxSilence is how long a stream may be silent before its node is taken for
	// dead. Nodes send a comment far more often.
	maxSilence   = time.Minute
	maxLineBytes = 16 << 20 // several times the largest event
)

// ErrReset ends a stream of changes that cannot resume: the world was restored,
// or the cursor is too old. Read the map again and follow from its cursor.
var ErrReset = errors.New("the stream cannot resume from its cursor: read the map again")

// A Change is one event in the life of a city, as anyone may see it.
type Change struct {
	Seq   uint64    `json:"seq"`
	Time  time.Time `json:"time"`
	Type  string    `json:"type"` // such as "city_placed"
	Key   string    `json:"key"`
	Owner string    `json:"owner"`
	From  string    `json:"from,omitzero"` // the former owner, in "city_transferred"
	Name  string    `json:"name,omitzero"`
	// Data is the city's data or, in "city_edited", a merge patch of it.
	Data json.RawMessage `json:"data,omitzero"`
	// Cursor is where a later stream carries on after this change.
	Cursor Cursor `json:"-"`
}

// Changes yields each change to a city under key, in order and once, from a
// cursor or, if that is empty, from now. It resumes at any node, and ends with
// an error when ctx ends, when no node answers for [Options.RetryFor], or with [ErrReset].
func (c *Client) Changes(ctx context.Context, key string, after Cursor) iter.Seq2[Change, error] {
	return changesOf(c.follow(ctx, route("/v1/maps/%s/stream", key), nil, &position{after}), func(e streamEvent) Change { return Change{Cursor: e.id} })
}

// WatchStats yields the statistics at once, and again whenever they have changed,
// at most every update interval. It reconnects as [Client.Changes] does.
func (c *Client) WatchStats(ctx context.Context) iter.Seq2[Stats, error] {
	return func(yield func(Stats, error) bool) {
		for event, err := range c.follow(ctx, "/v1/stats/stream", nil, nil) {
			var stats Stats
			if err == nil && event.name != "stats" {
				continue
			} else if err == nil {
				err = event.decode(&stats)
			}
			if !yield(stats, err) || err != nil {
				return
			}
		}
	}
}

// position is how far a resumable stream has got.
type position struct{ cursor Cursor }

// follow yields the events of a stream across connections. With no position,
// each connection starts afresh.
func (c *Client) follow(ctx context.Context, path string, query url.Values, at *position) iter.Seq2[streamEvent, error] {
	return func(yield func(streamEvent, error) bool) {
		for fruitless := 0; ; fruitless++ {
			r := newRead(path, query)
			r.header.Set("Accept", eventStreamType)
			if at != nil && at.cursor != "" {
				r.header.Set("Last-Event-ID", string(at.cursor))
				r.fresh = false // The cursor says where to start.
			}
			response, err := c.open(ctx, r)
			if err != nil {
				yield(streamEvent{}, err)
				return
			}
			if at != nil && at.cursor == "" {
				// Pins "now", so that a break before the first event loses nothing.
				at.cursor = cursorOf(response.Header)
			}
			for event := range readEvents(response) {
				if at != nil && event.id != "" {
					at.cursor = event.id
				}
				if event.data == "" && event.name == "" {
					continue // Every stream of changes opens with an id alone.
				}
				fruitless = 0
				if !yield(event, nil) {
					return
				}
			}
			if err := pause(ctx, fruitless); err != nil {
				yield(streamEvent{}, err)
				return
			}
		}
	}
}

// A streamEvent is one server-sent event.
type streamEvent struct {
	id         Cursor
	name, data string
}

func (e streamEvent) decode(into any) error {
	if err := json.Unmarshal([]byte(e.data), into); err != nil {
		return fmt.Errorf("decoding the stream's event %s: %w", e.id, err)
	}
	return nil
}

// readEvents yields the complete events of one connection until it ends, for
// whatever reason, and closes it.
func readEvents(response *http.Response) iter.Seq[streamEvent] {
	return func(yield func(streamEvent) bool) {
		defer response.Body.Close()
		lines := bufio.NewScanner(impatientReader{response.Body})
		lines.Buffer(nil, maxLineBytes)
		var event streamEvent
		for lines.Scan() {
			if lines.Text() == "" {
				if event != (streamEvent{}) && !yield(event) {
					return
				}
				event = streamEvent{}
			}
			field, value, _ := strings.Cut(lines.Text(), ":")
			switch value = strings.TrimPrefix(value, " "); field {
			case "id":
				event.id = Cursor(value)
			case "event":
				event.name = value
			case "data":
				event.data += value + "\n"
			}
		}
	}
}

// impatientReader closes a connection on which a read has waited for maxSilence.
type impatientReader struct{ io.ReadCloser }

func (r impatientReader) Read(buffer []byte) (int, error) {
	timer := time.AfterFunc(maxSilence, func() { r.Close() })
	defer timer.Stop()
	return r.ReadCloser.Read(buffer)
}
