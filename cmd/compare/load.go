package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// answerTimeout is how long a server may leave all connections without a byte.
const answerTimeout = time.Minute

// A load is a run of numbered requests. As the number decides the request, one
// run can carry on where the last one stopped.
type load struct {
	request     func(n int) request
	first       int           // number of the first request
	limit       int           // number at which to stop early, if not 0
	duration    time.Duration // if 0, the lab's
	connections int           // if 0, the lab's
	inFlight    int           // requests on each connection, which is then a socket; if 0, it speaks HTTP
	rate        float64       // requests a second; if 0, as fast as the answers come
	// enough ends a load that has a rate early. What was due by then is still sent.
	enough <-chan struct{}
}

// A tally is what the generator counted. Every request sent is either succeeded or refused.
type tally struct {
	succeeded, refused int
	firstRefusal       string
	next               int // number of the first request not sent
	elapsed            time.Duration
	latencies          []float32 // of the successes, in microseconds; under a rate, from when each was due
	usage              usage
}

// sample gives the rate of that many successes, over the run and the wait after it.
func (t tally) sample(successes int, wait time.Duration) sample {
	return sample{Value: float64(successes) / (t.elapsed + wait).Seconds(), Failed: t.refused, CatchUp: wait.Seconds(), Usage: t.usage}
}

// latency returns the microseconds within which that share of the successes were answered.
func (t tally) latency(share float64) float64 { return float64(quantile(t.latencies, share)) }

func quantile[T cmp.Ordered](values []T, share float64) T {
	return slices.Sorted(slices.Values(values))[min(int(share*float64(len(values))), len(values)-1)]
}

// send puts a server under load, and profiles it meanwhile if that was asked for.
func (l *lab) send(ctx context.Context, s server, run load) (tally, error) {
	run.duration = cmp.Or(run.duration, l.Duration)
	finishProfile := l.profile(ctx, s, run.duration)
	t, err := l.generate(ctx, s, run)
	return t, errors.Join(err, finishProfile())
}

// warm sends the load for the warm-up's length, and returns it as it goes on from there.
func (l *lab) warm(ctx context.Context, s server, run load) (load, error) {
	if l.Warmup == 0 {
		return run, nil
	}
	warmup := run
	warmup.duration = l.Warmup
	t, err := l.generate(ctx, s, warmup)
	run.first = t.next
	return run, err
}

func (l *lab) generate(ctx context.Context, s server, run load) (tally, error) {
	run.connections, run.duration = cmp.Or(run.connections, l.Connections), cmp.Or(run.duration, l.Duration)
	t, err := generate(ctx, s.url(), run)
	switch {
	case err != nil:
		return t, fmt.Errorf("sending to %s: %w", s.url(), err)
	case t.succeeded == 0:
		return t, fmt.Errorf("no request succeeded; the first answer was %s", t.firstRefusal)
	case t.refused > 0:
		logf("%s: %d requests were refused, the first with %s", l.row.Name, t.refused, t.firstRefusal)
	}
	return t, nil
}

// A generator drives all connections from one loop over epoll. It shares the
// processors with the server, and with net/http would cost as much as bare Echo.
type generator struct {
	load
	tally
	poll        int
	connections []*connection
	idle        []*connection // each as often as it has room for a request
	start       time.Time
}

func generate(ctx context.Context, url string, run load) (_ tally, err error) {
	address, err := netip.ParseAddrPort(strings.TrimPrefix(url, "http://"))
	if err != nil {
		return tally{}, err
	}
	g := &generator{load: run, tally: tally{next: run.first}}
	if g.poll, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return tally{}, err
	}
	defer unix.Close(g.poll)
	for i := range run.connections {
		c, err := dial(address)
		if err != nil {
			return tally{}, err
		}
		defer unix.Close(c.socket)
		if run.inFlight > 0 {
			if err := c.upgrade(run.request(run.first).token); err != nil {
				return tally{}, err
			}
		}
		if err := unix.EpollCtl(g.poll, unix.EPOLL_CTL_ADD, c.socket, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(i)}); err != nil {
			return tally{}, err
		}
		g.connections = append(g.connections, c)
	}
	for _, c := range g.connections {
		g.idle = append(g.idle, slices.Repeat([]*connection{c}, max(1, run.inFlight))...)
	}

	measure := startUsage()
	g.start = time.Now()
	err = g.run(ctx)
	g.elapsed, g.usage = time.Since(g.start), measure()
	return g.tally, err
}

// run ends when all that was sent is answered, so that the counts can be held
// against the server's own.
func (g *generator) run(ctx context.Context) error {
	events := make([]unix.EpollEvent, len(g.connections))
	waitMilliseconds := 100
	if g.rate > 0 {
		waitMilliseconds = 1
	}
	for heard := time.Now(); ctx.Err() == nil; {
		select {
		case <-g.enough:
			g.enough, g.limit = nil, g.first+1+int(g.rate*time.Since(g.start).Seconds())
		default:
		}
		if err := g.sendDue(); err != nil {
			return err
		}
		if allIdle := len(g.idle) == len(g.connections)*max(1, g.inFlight); allIdle && g.isOver() {
			return nil
		} else if allIdle {
			heard = time.Now()
		} else if time.Since(heard) > answerTimeout {
			return fmt.Errorf("no answer for %s", answerTimeout)
		}
		ready, err := unix.EpollWait(g.poll, events, waitMilliseconds)
		if errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			return err
		}
		for _, event := range events[:ready] {
			heard = time.Now()
			if err := cmp.Or(g.receive(g.connections[event.Fd]), g.sendDue()); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

func (g *generator) isOver() bool {
	return g.limit > 0 && g.next >= g.limit || time.Since(g.start) >= g.duration
}

func (g *generator) isDue() bool {
	return len(g.idle) > 0 && !g.isOver() && (g.rate == 0 || float64(g.next-g.first) <= g.rate*time.Since(g.start).Seconds())
}

func (g *generator) sendDue() (err error) {
	for due := g.isDue(); due && err == nil; {
		c, n, r := g.idle[0], g.next, g.request(g.next) // All take turns, as a server closes a connection that sends nothing.
		at := time.Now()
		if g.rate > 0 { // A stall counts for every request that it keeps from being sent.
			at = g.start.Add(time.Duration(float64(n-g.first) / g.rate * float64(time.Second)))
		}
		g.idle, g.next = g.idle[1:], n+1
		if due = g.isDue(); c.upgraded == nil {
			err, c.sentAt = c.send(r), at
			continue
		}
		c.upgraded.add(n, r, at)
		if !due || g.idle[0] != c { // Requests that are ready together share a write.
			err = c.flush()
		}
	}
	return err
}

func (g *generator) receive(c *connection) error {
	if c.upgraded != nil {
		return c.receiveMessages(func(status int, text []byte, sentAt time.Time) { g.count(c, status, text, sentAt) })
	}
	status, body, err := c.receive()
	if err == nil && status != 0 {
		g.count(c, status, body, c.sentAt)
	}
	return err
}

func (g *generator) count(c *connection, status int, body []byte, sentAt time.Time) {
	if 200 <= status && status < 300 {
		g.succeeded++
		g.latencies = append(g.latencies, float32(time.Since(sentAt))/float32(time.Microsecond))
	} else if g.refused++; g.refused == 1 {
		g.firstRefusal = fmt.Sprintf("%d %.300s", status, body)
	}
	g.idle = append(g.idle, c)
}
