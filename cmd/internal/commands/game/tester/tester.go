// Package tester runs a game's tests. Their own Starlark runs in this process, and
// the game's batches run in a [raftnode.Sandbox] just as they would on a node.
package tester

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.starlark.net/syntax"

	"example.com/cadastre/cmd/internal/commands/game/folder"
	"example.com/cadastre/raftnode"
)

// Options choose the tests, and say how they run.
type Options struct {
	Run     *regexp.Regexp // matches the names of the tests to run
	Verbose bool           // also reports those that pass
	Timeout time.Duration  // of each test
}

// A Tally counts tests. A file that cannot be compiled counts as one that ran and failed.
type Tally struct{ Found, Ran, Failed int }

// A suite is the tests of one game.
type suite struct {
	Options
	Tally
	game    *folder.Game
	sandbox *raftnode.Sandbox
	out     io.Writer
	files   *files
	// ctxMethods are the names of those that a test finds in its world too.
	ctxMethods []string
}

// Run runs the tests in the order of their files and lines, and reports on them as
// "go test" does. The error is that of a game which cannot be deployed, or of the context.
func Run(ctx context.Context, game *folder.Game, options Options, out io.Writer) (_ Tally, err error) {
	s := &suite{Options: options, game: game, out: out, files: newFiles(game)}
	if err := s.open(ctx); err != nil {
		return Tally{}, err
	}
	defer func() { err = errors.Join(err, s.sandbox.Close()) }()
	if err := s.listCtxMethods(ctx); err != nil {
		return Tally{}, err
	}
	for _, path := range slices.Sorted(maps.Keys(game.Tests)) {
		if err := s.runFile(ctx, path); err != nil {
			return s.Tally, err
		}
	}
	return s.Tally, nil
}

func (s *suite) runFile(ctx context.Context, path string) error {
	names, err := s.testsIn(path)
	if err != nil {
		s.Found++
		s.report(s.game.File(path), "", err)
	}
	for _, name := range names {
		if s.Found++; !s.Run.MatchString(name) {
			continue
		}
		if s.Verbose {
			fmt.Fprintf(s.out, "=== RUN   %s\n", name)
		}
		if err := s.sandbox.Reset(); err != nil {
			return err
		}
		t := &test{suite: s}
		failure := t.run(ctx, path, name)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		s.report(name, t.log.String(), failure)
	}
	return nil
}

// testsIn returns the names of a file's tests.
func (s *suite) testsIn(path string) (names []string, err error) {
	file, err := s.files.compile(path)
	if err != nil {
		return nil, err
	}
	for _, statement := range file.tree.Stmts {
		function, is := statement.(*syntax.DefStmt)
		switch {
		case !is || !strings.HasPrefix(function.Name.Name, "test_"):
		case slices.Contains(names, function.Name.Name):
			return nil, fmt.Errorf("%s: a second %s would keep the first from running", function.Def, function.Name.Name)
		case len(function.Params) != 1:
			return nil, fmt.Errorf("%s: a test takes one parameter: def %s(world)", function.Def, function.Name.Name)
		default:
			names = append(names, function.Name.Name)
		}
	}
	return names, nil
}

func (s *suite) report(name, log string, failure error) {
	s.Ran++
	switch {
	case failure != nil:
		s.Failed++
		fmt.Fprintf(s.out, "--- FAIL: %s\n%s", name, indent(log+explain(failure)+"\n"))
	case s.Verbose:
		fmt.Fprintf(s.out, "--- PASS: %s\n%s", name, indent(log))
	}
}

func indent(text string) string {
	var indented strings.Builder
	for line := range strings.Lines(text) {
		indented.WriteString("    " + line)
	}
	return indented.String()
}
