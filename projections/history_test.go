package projections

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble"
	"github.com/cockroachdb/pebble/vfs"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/world"
)

// With these, a history of some hundred events has many runs and frames of each kind.
func init() {
	spacing.run, spacing.scan, spacing.totalsFrame, spacing.mapFrame, spacing.cityFrame = 97, 5, 16, 8, 3
}

// A chronicle is a Store in memory, to which a test writes events of its own making.
type chronicle struct {
	*Store
	t  *testing.T
	fs vfs.FS
}

func newChronicle(t *testing.T) *chronicle {
	c := &chronicle{t: t, fs: vfs.NewMem()}
	c.reopen()
	t.Cleanup(func() { c.check(c.Close()) })
	c.record(&world.WorldCreated{Identity: world.Identity{ID: "w", Epoch: "e"}, Settings: world.DefaultSettings().JSON()}, world.Text{})
	return c
}

func (c *chronicle) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *chronicle) reopen() {
	c.t.Helper()
	if c.Store != nil {
		c.check(c.Close())
	}
	store, err := Open("store", Options{FS: c.fs, Logger: slog.New(slog.DiscardHandler)})
	c.check(err)
	c.Store = store
}

func (c *chronicle) stage(change world.Change, text world.Text) world.Seq {
	state := c.writer.State()
	event := world.Event{Seq: state.Seq() + 1, Time: world.Time(state.Seq() / 3 * 1000), Actor: world.System, Change: change, Text: text}
	state.Fold(&event)
	c.writer.Append([]world.Event{event}, [32]byte{})
	return event.Seq
}

func (c *chronicle) record(change world.Change, text world.Text) world.Seq {
	c.t.Helper()
	seq := c.stage(change, text)
	c.check(c.writer.Commit([]byte("position")))
	return seq
}

// nthPlot spreads cities over the first country of each region.
func nthPlot(n int, owner world.PlayerID) world.Plot {
	return world.Plot{Spot: world.Spot{{X: uint8(n % 10), Y: uint8(n / 10 % 10)}, {}, {X: uint8(n / 100 % 20), Y: uint8(n / 2000)}}, Owner: owner}
}

// settle places a city and edits it, and puts the word in all its text.
func (c *chronicle) settle(plot world.Plot, word string, edits int) {
	data := world.JSON(`{"a":"` + word + `"}`)
	c.stage(&world.CityPlaced{Plot: plot}, world.Text{Name: word, Private: data})
	for revision := range uint64(edits) {
		c.stage(&world.CityEdited{Plot: plot, Revision: revision + 1}, world.Text{Data: data})
	}
	c.check(c.writer.Commit([]byte("position")))
}

func (c *chronicle) erase(plot world.Plot) {
	c.stage(&world.CityRemoved{Plot: plot}, world.Text{})
	c.record(&world.PlayerErased{Person: world.Person{Player: plot.Owner}}, world.Text{})
}

func (c *chronicle) collect(records iter.Seq2[world.Record, error]) (all []world.Record) {
	c.t.Helper()
	for record, err := range records {
		c.check(err)
		all = append(all, record)
	}
	return all
}

func (c *chronicle) digest() (digest string) {
	c.check(c.Read(func(v *View) error { digest = v.Digest(); return nil }))
	return digest
}

func mentions(records []world.Record, word string) (count int) {
	for _, record := range records {
		if strings.Contains(record.Text, word) {
			count++
		}
	}
	return count
}

func TestErasedTextIsWithheldBeforeItIsScrubbed(t *testing.T) {
	c := newChronicle(t)
	c.history.stop()
	c.settle(nthPlot(0, "ada"), "before", 2)
	c.settle(nthPlot(1, "bo"), "bystander", 0)
	c.erase(nthPlot(0, "ada"))
	c.settle(nthPlot(0, "ada"), "afterwards", 0)

	if mentions(c.collect(eventlog.Scan(c.db, 0)), "before") != 3 {
		t.Fatal("the text was scrubbed, so this test shows nothing")
	}
	withheld := c.collect(c.Events(t.Context(), Filter{}, 0, never))
	if mentions(withheld, "before") != 0 || mentions(withheld, "bystander") != 1 || mentions(withheld, "afterwards") != 1 {
		t.Errorf("the events are %q", withheld)
	}
	c.reopen()
	c.check(c.awaitHistory(t.Context()))
	if scrubbed := c.collect(eventlog.Scan(c.db, 0)); !slices.Equal(scrubbed, withheld) {
		t.Errorf("the scrubbed log is %q", scrubbed)
	}
}

func TestAViewKeepsTextThatALaterErasureTakes(t *testing.T) {
	c := newChronicle(t)
	c.settle(nthPlot(0, "ada"), "kept", 1)
	c.check(c.Read(func(v *View) error {
		c.erase(nthPlot(0, "ada"))
		c.check(c.awaitHistory(t.Context()))
		if records := c.collect(v.Records(t.Context())); len(records) != 3 || mentions(records, "kept") != 2 {
			t.Errorf("the view's log is %q", records)
		}
		return nil
	}))
}

// filesWith returns the files that hold a word. It must be random, as compression would hide a repetitive one.
func (c *chronicle) filesWith(word string) (names []string) {
	all, err := c.fs.List("store")
	c.check(err)
	for _, name := range all {
		file, err := c.fs.Open("store/" + name)
		if err != nil {
			continue // compacted away meanwhile
		}
		content, err := io.ReadAll(file)
		if c.check(errors.Join(err, file.Close())); bytes.Contains(content, []byte(word)) {
			names = append(names, name)
		}
	}
	return names
}

func TestErasedTextLeavesTheFiles(t *testing.T) {
	for _, reading := range []bool{false, true} {
		c, secret, kept := newChronicle(t), rand.Text(), rand.Text()
		c.settle(nthPlot(0, "ada"), secret, 7)
		c.settle(nthPlot(1, "bo"), kept, 7)
		timer := world.Timer{ID: "t", Batch: "b", Player: "ada"}
		c.record(&world.TimerSet{Timer: timer}, world.Text{Args: world.JSON(`"` + secret + `"`)})
		failed := world.Timer{ID: "u", Batch: "b", Player: "ada"}
		c.record(&world.TimerSet{Timer: failed}, world.Text{Args: world.JSON(`"` + secret + `"`)})
		c.record(&world.TimerFailed{Timer: failed, Code: world.BatchFailed, Kept: true}, world.Text{})
		c.check(c.awaitHistory(t.Context()))
		c.check(c.db.Compact([]byte{0}, []byte{0xff}, false))
		if len(c.filesWith(secret)) == 0 {
			t.Fatal("the text cannot be seen in the files, so this test shows nothing")
		}
		erase := func(*View) error {
			c.record(&world.ErasureBegan{Person: world.Person{Player: "ada"}}, world.Text{})
			c.record(&world.TimerCancelled{Timer: timer}, world.Text{})
			c.record(&world.TimerCancelled{Timer: failed}, world.Text{})
			c.erase(nthPlot(0, "ada"))
			return c.awaitHistory(t.Context())
		}
		purged := make(chan error, 1)
		if reading {
			// A long backup has Pebble carry the old rows down to its last level, beside the new.
			c.check(c.Read(func(v *View) error {
				err := errors.Join(erase(v), c.db.Compact([]byte{0}, []byte{0xff}, false))
				go func() { purged <- c.purge(t.Context()) }()
				return err
			}))
		} else {
			purged <- errors.Join(erase(nil), c.purge(t.Context()))
		}
		c.check(<-purged)
		// Pebble deletes the replaced files in the background.
		for deadline := time.Now().Add(30 * time.Second); len(c.filesWith(secret)) > 0 && time.Now().Before(deadline); {
			time.Sleep(time.Millisecond)
		}
		if left := c.filesWith(secret); len(left) > 0 || len(c.filesWith(kept)) == 0 {
			t.Errorf("reading %t: the erased text is in %q, and the other in %q", reading, left, c.filesWith(kept))
		}
	}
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
	c := newChronicle(t)
	for n := range 1000 {
		c.settle(nthPlot(n, world.PlayerID(fmt.Sprint("p", n))), "town", 1)
	}
	busy := nthPlot(1000, "ada")
	c.settle(busy, "capital", 2*postingsPerRow)
	c.check(c.awaitHistory(t.Context()))

	for name, test := range map[string]struct {
		most  int
		query func(archive) int
	}{
		"a player":      {2, lookingUp(Filter{Player: "p500"})},
		"a city":        {2, lookingUp(Filter{Under: new(nthPlot(0, "").Spot.Key())})},
		"a type":        {1, lookingUp(Filter{Type: "world_created"})},
		"all three":     {1, lookingUp(Filter{new(busy.Spot.Key().Up(world.LevelRegion)), "ada", "city_placed"})},
		"a city's past": {int(spacing.cityFrame), func(a archive) int { return len(a.cityAt(busy.Spot, c.Seq()-2).Name) }},
		"a map's past":  {0, func(a archive) int { return len(a.shapeAt(world.Key{}, 1500).cells) }},
	} {
		counted := &countingReader{Reader: c.db}
		a := archive{&source{reader: counted}}
		if found := test.query(a); found == 0 || counted.events > test.most || a.err != nil {
			t.Errorf("%s: found %d by reading %d events, %v", name, found, counted.events, a.err)
		}
	}
	a := archive{&source{reader: c.db}}
	for _, frames := range []string{levelled(mapFramePrefix, world.Key{}), totalsFramePrefix} {
		if framed, _ := a.frame(frames, 1500); framed < 1400 {
			t.Errorf("the last frame under %q before event 1500 is at %d", frames, framed)
		}
	}
}

func lookingUp(f Filter) func(archive) int {
	return func(a archive) int { return len(slices.Collect(a.lookUp(f, 0, never-1))) }
}

// A crash can leave a run's rows without its cursor. The repeat then ends elsewhere.
func TestARepeatedRunYieldsEachEventOnce(t *testing.T) {
	c := newChronicle(t)
	c.history.stop()
	c.settle(nthPlot(0, "ada"), "town", 60)
	for _, end := range []world.Seq{40, 17, 55} {
		c.check(c.db.Delete([]byte(indexedKey), nil))
		_, err := c.indexRun(end)
		c.check(err)
	}
	c.reopen()
	c.check(c.awaitHistory(t.Context()))
	all := c.collect(eventlog.Scan(c.db, 0))
	for after := range c.Seq() {
		if found := c.collect(c.Events(t.Context(), Filter{Player: "ada"}, after, never)); !slices.Equal(found, all[max(after, 1):]) {
			t.Fatalf("after %d come %d of the %d events", after, len(found), len(all))
		}
	}
}

func TestTheIndexReportsDamageAndRecovers(t *testing.T) {
	c := newChronicle(t)
	c.history.stop()
	c.settle(nthPlot(0, "ada"), "town", 20)
	row := (&source{reader: c.db}).read(string(eventlog.Key(9)))
	c.check(c.db.Set(eventlog.Key(9), []byte{1, 0xff}, nil))
	c.history = startHistory(c.Store)
	if err := c.awaitHistory(t.Context()); err == nil || c.HistorySeq() >= 9 {
		t.Fatalf("the index is at %d, past a damaged event: %v", c.HistorySeq(), err)
	}
	c.check(c.db.Set(eventlog.Key(9), []byte(row), nil))
	_ = c.awaitHistory(t.Context()) // It may get the error of an attempt that was under way.
	c.check(c.awaitHistory(t.Context()))
}

func TestAWaitForTheIndexEndsWithItsContext(t *testing.T) {
	c := newChronicle(t)
	c.history.stop()
	c.settle(nthPlot(0, "ada"), "town", 20)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := c.StatsAt(ctx, 20); !errors.Is(err, context.Canceled) {
		t.Errorf("the stats give %v", err)
	}
}

func TestAMomentIsTheLastEventByThen(t *testing.T) {
	c := newChronicle(t)
	c.settle(nthPlot(0, "ada"), "town", 6) // Three events to a second, eight in all.
	for text, want := range map[string]string{
		"5":                             "5",
		"1970-01-01T00:00:00Z":          "3",
		"1970-01-01t00:00:00.9999z":     "3",
		"1970-01-01T02:00:01+02:00":     "6",
		"2030-01-01T00:00:00Z":          "8",
		"1969-12-31T23:59:59.999+00:00": "the world did not exist yet: its first event is of 1970-01-01T00:00:00Z",
		"0":                             "neither",
		"-1":                            "neither",
		"2030-01-01":                    "neither",
	} {
		moment, err := ParseMoment(text)
		var seq world.Seq
		if err == nil {
			seq, err = c.SeqAt(moment)
		}
		if err == nil && fmt.Sprint(seq) != want || err != nil && (len(want) == 1 || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s is event %d, %v; want %s", text, seq, err, want)
		}
	}
}
