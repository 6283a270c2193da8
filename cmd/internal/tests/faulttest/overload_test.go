//go:build linux

package faulttest

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

const (
	overloadFactor = 10
	// maxResidentBytes is what a node may ever hold in memory, caches included.
	maxResidentBytes = 768 << 20
)

// A load is one request that costs a node far more than it costs its sender, so
// that one machine can send ten times what the same machine can take.
type load struct {
	name, method, path, body string
	events                   uint64 // that it leaves
}

var loads = []load{
	{"lists of commands", http.MethodPost, "/v1/commands",
		`{"commands":[` + strings.Join(slices.Repeat([]string{`{"op":"stats","player":"ada","deltas":{"score":1}}`}, client.MaxCommands), ",") + `]}`, client.MaxCommands},
	{"large edits", http.MethodPatch, "/v1/maps/" + bankKeys[0],
		`{"data":{"log":[` + strings.Repeat(`"an entry",`, 5000) + `0]}}`, 1},
}

// A surge is a cluster, and the answers that its leader gave to a load.
type surge struct {
	*cluster
	load
	target *harness.Node

	mutex   sync.Mutex
	answers map[int][]time.Duration // by status, or 0 for none
	strange error
}

func newSurge(t testing.TB, l load, flags ...string) *surge {
	c := newCluster(t, 3, flags...)
	must(t, failureOf(c.at(c.nodes...).Place(t.Context(), bankKeys[0], client.Placement{Name: "Archive"})))
	return &surge{cluster: c, load: l, target: c.leader(), answers: map[int][]time.Duration{}}
}

func (s *surge) sendOne() {
	began := time.Now()
	response, body, err := s.send(s.target, s.method, s.path, s.body, nil)
	status := 0
	if err == nil {
		status = response.StatusCode
		if status != http.StatusOK && status != http.StatusGatewayTimeout && (status != http.StatusServiceUnavailable || response.Header.Get("Retry-After") == "") {
			err = fmt.Errorf("%s %v %s", response.Status, response.Header, body)
		}
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.answers[status] = append(s.answers[status], time.Since(began))
	if err != nil {
		s.strange = err
	}
}

func (s *surge) count(status int) int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return len(s.answers[status])
}

// capacity returns how many requests a second succeed when a few clients send them back to back.
func (s *surge) capacity(requests int) float64 {
	const clients = 8
	began, before := time.Now(), s.count(http.StatusOK)
	together(s.t, clients, func(int) error {
		for range requests / clients {
			s.sendOne()
		}
		return nil
	})
	return float64(s.count(http.StatusOK)-before) / time.Since(began).Seconds()
}

// flood sends requests at a rate, answered or not, until it has done enough. It
// returns the rate that it reached.
func (s *surge) flood(perSecond float64, enough func(sent int) bool) float64 {
	var sending sync.WaitGroup
	defer sending.Wait()
	began, sent := time.Now(), 0
	for ; !enough(sent); sent++ {
		if time.Since(began) > harness.Patience {
			s.t.Fatal("the flood had no end")
		}
		time.Sleep(time.Until(began.Add(time.Duration(float64(sent) / perSecond * float64(time.Second)))))
		sending.Go(s.sendOne)
	}
	return float64(sent) / time.Since(began).Seconds()
}

func peakResidentBytes(t testing.TB, node *harness.Node) int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", node.PID()))
	must(t, err)
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kib int
	must(t, failureOf(fmt.Sscan(line, &kib)))
	return kib << 10
}

func TestOverloadIsRefusedAndLeavesNoHarm(t *testing.T) {
	for _, l := range loads {
		t.Run(l.name, func(t *testing.T) {
			// Other tests share the machine. BenchmarkOverload counts elections at the default timeout.
			s := newSurge(t, l, "--election-timeout=5s")
			term, seq := s.metric(s.target, "cadastre_raft_term"), s.newestSeq()
			s.flood(overloadFactor*s.capacity(16), func(int) bool { return s.count(http.StatusServiceUnavailable) >= 50 })
			must(t, s.strange)

			s.newestSeq() // waits for the writes in doubt
			refused := s.count(http.StatusServiceUnavailable)
			if s.capacity(16); s.count(http.StatusServiceUnavailable) != refused {
				t.Error("writes are still refused after the flood")
			}
			applied, taken := int((s.newestSeq()-seq)/l.events), s.count(http.StatusOK)
			if inDoubt := s.count(http.StatusGatewayTimeout); applied < taken || applied > taken+inDoubt {
				t.Errorf("%d requests were applied, where %d were acknowledged, %d left in doubt and %d refused", applied, taken, inDoubt, refused)
			}
			for _, node := range s.nodes {
				if now := s.metric(node, "cadastre_raft_term"); now != term {
					t.Errorf("%s went from term %d to %d", node.ID, term, now)
				}
				if peak := peakResidentBytes(t, node); peak > maxResidentBytes {
					t.Errorf("%s took %d MiB", node.ID, peak>>20)
				}
			}
		})
	}
}

var floodFor = flag.Duration("flood", 10*time.Second, "how long BenchmarkOverload floods")

// BenchmarkOverload floods a leader. Run it with -benchtime=1x.
func BenchmarkOverload(b *testing.B) {
	for _, l := range loads {
		b.Run(l.name, func(b *testing.B) {
			s := newSurge(b, l)
			term := s.metric(s.target, "cadastre_raft_term")
			sample := int(3 * s.capacity(32)) // three seconds' worth
			before := s.capacity(sample)
			clear(s.answers)
			began := time.Now()
			offered := s.flood(overloadFactor*before, func(int) bool { return time.Since(began) > *floodFor })
			b.ReportMetric(offered/before, "offered/capacity")
			b.ReportMetric(float64(s.count(http.StatusOK))/time.Since(began).Seconds()/before, "during/before")
			b.ReportMetric(median(s.answers[http.StatusServiceUnavailable]).Seconds()*1000, "refusal-ms")
			b.ReportMetric(median(s.answers[http.StatusOK]).Seconds()*1000, "success-ms")
			b.ReportMetric(float64(s.count(http.StatusGatewayTimeout)), "in-doubt")
			b.ReportMetric(s.capacity(sample)/before, "after/before")
			b.ReportMetric(float64(s.metric(s.target, "cadastre_raft_term")-term), "elections")
			b.ReportMetric(float64(peakResidentBytes(b, s.target)>>20), "peak-MiB")
			b.ReportMetric(0, "ns/op")
			must(b, s.strange)
		})
	}
}

func median(times []time.Duration) time.Duration {
	if len(times) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(times))[len(times)/2]
}
