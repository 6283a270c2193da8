package runner

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/vfs"
	"github.com/prometheus/client_golang/prometheus"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/clock"
	"example.com/cadastre/raftnode/internal/rules"
)

var admin = world.Actor{Role: world.RoleAdmin, Name: "test"}

// A testWorld is a runner over the real rules, store and workers. In place of Raft
// it stamps each request itself, so that a test can choose the format and the time.
type testWorld struct {
	*testing.T
	store   *projections.Store
	runner  *Runner
	metrics *prometheus.Registry

	mu      sync.Mutex
	format  rules.Format
	events  []world.Event
	changed chan struct{}
	log     strings.Builder
}

func newWorld(t *testing.T, format rules.Format) *testWorld {
	store, err := projections.Open("/state", projections.Options{FS: vfs.NewMem()})
	if err != nil {
		t.Fatal(err)
	}
	w := &testWorld{T: t, store: store, format: format, changed: make(chan struct{}), metrics: prometheus.NewRegistry()}
	w.runner = New(w, slog.New(slog.NewTextHandler(w, nil)))
	w.metrics.MustRegister(w.runner.Metrics()...)
	t.Cleanup(func() { _ = store.Close() })
	w.background(w.runner.Tend)
	w.must(world.System, &world.CreateWorld{ID: "test"})
	w.script("set", `return [ctx.schedule(*timer) for timer in args]`)
	w.script("score", `ctx.add_stats({"score": 1})`)
	return w
}

func (w *testWorld) background(run func(context.Context)) {
	var running sync.WaitGroup
	running.Go(func() { run(w.Context()) })
	w.Cleanup(running.Wait)
}

func (w *testWorld) lead() { w.background(w.runner.FireTimers) }

func (w *testWorld) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

func (w *testWorld) Write(text []byte) (n int, err error) {
	w.locked(func() { n, err = w.log.Write(text) })
	return n, err
}

func (w *testWorld) Read(read func(*projections.View) error) error { return w.store.Read(read) }

func (w *testWorld) Changed() (changed <-chan struct{}) {
	w.locked(func() { changed = w.changed })
	return changed
}

func (w *testWorld) Format() (format rules.Format) {
	w.locked(func() { format = w.format })
	return format
}

func (w *testWorld) Alone(_ context.Context, do func(Propose) error) error {
	w.locked(func() {})
	return do(w.Propose)
}

func (w *testWorld) Propose(_ context.Context, request world.Request) (world.Result, error) {
	return w.commit(0, request)
}

// commit applies a request under a clock that is ahead by the given time.
func (w *testWorld) commit(ahead time.Duration, request world.Request) (world.Result, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	writer := w.store.Writer()
	result, events := rules.Apply(writer.State(), rules.Stamp{Format: w.format, Time: clock.Now().Add(ahead)}, request)
	writer.Append(events, [32]byte{})
	err := writer.Commit(nil)
	w.events = append(w.events, events...)
	close(w.changed)
	w.changed = make(chan struct{})
	return result, err
}

func (w *testWorld) must(by world.Actor, command world.Command) {
	w.Helper()
	if result, err := w.commit(0, world.Request{Actor: by, Command: command}); err != nil || result.Rejection != nil {
		w.Fatalf("%+v: %v %v", command, err, result.Rejection)
	}
}

func (w *testWorld) script(name string, lines ...string) {
	source := "def run(ctx, args):\n  " + strings.Join(lines, "\n  ")
	w.must(admin, &world.StoreBatch{Script: world.Script{Name: name, ForPlayers: true, Source: source}})
}

func (w *testWorld) call(player world.PlayerID, batch, args string) world.Result {
	w.Helper()
	result, err := w.runner.Call(w.Context(), world.Request{Actor: player.Actor(), Command: &world.Call{Name: batch, Args: world.JSON(args)}})
	if err != nil {
		w.Fatal(err)
	}
	return result
}

// set takes timers as [seconds, batch, args].
func (w *testWorld) set(player world.PlayerID, timers ...string) {
	w.Helper()
	if refusal := w.call(player, "set", "["+strings.Join(timers, ",")+"]").Rejection; refusal != nil {
		w.Fatal(refusal)
	}
}

// fired returns the runs of a player's timers so far.
func (w *testWorld) fired(player world.PlayerID) (runs []world.Event) {
	w.locked(func() {
		for _, event := range w.events {
			if ran, is := event.Change.(*world.BatchRan); is && ran.Timer != "" && ran.Player == player {
				runs = append(runs, event)
			}
		}
	})
	return runs
}

func (w *testWorld) until(what string, holds func() bool) {
	w.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatal("it never came true that", what)
		}
	}
}

func (w *testWorld) awaitFired(player world.PlayerID, count int) {
	w.Helper()
	w.until(fmt.Sprint(count, " timers of ", player, " fired"), func() bool { return len(w.fired(player)) >= count })
}

func (w *testWorld) awaitLog(phrase string) {
	w.Helper()
	w.until("the log says "+phrase, func() (said bool) {
		w.locked(func() { said = strings.Contains(w.log.String(), phrase) })
		return said
	})
}

// metric returns a gauge, or the counter with the given values of its labels.
func (w *testWorld) metric(name string, labels ...string) float64 {
	families, err := w.metrics.Gather()
	if err != nil {
		w.Fatal(err)
	}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			matches := family.GetName() == "cadastre_"+name
			for i, label := range labels {
				matches = matches && metric.GetLabel()[i].GetValue() == label
			}
			if matches {
				return metric.GetGauge().GetValue() + metric.GetCounter().GetValue()
			}
		}
	}
	return 0
}

func (w *testWorld) awaitCounts(pending, failed float64) {
	w.Helper()
	w.until(fmt.Sprint(pending, " timers are pending and ", failed, " have failed"), func() bool {
		return w.metric("timers_pending") == pending && w.metric("timers_failed") == failed
	})
}

func expect[T comparable](w *testWorld, what string, got, want T) {
	w.Helper()
	if got != want {
		w.Errorf("%s: got %v, want %v", what, got, want)
	}
}
