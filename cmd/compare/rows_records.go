package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"

	"example.com/cadastre/api/client"
)

const (
	offersPath = "/v1/records/offers"
	pageLength = 100
	// fewerRecords is how many times smaller the small collection of the row pages is.
	fewerRecords = 1000
)

func offerKey(n int) string { return fmt.Sprintf("offer/%08d", n) }

// startWithOffers starts one node that holds that many cities, and that many records of the same data.
// Records are put in an order that is spread over their keys, as a game's would be.
func (l *lab) startWithOffers(ctx context.Context, cities, records int) (*cluster, error) {
	c, err := l.startWorld(ctx, cities)
	if err != nil {
		return nil, err
	}
	if _, err = c.api.PatchSettings(ctx, map[string]any{"collections": map[string]client.CollectionSettings{"offers": {Read: "anyone"}}}); err == nil {
		order := rand.Perm(records)
		err = c.forSpots(ctx, "putting records", 0, records, func(n int) client.Command {
			like := settler(n % l.Players)
			return client.PutRecordCommand("offers", offerKey(order[n]), client.Put{Data: like.Data, Owner: &like.Owner})
		})
	}
	if err != nil {
		c.stop()
		return nil, err
	}
	return c, nil
}

// recordsRow sends the same body, with the same token, to as many records as cities.
func (l *lab) recordsRow(ctx context.Context) error {
	size := l.nearlyEmpty()
	c, err := l.startWithOffers(ctx, size, size)
	if err != nil {
		return err
	}
	defer c.stop()
	edit := l.edit(size)
	writing := func(name string, request func(n int) request) entrant {
		run := load{request: request}
		return entrant{name: name, run: func(ctx context.Context) (sample, error) {
			result, t, err := l.write(ctx, c, run, c.events, 1)
			run.first = t.next
			c.nodes[0].settle(ctx)
			return result, err
		}}
	}
	ofRecords := func(method string) func(n int) request {
		return func(n int) request {
			return request{method: method, path: offersPath + "/" + offerKey(rand.IntN(size)), token: l.tokens.server, body: `{"data":{"gold":` + strconv.Itoa(n) + `}}`}
		}
	}
	if _, err := l.warm(ctx, c, load{request: edit}); err != nil {
		return err
	}
	figures, err := l.interleave(ctx, "Writes", perSecond,
		writing("city edits", edit), writing("record patches", ofRecords(http.MethodPatch)), writing("record puts", ofRecords(http.MethodPut)))
	if err != nil {
		return err
	}
	for _, ours := range figures[1:] {
		l.judge("Writes, "+ours.Subject+" against city edits", new(ours.Median/figures[0].Median), "×", atLeast(0.9))
	}
	return nil
}

// pagesRow has one player read full pages, one at a time, each from a random key on.
func (l *lab) pagesRow(ctx context.Context) error {
	var entrants []entrant
	for _, size := range []int{l.Records, max(l.Records/fewerRecords, 2*pageLength)} {
		c, err := l.startWithOffers(ctx, 0, size)
		if err != nil {
			return err
		}
		defer c.stop()
		run := load{connections: 1, request: func(n int) request {
			path := fmt.Sprintf("%s?limit=%d&after=%s", offersPath, pageLength, offerKey(rand.IntN(size-pageLength)))
			return request{method: http.MethodGet, path: path, token: l.tokens.builder(n)}
		}}
		entrants = append(entrants, entrant{name: english.Sprint(size) + " records", run: func(ctx context.Context) (sample, error) {
			if _, err := l.warm(ctx, c, run); err != nil {
				return sample{}, err
			}
			t, err := l.send(ctx, c, run)
			if err != nil {
				return sample{}, err
			}
			result := t.sample(t.succeeded, 0)
			result.Value = t.latency(0.5)
			return result, nil
		}})
	}
	return l.contest(ctx, "Median time for a page of 100 from "+entrants[0].name, "µs", entrants[0], rival{entrants[1], atMost(2)})
}
