//go:build unix

package faulttest

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"example.com/cadastre/api/client"
)

func TestALaggingFollowerGivesFreshDataOrAnError(t *testing.T) {
	t.Parallel()
	const key = "Map_0,0_0,0_1,1"
	c := newCluster(t, 3)
	ctx, behind := t.Context(), c.except(c.leader())[0]
	old, err := c.at(behind).Place(ctx, key, client.Placement{Name: "Old", Owner: "ada"})
	must(t, err)
	must(t, failureOf(c.at(behind).City(ctx, key, client.MinSeq(old.Seq))))
	c.cutOff(everything, behind)
	renamed, err := c.at(c.except(behind)...).Edit(ctx, key, client.Patch{Name: "New"})
	must(t, err)

	if view, err := c.at(behind).City(ctx, key); err != nil || view.Name != "Old" {
		t.Fatalf("the follower should be behind and still serve a plain read: %+v, %v", view, err)
	}
	var reads []string
	for _, path := range []string{"/v1/maps/" + key, "/v1/maps/Map_0,0_0,0", "/v1/maps/Map", "/v1/players/ada", "/v1/stats", "/v1/config"} {
		reads = append(reads, fmt.Sprint(path, "?min_seq=", renamed.Seq), path+"?consistency=linearizable")
	}
	together(t, len(reads), func(i int) error {
		response, body, err := c.send(behind, http.MethodGet, reads[i], "", nil)
		if err == nil && (response.StatusCode != http.StatusServiceUnavailable || response.Header.Get("Retry-After") == "") {
			err = fmt.Errorf("%s: got %s %s, want 503 with Retry-After", reads[i], response.Status, body)
		}
		return err
	})

	// A read that is waiting when the follower catches up gets the new name.
	together(t, 2, func(i int) error {
		if i == 0 {
			c.network.heal()
			return nil
		}
		view, err := c.at(behind).City(ctx, key, client.MinSeq(renamed.Seq))
		if err == nil && view.Name != "New" {
			err = fmt.Errorf("min_seq gave the name %q", view.Name)
		}
		return err
	})
}

func TestASlowReaderResumesOnAnotherNodeWithNoGapOrRepeat(t *testing.T) {
	t.Parallel()
	const rounds, eachRound, takenEachRound = 9, 400, 250
	c := newCluster(t, 3)
	ctx, writer := t.Context(), c.at(c.nodes...)
	world, err := writer.Map(ctx, client.WorldKey)
	must(t, err)

	var written, taken []event
	write := func() error {
		for range eachRound / 20 {
			places := slices.Repeat([]client.Command{client.PlaceCommand(client.WorldKey, client.Placement{Name: "Town"})}, 20)
			results, err := writer.Commands(ctx, places)
			for _, result := range results {
				written, err = append(written, event{result.Seq, "city_placed", result.Key}), errors.Join(err, result.Err)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	cursor := world.Cursor
	take := func(node, until int) error {
		for change, err := range c.client(client.Options{URLs: c.from(node)}).Changes(ctx, client.WorldKey, cursor) {
			if taken, cursor = append(taken, event{change.Seq, change.Type, change.Key}), change.Cursor; err != nil || len(taken) == until {
				return err
			}
		}
		return nil
	}
	// The reader falls behind for two rounds, and in the third goes from the backlog to live changes as they are written.
	for round := 1; round <= rounds; round++ {
		until := len(taken) + takenEachRound
		if round%3 == 0 {
			until = round * eachRound
		}
		together(t, 2, func(i int) error {
			if i == 0 {
				return write()
			}
			return take(round+round/3, until)
		})
	}
	must(t, compareEvents("the stream", taken, written))
}

func TestForwardedAnswersCarryCORSHeaders(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2, calmElections)
	leader := c.leader()
	follower := c.except(leader)[0]
	newGame(c)
	expect := func(status int, method, path, body string) {
		t.Helper()
		response, answer, err := c.send(follower, method, path, body, http.Header{"Origin": {"https://game.example"}})
		must(t, err)
		allowed, exposed := response.Header.Values("Access-Control-Allow-Origin"), response.Header.Get("Access-Control-Expose-Headers")
		if response.StatusCode/100 != status/100 || status < 500 && response.StatusCode != status {
			t.Errorf("%s %s: got %s %s, want %d", method, path, response.Status, answer, status)
		}
		if !slices.Equal(allowed, []string{"*"}) || !strings.Contains(exposed, "Cadastre-Seq") || !strings.Contains(exposed, "Retry-After") {
			t.Errorf("%s %s: a browser cannot read the answer: %v", method, path, response.Header)
		}
	}
	const city = "/v1/maps/Map_0,0_0,0_1,1"
	expect(http.StatusCreated, http.MethodPost, city, `{"name":"Oakford"}`)
	expect(http.StatusConflict, http.MethodPost, city, `{"name":"Oakford"}`)
	expect(http.StatusOK, http.MethodGet, city+"?consistency=linearizable", "")
	expect(http.StatusOK, http.MethodPost, "/v1/batches/tally", `{"key":"Map_0,0_0,0_1,1"}`)
	expect(http.StatusUnprocessableEntity, http.MethodPost, "/v1/batches/tally", `{"key":"Map_0,0_0,0_1,2"}`)
	leader.Kill()
	expect(http.StatusServiceUnavailable, http.MethodDelete, city, "") // or 504, if it was sent before the follower noticed
}
