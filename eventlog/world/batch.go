package world

import (
	"crypto/sha256"
	"encoding/hex"
)

func init() {
	commands.add(11, &Call{})
	commands.add(12, &RunBatch{})
	commands.add(16, &StoreBatch{})
	commands.add(31, &RemoveBatch{})

	changes.add(14, &BatchRan{})
	changes.add(18, &BatchStored{})
	changes.add(39, &BatchRemoved{})
}

// A Script is one version of a batch.
type Script struct {
	Name       string `json:"script"`
	ForPlayers bool   `json:"for_players"` // players may call it, not only servers and timers
	Source     string `json:"source"`
	ReadOnly   bool   `json:"read_only,omitzero"` // it runs on any node, writes nothing and leaves no event
	// Modules is an object with the source of each module that the script loads, directly
	// or not, by its path. Each version keeps its own, so history shows all that ran.
	Modules JSON `json:"modules,omitzero"`
}

// Hash returns the SHA-256 of the source, in hex. If there are modules, a zero byte and they follow the source.
func (s *Script) Hash() string {
	hashed := s.Source
	if s.Modules != "" {
		hashed += "\x00" + string(s.Modules)
	}
	hash := sha256.Sum256([]byte(hashed))
	return hex.EncodeToString(hash[:])
}

func (v *Script) fields(c *codec) {
	text(c, 1, &v.Name)
	flag(c, 2, &v.ForPlayers)
	text(c, 3, &v.Source)
	flag(c, 4, &v.ReadOnly)
	text(c, 5, &v.Modules)
}

// StoreBatch stores a script that is known to compile.
type StoreBatch struct{ Script }

// RemoveBatch removes a batch that no timer needs.
type RemoveBatch struct{ Name string }

func (*RemoveBatch) command()          {}
func (v *RemoveBatch) fields(c *codec) { text(c, 1, &v.Name) }

// Call asks the leader to run a batch. It never enters the log: the leader
// proposes a RunBatch with what the script did.
type Call struct {
	Name   string
	Player PlayerID // a player's own call needs none
	Args   JSON
}

// MaxArgsDepth is how deep a batch's arguments may be nested.
const MaxArgsDepth = 64

// Check reports what is wrong with the call in any world.
func (v *Call) Check() error {
	if v.Args.depth() > MaxArgsDepth {
		return Reject(Invalid, "the arguments are nested more than %d deep", MaxArgsDepth)
	}
	return CheckBatchName(v.Name)
}

// RunBatch is what one run of a script read and did. It is applied, all or
// nothing, only while the script and all that it read are unchanged.
//
// Deprecated: It is only for the node. To run a batch, submit a [Call].
type RunBatch struct {
	Call
	Version  Seq     // of the script
	Timer    TimerID // the timer that this run uses up, if one caused it
	Reads    []Read
	Commands []Command // decided with a server's authority
	Result   JSON
}

// A Read is something that a script saw, with the version that it had: 0 if it was absent.
//
// Deprecated: It is only for the node. It is part of a [RunBatch].
type Read struct {
	Kind    ReadKind
	City    Key    // of ReadCity
	ID      string // of any other thing
	Version Seq
	// ContentHash stands in for Version if the script saw a city or a record as an
	// uncommitted run would leave it. No version is known then. It needs format 2.
	ContentHash string
}

// Content is all that a script can see of a city or a record, but for its key and its version.
//
// Deprecated: It is only for the node. Its hash is part of a [Read].
type Content struct {
	Owner         PlayerID
	Name          string
	Data, Private JSON
	ACL           ACL
}

// Hash returns the 32 bytes of the SHA-256 of the content's encoding.
func (v *Content) Hash() string {
	hash := sha256.Sum256(Encode(make([]byte, 0, 256), v))
	return string(hash[:])
}

func (v *Content) fields(c *codec) {
	text(c, 1, &v.Owner)
	text(c, 2, &v.Name)
	text(c, 3, &v.Data)
	text(c, 4, &v.Private)
	nested(c, 5, &v.ACL)
}

// A ReadKind is a kind of thing that has a version.
//
// Deprecated: It is only for the node. It is part of a [RunBatch].
type ReadKind uint8

// The kinds of read.
const (
	ReadCity     ReadKind = iota
	ReadPlayer            // their list of cities, clan, buddies and ban
	ReadShare             // a player's stats
	ReadClan              // its leader and members
	ReadTimer             // whether it is pending
	ReadSettings          // the world's
	ReadRecord            // one of the game's
	ReadRecords           // which of them lie in a RecordRange, and all that they hold
)

func (*StoreBatch) command() {}
func (*Call) command()       {}
func (*RunBatch) command()   {}

func (v *Call) fields(c *codec) {
	text(c, 1, &v.Name)
	text(c, 2, &v.Player)
	text(c, 3, &v.Args)
}

func (v *RunBatch) fields(c *codec) {
	v.Call.fields(c)
	number(c, 4, &v.Version)
	text(c, 5, &v.Timer)
	list(c, 6, &v.Reads, messageItem)
	list(c, 7, &v.Commands, commandItem)
	text(c, 8, &v.Result)
}

func (v *Read) fields(c *codec) {
	number(c, 1, &v.Kind)
	key(c, 2, &v.City)
	text(c, 3, &v.ID)
	number(c, 4, &v.Version)
	text(c, 5, &v.ContentHash)
}

// BatchStored starts a version of a batch, which this event's Seq numbers.
type BatchStored struct{ Script }

// BatchRemoved has no text.
type BatchRemoved struct {
	Name string `json:"script"`
}

func (*BatchRemoved) Type() string      { return "batch_removed" }
func (*BatchRemoved) About() Subject    { return Subject{} }
func (v *BatchRemoved) fields(c *codec) { text(c, 1, &v.Name) }

// BatchRan follows the events that a run caused. Its text is the arguments and the result.
type BatchRan struct {
	Name    string   `json:"script"`
	Version Seq      `json:"version"`
	Hash    string   `json:"hash"`
	Player  PlayerID `json:"player"`
	Timer   TimerID  `json:"timer,omitzero"`
	Effects uint64   `json:"effects"` // how many of the events just before it are its own
}

func (*BatchStored) Type() string   { return "batch_stored" }
func (*BatchStored) About() Subject { return Subject{} }
func (*BatchRan) Type() string      { return "batch_ran" }
func (v *BatchRan) About() Subject  { return Subject{Player: v.Player} }

func (*BatchRan) erasedText() JSON { return `{"args":null,"result":null,"erased":true}` }

func (v *BatchRan) fields(c *codec) {
	text(c, 1, &v.Name)
	number(c, 2, &v.Version)
	text(c, 3, &v.Hash)
	text(c, 4, &v.Player)
	text(c, 5, &v.Timer)
	number(c, 6, &v.Effects)
}
