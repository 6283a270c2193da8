package audit

import (
	"fmt"
	"io"
	"testing"

	"example.com/cadastre/eventlog/world"
)

// placements returns an audit file in which that many players each place a city, all over the world.
func placements(count int) string {
	h := sample()[:2]
	began := must(must(world.RecordOfJSON([]byte(h[1]))).Open()).Time
	for n := range count {
		at := n * 2_472_137 % 4_000_000
		spot := must(world.DefaultSettings().Grid.SpotAt(world.Position{X: at % 2000, Y: at / 2000}))
		plot := world.Plot{Spot: spot, Owner: world.PlayerID(fmt.Sprint("p", n))}
		event := world.Event{Seq: world.Seq(n + 2), Time: began, Actor: plot.Owner.Actor(), Change: &world.CityPlaced{Plot: plot},
			Text: world.Text{Name: fmt.Sprint("City ", n), Data: `{"walls":1}`}}
		h = append(h, lineOf(event.Seal([32]byte{})))
	}
	return h.sign("cadastre/test", 1).String()
}

// These are for profiling, with -benchtime Nx for N events. The row "history" of cmd/compare gives the figures.

func BenchmarkVerify(b *testing.B) {
	file := placements(b.N)
	b.ResetTimer()
	must(0, new(verifyCommand).verify(b.Context(), reading(file), io.Discard))
}

func BenchmarkReplay(b *testing.B) {
	file := placements(b.N)
	b.ResetTimer()
	must(new(replayCommand).replay(b.Context(), reading(file)))
}
