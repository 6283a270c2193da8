package rows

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
		layer, plain := new(Over(&Source{})), map[string]string{}
		for step := range 500 {
			key := fmt.Sprint(random.IntN(300))
			switch random.IntN(20) {
			case 0:
				if layer.parent == nil {
					layer = new(layer.Fork())
				} else {
					layer.Merge()
					layer = layer.parent
				}
			case 1:
				if layer.parent == nil {
					layer.Drop(key, PastPrefix(key))
					maps.DeleteFunc(plain, func(held, _ string) bool { return strings.HasPrefix(held, key) })
				}
			case 2, 3, 4:
				layer.Put(key, "")
				delete(plain, key)
			default:
				plain[key] = fmt.Sprint(step)
				layer.Put(key, plain[key])
			}
			if random.IntN(3) > 0 {
				continue
			}
			var got, want []string
			for rest, row := range layer.Scan(key[:1], key[1:]) {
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
	layer := new(Over(&Source{}))
	for i := range 1 << 12 {
		layer.Put(fmt.Sprint("a", i), Marked)
		for range layer.Scan("b", "") {
			t.Fatal("a row outside the range")
		}
		if runs := len(layer.sorted.runs); runs > 12 {
			t.Fatalf("%d keys lie in %d runs", i+1, runs)
		}
	}
}
