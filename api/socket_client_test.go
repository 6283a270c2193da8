package api_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
)

// A peer is a client's end of a socket.
type peer struct {
	*websocket.Conn
	t    testing.TB
	site *site
}

// A received is a message from the server.
type received struct {
	ID          *int64
	Status      int
	Seq         *uint64
	Epoch, ETag string
	RetryAfter  int    `json:"retry_after"`
	ContentType string `json:"content_type"`
	Body, Data  json.RawMessage
	Cursor      string
	Event       string
	End         bool

	text string
}

// dial shakes hands. Each header is "Name: value".
func (s *site) dial(query string, headers ...string) (*peer, *http.Response, error) {
	options := &websocket.DialOptions{HTTPHeader: http.Header{}}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		options.HTTPHeader.Set(name, value)
	}
	conn, response, err := websocket.Dial(s.t.Context(), s.url+"/v1/socket"+query, options)
	if err != nil {
		return nil, response, err
	}
	conn.SetReadLimit(-1)
	s.t.Cleanup(func() { _ = conn.CloseNow() })
	return &peer{conn, s.t, s}, response, nil
}

// socket opens one, and sends the token of a role or a player.
func (s *site) socket(who string, headers ...string) *peer {
	s.t.Helper()
	p, _, err := s.dial("", headers...) //nolint:bodyclose // the library closes it
	if err != nil {
		s.t.Fatal(err)
	}
	if who != "nobody" {
		p.say(`{"id":0,"token":%q}`, s.token(who)).hears(`{"id":0,"status":200}`)
	}
	return p
}

func (p *peer) say(format string, args ...any) *peer {
	p.t.Helper()
	if err := p.Write(p.t.Context(), websocket.MessageText, fmt.Appendf(nil, format, args...)); err != nil {
		p.t.Fatal(err)
	}
	return p
}

// ask sends a request such as "GET /v1/stats". The body is JSON, or empty.
func (p *peer) ask(id int, route, body string) *peer {
	p.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	if body != "" {
		body = `,"body":` + body
	}
	return p.say(`{"id":%d,"method":%q,"path":%q%s}`, id, method, path, body)
}

func (p *peer) receive() (m received, _ error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	_, text, err := p.Read(ctx)
	if err != nil {
		return m, err
	}
	m.text = string(text)
	return m, json.Unmarshal(text, &m)
}

// hears returns the next message, and fails the test unless that has each of the phrases.
func (p *peer) hears(phrases ...string) received {
	p.t.Helper()
	m, err := p.receive()
	if err != nil {
		p.t.Fatalf("waiting for %q: %v %s", phrases, err, m.text)
	}
	for _, phrase := range phrases {
		if !strings.Contains(m.text, phrase) {
			p.t.Fatalf("got %.500s; want %q", m.text, phrases)
		}
	}
	return m
}

// hearsAll is hears for messages that may come in any order, each with one phrase.
func (p *peer) hearsAll(phrases ...string) {
	p.t.Helper()
	var all string
	for range phrases {
		all += p.hears().text + "\n"
	}
	for _, phrase := range phrases {
		if !strings.Contains(all, phrase) {
			p.t.Fatalf("got\n%swant %q", all, phrases)
		}
	}
}

// watch opens a stream of changes, and returns its first cursor.
func (p *peer) watch(id int, path string) string {
	p.t.Helper()
	p.ask(id, "GET "+path, "").hears(fmt.Sprintf(`{"id":%d,"status":200,"seq":`, id))
	return p.hears(fmt.Sprintf(`{"id":%d,"cursor":`, id)).Cursor
}

// isClosed fails the test unless the server closes the socket next, with one of the statuses.
func (p *peer) isClosed(statuses ...websocket.StatusCode) {
	p.t.Helper()
	m, err := p.receive()
	for _, status := range statuses {
		if websocket.CloseStatus(err) == status {
			return
		}
	}
	p.t.Fatalf("got %s, %v; want the socket closed with %v", m.text, err, statuses)
}
