// Cadastre is the backend of a persistent multiplayer world: a map, live
// statistics and a history that outsiders can verify. This one program runs a
// node and holds every tool that goes with it; see "cadastre --help".
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"example.com/cadastre/cmd/internal/commands/admin"
	"example.com/cadastre/cmd/internal/commands/audit"
	"example.com/cadastre/cmd/internal/commands/batches"
	"example.com/cadastre/cmd/internal/commands/bench"
	"example.com/cadastre/cmd/internal/commands/cities"
	"example.com/cadastre/cmd/internal/commands/game"
	"example.com/cadastre/cmd/internal/commands/operate"
	"example.com/cadastre/cmd/internal/commands/timers"
	"example.com/cadastre/cmd/internal/support/connect"
	"example.com/cadastre/cmd/internal/support/heap"
)

const description = `The backend of a persistent multiplayer world.

Start a node with "cadastre serve". Most flags can be set in the environment too: --url is CADASTRE_URL.`

// Exit statuses. The last is what a shell reports for Ctrl-C.
const (
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
)

type commandLine struct {
	Operate operate.Commands `embed:""`
	Admin   admin.Commands   `embed:""`
	Cities  cities.Commands  `embed:""`
	Game    game.Commands    `embed:""`
	Batches batches.Commands `embed:""`
	Timers  timers.Commands  `embed:""`
	Audit   audit.Commands   `embed:""`
	Bench   bench.Commands   `embed:""`
}

func main() {
	heap.Pace()
	os.Exit(run(os.Args[1:]))
}

func run(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first signal asks the command to finish; a second one ends the process.
	context.AfterFunc(ctx, stop)

	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := newParser(ctx).Parse(args)
	if err != nil {
		fmt.Fprintf(os.Stderr, "cadastre: %v (see --help)\n", err)
		return exitUsage
	}
	if err := command.Run(); err != nil {
		fmt.Fprintf(os.Stderr, "cadastre: %v\n", connect.Advise(err))
		if errors.Is(err, context.Canceled) {
			return exitInterrupted
		}
		return exitFailure
	}
	return 0
}

func newParser(ctx context.Context) *kong.Kong {
	return kong.Must(&commandLine{},
		kong.Name("cadastre"),
		kong.Description(description),
		kong.DefaultEnvars("CADASTRE"),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		// Lets "--offset -200,-200" through.
		kong.WithHyphenPrefixedParameters(true),
	)
}
