package history

import (
	"math"
	"sort"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/rows"
)

// TimedFrameKey sorts as the events do, since log time never goes back.
func TimedFrameKey(time world.Time, seq world.Seq) string {
	return rows.SeqKey(timedFramePrefix+rows.Ordered(uint64(time^math.MinInt64)), seq)
}

// timedSpacing returns the events between two timed frames of a size. Large ones, of
// a world with many stats, lie further apart, so that they add at most 16 bytes to an event.
func timedSpacing(frameBytes int) world.Seq { return Spacing.TimedFrame * world.Seq(1+frameBytes/512) }

// A Timeline takes the totals forwards from one time to another. It jumps to the last
// timed frame before each, and folds the few events from there.
type Timeline struct {
	reader  Reader
	frames  *pebble.Iterator
	restore func(row string)
	fold    func(*world.Event)

	at, upTo world.Seq  // the last event that the totals include, and that they may
	nextTime world.Time // no event after at is earlier
}

// Timeline returns one that stands before event 1, and never passes upTo. It calls restore with
// the row of a frame to which it jumps, and fold with each event after that. The caller closes it.
func (r Reader) Timeline(upTo world.Seq, restore func(row string), fold func(*world.Event)) *Timeline {
	frames, err := r.DB.NewIter(&pebble.IterOptions{LowerBound: []byte(timedFramePrefix), UpperBound: []byte(rows.PastPrefix(timedFramePrefix))})
	r.Fail(err)
	return &Timeline{reader: r, frames: frames, restore: restore, fold: fold, upTo: upTo, nextTime: math.MinInt64}
}

// Close gives any error to the Reader.
func (t *Timeline) Close() {
	if t.frames != nil {
		t.reader.Fail(t.frames.Close())
	}
}

// MoveTo makes the totals include every event up to and with a time.
func (t *Timeline) MoveTo(time world.Time) {
	if time < t.nextTime || t.at == t.upTo || t.reader.Err() != nil {
		return
	}
	framed, row := t.frameUpTo(time)
	t.jump(framed, row)
	if t.foldUpTo(time, t.at+timedSpacing(len(row))) {
		return
	}
	// There is no timed frame here: the index has not come this far, or the first release made it.
	later := sort.Search(int(t.upTo-t.at), func(passed int) bool {
		event, ok := t.reader.OpenWithoutText(t.reader.Record(t.at + world.Seq(passed) + 1))
		return !ok || event.Time > time
	})
	t.jump(t.reader.TotalsFrame(t.at + world.Seq(later)))
	t.foldUpTo(time, t.upTo)
}

func (t *Timeline) frameUpTo(time world.Time) (framed world.Seq, row string) {
	if t.frames.SeekLT([]byte(TimedFrameKey(time, never))) {
		framed, row = SeqOf(string(t.frames.Key())), string(t.frames.Value())
	}
	err := t.frames.Error()
	if r := t.reader; err == nil && r.archived > 0 && framed <= r.archived {
		framed, row, err = r.older.ArchivedTimedFrame(time, r.archived)
	}
	t.reader.Fail(err)
	return framed, row
}

func (t *Timeline) jump(framed world.Seq, row string) {
	if framed > t.at && framed <= t.upTo {
		t.at = framed
		t.restore(row)
	}
}

// foldUpTo folds the events up to a time, but none after last. It reports whether those were all.
func (t *Timeline) foldUpTo(time world.Time, last world.Seq) (all bool) {
	for record := range t.reader.Records(t.at, min(last, t.upTo)) {
		event, ok := t.reader.OpenWithoutText(record)
		if t.nextTime = event.Time; !ok || event.Time > time {
			return true
		}
		t.fold(&event)
		t.at++
	}
	return t.at == t.upTo || t.reader.Err() != nil
}
