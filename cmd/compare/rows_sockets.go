package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
)

const pipelined = 16

// A socket has one token, and a player's would soon meet the rate limit. So the busy sockets
// are a game's servers, which write for the same players as the rows over HTTP have.

func (l *lab) placeForBuilder(n int) request {
	body := `{"name":"City ` + strconv.Itoa(n) + `","owner":"b` + strconv.Itoa(n%l.Builders) + `","data":{"walls":1}}`
	return request{method: http.MethodPost, path: mapsPath + spot(n), token: l.tokens.server, body: body}
}

func (l *lab) reportForPlayer(n int) request {
	body := `{"player":"p` + strconv.Itoa(n%l.Players) + `",` + l.reportFields(n, deltas) + "}"
	return request{method: http.MethodPost, path: "/v1/stats", token: l.tokens.server, body: body}
}

func (l *lab) socketRow(ctx context.Context) error {
	placing := func(s subject, inFlight int) entrant {
		return l.placingBy(s, load{request: l.placeForBuilder, inFlight: inFlight})
	}
	return errors.Join(
		l.contest(ctx, "Placements over sockets, one at a time on each", perSecond, placing(l.cadastre(1), 1),
			rival{l.placing(l.bare(), l.place), atLeast(0.75)},
			rival{placing(l.valkey(), 1), atLeast(1.1)}),
		l.contest(ctx, fmt.Sprintf("Placements over sockets, %d in flight on each", pipelined), perSecond, placing(l.cadastre(1), pipelined),
			rival{l.placing(l.bare(), l.place), atLeast(1.5)},
			rival{entrant: placing(l.valkey(), pipelined)}))
}

func (l *lab) socketStatsRow(ctx context.Context) error {
	return l.contest(ctx, "Stat reports over sockets", perSecond, l.reportingBy(l.cadastre(1), load{request: l.reportForPlayer, inFlight: 1}, 1),
		rival{l.reporting(l.bare(), l.report, 1), atLeast(0.8)})
}

// socketsRow has each player keep a socket, on which they watch the area of a country and report every 5 s.
func (l *lab) socketsRow(ctx context.Context) error {
	if l.Sockets > l.Players {
		return errors.New("--sockets must be at most --players")
	}
	duration := 10 * l.Duration // so that by default it takes in the server's pings, and several collections of its garbage
	open := english.Sprint(l.Sockets) + " sockets that watch an area and report every 5 s"
	var players *onlinePlayers
	var rounds []*onlinePlayers
	err := l.measureStreams(ctx, "a placement to its watchers", watchPlan{
		open: open, streams: l.Sockets, topics: l.Watched, duration: duration,
		rate: watchedPlacementsPerSecond, limit: l.Watched * countrySide * countrySide,
		prepare: func(ctx context.Context, a *audience) (err error) {
			players, err = l.startPlayers(ctx, a)
			rounds = append(rounds, players)
			return err
		},
		watch: func(_ context.Context, _ *audience, url string, i int) error { return players.connect(url, i) },
		place: func(n int) request {
			if n == 0 {
				players.countFor(duration)
			}
			return l.placeAt(l.watchedSpot(n), n)
		},
	})
	if err != nil {
		return err
	}
	var wait *figure
	for _, round := range rounds {
		measured, err := round.result()
		if err != nil {
			return err
		}
		wait = l.record("From a report to its answer, 99th percentile, "+open, "Cadastre", "ms", measured)
	}
	l.judge(wait.Work, &wait.Median, wait.Unit, atMost(50))
	return nil
}
