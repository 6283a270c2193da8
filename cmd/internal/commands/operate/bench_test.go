package operate

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

// These measure events, not loops: run them with -benchtime=1x.

func sized(full, short int) int {
	if testing.Short() {
		return short
	}
	return full
}

func reportMedian(b *testing.B, durations []time.Duration) {
	slices.Sort(durations)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(durations[len(durations)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(durations[len(durations)-1].Seconds()*1000, "worst-ms")
}

// BenchmarkFailover times from the leader's SIGKILL to the next acknowledged write.
func BenchmarkFailover(b *testing.B) {
	nodes := harness.Cluster(b, 3)
	var outages []time.Duration
	for range sized(10, 2) {
		leader, followers := harness.Leader(b, nodes...)
		killed := time.Now()
		leader.Kill()
		harness.Until(b, "a write succeeds", func() bool {
			status, _ := send(b, http.MethodPost, followers[0].URL()+"/v1/maps/Map", `{"name":"Oakford"}`)
			return status == http.StatusCreated
		})
		outages = append(outages, time.Since(killed))
		leader.Start()
		harness.AwaitVoters(b, nodes...)
	}
	reportMedian(b, outages)
}

// BenchmarkQuietFollower times from the leader's acknowledgement of a lone write
// until a follower has answered a read of it.
func BenchmarkQuietFollower(b *testing.B) {
	leader, followers := harness.Leader(b, harness.Cluster(b, 3)...)
	writer, reader := leader.Client(), followers[0].Client()
	var delays []time.Duration
	for range sized(200, 20) {
		ack, err := writer.Place(b.Context(), client.WorldKey, client.Placement{Name: "Oakford"})
		check(b, err)
		acknowledged := time.Now()
		_, err = reader.City(b.Context(), ack.Key, client.MinSeq(ack.Seq))
		check(b, err)
		delays = append(delays, time.Since(acknowledged))
	}
	reportMedian(b, delays)
}

// BenchmarkElectionsUnderLoad counts the elections while 256 players saturate three nodes.
func BenchmarkElectionsUnderLoad(b *testing.B) {
	nodes := harness.Cluster(b, 3)
	term, began := metric(b, nodes[0], "raft_term"), time.Now()
	load := startLoad(b, 256, nodes...)
	time.Sleep(time.Duration(sized(30, 2)) * time.Second)
	load.stop()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(load.cities.Load()+load.points.Load())/time.Since(began).Seconds(), "writes/s")
	b.ReportMetric(metric(b, nodes[0], "raft_term")-term, "elections")
	load.assertExact(nodes...)
}
