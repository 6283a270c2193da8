package api

import (
	"net"
	"runtime"
	"sync"
	"time"
)

const (
	// maxUnsentBytes is what may wait for a socket's reader, beside as much that is being written.
	maxUnsentBytes = 128 << 10
	// lastWriteTimeout is how long a closing socket waits for its reader to take the rest.
	lastWriteTimeout = time.Second
)

// A bufferedConn lies beneath the WebSocket library, which flushes each message. It gathers
// what is written while a write is under way, and sends that in one. While there is nothing
// to send, it holds neither a buffer nor a goroutine.
type bufferedConn struct {
	net.Conn
	writeTimeout time.Duration
	// moreIsComing reports whether other messages are likely to be ready in a moment.
	moreIsComing func() bool
	// flusher is flush, bound once so that a write allocates nothing. During a collection, each goroutine
	// that allocates must first do a large share of the marking, and thousands of streams do so at once.
	flusher func()

	mu       sync.Mutex
	progress sync.Cond
	unsent   *[]byte // nil if there is nothing
	flushing bool
	deadline time.Time // of writes
	err      error
}

var unsentBuffers = sync.Pool{New: func() any { return new([]byte) }}

func newBufferedConn(conn net.Conn, writeTimeout time.Duration, moreIsComing func() bool) *bufferedConn {
	c := &bufferedConn{Conn: conn, writeTimeout: writeTimeout, moreIsComing: moreIsComing}
	c.progress.L, c.flusher = &c.mu, c.flush
	return c
}

// Write waits only while the buffer is full.
func (c *bufferedConn) Write(p []byte) (written int, _ error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.err == nil && written < len(p) {
		if c.unsent == nil {
			c.unsent = unsentBuffers.Get().(*[]byte)
		}
		fits := min(len(p)-written, maxUnsentBytes-len(*c.unsent))
		if fits == 0 {
			c.progress.Wait()
			continue
		}
		*c.unsent = append(*c.unsent, p[written:written+fits]...)
		written += fits
		if !c.flushing {
			c.flushing = true
			go c.flusher()
		}
	}
	return written, c.err
}

func (c *bufferedConn) flush() {
	if c.moreIsComing() {
		runtime.Gosched()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.progress.Broadcast()
	for c.unsent != nil {
		piece := c.unsent
		c.unsent = nil
		c.progress.Broadcast()
		if c.err == nil { // or else Close has set the last deadline
			c.extendDeadline()
		}
		c.mu.Unlock()
		_, err := c.Conn.Write(*piece)
		*piece = (*piece)[:0]
		unsentBuffers.Put(piece)
		if err != nil {
			_ = c.Conn.Close() // which ends the socket's reading too
		}
		c.mu.Lock()
		if err != nil {
			c.err, c.unsent = err, nil
		}
	}
	c.flushing = false
}

// extendDeadline leaves a write at least writeTimeout. It adds a third, so that few writes have to move the timer.
func (c *bufferedConn) extendDeadline() {
	if time.Until(c.deadline) < c.writeTimeout {
		c.deadline = time.Now().Add(c.writeTimeout + c.writeTimeout/3)
		_ = c.SetWriteDeadline(c.deadline)
	}
}

// Close sends what is left, if the reader takes it soon.
func (c *bufferedConn) Close() error {
	c.mu.Lock()
	if c.err == nil {
		c.err = net.ErrClosed
		_ = c.SetWriteDeadline(time.Now().Add(lastWriteTimeout))
		c.progress.Broadcast()
	}
	for c.flushing {
		c.progress.Wait()
	}
	c.mu.Unlock()
	return c.Conn.Close()
}
