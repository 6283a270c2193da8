package client_test

import (
	"bytes"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// A link is a network between a client and a node, which can lose bytes and cut connections.
type link struct {
	url string
	// While these are set, the bytes of that direction are lost.
	losesRequests, losesAnswers atomic.Bool
	lost                        atomic.Int64 // bytes of requests
	made, open                  atomic.Int64 // connections
	ends                        atomic.Int64 // streams that the node has ended

	mutex       sync.Mutex
	connections []net.Conn
}

func (n *node) link(t *testing.T) *link {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	l := &link{url: "http://" + listener.Addr().String()}
	t.Cleanup(func() {
		listener.Close()
		l.cut()
	})
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", strings.TrimPrefix(n.url, "http://"))
			if err != nil {
				near.Close()
				continue
			}
			l.carry(near, far)
		}
	}()
	return l
}

func (l *link) carry(near, far net.Conn) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.connections = append(l.connections, near)
	l.made.Add(1)
	l.open.Add(1)
	go func() {
		defer l.open.Add(-1)
		relay(far, near, func(piece []byte) bool {
			loses := l.losesRequests.Load()
			if loses {
				l.lost.Add(int64(len(piece)))
			}
			return !loses
		})
	}()
	go relay(near, far, func(piece []byte) bool {
		l.ends.Add(int64(bytes.Count(piece, []byte(`"end":true`))))
		return !l.losesAnswers.Load()
	})
}

func relay(to, from net.Conn, keeps func([]byte) bool) {
	defer to.Close()
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		if keeps(buffer[:n]) {
			_, _ = to.Write(buffer[:n]) // The other direction finds the end.
		}
	}
}

// cut ends every connection, and lets the next ones lose nothing.
func (l *link) cut() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, connection := range l.connections {
		connection.Close()
	}
	l.connections = nil
	l.losesRequests.Store(false)
	l.losesAnswers.Store(false)
}
