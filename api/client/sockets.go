package client

import (
	"encoding/json"
	"errors"
	"net/http"
	"sync"
	"unicode/utf8"
)

// errClosed is behind the error of a call that [Client.Close] ended or prevented.
var errClosed = errors.New("the client is closed")

// sockets are those of a client and of all that [Client.WithToken] has made from it.
// A socket has one caller at a time, so each caller has their own.
type sockets struct {
	order writeOrder

	mutex  sync.Mutex
	open   map[socketKey]*socket
	closed bool
}

type socketKey struct {
	node   string
	caller caller
}

// overSocket reports whether a request goes over a socket. A download does not, and nor does a
// body that no message can hold: the node then refuses that over HTTP, in its usual words.
func (c *Client) overSocket(r request) bool {
	if c.sockets == nil || r.download {
		return false
	}
	raw, isRaw := r.body.([]byte)
	return !isRaw || utf8.Valid(raw) && (r.isText() || json.Valid(raw))
}

// join returns the client's socket to a node, which may still be connecting. The caller releases it.
func (s *sockets) join(c *Client, node string) (*socket, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.closed {
		return nil, errClosed
	}
	key := socketKey{node, c.caller}
	k := s.open[key]
	if k == nil || k.ctx.Err() != nil {
		k = newSocket(s, key)
		s.open[key] = k
		go k.run(c)
	}
	k.users++
	k.idle.Stop()
	return k, nil
}

func (s *sockets) release(k *socket) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if k.users--; k.users == 0 && k.ctx.Err() == nil {
		k.idle.Reset(idleTimeout)
	}
}

func (s *sockets) forget(k *socket) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	k.idle.Stop()
	if s.open[k.key] == k {
		delete(s.open, k.key)
	}
}

// endIfIdle ends a socket unless a call has joined it.
func (s *sockets) endIfIdle(k *socket) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if k.users == 0 {
		k.end(errClosed)
	}
}

// close ends every socket for good or, unless all is set, the idle ones of one caller. It returns when they have ended.
func (s *sockets) close(all bool, of caller) {
	s.mutex.Lock()
	s.closed = s.closed || all
	var ending []*socket
	for key, k := range s.open {
		if all || key.caller == of && k.users == 0 {
			k.end(errClosed)
			ending = append(ending, k)
		}
	}
	s.mutex.Unlock()
	for _, k := range ending {
		<-k.ended
	}
}

// roundTrip stands in for [http.Client.Do], so that all above it is the same over HTTP and over a socket.
func (s *sockets) roundTrip(c *Client, node string, r request, outgoing *http.Request, target string, body []byte) (*http.Response, error) {
	k, err := s.join(c, node)
	if err != nil {
		return nil, notSent{err}
	}
	response, err := k.exchange(outgoing, r, target, body)
	if err == nil {
		if stream, isStream := response.Body.(*socketStream); isStream {
			stream.release = sync.OnceFunc(func() { s.release(k) })
			return response, nil
		}
	}
	s.release(k)
	return response, err
}

// notSent marks the failure of an attempt that no node has received.
type notSent struct{ error }

func (e notSent) Unwrap() error { return e.error }
