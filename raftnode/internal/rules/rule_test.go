package rules

import (
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"example.com/cadastre/eventlog/world"
)

// lastFirstFormatCommand is the highest number of a command that the first release knows.
const lastFirstFormatCommand = 24

// everyCommand returns an empty command of each type that the log can hold, by its stored number.
func everyCommand() map[protowire.Number]world.Command {
	all := map[protowire.Number]world.Command{}
	for n := protowire.Number(1); n < 1000; n++ {
		var request world.Request
		// A command that lacks its spot gives an error, but has its type by then.
		_ = world.Decode(string(protowire.AppendBytes(protowire.AppendTag(nil, n, protowire.BytesType), nil)), &request)
		if request.Command != nil {
			all[n] = request.Command
		}
	}
	return all
}

func TestEveryCommandHasARule(t *testing.T) {
	all := everyCommand()
	for _, command := range all {
		if ruleFor(command) == anyRule(missingRule) {
			t.Errorf("%T has no rule; register one in the file that decides it", command)
		}
	}
	if len(all) != len(rulesByType) {
		t.Errorf("there are %d commands and %d rules", len(all), len(rulesByType))
	}
}

func TestACommandThatTheFirstReleaseLacksNeedsALaterFormat(t *testing.T) {
	for n, command := range everyCommand() {
		for _, inScript := range []bool{false, true} {
			if n > lastFirstFormatCommand && ruleFor(command).formatNeeded(command, inScript) == First {
				t.Errorf("%T would reach nodes that cannot read it; set needs in its rule", command)
			}
		}
	}
}

func TestASecondRuleForACommandIsRefused(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("the second rule replaced the first")
		}
	}()
	register(rule[*world.Place]{decide: (*turn).place})
}
