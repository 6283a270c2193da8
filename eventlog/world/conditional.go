package world

import (
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

func init() {
	commands.add(27, &Conditional{})
}

// Conditional carries out a command only if what it changes is as its sender
// expects. The command is one that changes a city, a record, the settings or a script.
type Conditional struct {
	IfMatch     Versions // unless it is empty, the thing must have one of these
	IfNoneMatch Versions // the thing must have none of these
	Command     Command
}

// Versions is a set of the versions of one thing.
type Versions struct {
	Any    bool // every version
	Listed []Seq
}

// Empty reports whether the set names no version.
func (v Versions) Empty() bool { return !v.Any && len(v.Listed) == 0 }

// Has reports whether a version is in the set. Version 0, of a thing that does not exist, is in none.
func (v Versions) Has(version Seq) bool {
	return version != 0 && (v.Any || slices.Contains(v.Listed, version))
}

func (*Conditional) command() {}

func (v *Conditional) fields(c *codec) {
	nested(c, 1, &v.IfMatch)
	nested(c, 2, &v.IfNoneMatch)
	commands.field(c, &v.Command)
}

func (v *Versions) fields(c *codec) {
	flag(c, 1, &v.Any)
	list(c, 2, &v.Listed, func(c *codec, n protowire.Number, seq *Seq) { present(c, n, (*version)(seq)) })
}
