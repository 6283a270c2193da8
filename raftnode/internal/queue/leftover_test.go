package queue

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"example.com/cadastre/eventlog/world"
)

// sendCostly sends parcels of one-byte requests, a millisecond apart, to a sender that
// takes two requests in each tenth of a second. It fails at the request '!'.
// A parcel in capitals is costly.
func sendCostly(t *testing.T, parcels ...string) (answers, delivered []string) {
	synctest.Test(t, func(t *testing.T) {
		limits := Limits{Senders: 1, ParcelBytes: 30, Bytes: 1000, Callers: 10, Wait: time.Second, Answer: 2 * time.Second}
		q := New(limits, func(parcel Parcel) (results []world.Result, _ world.Seq, _ error) {
			time.Sleep(100 * time.Millisecond)
			taken := ""
			for i := range min(parcel.Count, 2) {
				request := string(parcel.Requests[5*i+4])
				if taken += request; request == "!" {
					return nil, 0, errUnknown
				}
				results = append(results, world.Result{Value: world.JSON(request)})
			}
			delivered = append(delivered, taken)
			return results, 0, nil
		})
		defer q.Close()
		answers = make([]string, len(parcels))
		var callers sync.WaitGroup
		for i, requests := range parcels {
			parcel := Parcel{Count: len(requests), Costly: requests != strings.ToLower(requests)}
			for _, request := range []byte(requests) {
				parcel.Requests = append(parcel.Requests, 0, 0, 0, 1, request)
			}
			callers.Go(func() {
				results, _, err := q.Send(t.Context(), parcel)
				if err != nil {
					answers[i] = "error " + string(world.AsRejection(err).Code)
				}
				for _, result := range results {
					if answers[i] += string(result.Value); result.Rejection != nil {
						answers[i] += " " + string(result.Rejection.Code)
					}
				}
			})
			time.Sleep(time.Millisecond)
		}
		callers.Wait()
		if depth := q.Depth(); depth != 0 || q.bytes != 0 {
			t.Errorf("%d callers and %d bytes are still counted", depth, q.bytes)
		}
	})
	return answers, delivered
}

func TestWhatAnEntryHasNoRoomForGoesInLaterOnes(t *testing.T) {
	parcels := []string{"0", "abc", "d", "ef", "x"}
	answers, delivered := sendCostly(t, parcels...)
	if want := []string{"0", "ab", "cd", "x", "ef"}; !slices.Equal(answers, parcels) || !slices.Equal(delivered, want) {
		t.Errorf("answered %q and delivered %q; want %q", answers, delivered, want)
	}
}

func TestOrdinaryParcelsTakeTurnsWithCostlyOnes(t *testing.T) {
	parcels := []string{"AB", "CDEFGH", "IJKLMN", "x", "y"}
	answers, delivered := sendCostly(t, parcels...)
	if want := []string{"AB", "xy", "CD", "IJ", "EF", "KL", "GH", "MN"}; !slices.Equal(answers, parcels) || !slices.Equal(delivered, want) {
		t.Errorf("answered %q and delivered %q; want %q", answers, delivered, want)
	}
}

func TestALeftoverThatFailsKeepsTheResultsBeforeIt(t *testing.T) {
	answers, _ := sendCostly(t, "0", "a", "b!", "d")
	if want := []string{"0", "a", "b outcome_unknown", "error outcome_unknown"}; !slices.Equal(answers, want) {
		t.Errorf("answered %q; want %q", answers, want)
	}
}

func TestALeftoverKeepsItsDeadline(t *testing.T) {
	answers, _ := sendCostly(t, "abcdefghijklmnopqrstuvwx")
	if want := "abcdefghijklmnopqrstuv unavailable unavailable"; answers[0] != want {
		t.Errorf("answered %q; want %q", answers[0], want)
	}
}
