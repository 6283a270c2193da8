package scripts

import (
	"errors"
	"fmt"
	"slices"

	"go.starlark.net/lib/json"
	"go.starlark.net/lib/math"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// The limits contain every loop, so the language need not forbid any.
var dialect = &syntax.FileOptions{Set: true, While: true, TopLevelControl: true, GlobalReassign: true, Recursion: true}

// predeclared is all that a script has beside the language. None reaches a file, the network or a clock.
var predeclared = starlark.StringDict{"json": json.Module, "math": math.Module}

// A file is a script or a module.
type file struct {
	name    string
	program *starlark.Program
	// unfreezable names the globals that cannot be frozen. It is nil until the top level has run.
	unfreezable map[string]bool
}

// A compiled script is one whose top level has run without error.
type compiled struct {
	files []*file // its modules, each after those that it loads, and then the script
	// shared is the function run, if all globals are frozen. Later runs share them, so
	// none may leave anything in them. Otherwise each run gets globals of its own.
	shared *starlark.Function
}

// compile runs the top levels of a script's files and returns its function run. Each
// error begins with a file's name, line and column, or is a *starlark.EvalError.
func compile(thread *starlark.Thread, files []*file) (*compiled, *starlark.Function, error) {
	globals, err := execute(thread, files)
	if err != nil {
		return nil, nil, err
	}
	run, defined := globals["run"].(*starlark.Function)
	switch {
	case !defined:
		return nil, nil, fmt.Errorf("%s:1:1: the script must define run(ctx, args)", files[len(files)-1].name)
	case !takesTwo(run):
		return nil, nil, fmt.Errorf("%s: run must take two parameters, ctx and args", run.Position())
	}
	script := &compiled{files: files}
	if !slices.ContainsFunc(files, func(f *file) bool { return len(f.unfreezable) > 0 }) {
		script.shared = run
	}
	return script, run, nil
}

// execute runs the top level of each file, and returns the globals of the last. They share a thread, and so its limit of steps.
func execute(thread *starlark.Thread, files []*file) (globals starlark.StringDict, err error) {
	loaded := make(map[string]starlark.StringDict, len(files))
	thread.Load = func(_ *starlark.Thread, path string) (starlark.StringDict, error) { return loaded[path], nil }
	for _, f := range files {
		if globals, err = f.program.Init(thread, predeclared); err != nil {
			return nil, err
		}
		if f.unfreezable == nil { // a top level has no input, so it does the same each time
			f.unfreezable = unfreezable(globals)
		}
		for name, value := range globals {
			if !f.unfreezable[name] {
				value.Freeze()
			}
		}
		loaded[f.name] = globals
	}
	return globals, nil
}

// function returns the function run, for one run.
func (c *compiled) function(thread *starlark.Thread) (*starlark.Function, error) {
	if c.shared != nil {
		return c.shared, nil
	}
	_, run, err := compile(thread, c.files)
	return run, err
}

func takesTwo(f *starlark.Function) bool {
	return f.NumParams() == 2 && f.NumKwonlyParams() == 0 && !f.HasVarargs() && !f.HasKwargs()
}

// tracebackFrames is how many of the innermost calls a traceback shows.
const tracebackFrames = 32

// explain returns an error as one line that says where, and as a traceback.
func explain(err error) (summary, traceback string) {
	failure, ran := errors.AsType[*starlark.EvalError](err)
	if !ran {
		return err.Error(), err.Error()
	}
	failure.CallStack = failure.CallStack[max(len(failure.CallStack)-tracebackFrames, 0):]
	for _, frame := range slices.Backward(failure.CallStack) {
		if frame.Pos.Line > 0 { // a built-in function has no line
			return fmt.Sprintf("%s: %s", frame.Pos, failure.Msg), failure.Backtrace()
		}
	}
	return failure.Msg, failure.Backtrace()
}
