package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	watchedPlacementsPerSecond = 100
	parallelOpens              = 16
)

func (l *lab) streamsRow(ctx context.Context) error {
	return l.measureStreams(ctx, "a placement to its watchers", watchPlan{
		open:    fmt.Sprintf("%s streams over %d countries", english.Sprint(l.Streams), l.Watched),
		topics:  l.Watched,
		rate:    watchedPlacementsPerSecond,
		limit:   l.Watched * countrySide * countrySide,
		streams: l.Streams,
		watch: func(ctx context.Context, a *audience, url string, i int) error {
			return a.watch(ctx, url, request{method: http.MethodGet, path: mapsPath + parent(l.watchedSpot(i%l.Watched)) + "/stream", token: l.tokens.builder(i)})
		},
		place: func(n int) request { return l.placeAt(l.watchedSpot(n), n) },
	})
}

// A watchPlan is many streams, and placements for them. Placement n goes to the streams n, n + topics, n + 2 × topics and so on.
type watchPlan struct {
	open     string // describes the streams
	topics   int
	rate     float64 // placements a second
	limit    int     // of placements
	streams  int
	duration time.Duration // if 0, the lab's
	// prepare, if not nil, is called in each round before any stream is opened.
	prepare func(ctx context.Context, a *audience) error
	// watch opens stream i, and tells the audience of its changes until ctx ends.
	watch func(ctx context.Context, a *audience, url string, i int) error
	place func(n int) request
}

func (l *lab) measureStreams(ctx context.Context, journey string, plan watchPlan) error {
	var memory *figure
	delays, err := l.interleave(ctx, "From "+journey+", 99th percentile, "+plan.open, "ms",
		fresh(l.cadastre(1), func(ctx context.Context, s server) (sample, error) {
			delay, kibibytes, err := l.watchPlacements(ctx, s.(*cluster), plan)
			if err == nil {
				memory = l.record("Resident memory for each of "+plan.open, "Cadastre", "KiB", sample{Value: kibibytes})
			}
			return delay, err
		}))
	if err != nil {
		return err
	}
	l.judge(memory.Work, &memory.Median, memory.Unit, atMost(64))
	l.judge(delays[0].Work, &delays[0].Median, delays[0].Unit, atMost(50))
	return nil
}

// An audience is many watchers.
type audience struct {
	start  time.Time
	sentAt []atomic.Int64 // of each placement, in nanoseconds from the start

	mutex  sync.Mutex
	delays []time.Duration
}

// watchPlacements times each delivery from the moment that its placement was
// sent, so the commit is included. A delivery that never comes is an error.
func (l *lab) watchPlacements(ctx context.Context, c *cluster, plan watchPlan) (delay sample, kibibytesEach float64, err error) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	before, err := c.nodes[0].mebibytes("VmRSS")
	if err != nil {
		return delay, 0, err
	}
	a := &audience{start: time.Now(), sentAt: make([]atomic.Int64, plan.limit)}
	if plan.prepare != nil {
		if err := plan.prepare(ctx, a); err != nil {
			return delay, 0, err
		}
	}
	var opening errgroup.Group
	opening.SetLimit(parallelOpens)
	for i := range plan.streams {
		opening.Go(func() error { return plan.watch(ctx, a, c.url(), i) })
	}
	if err := opening.Wait(); err != nil {
		return delay, 0, fmt.Errorf("opening a stream: %w", err)
	}
	c.nodes[0].settle(ctx)

	t, err := l.send(ctx, c, load{connections: trickleConnections, rate: plan.rate, duration: plan.duration, limit: len(a.sentAt), request: func(n int) request {
		a.sentAt[n].Store(int64(time.Since(a.start)))
		return plan.place(n)
	}})
	if err != nil {
		return delay, 0, err
	}
	due := 0
	for n := range t.next {
		due += (plan.streams - n%plan.topics + plan.topics - 1) / plan.topics
	}
	patience, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	if err := c.nodes[0].await(patience, func(context.Context) error {
		if delivered := len(a.delivered()); delivered != due {
			return fmt.Errorf("the watchers got %d of %d changes", delivered, due)
		}
		return nil
	}); err != nil {
		return delay, 0, err
	}
	after, err := c.nodes[0].mebibytes("VmRSS")
	delay = sample{Value: quantile(a.delivered(), 0.99).Seconds() * 1000, Usage: t.usage}
	return delay, (after - before) * 1024 / float64(plan.streams), err
}

// watchedSpot takes the watched countries in turn, and the spots of each in order.
func (l *lab) watchedSpot(n int) string { return spotInCountry(n%l.Watched, n/l.Watched) }

// watch opens a stream, and reads it in the background until ctx ends.
func (a *audience) watch(ctx context.Context, url string, opening request) error {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", strings.TrimPrefix(url, "http://"))
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { socket.Close() })
	if _, err := socket.Write(opening.appendTo(nil)); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReader(socket), nil)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the node answered %s", response.Status)
	}
	go func() {
		for lines := bufio.NewScanner(response.Body); lines.Scan(); {
			_, name, _ := bytes.Cut(lines.Bytes(), []byte(`"name":"City `))
			digits, _, _ := bytes.Cut(name, []byte(`"`))
			if len(digits) > 0 {
				n, _ := strconv.Atoi(string(digits)) // The generator wrote them.
				a.deliver(n)
			}
		}
	}()
	return nil
}

func (a *audience) deliver(n int) {
	delay := time.Since(a.start) - time.Duration(a.sentAt[n].Load())
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.delays = append(a.delays, delay)
}

func (a *audience) delivered() []time.Duration {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.delays
}
