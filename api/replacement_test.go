package api

import (
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/vfs"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode"
)

// A repair is two real nodes with different histories. The second one's store takes the place of the first's.
type repair struct {
	t             *testing.T
	former, sound *raftnode.Node
	done          atomic.Bool
}

func newRepair(t *testing.T) *repair {
	secret, _ := raftnode.ParseSecret("a secret that only these tests know")
	start := func() *raftnode.Node {
		node, err := raftnode.Start(t.Context(), raftnode.Config{Dir: "/data", FS: vfs.NewMem(), Secret: secret, Logger: slog.New(slog.DiscardHandler)})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { node.Close() })
		return node
	}
	return &repair{t: t, former: start(), sound: start()}
}

func (r *repair) withStore(use func(*projections.Store) error) error {
	if r.done.Load() {
		return (&Server{node: r.sound, alive: r.t.Context()}).withStore(use)
	}
	return (&Server{node: r.former, alive: r.t.Context()}).withStore(use)
}

func (r *repair) submit(node *raftnode.Node, command world.Command) {
	r.t.Helper()
	result, err := node.Submit(r.t.Context(), world.Request{Actor: world.Actor{Role: world.RoleAdmin, Name: "test"}, Command: command})
	if err != nil || result.Rejection != nil {
		r.t.Fatal(err, result.Rejection)
	}
}

func TestTheFeedGoesBackWithAReplacedStore(t *testing.T) {
	t.Parallel()
	r := newRepair(t)
	f := newFeed(r.withStore)
	join := func() *watcher {
		w, err := f.join(world.Key{})
		if err != nil {
			t.Fatal(err)
		}
		return w
	}
	for range 3 {
		r.submit(r.former, &world.Place{Name: "False"})
	}
	before := join()
	r.done.Store(true)
	after := join()
	if len(f.watchers[world.Key{}]) != 1 || before.from != 4 || after.from != 1 {
		t.Fatalf("%d watch, from %d before the repair and from %d after it", len(f.watchers[world.Key{}]), before.from, after.from)
	}
	r.submit(r.sound, &world.Place{Name: "True"})
	join() // which hands out what is new
	if len(after.queue) != 1 || !strings.Contains(string((<-after.queue).events[0].data), "True") {
		t.Error("event 2 of the new store was not handed out")
	}
}

func TestTheStatsGoBackWithAReplacedStore(t *testing.T) {
	t.Parallel()
	r := newRepair(t)
	score := func(points int64) world.Command {
		return &world.Report{Player: "ada", Counters: world.Counters{{Stat: "score", Value: points}}}
	}
	r.submit(r.former, score(500))
	r.submit(r.former, score(500))
	r.submit(r.sound, score(7))
	publisher, ended := newStatsPublisher(), make(chan struct{})
	go func() {
		defer close(ended)
		publisher.run(t.Context(), r.withStore)
	}()
	t.Cleanup(func() { <-ended })
	published := func(phrase string) *renderedStats {
		for {
			latest := publisher.latest.Load()
			if latest.event != nil && strings.Contains(string(latest.event.events[0].data), phrase) {
				return latest
			}
			select {
			case <-latest.superseded:
			case <-time.After(time.Minute):
				t.Fatalf("the stats stay at version %d, without %s", latest.version, phrase)
			}
		}
	}
	untrue := published(`"score":"1000"`)
	r.done.Store(true)
	sound := published(`"score":"7"`)
	if s := (&Server{node: r.sound, alive: t.Context()}); s.supersedes(untrue, sound) || !s.supersedes(sound, untrue) {
		t.Error("a stream would take the former store's stats for the newer ones")
	}
}

func TestStatsThatWereReadJustAfterARetuningGetTheNewInterval(t *testing.T) {
	t.Parallel()
	r := newRepair(t)
	r.submit(r.former, &world.Configure{Patch: `{"update_interval":3600}`})
	retune := sync.OnceFunc(func() { r.submit(r.former, &world.Configure{Patch: `{"update_interval":1}`}) })
	read := func(store *projections.Store) (projections.Page, error) {
		retune()
		return store.Stats()
	}
	var publishing sync.WaitGroup
	published := &newStatsPublisher().latest
	publishing.Go(func() { publishStats(t.Context(), r.withStore, read, published) })
	t.Cleanup(publishing.Wait)
	for latest := published.Load(); latest.interval != time.Second; latest = published.Load() {
		select {
		case <-latest.superseded:
		case <-time.After(time.Minute):
			t.Fatalf("streams would wait %s", latest.interval)
		}
	}
}

func TestAClockThatRanAheadOpensNoWayIntoHistory(t *testing.T) {
	horizon := world.TimeOf(time.Now().Add(-time.Hour))
	for _, c := range []struct {
		sinceHorizon time.Duration
		lag          world.Seq
		old          bool
	}{{-time.Second, 0, true}, {time.Hour, 10 * maxUndatedLag, false}, {25 * time.Hour, maxUndatedLag, false}, {25 * time.Hour, maxUndatedLag + 1, true}} {
		if isHistory(&world.Event{Seq: 1, Time: horizon.Add(c.sinceHorizon)}, 1+c.lag, horizon) != c.old {
			t.Errorf("%+v does not hold", c)
		}
	}
}
