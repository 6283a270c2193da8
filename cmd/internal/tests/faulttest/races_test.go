//go:build unix

package faulttest

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"example.com/cadastre/api/client"
)

// together runs some clients at once, and fails the test if any of them fails.
func together(t testing.TB, clients int, run func(i int) error) {
	t.Helper()
	var group errgroup.Group
	start := make(chan struct{})
	for i := range clients {
		group.Go(func() error {
			<-start
			return run(i)
		})
	}
	close(start)
	must(t, group.Wait())
}

func TestOneOfAHundredClaimsWinsASpot(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	claimants := make([]*client.Client, 100)
	for i := range claimants {
		claimants[i] = c.client(client.Options{URLs: c.from(i), Token: c.playerToken(fmt.Sprint("player-", i))})
	}
	// Inside a country, on both sides of a country's border and of a region's, and in two corners of the world.
	contested := []client.Position{{X: 7, Y: 7}, {X: 19, Y: 5}, {X: 20, Y: 5}, {X: 59, Y: 59}, {X: 60, Y: 60}, {X: 0, Y: 0}, {X: 119, Y: 119}}
	winners := map[string]string{}
	for _, position := range contested {
		key := grid.Key(position)
		won := make(chan string, len(claimants))
		together(t, len(claimants), func(i int) error {
			_, err := claimants[i].Place(t.Context(), key, client.Placement{Name: "Mine"})
			if err == nil {
				won <- fmt.Sprint("player-", i)
			} else if !errors.Is(err, client.ErrSpotTaken) {
				return err
			}
			return nil
		})
		if len(won) != 1 {
			t.Fatalf("%d claims won %s", len(won), key)
		}
		winners[key] = <-won
	}

	cities, seq := c.allCities(), c.newestSeq()
	for key, winner := range winners {
		if cities[key].Owner != winner || len(cities) != len(winners) {
			t.Errorf("%s won %s, which belongs to %q, as one of %d cities", winner, key, cities[key].Owner, len(cities))
		}
	}
	for _, node := range c.nodes {
		must(t, checkMaps(cities, []replica{{id: node.ID, maps: c.allMaps(node, seq)}}))
	}
}

func TestFiftyWritersWithIfMatchLoseNoIncrement(t *testing.T) {
	t.Parallel()
	const writers, key = 50, "Map_0,0_0,0_1,1"
	c := newCluster(t, 3)
	ctx, admin := t.Context(), c.at(c.nodes...)
	must(t, failureOf(admin.Place(ctx, key, client.Placement{Name: "Mint", Owner: "ada", Data: map[string]int{"gold": 0}})))
	first, err := admin.City(ctx, key)
	must(t, err)

	ada := c.playerToken("ada")
	var conflicts atomic.Int64
	together(t, writers, func(i int) error {
		writer := c.client(client.Options{URLs: c.from(i), Token: ada})
		for view := first; ; conflicts.Add(1) {
			held, err := holdingsOf(view)
			if err == nil {
				_, err = writer.Edit(ctx, key, client.Patch{Data: map[string]int64{"gold": held.Gold + 1}}, client.IfMatch(view.ETag))
			}
			if !errors.Is(err, client.ErrVersionMismatch) {
				return err
			}
			if view, err = writer.City(ctx, key); err != nil {
				return err
			}
		}
	})
	if held, err := holdingsOf(c.allCities()[key]); err != nil || held.Gold != writers || conflicts.Load() < writers-1 {
		t.Errorf("%d increments, with %d conflicts, made %d (%v)", writers, conflicts.Load(), held.Gold, err)
	}

	// A caller must be able to tell "try again" from "never".
	follower := c.except(c.leader())[0]
	for _, refusal := range []struct {
		token, ifMatch, body, code string
		status                     int
	}{
		{ada, first.ETag, `{"name":"Late"}`, "version_mismatch", http.StatusPreconditionFailed},
		{c.playerToken("bo"), first.ETag, `{"name":"Stolen"}`, "forbidden", http.StatusForbidden},
		{ada, "*", `{"data":[]}`, "invalid", http.StatusUnprocessableEntity},
	} {
		response, body, err := c.send(follower, http.MethodPatch, "/v1/maps/"+key, refusal.body, http.Header{"Authorization": {"Bearer " + refusal.token}, "If-Match": {refusal.ifMatch}})
		must(t, err)
		if response.StatusCode != refusal.status || !strings.Contains(body, `"code":"`+refusal.code+`"`) {
			t.Errorf("got %s %s, want %d %s", response.Status, body, refusal.status, refusal.code)
		}
	}
}
