package projections

import (
	"cmp"
	"iter"
	"slices"

	"example.com/cadastre/eventlog/world"
)

// Area returns the cities in a rectangle of global positions, row by row. What
// lies outside the grid holds none.
func (s *State) Area(corner world.Position, size world.Size) []Label {
	grid := s.settings.Grid
	inside := func(at world.Position) bool {
		return corner.X <= at.X && at.X < corner.X+size[0] && corner.Y <= at.Y && at.Y < corner.Y+size[1]
	}
	var labels []Label
	for country := range countriesIn(grid, corner, size) {
		for cell, row := range s.cells(country) {
			if inside(grid.Position(cell.Spot())) {
				labels = append(labels, parseLabel(cell.Spot(), row))
			}
		}
	}
	slices.SortFunc(labels, func(a, b Label) int {
		p, q := grid.Position(a.Spot), grid.Position(b.Spot)
		return cmp.Or(cmp.Compare(p.Y, q.Y), cmp.Compare(p.X, q.X))
	})
	return labels
}

// countriesIn yields the countries that a rectangle touches.
func countriesIn(grid world.Grid, corner world.Position, size world.Size) iter.Seq[world.Key] {
	return func(yield func(world.Key) bool) {
		width, height := grid.Cities[0], grid.Cities[1]
		for y := max(corner.Y, 0) / height * height; y < corner.Y+size[1]; y += height {
			for x := max(corner.X, 0) / width * width; x < corner.X+size[0]; x += width {
				first, err := grid.SpotAt(world.Position{X: x, Y: y})
				if err != nil {
					break
				}
				if !yield(first.Key().Up(world.LevelCountry)) {
					return
				}
			}
		}
	}
}
