// Package deploys turns a game's settings, batches and modules into one atomic list
// of commands, in which each script is known to compile. It commits nothing.
package deploys

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/rules"
	"example.com/cadastre/raftnode/internal/scripting/drafts"
	"example.com/cadastre/raftnode/internal/scripting/scripts"
)

// What one game may hold.
const (
	MaxBatches = 500
	MaxModules = 500
	// MaxStoredBytes bounds the batches, each with the modules that it loads. The rest of a request's cost is for the settings.
	MaxStoredBytes = rules.MaxRequestCost * 3 / 4
)

// A Game is what a deploy applies.
type Game struct {
	Settings world.JSON     // a merge patch, or absent
	Batches  []world.Script // whose Modules are ignored
	Modules  map[string]string
}

// Lend calls use with a worker.
type Lend func(use func(*scripts.Worker) error) error

// The places in a deploy's list.
const (
	markerAt = iota // changes nothing, so its result has the Seq before the deploy
	settingsAt
	batchesAt
)

// Compile returns the commands that deploy a game, or a rejection that begins with the file, line and column of its first fault.
func Compile(lend Lend, game Game) (*world.Group, error) {
	if len(game.Batches) > MaxBatches || len(game.Modules) > MaxModules {
		return nil, world.Reject(world.TooLarge, "a game may have %d batches and %d modules", MaxBatches, MaxModules)
	}
	modules, err := Clean(game.Modules)
	if err != nil {
		return nil, err
	}
	for _, path := range slices.Sorted(maps.Keys(modules)) {
		if _, err := check(lend, (*scripts.Worker).CheckModule, scripts.Script{Name: path, Source: modules[path]}, modules); err != nil {
			return nil, err
		}
	}

	list := &world.Group{Atomic: true, Commands: []world.Command{markerAt: &world.Group{}, settingsAt: &world.Group{}}}
	if game.Settings != "" {
		list.Commands[settingsAt] = &world.Configure{Patch: game.Settings}
	}
	named, size := map[string]bool{}, 0
	for _, batch := range game.Batches {
		if named[batch.Name] {
			return nil, fault(world.Invalid, drafts.FileOf(batch.Name), "the game has two batches of this name")
		}
		named[batch.Name] = true
		if batch, err = link(lend, batch, modules); err != nil {
			return nil, err
		}
		if size += len(batch.Source) + len(batch.Modules); size > MaxStoredBytes {
			return nil, world.Reject(world.TooLarge, "each batch is stored with the modules that it loads, and together they pass %d MiB; "+
				"split the largest module, so that a batch loads only what it needs", MaxStoredBytes>>20)
		}
		list.Commands = append(list.Commands, &world.StoreBatch{Script: batch})
	}
	return list, nil
}

// link returns a batch as it is stored: with just the modules that it loads.
func link(lend Lend, batch world.Script, modules map[string]string) (_ world.Script, err error) {
	file := drafts.FileOf(batch.Name)
	if err := world.CheckBatchName(batch.Name); err != nil {
		return batch, fault(world.Invalid, file, world.AsRejection(err).Detail)
	}
	if batch.Source, err = cleanSource(file, batch.Source); err != nil {
		return batch, err
	}
	loaded, err := check(lend, (*scripts.Worker).Check, scripts.Script{Name: file, Source: batch.Source}, modules)
	if err == nil {
		batch.Modules, err = Encode(loaded)
	}
	return batch, err
}

var located = regexp.MustCompile(`^.+\.star:\d+:\d+: `)

// check has a worker compile a file, and returns the modules that it loaded.
func check(lend Lend, compile func(*scripts.Worker, scripts.Script) *scripts.Failure, script scripts.Script, modules map[string]string) (map[string]string, error) {
	loaded := map[string]string{}
	script.Module = func(path string) (source string, found bool) {
		source, found = modules[path]
		loaded[path] = source
		return source, found
	}
	return loaded, lend(func(worker *scripts.Worker) error {
		switch failure := compile(worker, script); {
		case failure == nil:
			return nil
		case located.MatchString(failure.Summary):
			return world.Reject(world.Invalid, "%s", failure.Summary)
		default: // it passed a limit
			return fault(world.Invalid, script.Name, failure.Summary)
		}
	})
}

// fault is one of a whole file.
func fault(code world.Code, file, detail string) error {
	return world.Reject(code, "%.200s:1:1: %s", file, detail)
}

// Encode returns modules as a world.Script holds them.
func Encode(modules map[string]string) (world.JSON, error) {
	text, err := json.Marshal(modules)
	if err != nil {
		return "", err
	}
	encoded, err := world.ParseJSON(text)
	return encoded.OrAbsent(), err
}

// Outcome says what a deploy changed.
type Outcome struct {
	Seq               world.Seq
	SettingsChanged   bool
	Stored, Unchanged []string // the names of batches
}

// OutcomeOf reads the result of the list that Compile made of a game. Its error is the rules' refusal.
func OutcomeOf(game Game, result world.Result) (Outcome, error) {
	if result.Rejection != nil {
		return Outcome{}, blame(game, result.Rejection)
	}
	changed := func(at int) bool { return result.Results[at].Seq > result.Results[at-1].Seq }
	outcome := Outcome{Seq: result.Seq, SettingsChanged: changed(settingsAt)}
	for i, batch := range game.Batches {
		if changed(batchesAt + i) {
			outcome.Stored = append(outcome.Stored, batch.Name)
		} else {
			outcome.Unchanged = append(outcome.Unchanged, batch.Name)
		}
	}
	return outcome, nil
}

// blame names the file in place of the command that the rules refused.
func blame(game Game, refusal *world.Rejection) error {
	place, detail, _ := strings.Cut(refusal.Detail, ": ")
	var at int
	switch _, err := fmt.Sscanf(place, "commands[%d]", &at); {
	case err != nil || at == markerAt:
		return refusal
	case at == settingsAt:
		return world.Reject(refusal.Code, "settings.json: %s", detail)
	}
	return fault(refusal.Code, drafts.FileOf(game.Batches[at-batchesAt].Name), detail)
}
