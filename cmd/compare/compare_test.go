package main

import (
	"encoding/xml"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestTheGeneratorCountsWhatTheServerSaw(t *testing.T) {
	const first, limit = 100, 700
	large := strings.Repeat("0", 200_000)
	var seen [limit]atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		n, _ := strconv.Atoi(r.URL.Path[1:])
		if string(body) == large[:n*100] && r.Header.Get("Authorization") == "Bearer t" && r.Header.Get("Idempotency-Key") == "k" {
			seen[n].Add(1)
		}
		switch n % 3 {
		case 0:
			http.Error(w, "taken", http.StatusConflict)
		case 1:
			w.Header().Set("Content-Length", strconv.Itoa(len(large)))
			fallthrough
		default: // in chunks
			_, _ = io.WriteString(w, large)
		}
	}))
	defer server.Close()

	got, err := generate(t.Context(), server.URL, load{first: first, limit: limit, connections: 16, duration: time.Hour, request: func(n int) request {
		return request{method: http.MethodPost, path: "/" + strconv.Itoa(n), token: "t", body: large[:n*100], idempotencyKey: "k"}
	}})
	if err != nil || got.succeeded != 400 || len(got.latencies) != 400 || got.refused != 200 || got.next != limit || got.firstRefusal != "409 taken\n" {
		t.Fatalf("%d succeeded, %d were refused (%q), the next is %d: %v", got.succeeded, got.refused, got.firstRefusal, got.next, err)
	}
	for n := first; n < limit; n++ {
		if times := seen[n].Load(); times != 1 {
			t.Errorf("request %d arrived whole %d times", n, times)
		}
	}
}

func TestAStallCountsForEveryRequestThatItDelays(t *testing.T) {
	const stall = 300 * time.Millisecond
	enough := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/0" {
			time.Sleep(stall)
			close(enough)
		}
	}))
	defer server.Close()

	got, err := generate(t.Context(), server.URL, load{rate: 100, connections: 1, duration: time.Hour, enough: enough, request: func(n int) request {
		return request{method: http.MethodGet, path: "/" + strconv.Itoa(n)}
	}})
	if err != nil || got.succeeded < 30 {
		t.Fatalf("%d requests were sent, of the 30 that fell due in the stall: %v", got.succeeded, err)
	}
	if waited := time.Duration(got.latencies[10]) * time.Microsecond; waited < stall/2 {
		t.Errorf("a request that was due a third into the stall counts as waiting %s", waited)
	}
}

func TestTheOrderOfSpotsVisitsEachOnce(t *testing.T) {
	a, b := stride, spots
	for b != 0 {
		a, b = b, a%b
	}
	if a != 1 {
		t.Fatalf("the stride shares the factor %d with the number of spots", a)
	}
}

func TestSeparateRunsMakeOneReport(t *testing.T) {
	saved := filepath.Join(t.TempDir(), "figures.json")
	for _, run := range []struct {
		row   string
		rates []float64
	}{{"stats", []float64{1}}, {"place", []float64{5000, 1000, 2000}}, {"stats", []float64{300}}} {
		l := &lab{row: &result{Name: run.row}}
		var f *figure
		for _, rate := range run.rates {
			f = l.record(run.row, "<Cadastre>", perSecond, sample{Value: rate})
		}
		l.judge(run.row, &f.Median, perSecond, atLeast(1000))
		if err := saveResult(saved, l.row); err != nil {
			t.Fatal(err)
		}
	}
	merged, err := mergeReports(saved)
	if err != nil {
		t.Fatal(err)
	}
	var tables strings.Builder
	if err := merged.print(&tables); err != nil {
		t.Fatal(err)
	}
	const want = "| place | 2,000 /s | ≥ 1000 | met | | stats | 300 /s | ≥ 1000 | missed | | Work"
	if !strings.Contains(strings.Join(strings.Fields(tables.String()), " "), want) {
		t.Errorf("the tables lack %q:\n%s", want, &tables)
	}

	if err := merged.draw(saved); err != nil {
		t.Fatal(err)
	}
	content, _ := os.ReadFile(saved)
	var chart struct {
		Texts []string `xml:"g>text"`
	}
	if err := xml.Unmarshal(content, &chart); err != nil || strings.Join(chart.Texts, " ") != "place <Cadastre> 2,000 stats <Cadastre> 300" {
		t.Errorf("the chart reads %q: %v", chart.Texts, err)
	}
}
