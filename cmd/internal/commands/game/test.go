package game

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"time"

	"example.com/cadastre/cmd/internal/commands/game/folder"
	"example.com/cadastre/cmd/internal/commands/game/tester"
)

type testCommand struct {
	Dir     string        `arg:"" help:"The game's folder."`
	Pattern string        `name:"run" env:"-" placeholder:"PATTERN" help:"Run only the tests whose names match this regular expression."`
	Verbose bool          `short:"v" env:"-" help:"Also show the tests that pass, and what they print."`
	Timeout time.Duration `default:"1m" env:"-" help:"Stop a test that takes longer."`
}

func (*testCommand) Help() string {
	return `A test is a function test_NAME(world) in a file NAME_test.star. Each gets a new world with the game deployed.

Example:

  cadastre game test docs/examples/marches --run offer -v`
}

func (c *testCommand) Run(ctx context.Context) error {
	pattern, err := regexp.Compile(c.Pattern)
	if err != nil {
		return fmt.Errorf("--run: %w", err)
	}
	if c.Timeout <= 0 {
		return fmt.Errorf("--timeout is %s; it must be above 0", c.Timeout)
	}
	game, err := folder.Read(c.Dir)
	if err != nil {
		return err
	}
	tally, err := tester.Run(ctx, game, tester.Options{Run: pattern, Verbose: c.Verbose, Timeout: c.Timeout}, os.Stdout)
	switch {
	case err != nil:
		return err
	case tally.Found == 0:
		return fmt.Errorf("%s has no tests; a test is a function test_NAME(world) in a file NAME_test.star", c.Dir)
	case tally.Ran == 0:
		return fmt.Errorf("no test in %s has a name that matches %q", c.Dir, c.Pattern)
	case tally.Failed > 0:
		fmt.Println("FAIL")
		return fmt.Errorf("%d of %s failed", tally.Failed, counted(tally.Ran, "test", "tests"))
	}
	_, err = fmt.Printf("ok  %s  %s\n", c.Dir, counted(tally.Ran, "test", "tests"))
	return err
}

func counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}
