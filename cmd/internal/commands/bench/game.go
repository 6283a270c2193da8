package bench

import (
	"context"
	cryptorand "crypto/rand"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/support/progress"
)

// An action is one kind of request.
type action int

const (
	place action = iota
	edit
	read
	report
	actions // how many there are
)

// A workload gives each action's share of the requests, in percent.
type workload [actions]int

// allWorkloads is the order in which they run by default.
var allWorkloads = []string{"place", "edit", "read", "stats", "mix"}

var workloads = map[string]workload{
	"place": {place: 100},
	"edit":  {edit: 100},
	"read":  {read: 100},
	"stats": {report: 100},
	"mix":   {report: 50, read: 35, edit: 13, place: 2},
}

func (w workload) draw() action {
	drawn, lot := place, rand.IntN(100)
	for ; lot >= w[drawn]; drawn++ {
		lot -= w[drawn]
	}
	return drawn
}

// A game is the players of one run of the command, and what they have done.
type game struct {
	prefix      string // of this run's player ids
	stat        string
	spots       *spots
	players     []player
	connections []*connection
	tallies     [actions]tally
}

// A player is served by one connection, so that their writes arrive in order.
type player struct {
	home    string // the key of the city that they edit
	edits   int
	reports int
}

// A tally counts the requests that succeeded, and those that may have.
type tally struct{ acknowledged, inDoubt atomic.Int64 }

func newGame(grid client.Grid, urls []string, token string, connections, players int) *game {
	g := &game{
		prefix:  "bench-" + strings.ToLower(cryptorand.Text()[:8]) + "-",
		spots:   newSpots(grid),
		players: make([]player, players),
	}
	for i := range connections {
		g.connections = append(g.connections, newConnection(urls[i%len(urls)], token, i))
	}
	return g
}

func (g *game) id(player int) string { return g.prefix + strconv.Itoa(player) }

// chooseStat picks a counter that can rise from 0 without end.
func chooseStat(settings client.Settings) (string, error) {
	for _, name := range slices.Sorted(maps.Keys(settings.Stats)) {
		if stat := settings.Stats[name]; stat.Max == nil && (stat.Min == nil || *stat.Min == "0" || strings.HasPrefix(string(*stat.Min), "-")) {
			return name, nil
		}
	}
	return "", errors.New(`this world has no unbounded stat to report; add one: echo '{"stats":{"bench":{}}}' | cadastre config apply -`)
}

// settle gives each player a city to edit.
func (g *game) settle(ctx context.Context, cluster *client.Client) error {
	bar := progress.Count("settling players", int64(len(g.players)))
	defer bar.Close()
	var homeless []int
	for next := 0; next < len(g.players) || len(homeless) > 0; {
		for ; next < len(g.players) && len(homeless) < client.MaxCommands; next++ {
			homeless = append(homeless, next)
		}
		commands := make([]client.Command, len(homeless))
		for i, player := range homeless {
			key, ok := g.spots.next()
			if !ok {
				return fmt.Errorf("the world has no room for the cities of %d players; lower --players and --connections", len(g.players))
			}
			commands[i] = client.PlaceCommand(key, client.Placement{Name: "Benchmark", Owner: g.id(player)})
		}
		results, err := cluster.Commands(ctx, commands)
		if err != nil {
			return err
		}
		var unlucky []int
		for i, result := range results {
			if errors.Is(result.Err, client.ErrSpotTaken) {
				unlucky = append(unlucky, homeless[i])
				continue
			} else if result.Err != nil {
				return result.Err
			}
			g.players[homeless[i]].home = result.Key
			g.tallies[place].acknowledged.Add(1)
			bar.Add(1)
		}
		homeless = unlucky
	}
	return nil
}

// spots hands out every spot of a grid once, scattered over the whole world.
type spots struct {
	grid                 client.Grid
	count, start, stride int64
	given                atomic.Int64
}

func newSpots(grid client.Grid) *spots {
	width, height := grid.Size()
	s := &spots{grid: grid, count: int64(width * height)}
	// Steps of the golden section spread best; any stride coprime to the count visits all.
	s.start, s.stride = rand.Int64N(s.count), s.count*618034/1000000+1
	for new(big.Int).GCD(nil, nil, big.NewInt(s.stride), big.NewInt(s.count)).Int64() != 1 {
		s.stride++
	}
	return s
}

func (s *spots) next() (key string, ok bool) {
	n := s.given.Add(1) - 1
	if n >= s.count {
		return "", false
	}
	return s.key((s.start + n*s.stride) % s.count), true
}

func (s *spots) key(index int64) string {
	width, _ := s.grid.Size()
	return s.grid.Key(client.Position{X: int(index) % width, Y: int(index) / width})
}

// anyMap returns the world, a random region or a random country, equally often.
func (s *spots) anyMap() string {
	parts := strings.Split(s.key(rand.Int64N(s.count)), "_")
	return strings.Join(parts[:1+rand.IntN(3)], "_")
}
