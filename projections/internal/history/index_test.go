package history

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble"
	"github.com/cockroachdb/pebble/vfs"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/database"
	"example.com/cadastre/projections/internal/rows"
)

// With these, a history of some hundred events has many runs and frames of each kind.
func init() { Spacing.Run, Spacing.TotalsFrame, Spacing.MapFrame, Spacing.CityFrame = 97, 16, 8, 3 }

// A testLog is a log in memory with no views.
type testLog struct {
	t   *testing.T
	db  *pebble.DB
	log *eventlog.Log
}

func newTestLog(t *testing.T) *testLog {
	l := &testLog{t: t}
	options := database.CommonOptions(database.Options{FS: vfs.NewMem()})
	var err error
	l.db, err = pebble.Open("log", options)
	l.check(err)
	t.Cleanup(func() { l.check(l.db.Close()) })
	l.log, err = eventlog.Open(l.db)
	l.check(err)
	l.add(&world.WorldCreated{Settings: world.DefaultSettings().JSON()}, world.Text{})
	return l
}

func (l *testLog) check(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l *testLog) add(change world.Change, text world.Text) {
	event := world.Event{Seq: l.log.Last() + 1, Actor: world.System, Change: change, Text: text}
	l.check(l.log.Append(l.db, event.Seal([32]byte{})))
}

func (l *testLog) placeAndEdit(plot world.Plot, name string, edits int) {
	l.add(&world.CityPlaced{Plot: plot}, world.Text{Name: name})
	for revision := range uint64(edits) {
		l.add(&world.CityEdited{Plot: plot, Revision: revision + 1}, world.Text{Data: `{"a":1}`})
	}
}

func (l *testLog) writer() *Writer { return NewWriter(l.db, l.db) }

func (l *testLog) indexAll() {
	for indexed := world.Seq(0); indexed < l.log.Last(); {
		var err error
		indexed, err = Extend(l.writer(), l.log.Last(), noTotalsAt)
		l.check(err)
	}
}

// noTotals are Totals that never change. Package projections tests what their frames hold.
type noTotals struct{}

func noTotalsAt(Reader, world.Seq) Totals { return noTotals{} }

func (noTotals) Fold(*world.Event) string { return "" }
func (noTotals) Row() []byte              { return []byte(rows.Marked) }
func (noTotals) Err() error               { return nil }

// nthPlot spreads cities over the first country of each region.
func nthPlot(n int, owner world.PlayerID) world.Plot {
	return world.Plot{Spot: world.Spot{{X: uint8(n % 10), Y: uint8(n / 10 % 10)}, {}, {X: uint8(n / 100 % 20), Y: uint8(n / 2000)}}, Owner: owner}
}

// A countingReader counts the events that are read one by one, and fails a scan of the log.
type countingReader struct {
	pebble.Reader
	events int
}

func (r *countingReader) Get(key []byte) ([]byte, io.Closer, error) {
	if key[0] == eventlog.Key(0)[0] {
		r.events++
	}
	return r.Reader.Get(key)
}

func (r *countingReader) NewIter(o *pebble.IterOptions) (*pebble.Iterator, error) {
	if o.LowerBound[0] == eventlog.Key(0)[0] {
		return nil, errors.New("the log is scanned")
	}
	return r.Reader.NewIter(o)
}

func TestAQueryReadsOnlyTheEventsThatItNeeds(t *testing.T) {
	l := newTestLog(t)
	for n := range 1000 {
		l.placeAndEdit(nthPlot(n, world.PlayerID(fmt.Sprint("p", n))), "town", 1)
	}
	busy := nthPlot(1000, "ada")
	l.placeAndEdit(busy, "capital", 2*entriesPerRow)
	l.indexAll()

	for name, test := range map[string]struct {
		most  int
		query func(Reader) int
	}{
		"a player":      {2, lookingUp(Filter{Player: "p500"})},
		"a city":        {2, lookingUp(Filter{Under: new(nthPlot(0, "").Spot.Key())})},
		"a type":        {1, lookingUp(Filter{Type: "world_created"})},
		"all three":     {1, lookingUp(Filter{Under: new(busy.Spot.Key().Up(world.LevelRegion)), Player: "ada", Type: "city_placed"})},
		"a city's past": {int(Spacing.CityFrame), func(r Reader) int { return len(r.CityAt(busy.Spot, l.log.Last()-2).Name) }},
		"a map's past":  {0, func(r Reader) int { return len(r.ShapeAt(world.Key{}, 1500).Cells) }},
	} {
		counted := &countingReader{Reader: l.db}
		r := NewReader(counted)
		if found := test.query(r); found == 0 || counted.events > test.most || r.Err() != nil {
			t.Errorf("%s: found %d by reading %d events, %v", name, found, counted.events, r.Err())
		}
	}
	r := l.writer().Reader
	for _, frames := range []string{nameAt(mapFramePrefix, world.Key{}), totalsFramePrefix} {
		if framed, _ := r.Newest(frames, 1500); framed < 1400 {
			t.Errorf("the last frame under %q before event 1500 is at %d", frames, framed)
		}
	}
}

func lookingUp(f Filter) func(Reader) int {
	return func(r Reader) int { return len(slices.Collect(r.lookUp(f, 0, never-1))) }
}

// A crash can leave a run's rows without its cursor. The repeat then ends elsewhere.
func TestARepeatedRunYieldsEachEventOnce(t *testing.T) {
	l := newTestLog(t)
	l.placeAndEdit(nthPlot(0, "ada"), "town", 60)
	for _, end := range []world.Seq{40, 17, 55} {
		l.check(l.db.Delete([]byte(indexedKey), nil))
		_, err := Extend(l.writer(), end, noTotalsAt)
		l.check(err)
	}
	l.indexAll()
	r, last := l.writer().Reader, l.log.Last()
	all := slices.Collect(r.Records(0, last))
	for after := range l.log.Last() {
		if found := slices.Collect(r.Search(Filter{Player: "ada"}, after, last, last)); !slices.Equal(found, all[max(after, 1):]) || r.Err() != nil {
			t.Fatalf("after %d come %d of the %d events, %v", after, len(found), len(all), r.Err())
		}
	}
}
