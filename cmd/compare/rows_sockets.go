package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/coder/websocket"
)

const (
	pipelined      = 16
	reportInterval = 5 * time.Second
)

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
	duration := 4 * l.Duration // so that by default each player reports twice
	open := english.Sprint(l.Sockets) + " sockets that watch an area and report every 5 s"
	reports := &reporters{lab: l}
	err := l.measureStreams(ctx, "a placement to its watchers", watchPlan{
		open: open, streams: l.Sockets, topics: l.Watched, duration: duration,
		rate: watchedPlacementsPerSecond, limit: l.Watched * countrySide * countrySide,
		watch: reports.play,
		place: func(n int) request {
			if n == 0 {
				reports.countFor(duration)
			}
			return l.placeAt(l.watchedSpot(n), n)
		},
	})
	if err != nil {
		return err
	}
	reports.mutex.Lock()
	defer reports.mutex.Unlock()
	if len(reports.waits) == 0 {
		return errors.New("no report was answered while the placements ran")
	}
	wait := l.record("From a report to its answer, 99th percentile, "+open, "Cadastre", "ms",
		sample{Value: quantile(reports.waits, 0.99).Seconds() * 1000, Failed: reports.refused})
	l.judge(wait.Work, &wait.Median, wait.Unit, atMost(50))
	return nil
}

// reporters are the players of the row sockets.
type reporters struct {
	*lab
	mutex sync.Mutex
	// Only reports that fall due between these count, which leaves out the time in which sockets open.
	from, to time.Time
	waits    []time.Duration
	refused  int
}

func (r *reporters) countFor(duration time.Duration) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.from, r.to = time.Now(), time.Now().Add(duration)
}

// play opens a player's socket and stream, and keeps them busy in the background until ctx ends.
func (r *reporters) play(ctx context.Context, a *audience, url string, player int) error {
	conn, _, err := websocket.Dial(ctx, url+"/v1/socket", nil) //nolint:bodyclose // The library closes it.
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = conn.CloseNow() })
	corner := positionInCountry(player%r.Watched, 0)
	for _, text := range []string{
		fmt.Sprintf(`{"id":0,"token":%q}`, r.tokens.players[player]),
		fmt.Sprintf(`{"id":0,"method":"GET","path":"/v1/area/stream?x=%d&y=%d&width=%d&height=%[3]d"}`, corner.X, corner.Y, countrySide),
	} {
		if err := conn.Write(ctx, websocket.MessageText, []byte(text)); err != nil {
			return err
		}
		if _, got, err := conn.Read(ctx); err != nil || numberAfter(got, `"status":`) != http.StatusOK {
			return errors.Join(err, fmt.Errorf("the node answered %.300s", got))
		}
	}
	// Report k has the id k. The players' reports are spread evenly over the interval.
	start := time.Now().Truncate(reportInterval).Add(reportInterval * time.Duration(player) / time.Duration(r.Sockets))
	if start.After(time.Now()) {
		start = start.Add(-reportInterval)
	}
	due := func(k int) time.Time { return start.Add(time.Duration(k) * reportInterval) }
	go func() {
		for k := 1; ctx.Err() == nil; k++ {
			time.Sleep(time.Until(due(k)))
			_ = conn.Write(context.Background(), websocket.MessageText, r.report(player+(k-1)*r.Players).appendMessage(nil, k)) // A lost socket shows as lost changes.
		}
	}()
	go func() {
		for _, text, err := conn.Read(context.Background()); err == nil; _, text, err = conn.Read(context.Background()) {
			if k := numberAfter(text, `"id":`); k > 0 {
				r.answered(due(k), numberAfter(text, `"status":`))
			} else if bytes.Contains(text, []byte(`"name":"City `)) {
				a.deliver(numberAfter(text, `"name":"City `))
			}
		}
	}()
	return nil
}

func (r *reporters) answered(due time.Time, status int) {
	wait := time.Since(due)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	switch {
	case status != http.StatusOK:
		r.refused++
	case due.After(r.from) && due.Before(r.to):
		r.waits = append(r.waits, wait)
	}
}
