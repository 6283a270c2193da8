package api

import (
	"time"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

// catchUpHorizon is the time of the oldest change that a stream catches up on. Older history is for auditors.
var catchUpHorizon = func() time.Time { return time.Now().Add(-time.Hour) }

// maxUndatedLag is that limit as a count of events. It applies to events that are dated
// in the future, because a leader's clock ran ahead.
const maxUndatedLag = 100_000

// maxOldEventsSkipped bounds the search through old history for an event that a stream shows.
// Up to it, events that the stream does not show cause no reset, which would give them away.
const maxOldEventsSkipped = 10_000

// isHistory reports whether an event is too old for a stream that is open to anyone.
func isHistory(e *world.Event, newest world.Seq, horizon world.Time) bool {
	undated := e.Time > horizon.Add(time.Hour+time.Minute)
	return e.Time < horizon || undated && newest-e.Seq > maxUndatedLag
}

// A changeStream sends each change of one topic, in order and once.
type changeStream struct {
	*stream
	streamPlace
	topic topic
}

// streamChanges answers with the stream of a topic, from the cursor in the request.
func (c *call) streamChanges(of topic) (answer, error) {
	start, opening, err := c.streamStart()
	if err != nil {
		return answer{}, err
	}
	return streamAnswer(func(st *stream) error {
		m := changeStream{st, start, of}
		st.showsMap = showsMap(of)
		err := st.send(opening)
		for err == nil && st.open.Err() == nil {
			err = m.follow()
		}
		return err
	}), nil
}

// follow joins the feed, reads from the log what lies before that, and then
// sends what the feed queues, until the stream ends or falls behind.
func (m *changeStream) follow() error {
	feed := m.server.feed
	w, err := feed.join(m.topic)
	if err != nil {
		return err
	}
	defer feed.leave(w)
	if w.from < m.cursor {
		return errStoreLacks(m.cursor)
	}
	err = m.checkAllowed() // the feed drops its watchers when the map is hidden
	for err == nil && m.cursor < w.from {
		err = m.catchUp(w.from)
	}
	for err == nil {
		select {
		case group, watching := <-w.queue:
			if !watching {
				return nil
			}
			m.cursor, err = group.last, m.sendShare(group)
		case <-m.keepAliveDue:
			err = m.send(keepAlive)
		case <-m.open.Done():
			return nil
		}
	}
	return err
}

// sendShare sends what the caller may know of a group. If that is nothing, even the next keep-alive comes no later.
func (m *changeStream) sendShare(group *changeGroup) error {
	share := &group.eventGroup
	if len(group.restricted) > 0 {
		err := m.server.withStore(func(store *projections.Store) (err error) {
			share, err = group.shareOf(store, m.actor)
			return err
		})
		if err != nil || len(share.events) == 0 {
			return err
		}
	}
	return m.send(share)
}

// catchUp sends one group of changes from the history index. It does not hold the store while it writes.
func (m *changeStream) catchUp(upTo world.Seq) error {
	missed, tooOld := &changeGroup{}, false
	err := m.server.withStore(func(store *projections.Store) (err error) {
		tooOld, err = m.readMissed(store, upTo, missed)
		return err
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

// readMissed adds changes after the cursor to a group until that is full, unless they are too old for the caller.
func (m *changeStream) readMissed(store *projections.Store, upTo world.Seq, missed *changeGroup) (tooOld bool, _ error) {
	oldest, skipped := world.TimeOf(catchUpHorizon()), 0
	for logged, err := range searchAll(m.open, store, filtersOf(m.topic, store.Settings().Grid), m.cursor, upTo) {
		if err != nil {
			return false, err
		}
		in, err := m.formFor(store, logged)
		if err != nil {
			return false, err
		}
		if isHistory(logged, upTo, oldest) && !auditors.has(m.actor.Role) {
			skipped++
			if in != notShown || skipped > maxOldEventsSkipped {
				return true, nil
			}
		}
		if in == notShown {
			continue
		}
		rendered, err := renderChange(store, logged, in)
		if err != nil {
			return false, err
		}
		missed.add(rendered, logged.Seq, nil)
		if missed.full() {
			break
		}
	}
	return false, nil
}

// formFor returns the form in which this caller gets an event.
func (m *changeStream) formFor(store *projections.Store, e *world.Event) (form, error) {
	in := formOf(m.topic, e, store.Settings().Grid)
	only, err := insidersOf(store, e, in)
	if err != nil {
		return notShown, err
	}
	if included, err := only.include(store, m.actor); !included {
		return notShown, err
	}
	return in, nil
}
