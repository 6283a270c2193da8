package scripts

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Script is source with the name that its errors show. Workers keep compiled
// scripts by name and hash.
type Script struct {
	Name, Hash, Source string
	// Module returns the source of a module that the script loads. It may be nil if there are none.
	Module func(path string) (source string, found bool)
}

// A Job is one run of a script.
type Job struct {
	Script
	Player, Timer string // None to the script, if empty
	NowMillis     int64
	Args          string // JSON
	Seed          uint64 // of ctx.random, unless it is 0
	// Cities are answers to ctx.city that the script is likely to want, by key. Each
	// saves a round trip. The host gets a call of UsedCity for each that is used.
	Cities map[string]string
	// HidesVersions says that answers may hold an UnknownVersion.
	HidesVersions bool
	// InLine says that the job is one of a line, each of which must wait for the one before.
	InLine bool
}

// MaxCities is how many cities may be sent with a Job.
const MaxCities = 8

// A Host carries out the calls of ctx, in order.
type Host interface {
	// Call takes a method's arguments as a JSON object, without those that are
	// None, and answers in JSON. An error ends the run.
	Call(method string, arguments []byte) ([]byte, error)
}

// Output is what a run leaves.
type Output struct {
	Result  string // JSON
	Printed string
	// UsedVersion says that the script may have used an UnknownVersion, so the run is of no worth.
	UsedVersion bool
	// Heavy says that the script took so many steps that RunSeveral would save it little.
	Heavy bool
}

// A Failure is a run that did not reach its end. Both texts may quote whatever
// the script had read, so neither is for a player.
type Failure struct {
	Summary   string // with the line and column, where they are known
	Traceback string
	// Cause is the host's error, if that is what ended the run.
	Cause error
	// Killed says that the process was ended from outside, by the kill timer or
	// otherwise, which can happen to a good script on an overloaded machine.
	Killed bool
}

func (f *Failure) Error() string { return f.Summary }

// Check compiles a script, runs its top level, and looks for its function run.
func (w *Worker) Check(script Script) *Failure { return w.check(script, checkKind) }

// CheckModule compiles a module, whose Name is its path, and runs its top level.
func (w *Worker) CheckModule(module Script) *Failure { return w.check(module, checkModuleKind) }

// Run calls a script's function run.
func (w *Worker) Run(job Job, host Host) (Output, *Failure) {
	defer w.limitTime()()
	w.post(runKind, job.fields()...)
	if job.InLine && w.out.Flush() == nil {
		awaitBriefly(w.pipes[0])
	}
	return w.attend(job.Script, host)
}

// RunSeveral is Run for jobs that share one round trip, and so one wake-up of each process.
// It calls ended for each job whose outcome is the one that Run would give. The jobs also share
// the limits on time and memory, so it skips any that fails by itself: give those to Run.
func (w *Worker) RunSeveral(jobs []Job, hosts []Host, ended func(i int, output Output, refused *Failure)) {
	defer w.limitTime()()
	w.post(severalKind, strconv.Itoa(len(jobs)))
	for _, job := range jobs {
		w.post(runKind, job.fields()...)
	}
	for i := 0; i < len(jobs) && !w.retired; i++ {
		if output, failure := w.attend(jobs[i].Script, hosts[i]); failure == nil || failure.Cause != nil {
			ended(i, output, failure)
		}
	}
}

func (job *Job) fields() []string {
	fields := []string{job.Name, job.Hash, job.Player, job.Timer, strconv.FormatInt(job.NowMillis, 10), job.Args,
		strconv.FormatUint(job.Seed, 10), strconv.FormatBool(job.HidesVersions)}
	for key, city := range job.Cities {
		fields = append(fields, key, city)
	}
	return fields
}

func (w *Worker) check(script Script, kind byte) *Failure {
	defer w.limitTime()()
	w.post(kind, script.Name)
	_, failure := w.attend(script, nil)
	return failure
}

// limitTime kills the worker after MaxDuration, unless stop is called first.
func (w *Worker) limitTime() (stop func()) {
	killer := time.AfterFunc(MaxDuration, func() {
		w.overdue.Store(true)
		w.kill()
	})
	return func() { w.retired = !killer.Stop() || w.retired }
}

// attend sends what has been posted, and answers the worker until its next job ends.
func (w *Worker) attend(script Script, host Host) (Output, *Failure) {
	var printed excerpt
	var usedVersion, heavy bool
	var refused *Failure // by the host; the script may run on until it next asks
	for err := w.out.Flush(); err == nil; {
		var m message
		if m, err = w.receive(); err != nil {
			break
		}
		switch m.kind {
		case sourceKind:
			err = w.send(answerKind, script.Source)
		case moduleKind:
			err = w.sendModule(script, m.field(0))
		case askKind, tellKind:
			var answer []byte
			if refused == nil {
				answer, refused = callHost(host, m)
			}
			if m.kind == askKind && refused != nil {
				err = w.send(stopKind)
			} else if m.kind == askKind {
				err = w.send(answerKind, string(answer))
			}
		case printKind:
			if refused == nil {
				fmt.Fprintln(&printed, m.field(0))
			}
		case usedKind:
			usedVersion = true
		case heavyKind:
			heavy = true
		case retireKind:
			w.retired = true
		case doneKind:
			return Output{m.field(0), validText(printed), usedVersion, heavy}, refused
		case failKind:
			if refused == nil {
				refused = &Failure{Summary: m.field(0), Traceback: m.field(1)}
			}
			return Output{Printed: validText(printed), UsedVersion: usedVersion, Heavy: heavy}, refused
		default:
			err = errGarbled
		}
	}
	w.stop()
	if refused == nil {
		refused = w.exitFailure()
	}
	return Output{Printed: validText(printed), UsedVersion: true}, refused // a dead worker cannot tell
}

func (w *Worker) sendModule(script Script, path string) error {
	if script.Module != nil {
		if source, found := script.Module(path); found {
			return w.send(answerKind, source)
		}
	}
	return w.send(stopKind)
}

func callHost(host Host, m message) ([]byte, *Failure) {
	method := m.field(0)
	answer, err := host.Call(method, []byte(m.field(2)))
	if err == nil {
		return answer, nil
	}
	calls := strings.Split(strings.TrimSuffix(m.field(1), "\n"), "\n")
	location := calls[0][:max(strings.LastIndex(calls[0], inFunction), 0)]
	slices.Reverse(calls)
	return nil, &Failure{
		Summary:   fmt.Sprintf("%s: ctx.%s: %v", location, method, err),
		Traceback: validText(fmt.Sprintf("Traceback (most recent call last):\n  %s\nError in ctx.%s: %v", strings.Join(calls, "\n  "), method, err)),
		Cause:     err,
	}
}

// outOfMemory is how the guard, Go's runtime and the race detector each report it.
var outOfMemory = regexp.MustCompile(`out of memory|stack overflow|address space collisions|failed to allocate 0x`)

// exitFailure says why a worker, which has been stopped, gave no answer.
func (w *Worker) exitFailure() *Failure {
	stderr := validText(w.stderr)
	switch {
	case outOfMemory.MatchString(stderr):
		return &Failure{Summary: errMemory.Error()}
	case w.overdue.Load():
		return &Failure{Summary: fmt.Sprintf("the script ran for more than %s", MaxDuration), Killed: true}
	}
	return &Failure{Summary: fmt.Sprintf("the script's process ended (%v)", w.command.ProcessState), Traceback: stderr, Killed: true}
}

func validText[T ~string | ~[]byte](text T) string {
	return strings.ToValidUTF8(string(text[:min(len(text), MaxPrintBytes)]), "\uFFFD")
}
