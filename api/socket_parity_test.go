package api_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"example.com/cadastre/raftnode"
)

// A socketTransport sends a site's requests over one socket, and leaves to HTTP only what a socket cannot carry.
type socketTransport struct {
	peer        *peer
	http        http.RoundTripper
	token       string
	epoch       string
	sent, total int
}

// overSocket has all of a site's requests go over a socket, one at a time.
func (s *site) overSocket() *site {
	transport := &socketTransport{peer: s.socket("nobody"), http: s.client.Transport}
	s.client = &http.Client{Transport: transport, Timeout: patience}
	s.t.Cleanup(func() {
		if 2*transport.sent <= transport.total {
			s.t.Errorf("only %d of %d requests went over the socket", transport.sent, transport.total)
		}
	})
	return s
}

func (st *socketTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	st.total++
	content, _ := r.GetBody()
	body, _ := io.ReadAll(content)
	if r.URL.Path == "/update" || r.Method == http.MethodPut && strings.HasPrefix(r.URL.Path, "/v1/batches/") {
		body, _ = json.Marshal(string(body))
	}
	token, isBearer := strings.CutPrefix(cmp.Or(r.Header.Get("Authorization"), "Bearer "), "Bearer ")
	hasRoute := strings.HasPrefix(r.URL.Path, "/v1/") || r.URL.Path == "/update" || r.URL.Path == "/ping"
	if len(body) > 0 && !json.Valid(body) || !isBearer || !hasRoute || r.Method == http.MethodHead {
		return st.http.RoundTrip(r)
	}
	if token != st.token {
		st.token = token
		st.epoch = cmp.Or(st.peer.say(`{"id":0,"token":%q}`, token).hears(`{"id":0,`).Epoch, st.epoch)
	}
	headers := map[string]string{}
	for _, name := range []string{"Idempotency-Key", "If-Match", "If-None-Match", "Last-Event-ID"} {
		if value := r.Header.Get(name); value != "" {
			headers[name] = value
		}
	}
	text, _ := json.Marshal(map[string]any{"id": 1, "method": r.Method, "path": r.URL.RequestURI(), "headers": headers})
	if len(body) > 0 {
		text = fmt.Appendf(text[:len(text)-1], `,"body":%s}`, body)
	}
	m := st.peer.say("%s", text).hears(`{"id":1,"status":`)
	st.epoch = cmp.Or(m.Epoch, st.epoch)
	if bytes.Contains(m.Body, []byte("this route is a download")) {
		return st.http.RoundTrip(r)
	}
	if m.Status == http.StatusOK && strings.HasSuffix(r.URL.Path, "/stream") {
		for st.peer.say(`{"id":1,"cancel":true}`); !st.peer.hears().End; {
			continue
		}
	}
	st.sent++
	return st.responseOf(r, m), nil
}

func (st *socketTransport) responseOf(r *http.Request, m received) *http.Response {
	header, body := http.Header{"Cadastre-Epoch": {st.epoch}, "Etag": {m.ETag}}, string(m.Body)
	if m.ContentType != "" {
		_ = json.Unmarshal(m.Body, &body)
	} else if m.Status >= http.StatusBadRequest {
		m.ContentType = "application/problem+json"
	}
	header.Set("Content-Type", cmp.Or(m.ContentType, "application/json"))
	if m.Seq != nil {
		header.Set("Cadastre-Seq", strconv.FormatUint(*m.Seq, 10))
	}
	return &http.Response{StatusCode: m.Status, Header: header, Body: io.NopCloser(strings.NewReader(body)), Request: r}
}

func TestTranscriptsHoldOverASocket(t *testing.T) { playTranscripts(t, (*site).overSocket) }

// Two worlds get the whole table of roles, one over HTTP and one over a socket.
func TestEveryRoleGetsTheSameOverASocket(t *testing.T) {
	t.Parallel()
	const settings = `{"anonymous_reads":false,"candybox":true,"max_cities_per_player":99,"player_writes":["place","edit","remove","transfer","acl","social","stats"]}`
	config := raftnode.Config{ID: "a", Settings: settings}
	plain, socket := serveNode(t, config), serveNode(t, config).overSocket()
	both := func(who, route, body string) {
		var outcomes [2]string
		for i, s := range []*site{plain, socket} {
			response := s.open(who, route, body)
			outcomes[i] = fmt.Sprint(response.StatusCode, " at ", response.Header.Get("Cadastre-Seq"))
			if response.StatusCode >= http.StatusBadRequest {
				problem, _ := io.ReadAll(response.Body)
				outcomes[i] += string(problem)
			}
			response.Body.Close()
		}
		if outcomes[0] != outcomes[1] {
			t.Errorf("%s %s gave\n\t%s over HTTP, and\n\t%s over a socket", who, route, outcomes[0], outcomes[1])
		}
	}
	both("ada", "POST "+oakford, `{"name":"Oakford"}`)
	both("ada", "POST /v1/clans", `{"id":"oaks"}`)
	both("admin", "PUT /v1/batches/open?callable_by=players", idleScript)
	both("admin", "PUT /v1/batches/closed", idleScript)
	both("admin", "PATCH /v1/config", collections)
	for _, rule := range permitted {
		method, path, _ := strings.Cut(rule.route, " ")
		if path == "/v1/socket" {
			continue
		}
		for _, who := range []string{"nobody", "bo", "auditor", "moderator", "ada", "server", "admin"} {
			both(who, method+" "+cmp.Or(rule.path, path), strings.ReplaceAll(rule.body, "WHO", who))
		}
	}
}
