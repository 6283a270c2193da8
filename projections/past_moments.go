package projections

import (
	"sort"
	"strconv"
	"strings"
	"time"

	"example.com/cadastre/eventlog/world"
)

// A Moment is a point in history: just after an event, or a time.
type Moment struct {
	Seq  world.Seq // 0 if it is a time
	Time world.Time
}

// ParseMoment reads an event's number, or an RFC 3339 time.
func ParseMoment(text string) (Moment, error) {
	if seq, err := strconv.ParseUint(text, 10, 63); err == nil && seq > 0 {
		return Moment{Seq: world.Seq(seq)}, nil
	}
	t, err := time.Parse(time.RFC3339, strings.ToUpper(text))
	if err != nil {
		return Moment{}, world.Reject(world.Invalid,
			"%.60q is neither an event's number, counted from 1, nor a time with its zone, such as 2030-05-17T09:30:00Z", text)
	}
	return Moment{Time: world.TimeOf(t)}, nil
}

// Includes reports whether the event had happened by then.
func (m Moment) Includes(e *world.Event) bool {
	if m.Seq != 0 {
		return e.Seq <= m.Seq
	}
	return e.Time <= m.Time
}

// SeqAt returns the last event that a moment includes. Log time never goes back, so it bisects the log.
func (s *Store) SeqAt(m Moment) (world.Seq, error) {
	if m.Seq != 0 {
		return m.Seq, nil
	}
	a := archive{&source{reader: s.db}}
	var probe world.Event
	count := sort.Search(int(s.Seq()), func(before int) bool {
		probe, _ = a.outline(a.record(world.Seq(before + 1)))
		return !m.Includes(&probe)
	})
	if count == 0 {
		a.fail(world.Reject(world.NotFound, "the world did not exist yet: its first event is of %s", probe.Time.UTC().Format(time.RFC3339Nano)))
	}
	return world.Seq(count), a.err
}
