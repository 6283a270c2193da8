package queue

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"example.com/cadastre/eventlog/world"
)

// A rig is a queue of one sender, whose requests are single bytes that come back
// as the Seq of their results. It runs in a bubble, where time is not real.
type rig struct {
	*Queue
	t         *testing.T
	release   chan struct{}
	delivered []string
}

type answer struct {
	results []world.Result
	err     error
}

func withRig(t *testing.T, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, release: make(chan struct{})}
		limits := Limits{Senders: 1, ParcelBytes: 4, Bytes: 12, Callers: 5, Wait: 3 * time.Second, Answer: 5 * time.Second}
		r.Queue = New(limits, func(parcel Parcel) (results []world.Result, _ world.Seq, _ error) {
			r.delivered = append(r.delivered, string(parcel.Requests))
			<-r.release
			for _, request := range parcel.Requests {
				results = append(results, world.Result{Seq: world.Seq(request)})
			}
			return results, 0, nil
		})
		defer r.Close()
		test(t, r)
	})
}

func (r *rig) send(ctx context.Context, requests string) <-chan answer {
	answered := make(chan answer, 1)
	go func() {
		results, _, err := r.Send(ctx, Parcel{Requests: []byte(requests), Count: len(requests)})
		answered <- answer{results, err}
	}()
	synctest.Wait()
	return answered
}

func (r *rig) expect(answered <-chan answer, code world.Code) {
	r.t.Helper()
	if err := (<-answered).err; err == nil || world.AsRejection(err).Code != code {
		r.t.Errorf("got %v, want %s", err, code)
	}
}

func (r *rig) finish(delivered ...string) {
	r.t.Helper()
	close(r.release)
	if synctest.Wait(); !slices.Equal(r.delivered, delivered) {
		r.t.Errorf("delivered %q, want %q", r.delivered, delivered)
	}
}

func TestWhatWaitsLeavesTogetherUpToTheCap(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		answers := map[string]<-chan answer{}
		for _, requests := range []string{"a", "b", "cd", "ef", "ghijkl", "m"} {
			answers[requests] = r.send(t.Context(), requests)
		}
		r.finish("a", "bcd", "ef", "ghijkl", "m")
		for requests, answered := range answers {
			var got []byte
			for _, result := range (<-answered).results {
				got = append(got, byte(result.Seq))
			}
			if string(got) != requests {
				t.Errorf("the sender of %q got the results of %q", requests, got)
			}
		}
	})
}

func TestFullQueueRefusesAtOnce(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		began := time.Now()
		r.send(t.Context(), "a")
		r.send(t.Context(), "bcdefghijk")
		r.expect(r.send(t.Context(), "xyz"), world.Unavailable)
		for range 4 {
			r.send(t.Context(), "")
		}
		r.expect(r.send(t.Context(), "x"), world.Unavailable)
		if time.Since(began) > 0 || r.Depth() != 5 {
			t.Errorf("%d wait, after %s", r.Depth(), time.Since(began))
		}
		r.finish("a", "bcdefghijk", "")
	})
}

func TestSlowQueueRefusesAtOnceWhatWouldWaitTooLong(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		for range 4 {
			answered := r.send(t.Context(), "a")
			time.Sleep(2 * time.Second)
			r.release <- struct{}{}
			<-answered
		}
		began := time.Now()
		for _, requests := range []string{"b", "cdef", "ghi"} {
			r.send(t.Context(), requests)
		}
		r.expect(r.send(t.Context(), "xy"), world.Unavailable)
		r.send(t.Context(), "j") // adds no parcel, and so no wait
		if time.Since(began) > 0 || r.CheckBacklog() == nil {
			t.Errorf("after %s the backlog gives %v", time.Since(began), r.CheckBacklog())
		}
		r.finish("a", "a", "a", "a", "b", "cdef", "ghij")
		if err := (<-r.send(t.Context(), "k")).err; err != nil {
			t.Errorf("with nothing waiting: %v", err)
		}
	})
}

func TestOnlyWhatHasLeftIsUnknown(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		left, waiting := r.send(t.Context(), "a"), r.send(t.Context(), "b")
		r.expect(left, world.OutcomeUnknown)
		r.expect(waiting, world.Unavailable)
		r.send(t.Context(), "c")
		r.finish("a", "c") // and never b, whose sender was told that it was not applied
	})
}

func TestNobodyWaitsOnAHungDelivery(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		began := time.Now()
		ctx, cancel := context.WithCancel(t.Context())
		left, waiting := r.send(ctx, "a"), r.send(t.Context(), "b")
		cancel()
		r.expect(left, world.OutcomeUnknown)
		r.Close()
		r.expect(waiting, world.Unavailable)
		r.expect(r.send(t.Context(), "c"), world.Unavailable)
		if time.Since(began) > 0 {
			t.Errorf("they waited %s", time.Since(began))
		}
		r.finish("a")
	})
}
