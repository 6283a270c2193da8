package api

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode"
)

// catchUpHorizon keeps a stream from being a way into history, which is for auditors.
var catchUpHorizon = func() time.Time { return time.Now().Add(-time.Hour) }

// maxUndatedLag stands in for that hour where a leader's clock ran ahead, and left events whose time tells nothing.
const maxUndatedLag = 100_000

// isHistory reports whether an event is too old for a stream that is open to anyone.
func isHistory(e *world.Event, newest world.Seq, horizon world.Time) bool {
	undated := e.Time > horizon.Add(time.Hour+time.Minute)
	return e.Time < horizon || undated && newest-e.Seq > maxUndatedLag
}

// A mapStream sends each change under one key, in order and once.
type mapStream struct {
	*stream
	key    world.Key
	epoch  string
	cursor world.Seq // all up to it has been sent
}

func (s *Server) streamMap(c *call) error {
	key, err := c.mapKey()
	if err != nil {
		return err
	}
	m := mapStream{key: key, epoch: c.store.World().Epoch, cursor: c.store.Seq()}
	epoch, cursor, err := parseCursor(cmp.Or(c.header("Last-Event-Id"), c.query("after")), m.epoch, m.cursor)
	if err != nil {
		return err
	}
	if epoch == m.epoch {
		// The cursor may come from a node that is ahead of this one.
		caughtUp, err := s.node.Store(c.context(), raftnode.Freshness{MinSeq: cursor})
		if err != nil {
			return err
		}
		caughtUp.Release()
		m.cursor = cursor
	}
	c.setSeq(m.cursor)
	// An id with no data is no event, but gives a reader who drops before the first one a place to resume from.
	opening := fmt.Appendf(nil, "id: %s-%d\n\n", m.epoch, m.cursor)
	if epoch != m.epoch {
		opening = m.reset(m.cursor, "the world has been restored since that event")
	}
	return s.serveStream(c, opening, func(st *stream) (err error) {
		m.stream = st
		for err == nil && st.open.Err() == nil {
			err = m.follow()
		}
		return err
	})
}

// parseCursor reads an event's id, EPOCH-SEQ, or a bare number. With neither, a stream starts now.
func parseCursor(text, epoch string, now world.Seq) (string, world.Seq, error) {
	if text == "" {
		return epoch, now, nil
	}
	digits := text
	if given, rest, isID := strings.Cut(text, "-"); isID {
		epoch, digits = given, rest
	}
	seq, err := strconv.ParseUint(digits, 10, 63)
	if err != nil || epoch == "" {
		return "", 0, world.Reject(world.Invalid, "the cursor %.60q is neither an event's number nor the id of one in a stream", text)
	}
	return epoch, world.Seq(seq), nil
}

// follow joins the feed, reads from the log what lies before that, and then
// sends what the feed hands out, until the stream ends or falls behind.
func (m *mapStream) follow() error {
	feed := m.server.feed
	w, err := feed.join(m.key)
	if err != nil {
		return err
	}
	defer feed.leave(w)
	if w.from < m.cursor {
		return world.Reject(world.Unavailable, "this node's store was replaced by one that lacks event %d", m.cursor)
	}
	for err == nil && m.cursor < w.from {
		err = m.catchUp(w.from)
	}
	for err == nil {
		select {
		case p, watching := <-w.parcels:
			if !watching {
				return nil
			}
			m.cursor, err = p.last, m.send(p.events)
		case <-m.quiet.C:
			err = m.send(keepAlive)
		case <-m.open.Done():
			return nil
		}
	}
	return err
}

// catchUp sends one parcel from the history index. It does not hold the store while it writes.
func (m *mapStream) catchUp(upTo world.Seq) error {
	missed, tooOld := parcel{last: upTo}, false
	oldest := world.TimeOf(catchUpHorizon())
	err := m.server.withStore(func(store *projections.Store) error {
		for record, err := range store.Events(m.open, projections.Filter{Under: &m.key}, m.cursor, upTo) {
			if err != nil {
				return err
			}
			event, err := record.Open()
			if err != nil {
				return err
			}
			if tooOld = isHistory(&event, upTo, oldest) && !auditors.has(m.actor.Role); tooOld {
				break
			}
			if missed.events, err = appendChange(missed.events, m.epoch, &event); err != nil {
				return err
			}
			if len(missed.events) >= parcelBytes {
				missed.last = event.Seq
				break
			}
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case tooOld:
		return m.send(m.reset(upTo, "changes that are more than an hour old were missed"))
	}
	if m.cursor = missed.last; missed.events == nil {
		return nil
	}
	return m.send(missed.events)
}

// reset goes on from the given event, and returns what tells the reader to read the map again.
func (m *mapStream) reset(at world.Seq, why string) []byte {
	m.cursor = at
	return fmt.Appendf(nil, "event: reset\nid: %s-%d\ndata: {\"seq\":%[2]d,\"detail\":\"%s\"}\n\n", m.epoch, at, why)
}

// appendChange appends what anyone may see of an event of a city. It lists what
// it shows, so that a field added to events stays out of streams.
func appendChange(b []byte, epoch string, e *world.Event) ([]byte, error) {
	about := e.Change.About()
	change := struct {
		Seq    world.Seq       `json:"seq"`
		Time   world.Time      `json:"time"`
		Type   string          `json:"type"`
		Key    world.Key       `json:"key"`
		Owner  world.PlayerID  `json:"owner"`
		From   *world.PlayerID `json:"from,omitzero"`
		Name   any             `json:"name,omitzero"`
		Data   world.JSON      `json:"data,omitzero"`
		Erased bool            `json:"erased,omitzero"`
	}{Seq: e.Seq, Time: e.Time, Type: e.Change.Type(), Key: about.City, Owner: about.Player, Data: e.Text.Data, Erased: e.Erased}
	if e.Text.Name != "" {
		change.Name = e.Text.Name
	}
	switch e.Change.(type) {
	case *world.CityTransferred:
		change.From, change.Data = &about.Other, change.Data.OrEmpty()
	case *world.CityPlaced:
		change.Data = change.Data.OrEmpty()
	}
	if e.Erased {
		change.Name, change.Data = world.Null, world.Null
	}
	data, err := json.Marshal(&change)
	return fmt.Appendf(b, "id: %s-%d\ndata: %s\n\n", epoch, e.Seq, data), err
}
