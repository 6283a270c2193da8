//go:build linux

package faulttest

import (
	"crypto/rand"
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

var installMiB = flag.Int("install", 1024, "how many MiB of history BenchmarkElectionsDuringInstall makes for its snapshot")

// BenchmarkElectionsDuringInstall has a voter take a large snapshot, at the default election
// timeout and while clients play. Run it with -benchtime=1x.
func BenchmarkElectionsDuringInstall(b *testing.B) {
	c := newCluster(b, 3, "--snapshot-entries=256", "--trailing-entries=256")
	g := newGame(c)
	behind := c.except(c.leader())[0]
	behind.Kill()
	last := c.metric(c.leader(), "cadastre_wal_last_index")
	c.fill(c.except(behind), *installMiB<<20)
	for _, key := range bankKeys {
		must(b, failureOf(c.at(c.leader()).Edit(b.Context(), key, client.Patch{Data: map[string]any{"text": nil}})))
	}
	g.start(*seed, 32, 10*time.Millisecond)
	c.await("the log is cut", func() bool { return c.metric(c.leader(), "cadastre_wal_first_index") > last })

	leader := c.leader()
	term, written, began := c.metric(leader, "cadastre_raft_term"), g.written.Load(), time.Now()
	behind.Launch()
	behind.AwaitLog(installed)
	behind.AwaitReady()
	took := time.Since(began)
	harness.AwaitVoters(b, c.nodes...)

	var index, bytes int
	_, line, _ := strings.Cut(behind.Log(), receiving+`" `)
	must(b, failureOf(fmt.Sscanf(line, "index=%d bytes=%d", &index, &bytes)))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(c.metric(c.leader(), "cadastre_raft_term")-term), "elections")
	b.ReportMetric(float64(bytes>>20), "snapshot-MiB")
	b.ReportMetric(float64(c.logged(installed)), "installs")
	b.ReportMetric(took.Seconds(), "s-until-ready")
	b.ReportMetric(float64(g.written.Load()-written)/time.Since(began).Seconds(), "writes/s")
	b.ReportMetric(float64(peakResidentBytes(b, behind)>>20), "receiver-peak-MiB")
}

// fill makes history that does not compress, by editing the banks again and again.
func (c *cluster) fill(through []*harness.Node, bytes int) {
	const textBytes, writers = 26 * 2000, 8
	together(c.t, writers, func(i int) (err error) {
		admin := c.at(through...)
		for written := 0; written < bytes/writers && err == nil; written += textBytes {
			var text strings.Builder
			for text.Len() < textBytes {
				text.WriteString(rand.Text())
			}
			_, err = admin.Edit(c.t.Context(), bankKeys[i%banks], client.Patch{Data: map[string]string{"text": text.String()}})
		}
		return err
	})
}
