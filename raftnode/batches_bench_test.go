package raftnode

import (
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"example.com/cadastre/eventlog/world"
)

func nodeOnDisk(b *testing.B) *testNode {
	return newNode(b, "n1", func(c *Config) { c.FS, c.Dir = nil, b.TempDir() }).launch(b)
}

// BenchmarkCall moves gold from 256 goroutines on a real disk, with no HTTP.
func BenchmarkCall(b *testing.B) {
	for _, target := range []string{"unrelated cities", "one city"} {
		b.Run(target, func(b *testing.B) {
			node := nodeOnDisk(b).stock(b, script("send",
				`home, other = ctx.city(args["from"]), ctx.city(args["to"])`,
				`ctx.edit(home["key"], data = {"gold": home["data"]["gold"] - 1})`,
				`ctx.edit(other["key"], data = {"gold": other["data"]["gold"] + 1})`))
			parallelism := max(1, 256/runtime.GOMAXPROCS(0))
			places := slices.Repeat([]world.Command{&world.Place{Name: "Oakford", Data: `{"gold":0}`}}, 2*parallelism*runtime.GOMAXPROCS(0))
			cities := node.must(b, testAdmin, &world.Group{Commands: places}).Results
			var taken atomic.Int64
			b.ReportAllocs()
			b.SetParallelism(parallelism)
			b.ResetTimer()
			b.RunParallel(func(pb *testing.PB) {
				pair := cities[taken.Add(2)-2:]
				from, to := pair[0].Key, pair[1].Key
				if target == "one city" {
					to = treasurySpot.Key()
				}
				request := world.Request{Actor: ada, Command: &world.Call{Name: "send", Args: world.JSON(fmt.Sprintf(`{"from":%q,"to":%q}`, from, to))}}
				for pb.Next() {
					if result, err := node.Submit(b.Context(), request); err != nil || result.Rejection != nil {
						b.Error(err, result.Rejection)
					}
				}
			})
			b.ReportMetric(float64(node.conflicts(b))/float64(b.N), "conflicts/op")
		})
	}
}

// BenchmarkTimers sets timers that all change one city, and waits until they have fired.
func BenchmarkTimers(b *testing.B) {
	node := nodeOnDisk(b).stock(b, deposit, setTimers)
	b.ResetTimer()
	for timers := range slices.Chunk(slices.Repeat([]string{`[0,"deposit"]`}, b.N), world.MaxCommands) {
		node.set(b, timers...)
	}
	all := world.JSON(fmt.Sprintf(`{"gold":%d}`, b.N))
	until(b, "all have fired", func() bool { return node.treasuryData(b) == all })
}
