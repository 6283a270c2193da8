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

// compile runs a script's top level and returns its function run. Each error
// begins with the name, line and column, or is a *starlark.EvalError.
func compile(thread *starlark.Thread, name, source string) (*starlark.Function, error) {
	_, program, err := starlark.SourceProgramOptions(dialect, name, source, modules.Has)
	if err != nil {
		return nil, err
	}
	if program.NumLoads() > 0 {
		_, position := program.Load(0)
		return nil, fmt.Errorf("%s: a batch is one file, and cannot load another", position)
	}
	globals, err := program.Init(thread, modules)
	if err != nil {
		return nil, err
	}
	// Later runs share the globals, so none may leave anything in them.
	globals.Freeze()
	run, defined := globals["run"].(*starlark.Function)
	switch {
	case !defined:
		return nil, fmt.Errorf("%s:1:1: the script must define run(ctx, args)", name)
	case !takesTwo(run):
		return nil, fmt.Errorf("%s: run must take two parameters, ctx and args", run.Position())
	}
	return run, nil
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
