package bench

import (
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"example.com/cadastre/cmd/internal/support/progress"
)

// failurePause keeps a connection whose node is down from spinning.
const failurePause = 10 * time.Millisecond

// A pace says for how long, and how fast, to send.
type pace struct {
	duration time.Duration
	rate     uint // a second; 0 is as fast as the answers come
}

// play runs one workload.
func (g *game) play(ctx context.Context, name string, p pace) result {
	bar := progress.Share(name, p.duration.Milliseconds())
	defer bar.Close()
	shares := workloads[name]
	r := drive(ctx, len(g.connections), p, bar, func(connection int) error {
		return g.act(ctx, g.connections[connection], shares.draw())
	})
	r.Workload = name
	return r
}

// drive calls send from each connection until the time is up. At a fixed rate a
// request's latency runs from when it was due, not from when a connection came
// free, so a stall counts against every request that it held back.
func drive(ctx context.Context, connections int, p pace, bar *progress.Bar, send func(connection int) error) result {
	var (
		latencies histogram
		turns     atomic.Int64
		mutex     sync.Mutex // guards r
		running   sync.WaitGroup
	)
	r := result{Failures: map[string]int64{}}
	start := time.Now()
	end := start.Add(p.duration)
	for connection := range connections {
		running.Go(func() {
			for isFirst := true; ctx.Err() == nil && (isFirst || time.Now().Before(end)); isFirst = false {
				due := time.Now()
				if p.rate > 0 {
					due = start.Add(time.Duration(float64(turns.Add(1)-1) / float64(p.rate) * float64(time.Second)))
					if !due.Before(end) {
						waitUntil(ctx, end)
						return
					}
					waitUntil(ctx, due)
				}
				err := send(connection)
				if connection == 0 {
					bar.Set(min(time.Since(start), p.duration).Milliseconds())
				}
				if err == nil {
					latencies.add(time.Since(due))
				} else if !r.fail(&mutex, err) {
					return
				} else if errors.Is(err, noAnswer) {
					waitUntil(ctx, time.Now().Add(failurePause))
				}
			}
		})
	}
	running.Wait()

	r.Seconds, r.Succeeded = time.Since(start).Seconds(), latencies.count.Load()
	r.PerSecond = float64(r.Succeeded) / r.Seconds
	r.Latency = latency{latencies.quantile(0.5), latencies.quantile(0.9), latencies.quantile(0.99), latencies.quantile(0.999), latencies.quantile(1)}
	if !r.OutOfSpots {
		r.Unsent = max(0, int64(float64(p.rate)*p.duration.Seconds())-r.Succeeded-r.Failed)
	}
	return r
}

// fail records a failure, and reports whether there is a point in going on.
func (r *result) fail(mutex *sync.Mutex, err error) bool {
	mutex.Lock()
	defer mutex.Unlock()
	if errors.Is(err, errNoSpotLeft) {
		r.OutOfSpots = true
		return false
	}
	r.Failed++
	r.Failures[err.Error()]++
	return true
}

func waitUntil(ctx context.Context, moment time.Time) {
	select {
	case <-time.After(time.Until(moment)):
	case <-ctx.Done():
	}
}

// bucketGrowth is how much wider each bucket of a histogram is than the last.
const bucketGrowth = 1.01

// A histogram counts durations from a microsecond to hours, to within 1%.
type histogram struct {
	buckets [2400]atomic.Int64
	count   atomic.Int64
}

func (h *histogram) add(d time.Duration) {
	bucket := math.Ceil(math.Log(max(1, float64(d)/float64(time.Microsecond))) / math.Log(bucketGrowth))
	h.buckets[min(int(bucket), len(h.buckets)-1)].Add(1)
	h.count.Add(1)
}

// quantile returns the milliseconds within which that share of the durations lie.
func (h *histogram) quantile(share float64) float64 {
	wanted, seen := int64(math.Ceil(share*float64(h.count.Load()))), int64(0)
	for bucket := range h.buckets {
		if seen += h.buckets[bucket].Load(); seen >= wanted && seen > 0 {
			return math.Ceil(math.Pow(bucketGrowth, float64(bucket))) / 1000
		}
	}
	return 0
}
