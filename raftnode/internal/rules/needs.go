package rules

import (
	"slices"

	"github.com/go-json-experiment/json"

	"example.com/cadastre/eventlog/world"
)

// maxNesting is how deep commands may lie within each other.
const maxNesting = 8

// Needs returns the oldest format that can carry a command, or why none can.
func Needs(command world.Command) (Format, error) { return needs(command, false, 0) }

func needs(command world.Command, inScript bool, depth int) (Format, error) {
	if depth > maxNesting {
		return 0, world.Reject(world.Invalid, "commands are nested more than %d deep", maxNesting)
	}
	if command == nil {
		return 0, world.Reject(world.Invalid, "the request holds no command")
	}
	r := ruleFor(command)
	format := r.formatNeeded(command, inScript)
	for _, inner := range r.commandsIn(command) {
		needed, err := needs(inner, inScript || r.is().runsScript, depth+1)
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
		return slices.ContainsFunc(ruleFor(command).commandsIn(command), holdsUnwritableTime)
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
