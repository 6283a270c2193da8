package client_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"example.com/cadastre/api/client"
)

var (
	oakford  = client.Placement{Name: "Oakford", Owner: "ada"}
	onePoint = client.Report{Player: "ada", Deltas: map[string]int64{"score": 1}}
)

func TestAWriteWhoseAnswerIsLostHappensOnce(t *testing.T) {
	t.Parallel()
	n, ctx := startCluster(t, 1)[0], t.Context()
	var writes atomic.Int32
	admin := httpAdminOf(n.through(t, func(w http.ResponseWriter, r *http.Request, node http.Handler) {
		if r.Method != http.MethodGet && writes.Add(1)%2 == 1 {
			loseAnswer(w, r, node)
		}
		node.ServeHTTP(w, r)
	}))

	placed := must(admin.Place(ctx, client.WorldKey, oakford))
	must(admin.Report(ctx, onePoint))
	must(admin.Report(ctx, client.Report{Player: "ada", Deltas: onePoint.Deltas, Client: "tab", N: 1}))
	results := must(admin.Commands(ctx, []client.Command{client.PlaceCommand(placed.Key, oakford), client.PlaceCommand(client.WorldKey, oakford)}))
	if !errors.Is(results[0].Err, client.ErrSpotTaken) || results[1].Err != nil || results[1].Key == "" {
		t.Errorf("the repeated commands gave %+v", results)
	}
	must(admin.Remove(ctx, placed.Key))

	stats := must(admin.Stats(ctx))
	if cities := must(admin.Map(ctx, client.WorldKey)).Cities; writes.Load() != 10 || cities != 1 || stats.Totals["score"] != "2" {
		t.Errorf("%d requests left %d cities and %+v", writes.Load(), cities, stats)
	}
}

func TestAWriteInDoubtGivesTheKeyThatSettlesIt(t *testing.T) {
	t.Parallel()
	n, ctx := startCluster(t, 1)[0], t.Context()
	hasty := must(client.New(client.Options{URLs: []string{n.through(t, loseAnswer)}, Token: adminToken, RetryFor: -1}))
	doubt, _ := errors.AsType[*client.Error](refusal(hasty.Report(ctx, onePoint)))
	if doubt == nil || doubt.Code != client.ErrOutcomeUnknown {
		t.Fatalf("a lost answer gave %v", doubt)
	}
	admin := adminOf(n.url)
	must(admin.Report(ctx, onePoint, client.IdempotencyKey(doubt.IdempotencyKey)))
	if score := must(admin.Stats(ctx)).Totals["score"]; score != "1" {
		t.Errorf("the score is %s", score)
	}

	n.stop()
	if err := refusal(adminOf(n.url).Report(ctx, onePoint)); !errors.Is(err, client.ErrUnavailable) {
		t.Errorf("a write that reached no node gave %v", err)
	}
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	if err := refusal(admin.Stats(cancelled)); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled read gave %v", err)
	}
}

func TestAReadWaitsForTheClientsOwnWrite(t *testing.T) {
	t.Parallel()
	nodes, ctx := startCluster(t, 2), t.Context()
	// The first node takes only writes and the second only reads, so each read follows a move.
	var askedFor atomic.Value
	admin := httpAdminOf(
		nodes[0].through(t, func(w http.ResponseWriter, r *http.Request, node http.Handler) {
			if r.Method == http.MethodGet {
				panic(http.ErrAbortHandler)
			}
			node.ServeHTTP(w, r)
		}),
		nodes[1].through(t, func(w http.ResponseWriter, r *http.Request, node http.Handler) {
			if r.Method != http.MethodGet {
				panic(http.ErrAbortHandler)
			}
			askedFor.Store(r.URL.Query().Get("min_seq"))
			node.ServeHTTP(w, r)
		}))
	for range 20 {
		placed := must(admin.Place(ctx, client.WorldKey, oakford))
		if city, err := admin.City(ctx, placed.Key); err != nil || city.Version != placed.Seq || askedFor.Load() != strconv.FormatUint(placed.Seq, 10) {
			t.Fatalf("after %+v a read from event %v gave %+v, %v", placed, askedFor.Load(), city, err)
		}
	}
}

func TestWritesAndAStreamOutliveTheirNode(t *testing.T) {
	t.Parallel()
	const writers, each = 4, 50
	nodes := startCluster(t, 3)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	admin := adminOf(nodes[0].url, nodes[1].url, nodes[2].url)
	start := must(admin.Map(ctx, client.WorldKey)).Cursor

	// Half of the writes wait until the node is going, so that the stream must resume.
	going := make(chan struct{})
	var group errgroup.Group
	for writer := range writers {
		group.Go(func() error {
			for i := range each {
				if i == each/2 {
					<-going
				}
				if _, err := admin.Place(ctx, client.WorldKey, client.Placement{Name: fmt.Sprint(writer, "-", i)}); err != nil {
					return err
				}
			}
			return nil
		})
	}
	names, last := map[string]bool{}, uint64(0)
	for change, err := range admin.Changes(ctx, client.WorldKey, start) {
		if err != nil || change.Seq <= last || names[change.Name] {
			t.Fatalf("after event %d came %+v, %v", last, change, err)
		}
		if last, names[change.Name] = change.Seq, true; len(names) == writers*each/2 {
			close(going)
			nodes[0].stop()
		} else if len(names) == writers*each {
			break
		}
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	if cities := must(admin.Map(ctx, client.WorldKey, client.Linearizable())).Cities; cities != writers*each {
		t.Errorf("%d placements left %d cities", writers*each, cities)
	}
}

func TestACursorOfAnotherWorldEndsAStream(t *testing.T) {
	t.Parallel()
	foreign := must(adminOf(startCluster(t, 1)[0].url).Map(t.Context(), client.WorldKey)).Cursor
	var errs []error
	for _, err := range adminOf(startCluster(t, 1)[0].url).Changes(t.Context(), client.WorldKey, foreign) {
		errs = append(errs, err)
	}
	if len(errs) != 1 || !errors.Is(errs[0], client.ErrReset) {
		t.Errorf("the stream gave %v", errs)
	}
}
