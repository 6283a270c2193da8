package rules

import (
	"fmt"
	"reflect"

	"example.com/cadastre/eventlog/world"
)

// A rule is all that this package knows of one type of command. The file that
// decides the command registers it. Only decide must be set.
type rule[C world.Command] struct {
	// decide checks the command, and emits its events or returns a rejection.
	decide func(*turn, C) (world.Result, error)
	// needs returns the oldest format that can carry the command. The default is
	// First, which is wrong for any command that the first release lacks.
	needs func(c C, inScript bool) Format
	// writesFor returns the players for whom the command writes, beside its sender.
	// It is refused while one of them is being erased.
	writesFor func(*turn, C) []world.PlayerID
	// checkNames refuses the names that the command may not bring into use. The
	// default checks only the id of its sender.
	checkNames func(*turn, C) error
	// worstCost is the most that the command may cost beyond its own size and one event.
	worstCost int
	// holds returns the commands inside the command. Their own rules speak for them.
	holds func(C) []world.Command
	// subject names what the command changes, and returns its version. Only a
	// command with a subject takes a condition.
	subject func(*turn, C) (string, world.Seq)

	traits
}

// traits are the parts of a rule that do not depend on the command's fields.
type traits struct {
	// cheapToRepeat lets a repeated request decide the command again, to word its refusal.
	cheapToRepeat bool
	// ignoresCostLimit lets the command follow others that have cost all that a request may.
	ignoresCostLimit bool
	// runsScript says that the commands which it holds are a script's.
	runsScript bool
}

// anyRule is a rule for a type of command that is known only at run time. Each
// method gives the field of a like name, or its default.
type anyRule interface {
	decideCommand(*turn, world.Command) (world.Result, error)
	formatNeeded(c world.Command, inScript bool) Format
	playersWrittenFor(*turn, world.Command) []world.PlayerID
	checkNewNames(*turn, world.Command) error
	worstOwnCost() int
	commandsIn(world.Command) []world.Command
	subjectOf(*turn, world.Command) (string, world.Seq)
	is() traits
}

// rulesByType changes only while the package is initialised.
var rulesByType = map[reflect.Type]anyRule{}

func register[C world.Command](r rule[C]) {
	kind := reflect.TypeFor[C]()
	if rulesByType[kind] != nil || r.decide == nil {
		panic(fmt.Sprintf("rules: %s needs exactly one rule, with a function that decides it", kind))
	}
	rulesByType[kind] = &r
}

// missingRule stops the node. To reject the command would part it from the nodes that have a rule.
var missingRule = &rule[world.Command]{decide: func(_ *turn, c world.Command) (world.Result, error) {
	panic(fmt.Sprintf("rules: no rule for %T", c))
}}

func ruleFor(command world.Command) anyRule {
	if r, found := rulesByType[reflect.TypeOf(command)]; found {
		return r
	}
	return missingRule
}

// noResult makes a rule's decide of a function whose only answer is success or a rejection.
func noResult[C world.Command](decide func(*turn, C) error) func(*turn, C) (world.Result, error) {
	return func(t *turn, c C) (world.Result, error) { return world.Result{}, decide(t, c) }
}

// since makes a rule's needs for a command that came with the given format.
func since[C world.Command](format Format) func(C, bool) Format {
	return func(C, bool) Format { return format }
}

func players(ids ...world.PlayerID) []world.PlayerID { return ids }

func (r *rule[C]) decideCommand(t *turn, c world.Command) (world.Result, error) {
	return r.decide(t, c.(C))
}

func (r *rule[C]) formatNeeded(c world.Command, inScript bool) Format {
	if r.needs == nil {
		return First
	}
	return r.needs(c.(C), inScript)
}

func (r *rule[C]) playersWrittenFor(t *turn, c world.Command) []world.PlayerID {
	if r.writesFor == nil {
		return nil
	}
	return r.writesFor(t, c.(C))
}

func (r *rule[C]) checkNewNames(t *turn, c world.Command) error {
	if r.checkNames == nil {
		return t.checkNewSender()
	}
	return r.checkNames(t, c.(C))
}

func (r *rule[C]) worstOwnCost() int { return r.worstCost }

func (r *rule[C]) commandsIn(c world.Command) []world.Command {
	if r.holds == nil {
		return nil
	}
	return r.holds(c.(C))
}

func (r *rule[C]) subjectOf(t *turn, c world.Command) (string, world.Seq) {
	if r.subject == nil {
		return "", 0
	}
	return r.subject(t, c.(C))
}

func (r *rule[C]) is() traits { return r.traits }
