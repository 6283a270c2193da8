package transport

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"time"
)

// ownedConn is a connection that ends with its port, and with its key. Raft never
// closes the connections that it is blocked on, and would wait out their deadlines.
type ownedConn struct {
	net.Conn
	disown, unbind func() bool
}

func (p *Port) own(conn net.Conn) *ownedConn {
	return &ownedConn{conn, context.AfterFunc(p.open, func() { conn.Close() }), func() bool { return false }}
}

// under has the connection end when the key is retired. It is called during the handshake.
func (c *ownedConn) under(key *peerKey) {
	c.unbind = context.AfterFunc(key.valid, func() { c.Conn.Close() })
}

func (c *ownedConn) Close() error {
	c.disown()
	c.unbind()
	return c.Conn.Close()
}

// An inbox is the net.Listener of one protocol.
type inbox struct {
	address advertised
	conns   chan net.Conn
	open    context.Context
	stop    context.CancelFunc
}

func (p *Port) newInbox() *inbox {
	open, stop := context.WithCancel(p.open)
	return &inbox{advertised(p.self.Address()), make(chan net.Conn), open, stop}
}

func (i *inbox) deliver(conn net.Conn) {
	select {
	case i.conns <- conn:
	case <-i.open.Done():
		conn.Close()
	}
}

func (i *inbox) Accept() (net.Conn, error) {
	select {
	case conn := <-i.conns:
		return conn, nil
	case <-i.open.Done():
		return nil, net.ErrClosed
	}
}

func (i *inbox) Close() error {
	i.stop()
	return nil
}

// Addr is the advertised address, not the bound one: Raft tells it to peers.
func (i *inbox) Addr() net.Addr { return i.address }

type advertised string

func (a advertised) Network() string { return "tcp" }
func (a advertised) String() string  { return string(a) }

// idleConn ends when a read or a write makes no progress. Raft gives the sender
// of a large snapshot days, and its receiver, whose main loop is waiting, for ever.
type idleConn struct {
	net.Conn
	idle     time.Duration
	deadline time.Time // Raft's own; one goroutine uses a connection at a time
}

func (c *idleConn) SetDeadline(deadline time.Time) error {
	c.deadline = deadline
	return nil
}

func (c *idleConn) nextDeadline() time.Time {
	if idle := time.Now().Add(c.idle); c.deadline.IsZero() || idle.Before(c.deadline) {
		return idle
	}
	return c.deadline
}

func (c *idleConn) Read(buffer []byte) (int, error) {
	if err := c.SetReadDeadline(c.nextDeadline()); err != nil {
		return 0, io.EOF // closed
	}
	n, err := c.Conn.Read(buffer)
	if c.deadline.IsZero() && (errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, net.ErrClosed)) {
		// Mostly a pooled connection that is no longer used. Raft takes an end
		// of file quietly, and still notices a snapshot that is cut short.
		c.Close()
		return n, io.EOF
	}
	return n, err
}

func (c *idleConn) Write(buffer []byte) (int, error) {
	if err := c.SetWriteDeadline(c.nextDeadline()); err != nil {
		return 0, err
	}
	return c.Conn.Write(buffer)
}
