package api_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/vfs"

	"example.com/cadastre/api"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode"
)

var secret, _ = raftnode.ParseSecret("a secret that only these tests know")

// A site is a real node, with its disk in memory, behind a real server on loopback.
// In a test, all that its client sends and gets is held to openapi.json.
type site struct {
	t      testing.TB
	node   *raftnode.Node
	server *api.Server
	url    string
	client *http.Client
	tokens map[string]string
}

// serve starts a world whose settings are the defaults under a patch.
func serve(t testing.TB, settings string, adjust ...func(*api.Options)) *site {
	t.Helper()
	patch, _ := world.ParseJSON([]byte(settings))
	return serveNode(t, raftnode.Config{Settings: patch}, adjust...)
}

func serveNode(t testing.TB, config raftnode.Config, adjust ...func(*api.Options)) *site {
	t.Helper()
	logger := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	config.Dir, config.FS, config.Secret, config.Logger = "/data", vfs.NewMem(), secret, logger
	starting := watchdog(t, "starting")
	node, err := raftnode.Start(t.Context(), config)
	starting.Stop()
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	options := api.Options{Secret: secret, Logger: logger}
	for _, change := range adjust {
		change(&options)
	}
	server, served := api.New(node, options), make(chan error)
	go func() { served <- server.Serve(listener) }()
	transport := &inspector{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
	s := &site{t, node, server, "http://" + listener.Addr().String(), &http.Client{Transport: transport.Transport, Timeout: patience}, map[string]string{}}
	if _, isTest := t.(*testing.T); isTest {
		s.client.Transport = transport
	}
	t.Cleanup(func() {
		defer watchdog(t, "stopping").Stop()
		s.client.CloseIdleConnections()
		if err := errors.Join(transport.verdict(), server.Shutdown(context.Background()), node.Close()); err != nil {
			t.Error(err)
		}
		if err := <-served; !errors.Is(err, http.ErrServerClosed) {
			t.Error(err)
		}
	})
	return s
}

// patience is longer than any step of a test takes, the life of a stream included.
const patience = 3 * time.Minute

// watchdog ends the run with all stacks unless it is stopped in time.
func watchdog(t testing.TB, step string) *time.Timer {
	return time.AfterFunc(patience, func() {
		debug.SetTraceback("all")
		panic(t.Name() + " hangs in " + step + " a node")
	})
}

// token returns that of a role, or else of the player so named. "nobody" has none.
func (s *site) token(who string) string {
	if token, given := s.tokens[who]; given || who == "nobody" {
		return token
	}
	actor := world.PlayerID(who).Actor()
	if role, err := world.ParseRole(who); err == nil {
		actor = world.Actor{Role: role, Name: "test"}
	}
	token, err := api.MintToken(secret, actor, time.Hour)
	if err != nil {
		s.t.Fatal(err)
	}
	return token
}

// open sends a request such as "GET /v1/stats". Each header is "Name: value".
func (s *site) open(who, route, body string, headers ...string) *http.Response {
	s.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	if err != nil {
		s.t.Fatal(err)
	}
	if token := s.token(who); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	response, err := s.client.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	return response
}

// An answer is a response that has been read.
type answer struct {
	*http.Response
	t    testing.TB
	body string
}

// do is open for an answer that ends.
func (s *site) do(who, route, body string, headers ...string) answer {
	s.t.Helper()
	response := s.open(who, route, body, headers...)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		s.t.Fatal(err)
	}
	return answer{response, s.t, string(text)}
}

// is fails the test unless the answer has the status, and its body each of the phrases.
func (a answer) is(status int, phrases ...string) answer {
	a.t.Helper()
	for _, phrase := range append(phrases, "") {
		if a.StatusCode != status || !strings.Contains(a.body, phrase) {
			a.t.Fatalf("%s %.200s gave %d %.500s; want %d with %q", a.Request.Method, a.Request.URL.RequestURI(), a.StatusCode, a.body, status, phrases)
		}
	}
	return a
}

// field returns a member of the body: a string as it reads, and anything else as JSON.
func (a answer) field(name string) string {
	a.t.Helper()
	var members map[string]json.RawMessage
	if err := json.Unmarshal([]byte(a.body), &members); err != nil {
		a.t.Fatalf("%v: %s", err, a.body)
	}
	return string(bytes.Trim(members[name], `"`))
}
