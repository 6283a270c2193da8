package history

import (
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/rows"
)

// Spacing trades the size of the index against the cost of a query. Any values
// give the same answers, and tests use small ones.
var Spacing = struct {
	Run         world.Seq // the most events that are indexed at once
	Scan        world.Seq // up to this many events are quicker to read than to look up
	TotalsFrame world.Seq // events between two frames of the totals
	TimedFrame  world.Seq // the same for the frames that are found by time, of which a series reads a thousand
	MapFrame    uint64    // changes of a map between two of its frames, on average
	CityFrame   uint64    // revisions of a city or a record between two of its frames
}{Run: 1 << 16, Scan: 512, TotalsFrame: 1024, TimedFrame: 32, MapFrame: 1024, CityFrame: 64}

// Totals are the views of the settings and the totals. The index keeps frames of
// their rows, and leaves it to the views to fold them.
type Totals interface {
	// Fold applies the next event. If that changes the settings, it returns their new row.
	Fold(*world.Event) (settings string)
	// Row returns the row of the totals.
	Row() []byte
	Err() error
}

// A run indexes a stretch of the log.
//
// Each event goes into the list of its type, and those of its players. A city's
// event goes into a list of each map above it: the shape list if it changes who
// holds the spot or what it is called, and the edit list if it revises the city.
// A city has an edit list but uses its country's shape list, so a placement
// costs no row of the city's own.
type run struct {
	*Writer
	lists  listWriter
	totals Totals
	due    []frameRequest
}

type frameRequest struct {
	key    world.Key
	record world.RecordID // in place of key, if it is set
	at     world.Seq
}

func (f frameRequest) rowKey() string {
	switch {
	case f.record != world.RecordID{}:
		return RecordFrameKey(f.record, f.at)
	case f.key.Level() == world.LevelCity:
		return CityFrameKey(f.key.Spot(), f.at)
	}
	return rows.SeqKey(nameAt(mapFramePrefix, f.key), f.at)
}

func newRun(w *Writer) run { return run{Writer: w, lists: listWriter{lists: map[string]*[]entry{}}} }

// Extend indexes one run of events towards target, and returns the last event that
// the index then covers. totalsAt gives the totals from which the run starts.
func Extend(w *Writer, target world.Seq, totalsAt func(Reader, world.Seq) Totals) (world.Seq, error) {
	r := newRun(w)
	from := r.Cursor(indexedKey)
	to := min(target, from+Spacing.Run)
	if to <= from {
		return from, r.Err()
	}
	r.totals = totalsAt(r.Reader, from)
	for record := range r.Records(from, to) {
		if event, ok := r.OpenWithoutText(record); ok {
			r.addToLists(&event)
			r.addToTotals(&event)
		}
	}
	r.Fail(r.totals.Err())
	r.lists.each(r.Put)
	for _, frame := range r.due {
		r.Flush() // A frame is made from the lists and from the frame before it.
		r.writeFrame(frame)
	}
	return to, r.Advance(indexedKey, to)
}

// playersOf returns the actor, the owner or player concerned, and the former owner or buddy.
func playersOf(e *world.Event) [3]world.PlayerID {
	about := e.Change.About()
	return [...]world.PlayerID{e.Actor.Player(), about.Player, about.Other}
}

// batchOf returns the batch whose run an event is, or that caused it.
func batchOf(e *world.Event) string {
	if ran, is := e.Change.(*world.BatchRan); is {
		return ran.Name
	}
	return e.Batch
}

func (r *run) addToLists(e *world.Event) {
	r.lists.addNamed(typeListPrefix, e.Change.Type(), e.Seq)
	players := playersOf(e)
	for i, player := range players {
		if i == 0 || player != players[0] {
			r.lists.addNamed(playerListPrefix, string(player), e.Seq)
		}
	}
	if e.Format > 1 {
		r.lists.addNamed(batchListPrefix, batchOf(e), e.Seq)
	}
	switch change := e.Change.(type) {
	case *world.RecordPut, *world.RecordEdited, *world.RecordDeleted:
		r.addRecord(change.About().Record, e)
	case *world.CityPlaced:
		r.addShape(change.Spot, e.Seq, spotFilled)
	case *world.CityRemoved:
		r.addShape(change.Spot, e.Seq, spotFreed)
	case *world.CityTransferred:
		r.addShape(change.Spot, e.Seq, spotTransferred)
	case *world.ACLChanged:
		r.addEdit(change.Spot, e.Seq, change.Revision)
	case *world.CityEdited:
		r.addEdit(change.Spot, e.Seq, change.Revision)
		if change.Renamed {
			r.addShape(change.Spot, e.Seq, spotRenamed)
		}
	}
}

func (r *run) addShape(spot world.Spot, seq world.Seq, change spotChange) {
	// A hash of the event's number picks the events that get a frame, which saves a counter for each map.
	const goldenRatio = 0x9e3779b97f4a7c15
	framed := (uint64(seq)*goldenRatio>>32)%Spacing.MapFrame == 0
	for level := range world.LevelCity {
		key := spot.Key().Up(level)
		r.lists.addUnder(shapeListPrefix, key, entry{seq, cellChangeOf(spot[level], change)})
		if framed {
			r.due = append(r.due, frameRequest{key: key, at: seq})
		}
	}
}

func (r *run) addEdit(spot world.Spot, seq world.Seq, revision uint64) {
	for level := range world.LevelCity + 1 {
		r.lists.addUnder(editListPrefix, spot.Key().Up(level), entry{seq: seq})
	}
	if revision%Spacing.CityFrame == 0 {
		r.due = append(r.due, frameRequest{key: spot.Key(), at: seq})
	}
}

func (r *run) addToTotals(e *world.Event) {
	if settings := r.totals.Fold(e); settings != "" {
		r.Put(rows.SeqKey(settingsFramePrefix, e.Seq), []byte(settings))
	}
	if e.Seq%Spacing.TotalsFrame == 0 {
		r.Put(rows.SeqKey(totalsFramePrefix, e.Seq), r.totals.Row())
	}
	if e.Seq%Spacing.TimedFrame == 0 {
		if row := r.totals.Row(); e.Seq%timedSpacing(len(row)) == 0 {
			r.Put(TimedFrameKey(e.Time, e.Seq), row)
		}
	}
}

func (r *run) writeFrame(frame frameRequest) {
	switch key, at := frame.key, frame.at; {
	case frame.record != world.RecordID{}:
		record := r.GameRecordAt(frame.record, at)
		r.Put(frame.rowKey(), world.Encode(nil, &record))
	case key.Level() == world.LevelCity:
		city := r.CityAt(key.Spot(), at)
		r.Put(frame.rowKey(), world.Encode(nil, &city))
	default:
		r.Put(frame.rowKey(), r.ShapeAt(key, at).row())
	}
}
