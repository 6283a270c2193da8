package tester

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/metrics"
	"slices"
	"strings"
	"sync"
	"time"

	"go.starlark.net/starlark"
)

// What a test's own code may use. The batches that it calls have their usual limits.
const (
	maxSteps       = 20_000_000
	maxMemoryBytes = 1 << 30
	maxLogBytes    = 32 << 10
	shownCallers   = 8
)

// A test is one run of a test's function.
type test struct {
	*suite
	ctx    context.Context
	thread *starlark.Thread
	log    strings.Builder
}

// run returns why the test fails, if it does.
func (t *test) run(ctx context.Context, path, name string) error {
	t.thread = &starlark.Thread{Load: t.files.loader(), Print: func(_ *starlark.Thread, text string) { t.note(text) }}
	t.thread.SetMaxExecutionSteps(maxSteps)
	t.thread.OnMaxSteps = func(thread *starlark.Thread) {
		thread.Cancel(fmt.Sprintf("the test has taken %d million steps; does it loop for ever?", maxSteps/1_000_000))
	}
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	t.ctx = ctx
	watching.Go(func() {
		stop(t.watch())
		t.thread.Cancel(context.Cause(ctx).Error())
	})

	globals, err := t.thread.Load(t.thread, path)
	if err == nil {
		_, err = starlark.Call(t.thread, globals[name], starlark.Tuple{t.world()}, nil)
	}
	return err
}

// watch returns once the test is over, or with a reason to stop it.
func (t *test) watch() error {
	expired := time.After(t.Timeout)
	for {
		select {
		case <-t.ctx.Done():
			return nil
		case <-expired:
			return fmt.Errorf("the test has run for %s, which is its --timeout", t.Timeout)
		case <-time.After(10 * time.Millisecond):
		}
		if heapBytes() <= maxMemoryBytes {
			continue
		}
		runtime.GC() // it may be garbage, even that of an earlier test
		if heapBytes() > maxMemoryBytes {
			return fmt.Errorf("the test holds more than %d MiB", maxMemoryBytes>>20)
		}
	}
}

func heapBytes() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// note logs text under the line of the test that is running.
func (t *test) note(text string) {
	if t.log.Len() >= maxLogBytes {
		return
	}
	fmt.Fprintln(&t.log, at(inFiles(t.thread.CallStack())[0], text[:min(len(text), maxLogBytes)]))
	if t.log.Len() >= maxLogBytes {
		fmt.Fprintln(&t.log, "(the rest of what was printed is left out)")
	}
}

// inFiles returns the calls that are not of built-in functions, the innermost first.
func inFiles(stack starlark.CallStack) starlark.CallStack {
	stack = slices.DeleteFunc(slices.Clone(stack), func(frame starlark.CallFrame) bool { return frame.Pos.Line == 0 })
	slices.Reverse(stack)
	return stack
}

func lineOf(frame starlark.CallFrame) string {
	return fmt.Sprintf("%s:%d", frame.Pos.Filename(), frame.Pos.Line)
}

func at(frame starlark.CallFrame, text string) string {
	return lineOf(frame) + ": " + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n    ")
}

// explain returns a failure's message after its file and line, and then the calls that led there.
func explain(err error) string {
	var innermost *starlark.EvalError // an error in a file that is loaded lies inside that of the load
	for cause := err; cause != nil; cause = errors.Unwrap(cause) {
		if failure, is := cause.(*starlark.EvalError); is { //nolint:errorlint // the loop unwraps
			innermost = failure
		}
	}
	if innermost == nil || len(inFiles(innermost.CallStack)) == 0 {
		return err.Error()
	}
	calls := inFiles(innermost.CallStack)
	text := at(calls[0], strings.TrimPrefix(innermost.Msg, "Starlark computation cancelled: "))
	for _, caller := range calls[1:min(len(calls), 1+shownCallers)] {
		text += fmt.Sprintf("\n    called from %s, in %s", lineOf(caller), caller.Name)
	}
	return text
}
