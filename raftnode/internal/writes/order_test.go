package writes

import (
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/queue"
)

func TestAnOrderDeliversInSequenceWhoeverIsReadyFirst(t *testing.T) {
	errRefused := errors.New("refused")
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		var order Order
		var delivered, want []byte // only the turn that sends writes to delivered
		deliver := func(parcel queue.Parcel) (results []world.Result, _ error) {
			runtime.Gosched()
			if parcel.Format == 2 {
				return nil, errRefused
			}
			for _, number := range parcel.Requests {
				delivered, results = append(delivered, number), append(results, world.Result{Seq: world.Seq(number)})
			}
			return results, nil
		}
		var writes []func()
		for number := range byte(100) {
			turn, kind := order.Next(t.Context()), random.IntN(10)
			if kind > 1 {
				want = append(want, number)
			}
			writes = append(writes, func() {
				defer turn.Skip()
				switch kind {
				case 0:
				case 1:
					if _, err := turn.send(queue.Parcel{Requests: []byte{number}, Count: 1, Format: 2}, deliver); !errors.Is(err, errRefused) {
						t.Errorf("seed %d: write %d of a refused format got %v", seed, number, err)
					}
				case 2:
					turn.runAlone(func() { delivered = append(delivered, number) })
				default:
					if results, err := turn.send(queue.Parcel{Requests: []byte{number}, Count: 1}, deliver); err != nil || results[0].Seq != world.Seq(number) {
						t.Errorf("seed %d: write %d got %v, %v", seed, number, results, err)
					}
				}
			})
		}
		var running sync.WaitGroup
		for _, i := range random.Perm(len(writes)) {
			running.Go(writes[i])
		}
		if running.Wait(); !slices.Equal(delivered, want) || len(order.waiting) > 0 {
			t.Fatalf("seed %d: delivered %v; want %v", seed, delivered, want)
		}
	}
}

func TestWritesThatWaitInAnOrderShareOneParcel(t *testing.T) {
	var order Order
	var counts []int
	first := order.Next(t.Context())
	var running sync.WaitGroup
	for range 16 {
		turn := order.Next(t.Context())
		running.Go(func() {
			_, _ = turn.send(queue.Parcel{Count: 1}, func(parcel queue.Parcel) ([]world.Result, error) {
				counts = append(counts, parcel.Count)
				return make([]world.Result, parcel.Count), nil
			})
		})
	}
	first.runAlone(func() {
		for len(order.readyAfterFirst()) < 16 {
			runtime.Gosched()
		}
	})
	if running.Wait(); !slices.Equal(counts, []int{16}) {
		t.Errorf("the parcels held %v requests", counts)
	}
}
