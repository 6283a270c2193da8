package client

import (
	"bytes"
	"context"
	"io"
	"sync"
)

// maxUnreadBytes is how far the reader of a stream may fall behind its socket. The
// stream then ends after what it holds, and is resumed from there like any that breaks off.
const maxUnreadBytes = 1 << 20

// A socketStream is one stream of a socket, as the server-sent events that HTTP would have given.
type socketStream struct {
	ctx     context.Context
	socket  *socket
	id      uint64
	release func()
	changed chan struct{}

	mutex    sync.Mutex
	unread   bytes.Buffer
	finished bool
}

func newSocketStream(ctx context.Context, k *socket, id uint64) *socketStream {
	return &socketStream{ctx: ctx, socket: k, id: id, changed: make(chan struct{}, 1)}
}

// add reports whether the stream has room for more.
func (s *socketStream) add(event []byte) bool {
	defer wake(s.changed)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.unread.Write(event)
	s.finished = s.finished || s.unread.Len() >= maxUnreadBytes
	return !s.finished
}

// keepAlive passes on a sign of life, as a comment.
func (s *socketStream) keepAlive() {
	defer wake(s.changed)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.unread.Len() == 0 {
		s.unread.WriteString(":\n")
	}
}

func (s *socketStream) finish() {
	defer wake(s.changed)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.finished = true
}

func (s *socketStream) Read(buffer []byte) (int, error) {
	for s.ctx.Err() == nil {
		s.mutex.Lock()
		n, _ := s.unread.Read(buffer)
		finished := s.finished
		s.mutex.Unlock()
		switch {
		case n > 0:
			return n, nil
		case finished || s.socket.ctx.Err() != nil:
			return 0, io.EOF
		}
		select {
		case <-s.changed:
		case <-s.ctx.Done():
		case <-s.socket.ctx.Done():
		}
	}
	return 0, s.ctx.Err()
}

func (s *socketStream) Close() error {
	s.socket.abandon(s.id)
	s.release()
	return nil
}

// wake leaves a signal in a channel that has room for one.
func wake(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
