package world

// A Size is the width and the height of a map, in cells.
type Size [2]int

// Cells returns how many cells the map has.
func (s Size) Cells() int { return s[0] * s[1] }

// Index numbers a map's cells row by row.
func (s Size) Index(cell Cell) int { return int(cell.Y)*s[0] + int(cell.X) }

// Cell undoes Index.
func (s Size) Cell(index int) Cell { return Cell{uint8(index % s[0]), uint8(index / s[0])} }

// A Grid is the shape of a world.
type Grid struct {
	Regions   Size `json:"regions"`
	Countries Size `json:"countries"` // in each region
	Cities    Size `json:"cities"`    // in each country
}

// A Position counts spots from the corner of the world, across all borders.
type Position struct {
	X int `json:"x"`
	Y int `json:"y"`
}

// Size returns the size of the maps of one level. A city has none.
func (g Grid) Size(level Level) Size { return [...]Size{g.Regions, g.Countries, g.Cities}[level] }

// Span returns the width and height, in spots, of a key of the given level.
func (g Grid) Span(level Level) Size {
	span := Size{1, 1}
	for ; level < LevelCity; level++ {
		size := g.Size(level)
		span = Size{span[0] * size[0], span[1] * size[1]}
	}
	return span
}

// Check reports whether key lies outside the grid.
func (g Grid) Check(key Key) error {
	for level, cell := range key.cells[:key.level] {
		if size := g.Size(Level(level)); int(cell.X) >= size[0] || int(cell.Y) >= size[1] {
			return Reject(OutsideGrid, "%s is outside the grid: the cells of a %s run from 0,0 to %d,%d",
				key, Level(level), size[0]-1, size[1]-1)
		}
	}
	return nil
}

// Position returns the global position of a spot.
func (g Grid) Position(spot Spot) Position {
	var at Position
	for level, cell := range spot {
		size := g.Size(Level(level))
		at = Position{at.X*size[0] + int(cell.X), at.Y*size[1] + int(cell.Y)}
	}
	return at
}

// SpotAt undoes Position.
func (g Grid) SpotAt(at Position) (Spot, error) {
	var spot Spot
	if span := g.Span(LevelWorld); at.X < 0 || at.Y < 0 || at.X >= span[0] || at.Y >= span[1] {
		return spot, Reject(OutsideGrid, "position %d,%d is outside the grid, which runs from 0,0 to %d,%d",
			at.X, at.Y, span[0]-1, span[1]-1)
	}
	for level := len(spot) - 1; level >= 0; level-- {
		size := g.Size(Level(level))
		spot[level] = Cell{uint8(at.X % size[0]), uint8(at.Y % size[1])}
		at = Position{at.X / size[0], at.Y / size[1]}
	}
	return spot, nil
}

func (g Grid) checkShape() error {
	for level, name := range []string{"regions", "countries", "cities"} {
		if size := g.Size(Level(level)); min(size[0], size[1]) < 1 || max(size[0], size[1]) > MaxGridSide {
			return Reject(Invalid, "grid.%s is %d by %d; each side must be 1 to %d", name, size[0], size[1], MaxGridSide)
		}
	}
	if spots := g.Span(LevelWorld).Cells(); spots > MaxSpots {
		return Reject(Invalid, "the grid has %d spots; the limit is %d", spots, MaxSpots)
	}
	return nil
}
