package projections

import "example.com/cadastre/eventlog/world"

// spacing trades the size of the index against the cost of a query. Any values
// give the same answers, and tests use small ones.
var spacing = struct {
	run         world.Seq // the most events that are indexed at once
	scan        world.Seq // so few events are quicker read than looked up
	totalsFrame world.Seq // events between two frames of the totals
	mapFrame    uint64    // changes of a map between two of its frames, on average
	cityFrame   uint64    // revisions of a city between two of its frames
}{run: 1 << 16, scan: 512, totalsFrame: 1024, mapFrame: 1024, cityFrame: 64}

// A run indexes a stretch of the log.
//
// Each event goes into the list of its type, and those of its players. A city's
// event goes into a list of each map above it: the shape list if it changes who
// holds the spot or what it is called, and the edit list if it revises the city.
// A city has an edit list but shares its country's shape list, so a placement
// costs no row of the city's own.
type run struct {
	*scribe
	lists  listWriter
	totals *State
	due    []frameRequest
}

type frameRequest struct {
	key world.Key
	at  world.Seq
}

// indexRun takes the index some way towards target, and returns where it then stands.
func (s *Store) indexRun(target world.Seq) (world.Seq, error) {
	r := run{scribe: s.newScribe(), lists: listWriter{lists: map[string]*[]posting{}}}
	from := r.cursor(indexedKey)
	to := min(target, from+spacing.run)
	if to <= from {
		return from, r.err
	}
	r.totals = r.totalsAt(from)
	for record := range r.records(from, to) {
		if event, ok := r.outline(record); ok {
			r.addToLists(&event)
			r.addToTotals(&event)
		}
	}
	r.fail(r.totals.Err())
	r.lists.write(r.scribe)
	for _, frame := range r.due {
		r.flush() // A frame is made from the lists and from the frame before it.
		r.writeFrame(frame.key, frame.at)
	}
	return to, r.advance(indexedKey, to)
}

// playersOf returns the actor, the owner or player concerned, and the former owner or buddy.
func playersOf(e *world.Event) [3]world.PlayerID {
	about := e.Change.About()
	return [...]world.PlayerID{e.Actor.Player(), about.Player, about.Other}
}

func (r *run) addToLists(e *world.Event) {
	r.lists.addNamed(typeListPrefix, e.Change.Type(), e.Seq)
	for _, player := range playersOf(e) {
		r.lists.addNamed(playerListPrefix, string(player), e.Seq)
	}
	switch change := e.Change.(type) {
	case *world.CityPlaced:
		r.addShape(change.Spot, e.Seq, spotFilled)
	case *world.CityRemoved:
		r.addShape(change.Spot, e.Seq, spotFreed)
	case *world.CityTransferred:
		r.addShape(change.Spot, e.Seq, spotPassed)
	case *world.ACLChanged:
		r.addEdit(change.Spot, e.Seq, change.Revision)
	case *world.CityEdited:
		if r.addEdit(change.Spot, e.Seq, change.Revision); change.Renamed {
			r.addShape(change.Spot, e.Seq, spotRenamed)
		}
	}
}

func (r *run) addShape(spot world.Spot, seq world.Seq, change spotChange) {
	// Drawing lots by the event's number spares a counter for each map.
	const goldenRatio = 0x9e3779b97f4a7c15
	framed := (uint64(seq)*goldenRatio>>32)%spacing.mapFrame == 0
	for level := range world.LevelCity {
		key := spot.Key().Up(level)
		if r.lists.addUnder(shapeListPrefix, key, posting{seq, markOf(spot[level], change)}); framed {
			r.due = append(r.due, frameRequest{key, seq})
		}
	}
}

func (r *run) addEdit(spot world.Spot, seq world.Seq, revision uint64) {
	for level := range world.LevelCity + 1 {
		r.lists.addUnder(editListPrefix, spot.Key().Up(level), posting{seq: seq})
	}
	if revision%spacing.cityFrame == 0 {
		r.due = append(r.due, frameRequest{spot.Key(), seq})
	}
}

func (r *run) addToTotals(e *world.Event) {
	if r.totals.foldTotalsAlone(e); r.totals.version == e.Seq {
		r.put(frameKey(settingsFramePrefix, e.Seq), []byte(r.totals.get(settingsKey)))
	}
	if e.Seq%spacing.totalsFrame == 0 {
		r.put(frameKey(totalsFramePrefix, e.Seq), r.totals.totals())
	}
}

func (r *run) writeFrame(key world.Key, at world.Seq) {
	if key.Level() == world.LevelCity {
		city := r.cityAt(key.Spot(), at)
		r.put(frameKey(cityFrames(key.Spot()), at), world.Encode(nil, &city))
	} else {
		r.put(frameKey(levelled(mapFramePrefix, key), at), r.shapeAt(key, at).row())
	}
}
