package main

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"example.com/cadastre/api"
	"example.com/cadastre/eventlog/world"
)

// ownedPlacementsPerSecond is higher than the rate for maps, because each placement reaches one stream.
const ownedPlacementsPerSecond = 1000

// playerStreamsRow has each player follow their own stream, while a server founds cities with private data for them in turn.
func (l *lab) playerStreamsRow(ctx context.Context) (err error) {
	player := func(n int) string { return "w" + strconv.Itoa(n%l.Streams) }
	tokens := make([]string, l.Streams)
	for i := range tokens {
		if tokens[i], err = api.MintToken(l.secret, world.PlayerID(player(i)).Actor(), 24*time.Hour); err != nil {
			return err
		}
	}
	return l.measureStreams(ctx, "a placement to its owner", watchPlan{
		open:    english.Sprint(l.Streams) + " streams of one player each",
		topics:  l.Streams,
		rate:    ownedPlacementsPerSecond,
		limit:   min(spots, ownedPlacementsPerSecond*(1+int(l.Duration.Seconds()))),
		streams: l.Streams,
		watch: func(ctx context.Context, a *audience, url string, i int) error {
			return a.watch(ctx, url, request{method: http.MethodGet, path: "/v1/players/" + player(i) + "/stream", token: tokens[i]})
		},
		place: func(n int) request {
			body := `{"name":"City ` + strconv.Itoa(n) + `","owner":"` + player(n) + `","data":{"walls":1},"private":{"troops":40}}`
			return request{method: http.MethodPost, path: mapsPath + spot(n), token: l.tokens.server, body: body}
		},
	})
}
