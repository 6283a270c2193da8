package demo

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"example.com/cadastre/api/client"
)

const (
	// The first two thirds of the sites are settled in a rush, so that the map fills within seconds.
	rushPerRound = 3 * client.MaxCommands

	foundingsPerRound = 3
	reportsPerRound   = 12
	keenSettlers      = 24
)

// A game decides what the simulated players do in each round.
type game struct {
	server *client.Client
	grid   client.Grid
	// plan has been worked out as far as it has been settled.
	plan  *plan
	round int
	// introduced holds the ids of the settlers who have had a turn.
	introduced map[string]bool
}

// newGame takes the number of cities for the number of settled sites. Visitors make that a little
// wrong, which is harmless: a site is then skipped, or refused as taken.
func newGame(server *client.Client, grid client.Grid, cities int) *game {
	g := &game{server: server, grid: grid, plan: newPlan(grid), introduced: map[string]bool{}}
	g.plan.extend(cities)
	return g
}

func (g *game) playRound(ctx context.Context) error {
	g.round++
	if err := g.send(ctx, g.settle()); err != nil {
		return err
	}
	if len(g.plan.sites) == 0 {
		return nil // The grid is too small to have any land.
	}
	// A few settlers play far more than the rest, which gives the leaderboards a race.
	var commands []client.Command
	for _, earliest := range slices.Repeat([]int{keenSettlers, mostSites}, reportsPerRound/2) {
		player := settlerAt(g.someSite(earliest))
		if err := g.introduce(ctx, player); err != nil {
			return err
		}
		commands = append(commands, g.report(player)...)
	}
	tending, err := g.tend(ctx, g.someSite(mostSites))
	if err != nil {
		return err
	}
	return g.send(ctx, append(commands, tending...))
}

// send takes refusals of single commands as part of the game: a visitor may have taken the spot.
func (g *game) send(ctx context.Context, commands []client.Command) error {
	for some := range slices.Chunk(commands, client.MaxCommands) {
		if _, err := g.server.Commands(ctx, some); err != nil {
			return err
		}
	}
	return nil
}

func (g *game) settle() []client.Command {
	count := foundingsPerRound
	if len(g.plan.sites) < g.plan.size*2/3 {
		count = min(rushPerRound, g.plan.size*2/3-len(g.plan.sites))
	}
	var commands []client.Command
	for _, site := range g.plan.extend(count) {
		commands = append(commands, g.found(site))
	}
	return commands
}

// someSite draws one of the earliest settled sites.
func (g *game) someSite(earliest int) client.Position {
	return g.plan.sites[rand.IntN(min(earliest, len(g.plan.sites)))]
}

func (g *game) found(site client.Position) client.Command {
	owner := settlerAt(site)
	return client.PlaceCommand(g.grid.Key(site), client.Placement{
		Name:    cityNameAt(site),
		Owner:   owner.id,
		Data:    map[string]any{"population": 40 + rand.IntN(400), "walls": 0, "trade": pick(trades, site.X, site.Y, 26)},
		Private: map[string]any{"troops": rand.IntN(60)},
	})
}

// report plays a turn of one settler.
func (g *game) report(player settler) []client.Command {
	// Slow tides in war and trade keep the charts from being straight lines.
	war, trade := 0.5+0.4*math.Sin(float64(g.round)/23), 0.5+0.4*math.Sin(float64(g.round)/9)
	gold := rand.Int64N(20 + int64(300*trade))
	deltas := map[string]int64{"gold mined": gold, "score": gold / 10}
	if rand.Float64() < war {
		deltas["battles fought"] = 1
		if rand.Float64() < 0.8-war/2 {
			deltas["battles won"] = 1
			deltas["score"] += 50
		}
	}
	// As values, these are right however often the settler has played before.
	values := map[string]int64{"guild members": 1, player.guild: 1, "caravans on the road": rand.Int64N(1 + int64(9*trade))}
	return []client.Command{
		client.ReportCommand(client.Report{Player: player.id, Deltas: deltas}),
		client.ReportCommand(client.Report{Player: player.id, Values: values}),
	}
}

// tend grows, hands over, abandons or refounds one city. It looks first, because a server's token
// would let it change a visitor's city too.
func (g *game) tend(ctx context.Context, site client.Position) ([]client.Command, error) {
	key := g.grid.Key(site)
	city, err := g.server.City(ctx, key)
	if errors.Is(err, client.ErrNotFound) {
		return []client.Command{g.found(site)}, nil
	}
	holder, rival := settlerAt(site), settlerAt(client.Position{X: site.X + estateSide, Y: site.Y})
	if city.Owner == rival.id {
		holder, rival = rival, holder
	}
	if err != nil || city.Owner != holder.id {
		return nil, err
	}
	switch rand.IntN(6) {
	case 0:
		return []client.Command{client.RemoveCommand(key)}, nil
	case 1:
		return []client.Command{client.TransferCommand(key, rival.id)}, nil
	default:
		growth := map[string]any{"population": 400 + rand.IntN(4000), "walls": 1 + rand.IntN(5)}
		return []client.Command{client.EditCommand(key, client.Patch{Data: growth})}, nil
	}
}
