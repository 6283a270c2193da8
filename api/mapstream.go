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

// catchUpHorizon is the time of the oldest change that a stream catches up on. Older history is for auditors.
var catchUpHorizon = func() time.Time { return time.Now().Add(-time.Hour) }

// maxUndatedLag is that limit as a count of events. It applies to events that are dated
// in the future, because a leader's clock ran ahead.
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

var _ = addRoute(get, "/v1/maps/:key/stream", watchers, summaryRead.andRefusing(spans).honouring("after Last-Event-ID ticket"), streamMap)

func streamMap(c *call) (answer, error) {
	key, err := c.mapKey()
	if err != nil {
		return answer{}, err
	}
	m := mapStream{key: key, epoch: c.store.World().Epoch, cursor: c.store.Seq()}
	epoch, cursor, err := parseCursor(cmp.Or(c.header("Last-Event-Id"), c.query("after")), m.epoch, m.cursor)
	if err != nil {
		return answer{}, err
	}
	if epoch == m.epoch {
		// The cursor may come from a node that is ahead of this one.
		caughtUp, err := c.server.node.Store(c.ctx, raftnode.Freshness{MinSeq: cursor})
		if err != nil {
			return answer{}, err
		}
		caughtUp.Release()
		m.cursor = cursor
	}
	c.setSeq(m.cursor)
	// This gives a reader who drops before the first change a place to resume from.
	opening := groupOf(event{id: eventID(m.epoch, m.cursor)})
	if epoch != m.epoch {
		opening = m.reset(m.cursor, "the world has been restored since that event")
	}
	return streamAnswer(func(st *stream) error {
		m.stream = st
		err := st.send(opening)
		for err == nil && st.open.Err() == nil {
			err = m.follow()
		}
		return err
	}), nil
}

func eventID(epoch string, seq world.Seq) string {
	return epoch + "-" + strconv.FormatUint(uint64(seq), 10)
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
// sends what the feed queues, until the stream ends or falls behind.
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
		case group, watching := <-w.queue:
			if !watching {
				return nil
			}
			m.cursor, err = group.last, m.send(&group.eventGroup)
		case <-m.keepAliveDue.C:
			err = m.send(keepAlive)
		case <-m.open.Done():
			return nil
		}
	}
	return err
}

// catchUp sends one group of changes from the history index. It does not hold the store while it writes.
func (m *mapStream) catchUp(upTo world.Seq) error {
	missed, tooOld := &changeGroup{}, false
	oldest := world.TimeOf(catchUpHorizon())
	err := m.server.withStore(func(store *projections.Store) error {
		for record, err := range store.Events(m.open, projections.Filter{Under: &m.key}, m.cursor, upTo) {
			if err != nil {
				return err
			}
			logged, err := record.Open()
			if err != nil {
				return err
			}
			tooOld = isHistory(&logged, upTo, oldest) && !auditors.has(m.actor.Role)
			if tooOld {
				break
			}
			change, err := renderChange(m.epoch, &logged)
			if err != nil {
				return err
			}
			missed.add(change, logged.Seq)
			if missed.full() {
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
	case missed.full():
		m.cursor = missed.last
	default:
		m.cursor = upTo
	}
	if len(missed.events) == 0 {
		return nil
	}
	return m.send(&missed.eventGroup)
}

// reset moves the cursor, and returns the event that tells the reader to read the map again.
func (m *mapStream) reset(at world.Seq, why string) *eventGroup {
	m.cursor = at
	return groupOf(event{id: eventID(m.epoch, at), name: "reset", data: fmt.Appendf(nil, `{"seq":%d,"detail":"%s"}`, at, why)})
}

// renderChange returns what anyone may see of an event of a city. It lists what
// it shows, so that a field added to events stays out of streams.
func renderChange(epoch string, e *world.Event) (event, error) {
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
	return event{id: eventID(epoch, e.Seq), data: data}, err
}
