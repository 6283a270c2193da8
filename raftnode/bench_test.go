package raftnode

import (
	"runtime"
	"testing"

	"example.com/cadastre/eventlog/world"
)

// BenchmarkSubmit places cities from 256 goroutines on a real disk, with no HTTP.
func BenchmarkSubmit(b *testing.B) {
	for name, size := range map[string]int{"alone": 1, "through a follower of three": 3} {
		b.Run(name, func(b *testing.B) {
			nodes := startCluster(b, size, func(c *Config) { c.FS, c.Dir = nil, b.TempDir() })
			node := nodes[size-1]
			request := world.Request{Actor: testAdmin, Command: &world.Place{Name: "Oakford"}}
			before := node.storage.Machine.Applied()
			b.ReportAllocs()
			b.SetParallelism(max(1, 256/runtime.GOMAXPROCS(0)))
			b.ResetTimer()
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					if _, err := node.Submit(b.Context(), request); err != nil {
						b.Error(err)
					}
				}
			})
			b.ReportMetric(float64(b.N)/float64(max(1, node.storage.Machine.Applied()-before)), "writes/entry")
		})
	}
}
