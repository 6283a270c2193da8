package client_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/cadastre/api/client"
)

// socketTest starts a node for a test that makes sense only in the run over sockets.
func socketTest(t *testing.T) (*node, context.Context) {
	if !overSocket {
		t.Skip("it runs with the other tests over sockets")
	}
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return startCluster(t, 1)[0], ctx
}

func await(t *testing.T, holds func() bool) {
	t.Helper()
	if err := until(holds); err != nil {
		t.Fatal(err)
	}
}

// pull returns a function that gives the next change of the world's map from now on.
func pull(t *testing.T, ctx context.Context, c *client.Client) func() (client.Change, error) {
	next, stop := iter.Pull2(c.Changes(ctx, client.WorldKey, must(c.Map(ctx, client.WorldKey)).Cursor))
	t.Cleanup(stop)
	return func() (client.Change, error) {
		change, err, _ := next()
		return change, err
	}
}

func TestEachCallerHasOneSocketUntilItIsClosed(t *testing.T) {
	n, ctx := socketTest(t)
	l := n.link(t)
	admin := adminOf(l.url)
	next, token := pull(t, ctx, admin), must(admin.PlayerToken(ctx, "ada")).Token
	var group errgroup.Group
	for range 200 {
		group.Go(func() error { return refusal(admin.Place(ctx, client.WorldKey, client.Placement{Name: "Oakford"})) })
	}
	want(t, []any{group.Wait(), must(next()).Name, l.made.Load()}, "[<nil> Oakford 1]")
	for range 3 {
		wantCode(t, refusal(admin.WithToken(token).Ban(ctx, "bo")), client.ErrForbidden)
	}
	want(t, l.made.Load(), "2")
	admin.WithToken(token).Close()
	await(t, func() bool { return l.open.Load() == 1 })

	for range 100 { // more than a socket holds at once
		must(take(1, admin.WatchStats(ctx)))
	}
	admin.Close()
	await(t, func() bool { return l.open.Load() == 0 })
	wantCode(t, refusal(admin.Report(ctx, onePoint)), client.ErrUnavailable)
	var err error
	for err == nil {
		_, err = next()
	}
	want(t, []any{errors.Is(err, client.ErrUnavailable), l.made.Load()}, "[true 2]")
}

func TestWritesUnderCutSocketsHappenOnce(t *testing.T) {
	n, ctx := socketTest(t)
	l := n.link(t)
	admin, direct := adminOf(l.url), adminOf(n.url)
	for round := 1; round <= 5; round++ {
		must(admin.Stats(ctx))
		l.losesAnswers.Store(true)
		var group errgroup.Group
		for range 20 {
			group.Go(func() error { return refusal(admin.Report(ctx, onePoint)) })
		}
		score := func() string { return string(must(direct.Stats(ctx, client.Linearizable())).Totals["score"]) }
		await(t, func() bool { return score() == fmt.Sprint(20*round) })
		l.cut()
		want(t, []any{group.Wait(), score()}, fmt.Sprint([]any{nil, 20 * round}))
	}
}

func TestUnansweredWritesAreRepeatedInTheirOrder(t *testing.T) {
	n, ctx := socketTest(t)
	l := n.link(t)
	admin := adminOf(l.url)
	must(admin.Stats(ctx))
	l.losesRequests.Store(true)
	var group errgroup.Group
	seqs := make([]uint64, 30)
	for i := range seqs {
		before := l.lost.Load()
		group.Go(func() error {
			ack, err := admin.Report(ctx, onePoint)
			seqs[i] = ack.Seq
			return err
		})
		await(t, func() bool { return l.lost.Load() > before })
	}
	l.cut()
	if err := group.Wait(); err != nil || !slices.IsSorted(seqs) {
		t.Errorf("the writes became the events %v, with %v", seqs, err)
	}
}

func TestADeadSocketIsLeftAndItsStreamResumed(t *testing.T) {
	n, ctx := socketTest(t)
	dead, alive := n.link(t), n.link(t)
	admin := must(client.New(client.Options{URLs: []string{dead.url, alive.url}, Token: adminToken, Socket: true, RetryFor: patience, AttemptTimeout: 2 * time.Second}))
	next := pull(t, ctx, admin)
	must(admin.Place(ctx, client.WorldKey, client.Placement{Name: "Ash"}))
	want(t, must(next()).Name, "Ash")
	dead.losesAnswers.Store(true)
	must(admin.Place(ctx, client.WorldKey, client.Placement{Name: "Birch"}))
	await(t, func() bool { return dead.open.Load() == 0 })
	want(t, []any{must(next()).Name, must(admin.Map(ctx, client.WorldKey)).Cities}, "[Birch 2]")
}

func TestASlowReaderMissesNothingAndHoldsUpNoCall(t *testing.T) {
	n, ctx := socketTest(t)
	l := n.link(t)
	admin := adminOf(l.url)
	next := pull(t, ctx, admin)
	var seqs []uint64
	place := func() {
		seqs = append(seqs, must(admin.Place(ctx, client.WorldKey, client.Placement{Name: "Oakford", Data: object{"saga": strings.Repeat("a", 15<<10)}})).Seq)
	}
	place()
	must(next())
	for l.ends.Load() == 0 { // The client cancels the stream that has fallen behind.
		place()
	}
	place()
	for _, seq := range seqs[1:] {
		want(t, must(next()).Seq, fmt.Sprint(seq))
	}
}

func TestANodeWithoutASocketIsNamedAsSuch(t *testing.T) {
	n, ctx := socketTest(t)
	older := n.through(t, func(w http.ResponseWriter, r *http.Request, node http.Handler) {
		r.URL.Path = "/v1/unknown"
		node.ServeHTTP(w, r)
	})
	if err := refusal(adminOf(older).Remove(ctx, home)); !errors.Is(err, client.ErrUnavailable) || !strings.Contains(err.Error(), "refused a socket") {
		t.Errorf("got %v", err)
	}
	must(adminOf(older, n.url).Stats(ctx))
}

func TestAnExpiredTokenIsRenewedUnderAStream(t *testing.T) {
	t.Parallel()
	n := startCluster(t, 1)[0]
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	admin := adminOf(n.url)
	var renewals atomic.Int32
	down := errors.New("the login service is down")
	brief := must(admin.PlayerTokenFor(ctx, "ada", time.Second))
	ada := must(client.New(client.Options{URLs: []string{n.url}, Token: brief.Token, Socket: overSocket, RenewToken: func(ctx context.Context) (string, error) {
		if renewals.Add(1) > 1 {
			return "", down
		}
		login, err := admin.PlayerToken(ctx, "ada")
		return login.Token, err
	}}))
	next := pull(t, ctx, ada)
	must(admin.Place(ctx, client.WorldKey, client.Placement{Name: "Ash"}))
	want(t, must(next()).Name, "Ash")
	await(t, func() bool { return time.Now().After(brief.ExpiresAt) })
	must(admin.Place(ctx, client.WorldKey, client.Placement{Name: "Birch"}))
	var group errgroup.Group
	for range 5 {
		group.Go(func() error { return refusal(ada.Report(ctx, client.Report{Deltas: onePoint.Deltas})) })
	}
	want(t, []any{must(next()).Name, group.Wait(), renewals.Load()}, "[Birch <nil> 1]")

	must(admin.RevokePlayer(ctx, "ada", false))
	err := refusal(ada.Report(ctx, client.Report{Deltas: onePoint.Deltas}))
	want(t, []any{errors.Is(err, client.ErrUnauthenticated), errors.Is(err, down)}, "[true true]")
}

func TestABodyThatNoMessageHoldsIsRefusedAsOverHTTP(t *testing.T) {
	n, ctx := socketTest(t)
	var refusals [2]string
	for i, admin := range []*client.Client{adminOf(n.url), httpAdminOf(n.url)} {
		refusals[i] = fmt.Sprint(
			refusal(admin.PutBatch(ctx, "latin", "# caf\xe9\ndef run(ctx, args):\n    pass\n", "server")),
			refusal(admin.PutBatch(ctx, "empty", "", "server")),
			refusal(admin.PatchSettings(ctx, []byte(`{},"token":""`))))
	}
	want(t, refusals[0], refusals[1])
}
