package demo

import (
	"math"
	"math/rand/v2"

	"example.com/cadastre/api/client"
)

// mostSites bounds the demo's cities. The rest of the world is left to visitors.
const mostSites = 60_000

// A plan is the fixed order in which the simulated players settle a grid. They start in the heart of
// each continent and spread to its coasts, so a playback of the history shows the world growing.
type plan struct {
	grid   client.Grid
	random *rand.Rand
	// size is how many sites the whole plan aims for.
	size  int
	sites []client.Position
	taken map[client.Position]bool
	// triesLeft ends the search on a grid with too little land.
	triesLeft int
}

func newPlan(grid client.Grid) *plan {
	width, height := grid.Size()
	size := min(mostSites, width*height/8)
	return &plan{grid: grid, random: rand.New(rand.NewPCG(1, 2)), size: size, taken: map[client.Position]bool{}, triesLeft: 1000 * size}
}

// extend works out up to count more sites, and returns them.
func (p *plan) extend(count int) []client.Position {
	width, height := p.grid.Size()
	known := len(p.sites)
	for ; len(p.sites) < min(known+count, p.size) && p.triesLeft > 0; p.triesLeft-- {
		spot := client.Position{X: p.random.IntN(width), Y: p.random.IntN(height)}
		// The sea falls fast at first, so that most of the land is dry when the rush ends.
		seaLevel := 0.45 + 0.2*power(1-float64(len(p.sites))/float64(p.size), 5)
		altitude := elevation(float64(spot.X)/float64(width), float64(spot.Y)/float64(height))
		if altitude > seaLevel && p.random.Float64() < appeal(spot) && !p.taken[spot] {
			p.taken[spot] = true
			p.sites = append(p.sites, spot)
		}
	}
	return p.sites[known:]
}

// elevation shapes the continents. Its coordinates run from 0 to 1 across the world, whose rim is sea.
func elevation(x, y float64) float64 {
	rim := 4 * ((x-0.5)*(x-0.5) + (y-0.5)*(y-0.5))
	land := 0.58*noise(5*x, 5*y, 11) + 0.28*noise(11*x, 11*y, 2) + 0.14*noise(27*x, 27*y, 3)
	return land + 0.06 - 0.4*rim*rim
}

// appeal is the chance that a settler stays: high in towns and along rivers, and low in between.
func appeal(spot client.Position) float64 {
	x, y := float64(spot.X), float64(spot.Y)
	province := noise(x/110, y/110, 4)
	town := power(0.7*noise(x/23, y/23, 5)+0.3*noise(x/7, y/7, 6), 7)
	river := max(0, 1-40*math.Abs(0.85*noise(x/130, y/130, 7)+0.15*noise(x/31, y/31, 8)-0.5))
	return 0.003 + province*province*(2.5*town+0.5*river)
}

// noise is smooth value noise between 0 and 1, with features about one unit wide.
func noise(x, y float64, layer int) float64 {
	column, row := int(x), int(y)
	across, down := smooth(x-float64(column)), smooth(y-float64(row))
	corner := func(right, below int) float64 {
		return float64(scatter(column+right, row+below, layer)) / math.MaxUint32
	}
	top := corner(0, 0)*(1-across) + corner(1, 0)*across
	bottom := corner(0, 1)*(1-across) + corner(1, 1)*across
	return top*(1-down) + bottom*down
}

func smooth(t float64) float64 { return t * t * (3 - 2*t) }

// power saves the time of math.Pow, which would dominate the planning.
func power(base float64, exponent int) float64 {
	product := 1.0
	for range exponent {
		product *= base
	}
	return product
}

// scatter gives each point of each layer a fixed number that looks random.
func scatter(x, y, layer int) uint32 {
	const odd = 0x9e3779b97f4a7c15
	mixed := uint64(layer)
	for _, part := range [...]int{x, y, layer} {
		mixed = (mixed + uint64(part) + 1) * odd
		mixed ^= mixed >> 29
	}
	return uint32(mixed * odd >> 32)
}
