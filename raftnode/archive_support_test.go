package raftnode

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/objects"
)

func init() { archiveInterval = 40 * time.Millisecond }

// A testArchive is a real directory, whose requests a test can make fail.
type testArchive struct {
	projections.ObjectStore
	location objects.Location
	// fault, if set, is asked before and after each request. An error after it is a reply that was lost.
	fault atomic.Pointer[func(ctx context.Context, request string, done bool) error]
}

func newArchive(t *testing.T) *testArchive {
	location, err := objects.Open("file://" + filepath.ToSlash(t.TempDir()))
	if err != nil {
		t.Fatal(err)
	}
	a := &testArchive{ObjectStore: location.Store, location: location}
	a.location.Store = a
	return a
}

// keeping has a node use the archive.
func (a *testArchive) keeping(events, segment uint64) func(*Config) {
	return func(c *Config) {
		c.Archive, c.archive, c.KeepEvents, c.SegmentEvents = "file:///given", a.location, events, segment
		c.Settings = `{"stats":{"gold":{},"wood":{}},"collections":{"notes":{}}}`
	}
}

func (a *testArchive) failWith(fault func(ctx context.Context, request string, done bool) error) {
	a.fault.Store(&fault)
}

func (a *testArchive) goDown() {
	a.failWith(func(context.Context, string, bool) error { return errors.New("connection refused") })
}

func (a *testArchive) request(ctx context.Context, request string, do func() error) (err error) {
	fault := a.fault.Load()
	if fault == nil {
		return do()
	}
	if err = (*fault)(ctx, request, false); err == nil {
		err = do()
	}
	if err == nil {
		err = (*fault)(ctx, request, true)
	}
	return err
}

func (a *testArchive) Get(ctx context.Context, name string, offset, length int64) (content []byte, err error) {
	err = a.request(ctx, "get "+name, func() (err error) {
		content, err = a.ObjectStore.Get(ctx, name, offset, length)
		return err
	})
	return content, err
}

func (a *testArchive) List(ctx context.Context, prefix string) (names []string, err error) {
	err = a.request(ctx, "list "+prefix, func() (err error) {
		names, err = a.ObjectStore.List(ctx, prefix)
		return err
	})
	return names, err
}

func (a *testArchive) Put(ctx context.Context, name string, content []byte) error {
	return a.request(ctx, "put "+name, func() error { return a.ObjectStore.Put(ctx, name, content) })
}

func (a *testArchive) Delete(ctx context.Context, name string) error {
	return a.request(ctx, "delete "+name, func() error { return a.ObjectStore.Delete(ctx, name) })
}

// named returns the objects whose names have all of the parts.
func (a *testArchive) named(t *testing.T, parts ...string) (names []string) {
	all, err := a.ObjectStore.List(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range all {
		has := true
		for _, part := range parts {
			has = has && strings.Contains(name, part)
		}
		if has {
			names = append(names, name)
		}
	}
	return names
}

// holding returns the objects in which a phrase stands, once they are decompressed.
func (a *testArchive) holding(t *testing.T, phrase string) (names []string) {
	decoder, _ := zstd.NewReader(nil)
	defer decoder.Close()
	for _, name := range a.named(t) {
		content, _ := a.ObjectStore.Get(t.Context(), name, 0, -1) // it may have gone since
		if _, frames, found := strings.Cut(string(content), "\x28\xb5\x2f\xfd"); found {
			plain, err := decoder.DecodeAll([]byte("\x28\xb5\x2f\xfd"+frames), nil)
			if content = plain; err != nil {
				t.Fatalf("%s: %v", name, err)
			}
		}
		if strings.Contains(string(content), phrase) {
			names = append(names, name)
		}
	}
	return names
}

var storyPlayers = []world.PlayerID{"ada", "bo", "cy"}

// storyCommand returns one of a game in which each player has a city and a note that are often edited.
func storyCommand(random *rand.Rand) world.Command {
	n := random.IntN(len(storyPlayers))
	player := storyPlayers[n]
	data := world.JSON(fmt.Sprintf(`{"m%d":"%s %d"}`, random.IntN(3), typedBy(player), random.IntN(1000)))
	switch random.IntN(8) {
	case 0:
		return &world.Place{Owner: player, Name: typedBy(player)}
	case 1, 2:
		return &world.Edit{Target: world.Target{Spot: storyHome(n)}, Data: data}
	case 3:
		return &world.PatchRecord{RecordID: storyNote(n), Data: data}
	case 4:
		player = world.PlayerID(fmt.Sprint("rare", random.IntN(200)))
	}
	return &world.Report{Player: player, Counters: world.Counters{{Stat: "gold", Value: 1 + random.Int64N(9)}, {Stat: "wood", Value: 1}}}
}

func storyHome(n int) world.Spot { return vault(10 + n) }

func storyNote(n int) world.RecordID { return world.RecordID{Collection: "notes", Key: fmt.Sprint(n)} }

func (n *testNode) do(t *testing.T, commands ...world.Command) (result world.Result) {
	t.Helper()
	request := placement()
	request.Command = &world.Group{Commands: commands}
	if len(commands) == 1 {
		request.Command = commands[0]
	}
	err := persistently(t, func(ctx context.Context) (err error) {
		result, err = n.Submit(ctx, request)
		return err
	})
	if err != nil || result.Rejection != nil {
		t.Fatal(err, result.Rejection)
	}
	return result
}

func (n *testNode) beginStory(t *testing.T) {
	for i, player := range storyPlayers {
		n.do(t, &world.Place{Within: storyHome(i).Key(), Owner: player, Name: typedBy(player)},
			&world.PutRecord{RecordID: storyNote(i), Owner: player, SetsOwner: true, Data: "{}"})
	}
}

// play adds about that many events, and returns the last.
func (n *testNode) play(t *testing.T, random *rand.Rand, events int) (last world.Seq) {
	for ; events > 0; events -= 50 {
		commands := make([]world.Command, 50)
		for i := range commands {
			commands[i] = storyCommand(random)
		}
		last = n.do(t, commands...).Seq
	}
	return last
}

func (n *testNode) awaitDropped(t *testing.T, through world.Seq) {
	t.Helper()
	until(t, fmt.Sprintf("%s has dropped event %d", n.ID(), through), func() bool { return n.archiver.Status().OldestLocalSeq > through })
}

// awaitSealed waits for segments. Events may be saved in the tail, and in the views, before that.
func (n *testNode) awaitSealed(t *testing.T, through world.Seq) {
	t.Helper()
	until(t, fmt.Sprintf("%s has sealed event %d", n.ID(), through), func() bool { return n.archiver.Status().ArchivedSeq >= through })
}

// awaitSaved returns once a restore would have every event.
func (n *testNode) awaitSaved(t *testing.T) {
	t.Helper()
	began := time.Now()
	until(t, "the archive has every event", func() bool {
		waited := time.Since(began).Seconds() // first, or a pause between the two would pass for progress
		status := n.archiver.Status()
		return status.Problem == "" && status.LagSeconds+0.002 < waited && status.LagSeconds > 0
	})
}

// answers asks a store seeded questions of every kind about the history up to an event.
func answers(t *testing.T, store *projections.Store, last world.Seq) (all []string) {
	t.Helper()
	ctx, random := t.Context(), rand.New(rand.NewPCG(uint64(last), 7))
	note := func(question string, answer any, err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("%s: %v", question, err)
		}
		all = append(all, fmt.Sprintf("%s: %v", question, answer))
	}
	search := func(f projections.Filter, after world.Seq) {
		var found []world.Record
		for record, err := range store.Events(ctx, f, after, last) {
			if found = append(found, record); err != nil {
				note(fmt.Sprint(f), nil, err)
			}
		}
		note(fmt.Sprint("events of ", f.Player, f.Type, f.Record, " after ", after), found, nil)
	}
	search(projections.Filter{}, 0)
	var times []world.Time
	for i := range 24 {
		at, n := 1+world.Seq(random.IntN(int(last))), i%len(storyPlayers)
		key, log := storyHome(n).Key().Up(world.Level(i%4)), store.EventLog()
		page, err := store.MapAt(ctx, key, at)
		note(fmt.Sprint(key, " at ", at), string(page.Body), err)
		page, err = store.StatsAt(ctx, at)
		note(fmt.Sprint("stats at ", at), string(page.Body), err)
		record, err := store.GameRecordAt(ctx, storyNote(n), at)
		note(fmt.Sprint("a note at ", at), record, err)
		root, err := log.Root(at)
		note(fmt.Sprint("root ", at), root, err)
		hashes, err := log.ProveInclusion(at, last)
		note(fmt.Sprint("inclusion of ", at), hashes, err)
		hashes, err = log.ProveConsistency(at, last)
		note(fmt.Sprint("consistency from ", at), hashes, err)
		time, err := store.TimeAt(projections.Moment{Seq: at})
		note(fmt.Sprint("time of ", at), time, err)
		times = append(times, time-1)
		search([]projections.Filter{{Player: world.PlayerID(fmt.Sprint("rare", i))}, {Under: &key}, {Record: storyNote(n)}, {Type: "city_placed", Player: "bo"}}[i/6], at/2)
	}
	slices.Sort(times)
	points, err := store.Series(ctx, "gold", times, last)
	note("a series", points, err)
	past, err := store.PlayerAt(ctx, "bo", last/2)
	if err == nil {
		share := past.Share("bo")
		note("a player", fmt.Sprint(past.Player("bo"), share.Values()), nil)
	}
	note("a player", nil, err)
	return all
}

func (n *testNode) answers(t *testing.T, last world.Seq) []string {
	t.Helper()
	store, err := n.Store(t.Context(), Freshness{MinSeq: last})
	if err != nil {
		t.Fatal(err)
	}
	defer store.Release()
	return answers(t, store, last)
}

func expectAnswers(t *testing.T, who string, got, want []string) {
	t.Helper()
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("%s gives\n%.600s\nwant\n%.600s", who, got[i], want[i])
		}
	}
}
