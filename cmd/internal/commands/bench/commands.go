// Package bench holds the command that puts a running cluster under load, for
// those who must decide how large theirs should be.
package bench

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/support/connect"
)

const (
	maxConnections = 10_000
	maxPlayers     = 10_000_000
)

// Commands are this package's subcommands.
type Commands struct {
	Bench benchCommand `cmd:"" help:"Put a running cluster under load, and report its rates and latencies."`
}

type benchCommand struct {
	Workloads   []string      `arg:"" optional:"" name:"workload" help:"Any of place, edit, read, stats and mix; by default all, in turn."`
	Duration    time.Duration `default:"10s" help:"How long each workload runs."`
	Connections int           `default:"64" help:"Requests in flight, spread over the nodes of --url."`
	Rate        uint          `placeholder:"N" help:"Send N requests a second, and count waiting for a connection as latency. Without it, each connection sends as fast as it is answered."`
	Players     int           `default:"1000" help:"Players who own the cities and report the stats; at least one for each connection."`
	Yes         bool          `help:"Do not ask before writing into a world that is in use."`
	JSON        bool          `name:"json" help:"Print the results as JSON."`
	connect.Flags
}

func (*benchCommand) Help() string {
	return `It writes as a game's server does, for players named bench-…, and what it writes stays in the history for good: use a cluster made for the purpose. It counts only successes, and checks afterwards that the world holds exactly those.

The mix plays like a game: 50% stat reports, 35% map reads, 13% edits, 2% placements.

Examples:

  cadastre bench
  cadastre bench mix --rate 2000 --duration 1m --json`
}

// Validate is called by the parser.
func (c *benchCommand) Validate() error {
	for _, name := range c.Workloads {
		if _, known := workloads[name]; !known {
			return fmt.Errorf("%q is not a workload; these are %s", name, strings.Join(allWorkloads, ", "))
		}
	}
	switch {
	case c.Duration <= 0:
		return errors.New("--duration must be above 0")
	case c.Connections < 1 || c.Connections > maxConnections:
		return fmt.Errorf("--connections must be 1 to %d", maxConnections)
	case c.Players < 1 || c.Players > maxPlayers:
		return fmt.Errorf("--players must be 1 to %d", maxPlayers)
	}
	return nil
}

func (c *benchCommand) Run(ctx context.Context) error {
	if len(c.Workloads) == 0 {
		c.Workloads = allWorkloads
	}
	cluster, err := c.Client()
	if err != nil {
		return err
	}
	token, err := c.Bearer()
	if err != nil {
		return err
	}
	settings, err := cluster.Settings(ctx)
	if err != nil {
		return err
	}
	writes := c.uses(place) || c.uses(edit) || c.uses(report)
	if writes && !c.Yes {
		if err := confirm(ctx, cluster); err != nil {
			return err
		}
	}
	g := newGame(settings.Grid, c.URLs(), token, c.Connections, max(c.Players, c.Connections))
	if c.uses(report) {
		if g.stat, err = chooseStat(settings); err != nil {
			return err
		}
	}
	if c.uses(edit) {
		if err := g.settle(ctx, cluster); err != nil {
			return err
		}
	}

	summary := summary{Connections: c.Connections, Players: len(g.players), Rate: c.Rate}
	for _, name := range c.Workloads {
		result := g.play(ctx, name, pace{c.Duration, c.Rate})
		if err := ctx.Err(); err != nil {
			return err
		}
		summary.Results = append(summary.Results, result)
	}
	if writes {
		if summary.Checks, err = g.verify(ctx, cluster); err != nil {
			err = fmt.Errorf("checking the world afterwards: %w", err)
		}
	}
	return errors.Join(summary.print(os.Stdout, c.JSON), err, summary.verdict())
}

func (c *benchCommand) uses(wanted action) bool {
	return slices.ContainsFunc(c.Workloads, func(name string) bool { return workloads[name][wanted] > 0 })
}

// confirm asks before the first write into a world that somebody may care about.
func confirm(ctx context.Context, cluster *client.Client) error {
	overview, err := cluster.Map(ctx, client.WorldKey)
	if err != nil {
		return err
	}
	stats, err := cluster.Stats(ctx)
	if err != nil || overview.Cities == 0 && stats.Players == 0 {
		return err
	}
	warning := fmt.Sprintf("this world is in use (cities: %d, players with stats: %d), and what bench writes stays in its history for good", overview.Cities, stats.Players)
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return errors.New(warning + "; give --yes to write into it all the same")
	}
	fmt.Fprintf(os.Stderr, "Careful: %s. Go on? [y/N] ", warning)
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // No answer is a no.
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer != "y" && answer != "yes" {
			return errors.New("nothing was written")
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
