package api_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"

	"example.com/cadastre/api"
)

// awaitMetric waits until the metrics have a line.
func (s *site) awaitMetric(line string) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); !strings.Contains(s.do("nobody", "GET /metrics", "").body, "\n"+line+"\n"); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("the metrics never had %q", line)
		}
	}
}

func TestASocketIsNotReadWhileItHasItsLimitOfRequests(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	p := s.socket("ada")
	waiting := fmt.Sprint("GET /v1/stats?min_seq=", *p.ask(1, "GET /v1/stats", "").hears().Seq+1)
	for id := range 63 {
		p.ask(id, waiting, "")
	}
	p.ask(100, "GET /v1/config", "").hears(`{"id":100,"status":200`)
	p.ask(63, waiting, "").ask(100, "GET /v1/config", "")
	s.socket("bo").ask(1, "POST /v1/maps/Map", `{"name":"Oakford"}`).hears(`"status":201`)
	for i := range 65 {
		if m := p.hears(); i == 0 && *m.ID == 100 {
			t.Error("a request past the limit was served before any other had ended")
		}
	}
}

func TestASocketHasALimitOfStreamsAndFreesThem(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	p := s.socket("ada")
	for id := range 64 {
		p.watch(id, screenful)
	}
	s.awaitMetric("cadastre_streams 64")
	p.ask(64, "GET "+screenful, "").hears(`{"id":64,"status":429`, "limit of 64 streams")
	p.ask(64, "GET /v1/stats", "").hears(`{"id":64,"status":200`)
	p.say(`{"id":0,"cancel":true}`).hears(`{"id":0,"end":true}`)
	p.watch(64, screenful)
	_ = p.CloseNow()
	s.awaitMetric("cadastre_streams 0")
	s.awaitMetric("cadastre_sockets 0")
}

func TestANodeHasALimitOfSockets(t *testing.T) {
	var s *site
	api.WithSocketLimits(2, 0, 0, func() { s = serve(t, "") })
	t.Parallel()
	first, _ := s.socket("ada"), s.socket("bo")
	s.refusesHandshake(503, "limit of 2 sockets", "")
	_ = first.CloseNow()
	s.awaitMetric("cadastre_sockets 1")
	s.socket("cy")
}

func TestPingsFindAPeerThatIsGone(t *testing.T) {
	var s *site
	api.WithSocketLimits(0, 3*time.Second, 0, func() { s = serve(t, "") })
	t.Parallel()
	alive := s.socket("ada")
	heard := make(chan string)
	go func() { // reading answers the pings
		m, err := alive.receive()
		heard <- fmt.Sprint(m.text, err)
	}()
	s.socket("bo").watch(1, screenful)
	s.awaitMetric("cadastre_streams 0")
	alive.ask(1, "GET /v1/stats", "")
	if got := <-heard; !strings.Contains(got, `"status":200`) {
		t.Errorf("the peer that answered its pings got %s", got)
	}
}

func TestOnlyAQuietSocketIsPinged(t *testing.T) {
	const interval = time.Second
	var s *site
	api.WithSocketLimits(0, interval, 0, func() { s = serve(t, "") })
	t.Parallel()
	var pings atomic.Int32
	last := time.Now()
	conn, _, err := websocket.Dial(t.Context(), s.url+"/v1/socket", &websocket.DialOptions{ //nolint:bodyclose // the library closes it
		OnPingReceived: func(context.Context, []byte) bool { return pings.Add(1) > 1 }, // the first gets no pong
	})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.CloseNow() }()
	busy, longestGap := &peer{conn, t, s}, time.Duration(0)
	for id := 1; id <= 60; id++ { // several readers take their shifts meanwhile
		busy.ask(id, "GET /v1/stats", "").hears(fmt.Sprintf(`{"id":%d,"status":`, id))
		longestGap, last = max(longestGap, time.Since(last)), time.Now()
		if longestGap > interval/4 {
			t.Skip("the machine is too slow to keep a socket busy")
		}
		time.Sleep(interval / 20)
	}
	if pings.Load() != 0 {
		t.Fatalf("the busy socket got %d pings", pings.Load())
	}
	if _, err := busy.receive(); err == nil || pings.Load() != 1 {
		t.Errorf("once quiet, it got %d pings and the error %v; want one ping, and then the end", pings.Load(), err)
	}
}

// flood places far more than a socket's buffers hold, and returns how many cities.
func (s *site) flood() int {
	const rounds, each = 8, 50
	for range rounds {
		commands := list(each, `{"op":"place","key":"Map","name":"%d","data":{"a":"`+strings.Repeat("x", 40<<10)+`"}}`)
		s.do("server", "POST /v1/commands", `{"commands":[`+commands+`]}`).is(200)
	}
	return rounds * each
}

func TestASlowSocketHoldsUpNobodyAndMissesNothing(t *testing.T) {
	var s *site
	api.WithSocketLimits(0, time.Hour, time.Hour, func() { s = serve(t, "") })
	t.Parallel()
	slow := s.socket("nobody")
	slow.watch(1, "/v1/maps/Map/stream")
	placed := s.flood()
	s.socket("ada").ask(1, "GET /v1/stats", "").hears(`"status":200`)
	for seq := 2; seq < 2+placed; seq++ {
		slow.hears(fmt.Sprintf(`-%d","data":`, seq))
	}
}

func TestASocketThatTakesNothingIsCut(t *testing.T) {
	var s *site
	api.WithSocketLimits(0, time.Hour, 500*time.Millisecond, func() { s = serve(t, "") })
	t.Parallel()
	s.socket("nobody").watch(1, "/v1/maps/Map/stream")
	s.flood()
	s.awaitMetric("cadastre_sockets 0")
	s.awaitMetric("cadastre_streams 0")
}
