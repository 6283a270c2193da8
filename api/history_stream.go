package api

import "example.com/cadastre/projections"

var _ = addRoute(get, "/v1/events/stream", audience{roles: auditors.roles, streams: true},
	historyRead.honouring(eventFilters+" "+resuming).andRefusing("fields").advising("owner", "use player"), streamEvents)

func streamEvents(c *call) (answer, error) {
	filter, err := c.eventFilter()
	if err != nil {
		return answer{}, err
	}
	start, opening, err := c.streamStart()
	if err != nil {
		return answer{}, err
	}
	return streamAnswer(func(st *stream) error {
		h := historyStream{st, start, filter}
		err := st.send(opening)
		for err == nil && st.open.Err() == nil {
			err = h.step()
		}
		return err
	}), nil
}

// A historyStream sends each event that a filter picks, whole, in order and once.
// It reads the log by itself and not through the feed, so that each group is
// read just before it is sent, without the text that has been erased by then.
type historyStream struct {
	*stream
	streamPlace
	filter projections.Filter
}

// step sends one group of events and, if those were the newest, waits for a commit.
// It does not hold the store while it writes.
func (h *historyStream) step() error {
	committed, group := h.server.node.Changed(), &changeGroup{}
	err := h.server.withStore(func(store *projections.Store) error { return h.read(store, group) })
	if err == nil && len(group.events) > 0 {
		err = h.send(&group.eventGroup)
	}
	if err != nil || group.full() {
		return err
	}
	select {
	case <-committed:
	case <-h.open.Done():
	case <-h.keepAliveDue:
		return h.send(keepAlive)
	}
	return nil
}

// read adds the events after the cursor to a group until that is full, and moves the cursor past them.
func (h *historyStream) read(store *projections.Store, group *changeGroup) error {
	newest := store.Seq()
	if newest < h.cursor || store.World().Epoch != h.epoch {
		return errStoreLacks(h.cursor)
	}
	for record, err := range store.Events(h.open, h.filter, h.cursor, newest) {
		if err != nil {
			return err
		}
		data, seq, err := appendEvent(nil, record)
		if err != nil {
			return err
		}
		group.add(event{id: eventID(h.epoch, seq), data: data}, seq, nil)
		if group.full() {
			h.cursor = seq
			return nil
		}
	}
	h.cursor = newest
	return nil
}
