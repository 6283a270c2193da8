package scripts

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"go.starlark.net/starlark"
)

// workerArgument, as its only one, makes the program a worker.
const workerArgument = "--script-worker"

const compiledScripts = 128

// lightSteps take a few times as long as a round trip to a worker.
const lightSteps = 10_000

func init() {
	if len(os.Args) != 2 || os.Args[1] != workerArgument {
		return
	}
	// This goroutine is tied to a thread during init, which makes each switch to it slow.
	go func() { quit(serve()) }()
	select {}
}

func quit(reason error) {
	fmt.Fprintln(os.Stderr, reason)
	os.Exit(1)
}

// A server is the worker's own side: it runs the jobs that come down the wire.
type server struct {
	wire
	methods  map[string]Method
	compiled *simplelru.LRU[[2]string, *compiled] // by name and hash
	printed  int                                  // bytes, in this job
}

// serve returns when the parent has gone.
func serve() error {
	// A terminal or a service manager signals the whole group, and the parent
	// needs its workers while it drains.
	signal.Ignore(os.Interrupt, syscall.SIGTERM)
	runtime.GOMAXPROCS(1)
	guard, err := startGuard()
	if err != nil {
		return err
	}
	s := &server{wire: newWire(standardPipes())}
	if s.compiled, err = simplelru.NewLRU[[2]string, *compiled](compiledScripts, nil); err != nil {
		return err
	}
	if s.methods, err = s.receiveMethods(); err != nil {
		return err
	}
	for err = s.send(readyKind); err == nil; err = s.out.Flush() {
		jobs, err := s.receiveJobs()
		if err != nil {
			return err
		}
		for _, job := range jobs {
			guard.begin()
			result, failure := s.do(job)
			if guard.end() {
				s.post(retireKind)
			}
			if failure != nil {
				summary, traceback := explain(failure)
				s.post(failKind, validText(summary), validText(traceback))
			} else {
				s.post(doneKind, result)
			}
		}
	}
	return err
}

// receiveJobs takes all that were sent together off the pipe, which leaves it free for the answers that they ask for.
func (s *server) receiveJobs() ([]message, error) {
	first, err := s.receive()
	if err != nil || first.kind != severalKind {
		return []message{first}, err
	}
	count, err := strconv.Atoi(first.field(0))
	jobs := make([]message, count)
	for i := 0; i < count && err == nil; i++ {
		jobs[i], err = s.receive()
	}
	return jobs, err
}

func (s *server) do(job message) (result string, err error) {
	s.printed = 0
	if job.kind != runKind {
		return "", s.check(job)
	}
	run, err := s.function(job.field(0), job.field(1))
	if err != nil {
		return "", err
	}
	ctx, thread := newContext(s.wire, s.methods, job), s.newThread()
	defer func() {
		if ctx.usedVersion {
			s.post(usedKind)
		}
		if thread.ExecutionSteps() > lightSteps {
			s.post(heavyKind)
		}
	}()
	args, err := ctx.values.decode(job.field(5))
	if err != nil {
		return "", err
	}
	value, err := starlark.Call(thread, run, starlark.Tuple{ctx, args}, nil)
	if err != nil {
		return "", err
	}
	encoded, err := ctx.values.encode(nil, value, 0)
	if err != nil {
		return "", fmt.Errorf("%s: the result of run: %w", run.Position(), err)
	}
	return string(encoded), nil
}

// function returns a script's function run, asking for the source if need be.
func (s *server) function(name, hash string) (*starlark.Function, error) {
	if script, held := s.compiled.Get([2]string{name, hash}); held {
		return script.function(s.newThread())
	}
	files, err := s.link(name)
	if err != nil {
		return nil, err
	}
	script, run, err := compile(s.newThread(), files)
	if err == nil {
		s.compiled.Add([2]string{name, hash}, script)
	}
	return run, err
}

// check keeps nothing, so the parent learns of each module that the file loads.
func (s *server) check(job message) error {
	files, err := s.link(job.field(0))
	switch {
	case err != nil:
	case job.kind == checkModuleKind:
		_, err = execute(s.newThread(), files)
	default:
		_, _, err = compile(s.newThread(), files)
	}
	return err
}

// link asks for the job's source, and that of its modules.
func (s *server) link(name string) ([]*file, error) {
	source, err := s.ask(sourceKind)
	if err != nil {
		return nil, err
	}
	l := linker{source: func(path string) (string, error) { return s.ask(moduleKind, path) }}
	err = l.link(name, source)
	return l.files, err
}

func (s *server) newThread() *starlark.Thread {
	thread := &starlark.Thread{Print: func(_ *starlark.Thread, text string) {
		if s.printed < MaxPrintBytes {
			s.printed += len(text) + 1
			s.post(printKind, validText(text))
		}
	}}
	thread.SetMaxExecutionSteps(MaxSteps)
	return thread
}

// errStopped unwinds a script whose outcome the parent knows already.
var errStopped = errors.New("stopped")

func (w wire) ask(kind byte, fields ...string) (string, error) {
	if err := w.send(kind, fields...); err != nil {
		return "", err
	}
	reply, err := w.receive()
	if err == nil && reply.kind != answerKind {
		err = errStopped
	}
	return reply.field(0), err
}
