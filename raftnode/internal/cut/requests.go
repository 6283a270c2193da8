package cut

import "example.com/cadastre/eventlog/world"

// A place says where the point between two events lies, with regard to a request.
type place int

const (
	outside place = iota
	inside
	unknown
)

// between tells whether two events in a row are of one request.
func between(e, next *world.Event) place {
	switch {
	case e.Continues:
		return inside
	case e.Format > 1 || next.Format > 1:
		return outside
	}
	return betweenInFirstFormat(e, next)
}

// betweenInFirstFormat has no mark to go by. There a request has several events only
// if it is a call, an erasure, a list from a server or an admin, or the leader's list of timers.
func betweenInFirstFormat(e, next *world.Event) place {
	_, ran := e.Change.(*world.BatchRan)
	switch {
	case e.Batch != "": // BatchRan is still to come
		return inside
	case e.Time != next.Time, e.Receipt != nil, standsAlone(e), standsAlone(next):
		return outside
	case endsTimer(e):
		if next.Batch != "" || endsTimer(next) {
			return unknown
		}
		return outside
	case ran, e.Actor != next.Actor, !e.Actor.Trusted(), next.Batch != "":
		return outside
	}
	return unknown
}

// standsAlone reports whether an event is always the only one of its request.
func standsAlone(e *world.Event) bool {
	switch change := e.Change.(type) {
	case *world.WorldCreated, *world.EpochStarted:
		return true
	case *world.BatchRan:
		return change.Timer == "" && change.Effects == 0
	}
	return false
}

func endsTimer(e *world.Event) bool {
	switch change := e.Change.(type) {
	case *world.BatchRan:
		return change.Timer != ""
	case *world.TimerFailed:
		return true
	}
	return false
}
