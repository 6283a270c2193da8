package world

// Conditional carries out a command only if what it changes is as its sender expects.
type Conditional struct {
	Command Command
}

func (*Conditional) command() {}

func (v *Conditional) fields(c *codec) { commands.field(c, &v.Command) }
