package rules

import (
	"slices"

	"github.com/go-json-experiment/json"

	"example.com/cadastre/eventlog/world"
)

// maxNesting is how deep commands may lie within each other.
const maxNesting = 8

// Needs returns the oldest format that can carry a command, or why none can.
// When a command is added, return its format here.
func Needs(command world.Command) (Format, error) { return needs(command, false, 0) }

func needs(command world.Command, inScript bool, depth int) (Format, error) {
	if depth > maxNesting {
		return 0, world.Reject(world.Invalid, "commands are nested more than %d deep", maxNesting)
	}
	format := First
	switch c := command.(type) {
	case nil:
		return 0, world.Reject(world.Invalid, "the request holds no command")
	case *world.RetryTimer, *world.Step, *world.Conditional:
		format = second
	case *world.CancelTimer:
		if !inScript {
			format = second
		}
	case *world.Configure:
		format = settingsNeed(c.Patch)
	case *world.CreateWorld:
		format = settingsNeed(c.Settings)
	case *world.RunBatch:
		inScript = true
	}
	for _, inner := range commandsIn(command) {
		needed, err := needs(inner, inScript, depth+1)
		if err != nil {
			return 0, err
		}
		format = max(format, needed)
	}
	return format, nil
}

// Screen returns a refusal in the place of a command that would stop a node of the
// first release at every start, and any other command as it is.
func Screen(command world.Command) world.Command {
	if holdsUnwritableTime(command) {
		return &world.Refuse{Rejection: *world.AsRejection(errUnwritableTime)}
	}
	return command
}

func holdsUnwritableTime(command world.Command) bool {
	change, is := command.(*world.Configure)
	if !is {
		return slices.ContainsFunc(commandsIn(command), holdsUnwritableTime)
	}
	var named struct {
		TokensNotBefore instant `json:"tokens_not_before"`
	}
	if json.Unmarshal([]byte(change.Patch), &named) != nil {
		return false // every build refuses it
	}
	_, err := named.TokensNotBefore.MarshalJSON()
	return err != nil
}

// commandsIn returns the commands that one holds.
func commandsIn(command world.Command) []world.Command {
	switch c := command.(type) {
	case *world.Group:
		return c.Commands
	case *world.RunBatch:
		return c.Commands
	case *world.Conditional:
		return []world.Command{c.Command}
	}
	return nil
}
