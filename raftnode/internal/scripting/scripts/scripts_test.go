package scripts

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var testMethods = []Method{
	{Name: "city", Parameters: []string{"key"}, Returns: ReturnsCity},
	{Name: "edit", Parameters: []string{"key", "name?", "data?"}, ChangesCities: true},
	{Name: "remove", Parameters: []string{"key"}, ChangesCities: true},
	{Name: "reject", Parameters: []string{"code"}, Returns: ReturnsNever},
}

func testPool(t *testing.T, size int) *Pool {
	pool := newPool(testMethods, size)
	t.Cleanup(func() { pool.trim(true) })
	return pool
}

// A transcript is a host that notes each call, and refuses any that names "forbidden".
type transcript []string

var errForbidden = errors.New("forbidden")

func (h *transcript) Call(method string, arguments []byte) ([]byte, error) {
	*h = append(*h, method+string(arguments))
	if strings.Contains(string(arguments), "forbidden") {
		return nil, errForbidden
	}
	return []byte(`"from the host"`), nil
}

func scriptOf(source string) Script { return Script{Name: "test", Hash: source, Source: source} }

// jobOf makes a job of the body of run, whose lines count from 2.
func jobOf(body, args string) Job {
	return Job{Script: scriptOf("def run(ctx, args):\n  " + strings.ReplaceAll(body, "\n", "\n  ")), Args: args}
}

func run(t *testing.T, pool *Pool, job Job) (output Output, calls transcript, failure *Failure) {
	t.Helper()
	lend(t, pool, func(w *Worker) { output, failure = w.Run(job, &calls) })
	return output, calls, failure
}

func lend(t *testing.T, pool *Pool, use func(*Worker)) {
	t.Helper()
	if err := pool.Lend(t.Context(), "test", func(w *Worker) error { use(w); return nil }); err != nil {
		t.Fatal(err)
	}
}

func TestResults(t *testing.T) {
	pool := testPool(t, 2)
	for _, c := range []struct{ body, args, want string }{
		{`pass`, `{}`, `null`},
		{`return args + 1`, `9007199254740992`, `9007199254740993`},
		{`return args * args`, `-18446744073709551617`, `340282366920938463500268095579187314689`},
		{`return args`, `[0.1,0.10000000000000000001,1.50,0.0,0.00,-0.0,1E3,1e400]`, `[0.1,0.10000000000000000001,1.50,0.0,0.00,-0.0,1E3,1e400]`},
		{`return {"moved": sorted(args)}`, `[2.50,1.10]`, `{"moved":[1.10,2.50]}`},
		{`return [args * 2, args + 0, args < 2, type(args)]`, `1.50`, `[3.0,1.5,true,"float"]`},
		{`return [args[0], args[1], 0.0, 0.1]`, `[1e-400,0.10000000000000000001]`, `[1e-400,0.10000000000000000001,0.0,0.1]`},
		{`return (args, None, True, 1e21)`, `"<é\u0000😀>"`, `["<é\u0000😀>",null,true,1e+21]`},
		{`return [math.floor(2.5), json.decode("[1]")]`, `{}`, `[2,[1]]`},
		{`return [ctx.player, ctx.timer, ctx.now, ctx.now_ms]`, `{}`, `["ada",null,1700000000,1700000000999]`},
		{`return sorted(set([ctx.random(3) for _ in range(500)]))`, `{}`, `[0,1,2]`},
		{`return len(set([r for r in [ctx.random() for _ in range(50)] if 0 <= r and r < 1]))`, `{}`, `50`},
	} {
		job := jobOf(c.body, c.args)
		job.Player, job.NowMillis = "ada", 1_700_000_000_999
		if output, _, failure := run(t, pool, job); failure != nil || output.Result != c.want {
			t.Errorf("%s with %s gives %s, %v; want %s", c.body, c.args, output.Result, failure, c.want)
		}
	}
}

func TestAnyNumberComesBackDigitForDigit(t *testing.T) {
	number := rapid.StringMatching(`(0|-?[1-9][0-9]{0,40})(\.[0-9]{1,40})?([eE][-+]?[0-9]{1,4})?`)
	rapid.Check(t, func(t *rapid.T) {
		text := "[" + strings.Join(rapid.SliceOf(number).Draw(t, "numbers"), ",") + "]"
		var v values
		value, err := v.decode(text)
		if err != nil {
			t.Fatal(err)
		}
		if back, err := v.encode(nil, value, 0); err != nil || string(back) != text {
			t.Fatalf("got %s, %v", back, err)
		}
	})
}

func TestCheckSaysWhere(t *testing.T) {
	pool := testPool(t, 2)
	for source, want := range map[string]string{
		"def run(ctx, args):\n  return 1 +* 2":         "test:2:13: ",
		"def run(ctx, args):\n  return time.now()":     "test:2:10: undefined: time",
		"def run(ctx, args):\n  return open('x')":      "test:2:10: undefined: open",
		"\nload('other', 'x')\ndef run(c, a): pass":    `test:2:6: cannot load "other": a module is a .star file under lib/`,
		"x = 1\ny = x // 0\ndef run(c, a): pass":       "test:2:7: floored division by zero",
		"x = int('a')\ndef run(c, a): pass":            "test:1:8: int: invalid literal",
		"def walk(ctx, args): pass":                    "test:1:1: the script must define run(ctx, args)",
		"\ndef run(ctx): pass":                         "test:2:1: run must take two parameters",
		"x = " + strings.Repeat("(", 200_000) + "\n\n": "",
	} {
		lend(t, pool, func(w *Worker) {
			if failure := w.Check(scriptOf(source)); failure == nil || !strings.HasPrefix(failure.Summary, want) {
				t.Errorf("%.60q: got %v, want %s", source, failure, want)
			}
		})
	}
}

func TestABadScriptCostsOnlyItsOwnRun(t *testing.T) {
	pool := testPool(t, 2)
	// Which limit a script meets first depends on how busy the machine is.
	const overdue = "ran for more than"
	for body, want := range map[string]string{
		`return args["missing"]`:                           `test:2:14: key "missing" not in dict`,
		`return ctx.cyty("x")`:                             "did you mean .city",
		`ctx.edit()`:                                       "missing argument for key",
		`return run`:                                       "cannot hold a value of type function",
		`return {1: 2}`:                                    "key of type int",
		`return float("nan")`:                              "cannot hold the number nan",
		`return "é"[:1]`:                                   "not UTF-8",
		"l = []\nl.append(l)\nreturn l":                    "holds itself",
		`return ["x" * 1000] * 1000`:                       "bytes of JSON",
		`ctx.edit("k", data={"a": "x" * 300000})`:          "bytes of JSON",
		"while True:\n  pass":                              "too many steps",
		`return max(range(1 << 60))`:                       overdue,
		`return run(ctx, args)`:                            "out of memory",
		`return len([0] * (1 << 29))`:                      "out of memory",
		`return len("x" * (200 << 20))`:                    "out of memory",
		"l = []\nwhile True:\n  l.append('x' * (1 << 20))": "out of memory",
		"s = 'x'\nwhile True:\n  s += s":                   "out of memory",
	} {
		_, _, failure := run(t, pool, jobOf(body, `{}`))
		greedy := want == "out of memory" || want == "too many steps"
		if failure == nil || !strings.Contains(failure.Summary, want) && (!greedy || !strings.Contains(failure.Summary, overdue)) {
			t.Errorf("%s: got %#v, want %s", body, failure, want)
		}
		if output, _, failure := run(t, pool, jobOf(`return 7`, `{}`)); output.Result != "7" {
			t.Fatalf("after %s, a good script fails: %v", body, failure)
		}
	}
}

func TestARunLeavesNothingForTheNext(t *testing.T) {
	_, _, failure := run(t, testPool(t, 2), Job{Script: scriptOf("seen = []\ndef run(ctx, args): seen.append(1)"), Args: `{}`})
	if failure == nil || !strings.Contains(failure.Summary, "frozen") {
		t.Errorf("a global was changed: %v", failure)
	}
}

func TestAGlobalMayHoldARecursiveClosure(t *testing.T) {
	const maker = "def make():\n  calls = []\n  def fact(n):\n    calls.append(n)\n    return n * fact(n - 1) if n > 1 else len(calls)\n  return fact\n"
	pool := testPool(t, 2)
	for global, use := range map[string]string{
		"make()": "G", "[make()]": "G[0]", "(1, {'f': make()})": "G[1]['f']", "{make(): 1}.keys": "G()[0]", "lambda f = make(): f": "G()",
	} {
		job := Job{Script: scriptOf(maker + "G = " + global + "\ndef run(ctx, args): return " + use + "(4)"), Args: `{}`}
		for range 2 { // the second run finds nothing of the first
			if output, _, failure := run(t, pool, job); output.Result != "96" {
				t.Errorf("%s: got %s, %v", global, output.Result, failure)
			}
		}
	}
	for _, source := range []string{
		maker + "G = make()\nseen = []\ndef run(ctx, args): seen.append(1)",
		"def make():\n  l = []\n  l.append(lambda: l)\n  return l\nseen = make()\ndef run(ctx, args): seen.append(1)",
	} {
		if _, _, failure := run(t, pool, Job{Script: scriptOf(source), Args: `{}`}); failure == nil || !strings.Contains(failure.Summary, "frozen") {
			t.Errorf("a global was changed by %q: %v", source, failure)
		}
	}
}

func TestARefusedCallHasATraceback(t *testing.T) {
	source := "def inner(ctx):\n  ctx.remove('forbidden')\ndef run(ctx, args):\n  inner(ctx)"
	_, _, failure := run(t, testPool(t, 2), Job{Script: scriptOf(source), Args: `{}`})
	if failure == nil || failure.Summary != "test:2:13: ctx.remove: forbidden" || !strings.Contains(failure.Traceback, "test:4:8: in run\n  test:2:13: in inner\n") {
		t.Errorf("the failure is %#v", failure)
	}
}

func TestTracebackAndPrintAreBounded(t *testing.T) {
	source := "def inner():\n  fail('oh' * 100000)\ndef run(ctx, args):\n  for i in range(9999): print('line', i)\n  inner()"
	output, _, failure := run(t, testPool(t, 2), Job{Script: scriptOf(source), Args: `{}`})
	if failure == nil || !strings.Contains(failure.Traceback, "test:5:8: in run\n  test:2:7: in inner") || len(failure.Traceback) > MaxPrintBytes {
		t.Errorf("the failure is %.200v", failure)
	}
	if !strings.HasPrefix(output.Printed, "line 0\nline 1\n") || len(output.Printed) > MaxPrintBytes {
		t.Errorf("%d bytes are printed: %.40q", len(output.Printed), output.Printed)
	}
}

func TestACitySentAheadIsGoodUntilAWrite(t *testing.T) {
	job := jobOf("before = ctx.city('a')\nctx.edit('a', None, data={'n': 1})\nreturn [before, ctx.city(key='a')]", `{}`)
	job.Cities = map[string]string{"a": `"sent ahead"`, "b": `"unused"`}
	output, calls, _ := run(t, testPool(t, 2), job)
	want := transcript{`saw{"key":"a"}`, `edit{"key":"a","data":{"n":1}}`, `city{"key":"a"}`}
	if output.Result != `["sent ahead","from the host"]` || !slices.Equal(calls, want) {
		t.Errorf("got %s after %q", output.Result, calls)
	}
}

func TestTheFirstRefusalEndsTheRun(t *testing.T) {
	pool := testPool(t, 2)
	for _, after := range []string{`return 1`, `ctx.city("a")`, `ctx.reject("later")`, `fail("later")`} {
		_, calls, failure := run(t, pool, jobOf("ctx.remove('forbidden')\nctx.remove('b')\n"+after, `{}`))
		if failure == nil || !errors.Is(failure.Cause, errForbidden) || failure.Summary != "test:2:13: ctx.remove: forbidden" || len(calls) != 1 {
			t.Errorf("before %s: %v after %q", after, failure, calls)
		}
	}
}

func TestAWorkerIsKeptAndReplaced(t *testing.T) {
	pool := testPool(t, 2)
	var first *Worker
	lend(t, pool, func(w *Worker) { first = w })
	lend(t, pool, func(w *Worker) {
		if w != first {
			t.Error("an idle worker was passed over")
		}
	})
	first.kill()
	<-first.exited
	if output, _, failure := run(t, pool, jobOf(`return 7`, `{}`)); output.Result != "7" {
		t.Errorf("after an idle worker died: %v", failure)
	}
}

func TestAWorkerEndsWithItsParent(t *testing.T) {
	lend(t, testPool(t, 2), func(w *Worker) {
		w.pipes[1].Close()
		<-w.exited
	})
}

func TestAWorkerHasNoEnvironment(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("reads /proc")
	}
	t.Setenv("CADASTRE_SECRET", "not for scripts")
	lend(t, testPool(t, 2), func(w *Worker) {
		if environment, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", w.command.Process.Pid)); err != nil || len(environment) > 0 {
			t.Errorf("the worker has %d bytes of environment: %v", len(environment), err)
		}
	})
}

func TestOneScriptLeavesWorkersForOthers(t *testing.T) {
	pool := testPool(t, 2)
	lend(t, pool, func(*Worker) {
		if pool.quotas["test"].slots.TryAcquire(1) {
			t.Error("one script could take the whole pool")
		}
		if err := pool.Lend(t.Context(), "other", func(*Worker) error { return nil }); err != nil {
			t.Error(err)
		}
	})
	pool.trim(true)
	if err := pool.Lend(t.Context(), "late", nil); !errors.Is(err, errClosed) || len(pool.idle)+len(pool.quotas) > 0 {
		t.Errorf("a closed pool gives %v, and holds %d workers and %d quotas", err, len(pool.idle), len(pool.quotas))
	}
}

func loading(source string, modules map[string]string) Job {
	job := Job{Script: scriptOf(source), Args: `{}`}
	job.Module = func(path string) (string, bool) {
		source, found := modules[path]
		return source, found
	}
	return job
}

func TestModules(t *testing.T) {
	modules := map[string]string{
		"lib/base.star":  "print('base')\nSEEN = []",
		"lib/left.star":  "load('lib/base.star', 'SEEN')\ndef see(): SEEN.append(1)",
		"lib/ring.star":  "def make():\n  calls = []\n  def f(n):\n    calls.append(n)\n    return f(n - 1) if n else len(calls)\n  return f\nF = make()",
		"lib/write.star": "def wipe(ctx):\r\n  ctx.remove('forbidden')",
		"lib/0.star":     "X = 0",
	}
	for i := 1; i <= MaxScriptModules; i++ {
		modules[fmt.Sprintf("lib/%d.star", i)] = fmt.Sprintf("load('lib/%d.star', Y = 'X')\nX = Y + 1", i-1)
		modules[fmt.Sprintf("lib/large%d.star", i)] = fmt.Sprintf("load('lib/large%d.star', 'X')\n#%s", i+1, strings.Repeat("#", 250<<10))
	}
	pool := testPool(t, 2)
	for source, want := range map[string]string{
		"load('lib/63.star', 'X')\ndef run(c, a): return X":      "63",
		"load('lib/64.star', 'X')":                               `lib/1.star:1:6: cannot load "lib/0.star": a script may load 64 modules`,
		"load('lib/large1.star', 'X')":                           `lib/large4.star:1:6: cannot load "lib/large5.star": a script may load`,
		"load('lib/./0.star', 'X')":                              `test:1:6: cannot load "lib/./0.star": a module is`,
		"load('lib/left.star', 'see')\ndef run(c, a): see()":     "lib/left.star:2:23: append: cannot append to frozen list",
		"load('lib/ring.star', 'F')\ndef run(c, a): return F(2)": "3",
		"load('lib/write.star', 'wipe')\ndef run(c, a): wipe(c)": "lib/write.star:2:13: ctx.remove: forbidden",
	} {
		for range 2 { // the second run finds nothing of the first
			output, _, failure := run(t, pool, loading(source, modules))
			got := output.Result
			if failure != nil {
				got = failure.Summary
			}
			if !strings.HasPrefix(got, want) {
				t.Errorf("%q gives %s; want %s", source, got, want)
			}
		}
	}
	output, _, _ := run(t, pool, loading("load('lib/left.star', 'see')\nload('lib/base.star', 'SEEN')\ndef run(c, a): pass", modules))
	if output.Printed != "base\n" {
		t.Errorf("a module that is loaded twice printed %q", output.Printed)
	}
}

func TestASeedDecidesChance(t *testing.T) {
	pool, results := testPool(t, 2), map[string]bool{}
	for _, seed := range []uint64{1, 1, 2, 0, 0} {
		job := jobOf(`return [ctx.random(), ctx.random(1 << 60)]`, `{}`)
		job.Seed = seed
		output, _, _ := run(t, pool, job)
		results[output.Result] = true
	}
	if len(results) != 4 {
		t.Errorf("only the runs with one seed should agree: %v", results)
	}
}
