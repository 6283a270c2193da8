package main

import (
	"context"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
	"time"
)

// everyThirdTaken refuses a third of all placements, and notes how often it saw each.
type everyThirdTaken struct {
	store
	mutex sync.Mutex
	seen  map[string]int
}

func (s *everyThirdTaken) place(_ context.Context, p placement) (int64, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.seen[p.key]++
	if n, _ := strconv.Atoi(p.name[len("City "):]); n%3 == 0 {
		return 0, errSpotTaken
	}
	return 1, nil
}

func TestTheGeneratorCountsWhatASocketSaw(t *testing.T) {
	const limit = 900
	counted := &everyThirdTaken{seen: map[string]int{}}
	server := httptest.NewServer((&handler{store: counted}).routes())
	defer server.Close()

	l := &lab{options: options{Builders: 10}}
	got, err := generate(t.Context(), server.URL, load{request: l.placeForBuilder, limit: limit, connections: 4, inFlight: pipelined, duration: time.Hour})
	if err != nil || got.succeeded != 600 || len(got.latencies) != 600 || got.refused != 300 {
		t.Fatalf("%d succeeded and %d were refused (%q): %v", got.succeeded, got.refused, got.firstRefusal, err)
	}
	counted.mutex.Lock()
	defer counted.mutex.Unlock()
	for n := range limit {
		if times := counted.seen[spot(n)]; times != 1 {
			t.Errorf("placement %d arrived %d times", n, times)
		}
	}
}
