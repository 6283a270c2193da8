package bench

import (
	"math"
	"testing"
	"testing/synctest"
	"time"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/support/progress"
)

func near(got, want float64) bool { return math.Abs(got-want) <= want*0.02 }

// A server answers in 1 ms, but stalls once for a second of ten.
func TestAStallCountsAgainstEveryRequestThatItHeldBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		requests := 0
		r := drive(t.Context(), 1, pace{10 * time.Second, 100}, &progress.Bar{}, func(int) error {
			if requests++; requests == 100 {
				time.Sleep(time.Second)
			}
			time.Sleep(time.Millisecond)
			return nil
		})
		// Each request behind the stall waits 9 ms less, so the eleventh longest is 90 ms short of it.
		if r.Succeeded != 1000 || r.Unsent != 0 || !near(r.Latency.P50, 1) || !near(r.Latency.P99, 911) || !near(r.Latency.Max, 1001) {
			t.Errorf("%+v", r)
		}
	})
}

func TestOnlySuccessesCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		requests := 0
		r := drive(t.Context(), 1, pace{duration: time.Second}, &progress.Bar{}, func(int) error {
			if requests++; requests%2 == 0 {
				time.Sleep(9 * time.Millisecond)
				return client.ErrUnavailable
			}
			time.Sleep(time.Millisecond)
			return nil
		})
		if !near(r.PerSecond, 100) || r.Failures["unavailable"] != 100 || !near(r.Latency.Max, 1) {
			t.Errorf("%+v", r)
		}
	})
}
