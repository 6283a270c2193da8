package projections

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestAScanSeesWhatAPlainMapHolds(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		state, plain := NewState(), map[string]string{}
		for step := range 500 {
			key := fmt.Sprint(random.IntN(300))
			switch random.IntN(20) {
			case 0:
				if state.parent == nil {
					state = state.Fork()
				} else {
					state.Merge()
					state = state.parent
				}
			case 1:
				if state.parent == nil {
					state.drop(keyRange{key, pastPrefix(key)})
					maps.DeleteFunc(plain, func(held, _ string) bool { return strings.HasPrefix(held, key) })
				}
			case 2, 3, 4:
				state.put(key, "")
				delete(plain, key)
			default:
				plain[key] = fmt.Sprint(step)
				state.put(key, plain[key])
			}
			if random.IntN(3) > 0 {
				continue
			}
			var got, want []string
			for rest, row := range state.scan(key[:1], key[1:]) {
				got = append(got, key[:1]+rest+"="+row)
			}
			for _, held := range slices.Sorted(maps.Keys(plain)) {
				if held[0] == key[0] && (held > key || len(key) == 1) {
					want = append(want, held+"="+plain[held])
				}
			}
			if !slices.Equal(got, want) {
				t.Fatalf("seed %d, step %d: after %s come %q; want %q", seed, step, key, got, want)
			}
		}
	}
}

func TestScansBetweenChangesKeepFewRuns(t *testing.T) {
	state := NewState()
	for i := range 1 << 12 {
		state.put(fmt.Sprint("a", i), marked)
		for range state.scan("b", "") {
			t.Fatal("a row outside the range")
		}
		if runs := len(state.sorted.runs); runs > 12 {
			t.Fatalf("%d keys lie in %d runs", i+1, runs)
		}
	}
}
