package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const reportInterval = 5 * time.Second

// onlinePlayers each keep a socket, watch an area on it, and report in turn. Like a generator, they are one loop
// over epoll: with goroutines for each, the pauses to collect their garbage would count as the server's.
type onlinePlayers struct {
	*lab
	audience *audience
	poll     int
	start    time.Time
	ended    chan struct{}

	mutex   sync.Mutex
	sockets []*connection // by player; nil until it is open
	next    int           // number of the first report that has not been due
	buffer  []byte        // lent to each socket that is read
	// Only reports that fall due between these count, which leaves out the time in which sockets open.
	from, to time.Time
	waits    []time.Duration
	refused  int
	err      error
}

// startPlayers runs the loop until ctx ends.
func (l *lab) startPlayers(ctx context.Context, a *audience) (*onlinePlayers, error) {
	poll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, err
	}
	p := &onlinePlayers{lab: l, audience: a, poll: poll, start: time.Now(), ended: make(chan struct{}), sockets: make([]*connection, l.Sockets)}
	go func() {
		defer close(p.ended)
		defer p.hangUp()
		for events := make([]unix.EpollEvent, 256); ctx.Err() == nil && p.err == nil; {
			if err := p.turn(events); ctx.Err() == nil { // The server ends right after ctx.
				p.err = err
			}
		}
	}()
	return p, nil
}

func (p *onlinePlayers) hangUp() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, c := range p.sockets {
		if c != nil {
			unix.Close(c.socket)
		}
	}
	unix.Close(p.poll)
}

// connect opens a player's socket and stream, and hands them to the loop.
func (p *onlinePlayers) connect(url string, player int) error {
	address, err := netip.ParseAddrPort(strings.TrimPrefix(url, "http://"))
	if err != nil {
		return err
	}
	c, err := dial(address)
	if err != nil {
		return err
	}
	if err := p.watchArea(c, player); err != nil {
		return errors.Join(err, unix.Close(c.socket))
	}
	c.buffer = bytes.Clone(c.buffer)
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.sockets[player] = c
	return unix.EpollCtl(p.poll, unix.EPOLL_CTL_ADD, c.socket, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(player)})
}

func (p *onlinePlayers) watchArea(c *connection, player int) error {
	if err := c.upgrade(p.tokens.players[player]); err != nil {
		return err
	}
	corner := positionInCountry(player%p.Watched, 0)
	c.upgraded.addFrame(textFrame, fmt.Appendf(nil, `{"id":0,"method":"GET","path":"/v1/area/stream?x=%d&y=%d&width=%d&height=%[3]d"}`, corner.X, corner.Y, countrySide))
	var answer []byte
	err := c.flush()
	for answer == nil && (err == nil || errors.Is(err, unix.EINTR)) {
		err = c.receiveMessages(func(status int, text []byte, _ time.Time) {
			if status != 0 {
				answer = bytes.Clone(text)
			}
		})
	}
	if err == nil && numberAfter(answer, `"status":`) != http.StatusOK {
		return fmt.Errorf("the node answered %.300s", answer)
	}
	return err
}

// turn reads the sockets that are ready, and sends the reports that are due.
func (p *onlinePlayers) turn(events []unix.EpollEvent) error {
	ready, err := unix.EpollWait(p.poll, events, 1)
	if errors.Is(err, unix.EINTR) {
		return nil
	} else if err != nil {
		return err
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, event := range events[:ready] {
		c := p.sockets[event.Fd]
		c.buffer = append(p.buffer[:0], c.buffer...)
		if err := c.receiveMessages(p.hear); err != nil {
			return err
		}
		p.buffer, c.buffer = c.buffer, append([]byte(nil), c.buffer...)
	}
	for ; ; p.next++ {
		due := p.start.Add(reportInterval * time.Duration(p.next) / time.Duration(p.Sockets))
		if due.After(time.Now()) {
			return nil
		}
		if player := p.next % p.Sockets; p.sockets[player] != nil {
			p.sockets[player].upgraded.add(1+p.next, p.report(player+p.next/p.Sockets*p.Players), due)
			if err := p.sockets[player].flush(); err != nil {
				return err
			}
		}
	}
}

// hear takes an event, which has no status, or the answer to a report.
func (p *onlinePlayers) hear(status int, text []byte, due time.Time) {
	const label = `"name":"City `
	switch {
	case status == 0 && bytes.Contains(text, []byte(label)):
		p.audience.deliver(numberAfter(text, label))
	case status == 0:
	case status != http.StatusOK:
		p.refused++
	case due.After(p.from) && due.Before(p.to):
		p.waits = append(p.waits, time.Since(due))
	}
}

func (p *onlinePlayers) countFor(duration time.Duration) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.from, p.to = time.Now(), time.Now().Add(duration)
}

// result waits for the loop's end, and returns the 99th percentile of the reports' waits, in milliseconds.
func (p *onlinePlayers) result() (sample, error) {
	switch <-p.ended; {
	case p.err != nil:
		return sample{}, p.err
	case len(p.waits) == 0:
		return sample{}, errors.New("no report was answered while the placements ran")
	}
	return sample{Value: quantile(p.waits, 0.99).Seconds() * 1000, Failed: p.refused}, nil
}
