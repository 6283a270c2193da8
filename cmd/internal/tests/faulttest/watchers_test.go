//go:build unix

package faulttest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

// changesEachVisit is how many changes a watcher takes before it moves to the next node.
const changesEachVisit = 300

var watchedKeys = []string{"Map", "Map_0,0", "Map_1,1", "Map_0,1_2,2", "Map_1,0_0,0", "Map_1,0_1,2"}

// watchers follow streams from before the first city, through every node.
type watchers struct {
	*cluster
	stop     context.CancelFunc
	mutex    sync.Mutex
	changes  map[string][]event // by watched key
	stats    client.Stats
	failures []error
}

// An event is a change to a city, in a stream or in the log.
type event struct {
	Seq  uint64 `json:"seq"`
	Type string `json:"type"`
	Key  string `json:"key"`
}

func watch(c *cluster) *watchers {
	ctx, stop := context.WithCancel(c.t.Context())
	w := &watchers{cluster: c, stop: stop, changes: map[string][]event{}}
	world, err := c.at(c.nodes...).Map(c.t.Context(), client.WorldKey)
	must(c.t, err)
	var watching sync.WaitGroup
	c.t.Cleanup(watching.Wait)
	for i, key := range watchedKeys {
		watching.Go(func() { w.followMap(ctx, i, key, world.Cursor) })
	}
	watching.Go(func() { w.followStats(ctx) })
	return w
}

func (w *watchers) followMap(ctx context.Context, home int, key string, cursor client.Cursor) {
	for visit := home; ctx.Err() == nil; visit++ {
		taken := 0
		for change, err := range w.visitor(visit).Changes(ctx, key, cursor) {
			if !w.take(err, func() { w.changes[key] = append(w.changes[key], event{change.Seq, change.Type, change.Key}) }) {
				break
			}
			cursor = change.Cursor
			if taken++; taken == changesEachVisit {
				break
			}
		}
	}
}

func (w *watchers) followStats(ctx context.Context) {
	for visit := 0; ctx.Err() == nil; visit++ {
		for stats, err := range w.visitor(visit).WatchStats(ctx) {
			w.take(err, func() { w.stats = stats })
		}
	}
}

// visitor gives up soon, for the nodes that it knows may all have been replaced. Every other one uses a socket.
func (w *watchers) visitor(nth int) *client.Client {
	return w.client(client.Options{URLs: w.from(nth), HTTPClient: w.connection(nth), RetryFor: attemptTimeout, AttemptTimeout: attemptTimeout})
}

func (w *watchers) take(err error, keep func()) (kept bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if err == nil {
		keep()
	} else if !errors.Is(err, client.ErrUnavailable) && !errors.Is(err, context.Canceled) && !w.isFromDamage(err) && w.failures == nil {
		w.failures = append(w.failures, err)
	}
	return err == nil
}

// check waits for each stream to reach the end of the log, and compares it with that.
func (w *watchers) check(log []event, stats client.Stats) error {
	var faults []error
	for _, key := range watchedKeys {
		want := slices.DeleteFunc(slices.Clone(log), func(e event) bool { return !strings.HasPrefix(e.Key, key+"_") })
		var got []event
		w.await("the stream of "+key+" has caught up", func() bool {
			got = w.changes[key]
			return lastSeq(got) >= lastSeq(want)
		})
		faults = append(faults, compareEvents("the stream of "+key, got, want))
	}
	w.await("the stream of stats has the last totals", func() bool { return w.stats.Totals["score"] == stats.Totals["score"] })
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return errors.Join(append(faults, w.failures...)...)
}

func (w *watchers) await(what string, holds func() bool) {
	harness.Until(w.t, what, func() bool {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		return w.failures != nil || holds()
	})
}

func lastSeq(events []event) uint64 {
	if len(events) == 0 {
		return 0
	}
	return events[len(events)-1].Seq
}

func compareEvents(what string, got, want []event) error {
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			return fmt.Errorf("%s has %v where %v belongs", what, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		return fmt.Errorf("%s has %d changes, not %d", what, len(got), len(want))
	}
	return nil
}
