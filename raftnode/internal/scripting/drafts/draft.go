// Package drafts carries out the methods of ctx. It runs a script against one moment of
// the world and a private overlay of the script's own writes, and returns what was
// read and written as a command for the state machine to check. It commits nothing.
package drafts

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/rules"
	"example.com/cadastre/raftnode/internal/scripting/claims"
	"example.com/cadastre/raftnode/internal/scripting/scripts"
)

// What one run may do.
const (
	MaxReads      = 2000    // different cities, players, clans, timers, records and ranges, and each record in a list
	MaxReadBytes  = 8 << 20 // of records
	MaxWrites     = world.MaxCommands
	MaxWriteBytes = 4 << 20
)

// A run that took longer than this is slow. A slow failure keeps no reads, so it is not run again when
// what it read has changed. Its caller has waited long enough.
const slowRun = 50 * time.Millisecond

// A Run asks for one run of a script.
type Run struct {
	Batch  projections.Batch
	Player world.PlayerID // for whom it runs, if anyone
	Timer  world.TimerID  // that caused it, if any
	Args   world.JSON
	Now    world.Time
	Format rules.Format
	// Seed, unless it is 0, decides all that is random: ctx.random, the spots of new cities and the ids of timers.
	Seed uint64
	// Assumed is what uncommitted runs will leave. The script sees it in place of the state's own.
	Assumed Contents
	// Shares asks for the draft's Leaves.
	Shares bool
}

// A Draft is what came of a Run.
type Draft struct {
	Run
	Reads     []world.Read
	Commands  []world.Command
	Needs     claims.Needs
	Cost      int // of the commands, as the rules count it
	ReadBytes int // of records, which every node reads again to check them
	Result    world.JSON
	Printed   string
	// Failure is set if the script did not reach its end; then it wrote nothing.
	Failure *scripts.Failure
	// Leaves is what the run makes of the cities and records that it read and changed, for the next run to assume.
	Leaves Contents
	// NeedsCommitted says that the draft must not be proposed: the script has to run again, with nothing assumed.
	NeedsCommitted bool
	// Slow says that the run took long enough for others to notice. Heavy is that of scripts.Output.
	Slow, Heavy bool

	base, overlay *projections.State
	began         time.Time
	ranges        map[world.Read]bool   // in Reads; Needs has other names for them
	hashes        map[world.Read]string // of what is assumed
	listed        int                   // records, in all lists
	writtenBytes  int
	chance        *rand.Rand
	firstTimer    string
	timers        int
}

// Make runs a script on a state, which it leaves as it is.
func Make(worker *scripts.Worker, state *projections.State, run Run) *Draft {
	d, job := begin(state, run)
	d.end(worker.Run(job, d))
	return d
}

// MakeSeveral is Make for runs that share a round trip to the worker. None sees what another does.
// A run whose draft is nil may have suffered from the others, and is left for Make.
func MakeSeveral(worker *scripts.Worker, state *projections.State, runs []Run) []*Draft {
	jobs, hosts, made := make([]scripts.Job, len(runs)), make([]scripts.Host, len(runs)), make([]*Draft, len(runs))
	for i, run := range runs {
		hosts[i], jobs[i] = begin(state, run)
	}
	worker.RunSeveral(jobs, hosts, func(i int, output scripts.Output, refused *scripts.Failure) {
		made[i] = hosts[i].(*Draft)
		made[i].end(output, refused)
	})
	return made
}

func begin(state *projections.State, run Run) (*Draft, scripts.Job) {
	d := &Draft{Run: run, Needs: claims.Needs{}, base: state, overlay: state.Fork(), began: time.Now(), chance: scripts.Chance(run.Seed)}
	d.assume()
	return d, scripts.Job{
		Script: ScriptOf(run.Batch.Script, run.Batch.Hash),
		Player: string(run.Player), Timer: string(run.Timer), NowMillis: int64(run.Now),
		Args: string(run.Args), Seed: run.Seed, Cities: d.citiesAhead(),
		HidesVersions: len(d.hashes) > 0, InLine: len(run.Assumed) > 0,
	}
}

func (d *Draft) end(output scripts.Output, failure *scripts.Failure) {
	d.Printed, d.Failure, d.Heavy, d.Slow = output.Printed, failure, output.Heavy, time.Since(d.began) > slowRun
	if failure == nil {
		var err error
		if d.Result, err = world.ParseJSON([]byte(output.Result)); err != nil {
			d.Failure = &scripts.Failure{Summary: "the result of run: " + err.Error()}
		}
	}
	if d.Failure != nil {
		d.dropWrites()
	} else if d.Shares {
		d.noteLeaves()
	}
	d.readAllAssumed()
	// A script that breaks by itself may have broken on a hidden version.
	d.NeedsCommitted = len(d.hashes) > 0 && (output.UsedVersion || d.Failure != nil && d.Failure.Cause == nil)
	d.base, d.overlay, d.Assumed = nil, nil, nil
}

func (d *Draft) dropWrites() {
	d.Commands = nil
	if d.Failure.Cause == nil && d.Slow {
		d.Reads = nil
		clear(d.Needs)
	}
	for thing, use := range d.Needs {
		if use == claims.Writes {
			delete(d.Needs, thing)
		} else {
			d.Needs[thing] = claims.Reads
		}
	}
}

// CitiesNamed returns the first cities whose keys stand near the start of a call's arguments.
func CitiesNamed(args world.JSON) (spots []world.Spot) {
	const start = "Map_"
	for rest := string(args[:min(len(args), 1024)]); len(spots) < scripts.MaxCities; {
		at := strings.Index(rest, start)
		if at < 0 {
			break
		}
		key := rest[at:]
		rest = strings.TrimLeft(key[len(start):], "0123456789,_")
		if spot, err := world.ParseSpot(strings.TrimRight(key[:len(key)-len(rest)], ",_")); err == nil {
			spots = append(spots, spot)
		}
	}
	return spots
}

// aheadBytes bounds the cities that are sent with a job before the script asks for them.
const aheadBytes = 16 << 10

// citiesAhead returns the views of the cities that the arguments name, as most scripts begin by reading those.
func (d *Draft) citiesAhead() map[string]string {
	cities, size := map[string]string{}, 0
	for _, spot := range CitiesNamed(d.Args) {
		if size < aheadBytes {
			view := d.cityView(spot)
			cities[spot.String()], size = string(view), size+len(view)
		}
	}
	return cities
}

// Failed reports whether the script broke, which a refusal by it or by a rule is not.
func (d *Draft) Failed() bool {
	return d.Failure != nil && !errors.As(d.Failure.Cause, new(refusal))
}

// Explains reports whether a result is this draft's own outcome, and not a stale run's or an earlier request's.
func (d *Draft) Explains(result world.Result) bool {
	if result.Rejection == nil {
		return !result.Repeated
	}
	return d.Failure != nil && *result.Rejection == d.Refusal()
}

// Refusal returns the answer to a run that did not reach its end. Unless the
// script chose the words, they quote nothing that it may have read.
func (d *Draft) Refusal() world.Rejection {
	refusal, refused := errors.AsType[refusal](d.Failure.Cause)
	switch {
	case errors.Is(d.Failure.Cause, errReadOnly):
		return world.Rejection{Code: world.BatchFailed, Detail: fmt.Sprintf("the batch %q is read-only, and its script tried to write", d.Batch.Name)}
	case !refused && d.Batch.ReadOnly:
		return world.Rejection{Code: world.BatchFailed, Detail: fmt.Sprintf("the batch %q failed; the log of the node that ran it says why", d.Batch.Name)}
	case !refused:
		return world.Rejection{Code: world.BatchFailed,
			Detail: fmt.Sprintf("the batch %q failed, and changed nothing; the leader's log says why", d.Batch.Name)}
	case refusal.ByBatch:
		return refusal.Rejection
	}
	reason := strings.ReplaceAll(string(refusal.Code), "_", " ")
	if refusal.quotable {
		reason = refusal.Detail
	}
	if refusal.Code == world.UnknownCollection { // a read gets this too
		return world.Rejection{Code: refusal.Code, Detail: fmt.Sprintf("the batch %q changed nothing, as it named a collection that the settings lack", d.Batch.Name)}
	}
	return world.Rejection{Code: refusal.Code, Detail: fmt.Sprintf("the batch %q changed nothing, as one of its writes was refused: %s", d.Batch.Name, reason)}
}

// A refusal is an error whose code the caller gets: the script's own, or a rule's.
type refusal struct {
	world.Rejection
	quotable bool // a rule's detail holds nothing that the script read
}

func (r refusal) Error() string { return fmt.Sprintf("%s (%s)", r.Detail, r.Code) }

// Command returns what to propose for a call in which the caller named the given player, or none.
func (d *Draft) Command(named world.PlayerID) world.Command {
	if d.Failure != nil && d.Timer != "" {
		return &world.FailTimer{ID: d.Timer, Code: d.Refusal().Code, Version: d.Batch.Version, Reads: d.Reads}
	}
	run := &world.RunBatch{Call: world.Call{Name: d.Batch.Name, Player: named}, Version: d.Batch.Version, Timer: d.Timer, Reads: d.Reads}
	if d.Failure != nil {
		// A refusal goes through the log too. A deposed leader cannot commit it, and
		// the receipt of a concurrent retry overrules it.
		run.Commands = []world.Command{&world.Refuse{Rejection: d.Refusal()}}
	} else {
		run.Args, run.Commands, run.Result = d.Args, d.Commands, d.Result
	}
	return run
}

// Size returns about how many bytes the command takes.
func (d *Draft) Size() int { return len(d.Args) + len(d.Result) + d.writtenBytes + 80*len(d.Reads) }
