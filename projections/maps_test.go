package projections

import (
	"slices"
	"testing"

	"example.com/cadastre/eventlog/world"
)

func TestAMapCountsAlikeWhetherItHasFewCellsOrMany(t *testing.T) {
	for _, side := range []int{3, 17} {
		settings := world.DefaultSettings()
		settings.Grid.Regions = world.Size{side, side}
		s := NewState()
		s.Fold(&world.Event{Seq: 1, Change: &world.WorldCreated{Settings: settings.JSON()}})
		for _, spot := range []world.Spot{{{X: 2, Y: 1}}, {{X: 2, Y: 1}, {X: 1}}, {{Y: 2}}} {
			s.Fold(&world.Event{Seq: s.seq + 1, Change: &world.CityPlaced{Plot: world.Plot{Spot: spot}}, Text: world.Text{Name: "Ruin"}})
		}
		want := make([]int, side*side)
		want[side+2], want[2*side] = 2, 1
		if got := s.citiesByCell(world.Key{}, settings.Grid.Regions); !slices.Equal(got, want) {
			t.Errorf("a world of %d by %[1]d regions counts %v", side, got)
		}
	}
}
