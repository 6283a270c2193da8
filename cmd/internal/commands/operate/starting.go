package operate

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// startingHeader marks the answers of a node that is starting. Its value is
	// holdsData, or else a name by which a blank process knows its own answers.
	startingHeader = "Cadastre-Starting"
	holdsData      = "data"
	// An ordinary start is over by then, so a request that comes early is served.
	startPatience = 3 * time.Second
)

// A startingServer answers on the public port until the node has started, which
// may take as long as its cluster is out of reach.
type startingServer struct {
	blankID string // empty if the directory holds data
	http    *http.Server
	port    *lentListener
	serving sync.WaitGroup

	started chan struct{}
	next    http.Handler
}

func serveWhileStarting(listener publicListener, blank bool) *startingServer {
	s := &startingServer{port: &lentListener{publicListener: listener}, started: make(chan struct{})}
	if blank {
		s.blankID = rand.Text()
	}
	s.http = &http.Server{Handler: s, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 30 * time.Second}
	s.http.SetKeepAlivesEnabled(false)
	s.serving.Go(func() { _ = s.http.Serve(s.port) }) // ends only when closed
	return s
}

func (s *startingServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	patience := startPatience
	if r.URL.Path == "/healthz" || r.URL.Path == "/readyz" {
		patience = 0
	}
	select {
	case <-s.started:
	case <-time.After(patience):
	case <-r.Context().Done():
	}
	select {
	case <-s.started:
		s.next.ServeHTTP(w, r)
	default:
		s.answerAlone(w, r)
	}
}

func (s *startingServer) answerAlone(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Cache-Control", "no-store")
	header.Set("Access-Control-Allow-Origin", "*")
	header.Set(startingHeader, cmp.Or(s.blankID, holdsData))
	if r.URL.Path == "/healthz" {
		header.Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"status":"ok"}`)
		return
	}
	header.Set("Content-Type", "application/problem+json")
	header.Set("Retry-After", "1")
	w.WriteHeader(http.StatusServiceUnavailable)
	fmt.Fprint(w, `{"type":"about:blank","title":"Service Unavailable","status":503,"code":"unavailable",`+
		`"detail":"the node is starting: it may be waiting to join its cluster, or to be repaired, and its log says which"}`)
}

// handOver passes the requests that wait to next, and frees the listener for its own server.
func (s *startingServer) handOver(next http.Handler) error {
	s.next = next
	close(s.started)
	err := s.port.Close()
	s.serving.Wait()
	return errors.Join(err, s.port.tcp.SetDeadline(time.Time{}))
}

// close ends what is left of the requests that came early.
func (s *startingServer) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		s.http.Close()
	}
}

// A lentListener stays open when its server is done with it.
type lentListener struct {
	publicListener
	returned atomic.Bool
}

func (l *lentListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil && l.returned.Load() {
		err = net.ErrClosed // which a server does not try again after
	}
	return conn, err
}

func (l *lentListener) Close() error {
	if l.returned.Swap(true) {
		return nil
	}
	return l.tcp.SetDeadline(time.Now())
}
