package tester

import (
	"cmp"
	"errors"
	"fmt"

	"go.starlark.net/lib/json"
	"go.starlark.net/lib/math"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"example.com/cadastre/cmd/internal/commands/game/folder"
)

// A test has the language and the modules of a batch, with assert and attempt.
var (
	dialect     = &syntax.FileOptions{Set: true, While: true, TopLevelControl: true, GlobalReassign: true, Recursion: true}
	predeclared = starlark.StringDict{"json": json.Module, "math": math.Module, "assert": assertions, "attempt": starlark.NewBuiltin("attempt", attempt)}
)

// files compiles each of a game's tests and modules once.
type files struct {
	game     *folder.Game
	compiled map[string]file
}

type file struct {
	tree    *syntax.File
	program *starlark.Program
}

func newFiles(game *folder.Game) *files { return &files{game, map[string]file{}} }

func (f *files) compile(path string) (compiled file, err error) {
	if compiled, held := f.compiled[path]; held {
		return compiled, nil
	}
	test, isTest := f.game.Tests[path]
	module, isModule := f.game.Modules[path]
	if !isTest && !isModule {
		return compiled, errors.New("the folder has no such file; a test may load lib/NAME.star and NAME_test.star")
	}
	compiled.tree, compiled.program, err = starlark.SourceProgramOptions(dialect, f.game.File(path), cmp.Or(test, module), predeclared.Has)
	if err == nil {
		f.compiled[path] = compiled
	}
	return compiled, err
}

// loader returns the function load for one test. It runs each file's top level afresh,
// so no test sees what another left in a global.
func (f *files) loader() func(*starlark.Thread, string) (starlark.StringDict, error) {
	loaded := map[string]starlark.StringDict{} // nil while the top level runs
	return func(thread *starlark.Thread, path string) (starlark.StringDict, error) {
		if globals, begun := loaded[path]; globals != nil {
			return globals, nil
		} else if begun {
			return nil, fmt.Errorf("%s comes to load itself", path)
		}
		compiled, err := f.compile(path)
		if err != nil {
			return nil, err
		}
		loaded[path] = nil
		loaded[path], err = compiled.program.Init(thread, predeclared)
		return loaded[path], err
	}
}
