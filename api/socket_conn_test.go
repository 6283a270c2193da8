package api

import (
	"io"
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// A pipe has no buffer of its own, and a read of it takes from one write only.
func TestASocketsMessagesShareAWriteAndAreBounded(t *testing.T) {
	near, far := net.Pipe()
	conn := newBufferedConn(near, time.Hour, func() bool { return false })
	write := func(p []byte) {
		if _, err := conn.Write(p); err != nil {
			t.Error(err)
		}
	}
	read := func(size int) string {
		into := make([]byte, size)
		n, _ := far.Read(into)
		return string(into[:n])
	}
	write([]byte("ab"))
	got := read(1) // the first write is now under way
	for _, message := range []string{"c", "d", "e"} {
		write([]byte(message))
	}
	if got += "," + read(10) + "," + read(10); got != "a,b,cde" {
		t.Errorf("the reads were %s", got)
	}

	const total = 8 * maxUnsentBytes
	var accepted atomic.Int64
	go func() {
		for ; accepted.Load() < total; accepted.Add(1 << 10) {
			write(make([]byte, 1<<10))
		}
	}()
	for taken := int64(0); taken < total; taken += 1 << 10 {
		if unsent := accepted.Load() - taken; unsent > 2*maxUnsentBytes {
			t.Fatalf("%d bytes are unsent", unsent)
		}
		if _, err := io.CopyN(io.Discard, far, 1<<10); err != nil {
			t.Fatal(err)
		}
	}

	write([]byte("never read"))
	if err := conn.Close(); err != nil { // it must give up on the reader
		t.Error(err)
	}
}

// An emptyConn takes each write, and says so.
type emptyConn struct {
	net.Conn
	written chan struct{}
}

func (emptyConn) SetWriteDeadline(time.Time) error { return nil }

func (c emptyConn) Write(p []byte) (int, error) {
	c.written <- struct{}{}
	return len(p), nil
}

// A timedConn keeps the deadlines that it is given.
type timedConn struct {
	net.Conn
	deadlines []time.Time
}

func (c *timedConn) SetWriteDeadline(at time.Time) error {
	c.deadlines = append(c.deadlines, at)
	return nil
}

func TestEachWriteHasItsTimeAndFewMoveTheDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const timeout = 15 * time.Second
		timed := &timedConn{}
		conn := newBufferedConn(timed, timeout, nil)
		for range 60 {
			conn.extendDeadline()
			if left := time.Until(timed.deadlines[len(timed.deadlines)-1]); left < timeout || left > 20*time.Second {
				t.Fatalf("a write has %v", left)
			}
			time.Sleep(time.Second)
		}
		if len(timed.deadlines) != 10 {
			t.Errorf("60 writes set %d deadlines", len(timed.deadlines))
		}
	})
}

func TestAWriteToAnIdleSocketAllocatesNothing(t *testing.T) {
	written, message := make(chan struct{}, 1), []byte("event")
	conn := newBufferedConn(emptyConn{written: written}, time.Hour, func() bool { return false })
	allocations := testing.AllocsPerRun(1000, func() {
		_, _ = conn.Write(message)
		<-written
		conn.mu.Lock()
		defer conn.mu.Unlock()
		for conn.flushing {
			conn.progress.Wait()
		}
	})
	if allocations != 0 {
		t.Errorf("each write made %v allocations", allocations)
	}
}
