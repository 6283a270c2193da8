package claims

import (
	"context"
	"errors"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"example.com/cadastre/eventlog/world"
)

func conflict(a, b *Claim) bool {
	for thing, use := range a.needs {
		if use.conflicts(b.needs[thing]) {
			return true
		}
	}
	return false
}

// The model is one list in order of arrival, with an urgent claim at its front.
func TestAClaimWaitsExactlyWhileAnotherIsInItsWay(t *testing.T) {
	thing := rapid.Map(rapid.SampledFrom([]string{"a", "b", "c", "d"}), func(id string) world.Read { return world.Read{ID: id} })
	needs := rapid.MapOfN(thing, rapid.SampledFrom([]Use{Reads, Writes, Reads | Writes}), 0, 3)
	rapid.Check(t, func(t *rapid.T) {
		var table Table
		var live []*Claim
		held := map[*Claim]bool{}
		t.Repeat(map[string]func(*rapid.T){
			"acquire": func(t *rapid.T) {
				claim, urgent := &Claim{table: &table, needs: needs.Draw(t, "needs")}, rapid.Bool().Draw(t, "urgent")
				if table.enter(claim, urgent); urgent {
					live = slices.Insert(live, 0, claim)
				} else {
					live = append(live, claim)
				}
			},
			"release": func(t *rapid.T) {
				if len(live) == 0 {
					t.Skip()
				}
				at := rapid.IntRange(0, len(live)-1).Draw(t, "which")
				live[at].Release()
				live = slices.Delete(live, at, at+1)
			},
			"": func(t *rapid.T) {
				for i, claim := range live {
					blocked := false
					for j, other := range live {
						blocked = blocked || j != i && (j < i || held[other]) && conflict(claim, other)
					}
					if held[claim] = held[claim] || !blocked; claim.held != held[claim] {
						t.Fatalf("claim %d of %d: held is %v", i, len(live), claim.held)
					}
				}
			},
		})
		for _, claim := range live {
			claim.Release()
		}
		if len(table.queues) > 0 {
			t.Fatalf("%d queues are left", len(table.queues))
		}
	})
}

func TestACallerWhoGivesUpLeavesTheLine(t *testing.T) {
	var table Table
	needs := Needs{{ID: "a"}: Reads | Writes}
	first, _, _ := table.Acquire(t.Context(), needs, false)
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := table.Acquire(impatient, needs, false); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	first.Release()
	if _, waited, err := table.Acquire(impatient, needs, false); waited || err != nil {
		t.Fatalf("the queue is not free: %v", err)
	}
}
