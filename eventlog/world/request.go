package world

import "google.golang.org/protobuf/encoding/protowire"

func init() {
	commands.add(9, &Group{})
	commands.add(10, &Refuse{})
}

// A Request is a command with who sends it.
type Request struct {
	Actor   Actor
	Retry   RetryKey
	Command Command
}

// A RetryKey recognises a repeated request. The zero RetryKey recognises none.
type RetryKey struct {
	ID          string // a hash of the caller and their idempotency key
	Fingerprint string // a keyed hash of what they asked
}

// A Result is what came of a request.
type Result struct {
	Seq       Seq // the request's last event or, if it left none, the newest one
	Key       Key // the city concerned, if any
	Rejection *Rejection
	Results   []Result // of a Group's commands
	Value     JSON     // what a batch returned
	Repeated  bool     // this is the stored answer to an earlier request, and lacks Value
	// Cost is about how many bytes the request made each node write or work through,
	// which can be far more than its own size. Logged is the part of it that its events
	// keep for good, less their fixed fields. Neither is stored or encoded.
	Cost, Logged int
}

// A Command asks for a change. It is a pointer to one of this package's command types.
type Command interface {
	Message
	command()
}

// commands holds every type of command. The file that declares one adds it, under a
// number that Raft's log stores for good. The fields of a Request have the numbers up to 2.
var commands = newUnion[Command](2)

func (r *Request) fields(c *codec) {
	nested(c, 1, &r.Actor)
	nested(c, 2, &r.Retry)
	commands.field(c, &r.Command)
}

func (k *RetryKey) fields(c *codec) {
	text(c, 1, &k.ID)
	text(c, 2, &k.Fingerprint)
}

func (r *Result) fields(c *codec) {
	number(c, 1, &r.Seq)
	key(c, 2, &r.Key)
	optional(c, 3, &r.Rejection)
	list(c, 4, &r.Results, messageItem)
	text(c, 5, &r.Value)
	flag(c, 6, &r.Repeated)
}

// A listedCommand is one item of a list of commands.
type listedCommand struct{ command *Command }

func (s listedCommand) fields(c *codec) { commands.field(c, s.command) }

func commandItem(c *codec, n protowire.Number, v *Command) { present(c, n, listedCommand{v}) }

// Group runs commands in order, and answers for each.
type Group struct {
	Atomic   bool // one rejection undoes all, and is the group's own
	Commands []Command
}

func (*Group) command() {}
func (v *Group) fields(c *codec) {
	flag(c, 1, &v.Atomic)
	list(c, 2, &v.Commands, commandItem)
}

// Refuse stands in a list of commands for one that is already known to fail.
type Refuse struct{ Rejection Rejection }

func (*Refuse) command()          {}
func (v *Refuse) fields(c *codec) { nested(c, 1, &v.Rejection) }
