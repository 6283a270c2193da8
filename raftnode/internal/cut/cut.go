// Package cut finds where a restore to an earlier moment stops, and what the history
// holds past that point which must not be undone. It is given events in order, and
// knows neither where they come from nor where they go.
package cut

import (
	"fmt"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

// A Cut is the end of the last whole request that a moment includes.
type Cut struct {
	Last world.Event // the last event to keep
	End  world.Seq   // the source's last event
	// Unsure means that a later request may end by the moment too, but the first format does not show it.
	Unsure bool
	Later  Later
}

// A Finder finds a Cut in one pass. Its memory grows with Later, not with the events.
type Finder struct {
	until       projections.Moment
	cut         Cut
	first, last world.Event
}

// NewFinder returns a Finder that has seen no event.
func NewFinder(until projections.Moment) *Finder { return &Finder{until: until} }

// Add takes the source's next event.
func (f *Finder) Add(e *world.Event) {
	if f.last.Seq == 0 {
		f.first = *e
	} else {
		f.consider(between(&f.last, e))
	}
	f.cut.Later.add(e)
	f.last = *e
}

// consider moves the cut to just after the last event, if it may lie there.
func (f *Finder) consider(after place) {
	switch {
	case !f.until.Includes(&f.last):
	case after == outside:
		f.cut = Cut{Last: f.last}
	case after == unknown:
		f.cut.Unsure = true
	}
}

// Finish returns the cut, once the source's last event has been added. It refuses a
// moment that lies outside the source.
func (f *Finder) Finish() (Cut, error) {
	if f.last.Continues {
		f.consider(inside)
	} else {
		f.consider(outside)
	}
	f.cut.End = f.last.Seq
	switch {
	case f.until.Seq > f.last.Seq, f.until.Seq == 0 && f.until.Time > f.last.Time:
		return Cut{}, fmt.Errorf("%s is past the end of the history, which is %s", name(f.until), describe(&f.last))
	case f.cut.Last.Seq == 0:
		return Cut{}, fmt.Errorf("%s is before the start of the history, which is %s", name(f.until), describe(&f.first))
	}
	return f.cut, nil
}

func name(m projections.Moment) string {
	if m.Seq != 0 {
		return fmt.Sprint("event ", m.Seq)
	}
	text, _ := m.Time.MarshalText() // it cannot fail
	return string(text)
}

func describe(e *world.Event) string {
	return fmt.Sprintf("event %d, of %s", e.Seq, name(projections.Moment{Time: e.Time}))
}
