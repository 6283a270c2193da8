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

// modules is all that a script has beside the language. None reaches a file, the network or a clock.
var modules = starlark.StringDict{"json": json.Module, "math": math.Module}

// A compiled script is one whose top level has run without error.
type compiled struct {
	program *starlark.Program
	// shared is the function run, if all globals are frozen. Later runs share them,
	// so none may leave anything in them.
	shared *starlark.Function
	// unfreezable names the globals that cannot be frozen. With any, each run gets globals of its own.
	unfreezable map[string]bool
}

// compile runs a script's top level and returns its function run. Each error
// begins with the name, line and column, or is a *starlark.EvalError.
func compile(thread *starlark.Thread, name, source string) (*compiled, *starlark.Function, error) {
	_, program, err := starlark.SourceProgramOptions(dialect, name, source, modules.Has)
	if err != nil {
		return nil, nil, err
	}
	if program.NumLoads() > 0 {
		_, position := program.Load(0)
		return nil, nil, fmt.Errorf("%s: a batch is one file, and cannot load another", position)
	}
	globals, err := program.Init(thread, modules)
	if err != nil {
		return nil, nil, err
	}
	run, defined := globals["run"].(*starlark.Function)
	switch {
	case !defined:
		return nil, nil, fmt.Errorf("%s:1:1: the script must define run(ctx, args)", name)
	case !takesTwo(run):
		return nil, nil, fmt.Errorf("%s: run must take two parameters, ctx and args", run.Position())
	}
	script := &compiled{program: program, unfreezable: unfreezable(globals)}
	if len(script.unfreezable) == 0 {
		script.shared = run
	}
	script.freeze(globals)
	return script, run, nil
}

func (c *compiled) freeze(globals starlark.StringDict) {
	for name, value := range globals {
		if !c.unfreezable[name] {
			value.Freeze()
		}
	}
}

// function returns the function run, for one run.
func (c *compiled) function(thread *starlark.Thread) (*starlark.Function, error) {
	if c.shared != nil {
		return c.shared, nil
	}
	globals, err := c.program.Init(thread, modules)
	if err != nil {
		return nil, err
	}
	c.freeze(globals)
	return globals["run"].(*starlark.Function), nil // a top level has no input, so it does the same each time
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
