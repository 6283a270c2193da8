package world

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"sync"
)

func init() {
	changes.add(35, &NothingChanged{})
}

// EventFormat is the newest version of the stored event. A leaf's first field is
// its version, which is that of the entry that caused it.
const EventFormat = 2

const saltBytes = 16

// An Event is one change to the world, with when it happened and who caused it.
type Event struct {
	Seq     Seq
	Time    Time
	Actor   Actor
	Batch   string   // the batch that made this change for the actor, if one did
	Receipt *Receipt // on the last event of a request that has a RetryKey
	Change  Change
	Text    Text
	Erased  bool // the event had text, which is gone
	// Format is the version of the leaf, and of the rules that decided the event. 0 stands for the first.
	Format uint8
	// Continues says that the next event is of the same request. The first format never says so.
	Continues bool
}

// A Change is what happened. It is a pointer to one of this package's event types.
type Change interface {
	Message
	// Type returns the name under which the API shows this kind of event.
	Type() string
	// About returns whom and what the change concerns.
	About() Subject
}

// A Subject is what history can be searched by.
type Subject struct {
	City   Key      // the world's key, where no city is concerned
	Record RecordID // zero, where no record of the game is concerned
	Player PlayerID // the owner, or the player concerned; erasing them erases the event's text
	Other  PlayerID // a former owner, a buddy, or the other of two leaders
}

// changes holds every type of event. The file that declares one adds it, under a
// number that leaves store for good. The fields of a leaf have the numbers up to 7, and 2047.
var changes = newUnion[Change](7)

// EventTypes returns the names of all kinds of event, in order.
func EventTypes() []string {
	var names []string
	for n := range changes.types {
		names = append(names, changes.zero(n).Type())
	}
	slices.Sort(names)
	return names
}

// A Receipt is the answer that a repeat of a request gets.
type Receipt struct {
	Retry  RetryKey
	Answer Result // without Value, which is text; from format 2 on, also without the details of refusals
	// Clock is the leader's time, if log time was ahead of it. The receipt's day runs from then.
	Clock Time
}

// NothingChanged carries the receipt of a request that succeeded and caused no
// other event. Without it, a late repeat could undo what happened in between.
type NothingChanged struct{}

func (*NothingChanged) Type() string   { return "nothing_changed" }
func (*NothingChanged) About() Subject { return Subject{} }
func (*NothingChanged) fields(*codec)  {}

func (r *Receipt) fields(c *codec) {
	nested(c, 1, &r.Retry)
	nested(c, 2, &r.Answer)
	number(c, 3, &r.Clock)
}

// Text is what players typed. A leaf holds only a salted hash of it, so that it
// can be erased while every proof still holds.
type Text struct {
	Name    string `json:"name,omitzero"`
	Data    JSON   `json:"data,omitzero"`
	Private JSON   `json:"private,omitzero"`
	Args    JSON   `json:"args,omitzero"`
	Result  JSON   `json:"result,omitzero"`
	NameKey string `json:"name_key,omitzero"` // of a player's Name
	Reason  string `json:"reason,omitzero"`   // of a ban
}

func (t *Text) fields(c *codec) {
	text(c, 1, &t.Name)
	text(c, 2, &t.Data)
	text(c, 3, &t.Private)
	text(c, 4, &t.Args)
	text(c, 5, &t.Result)
	text(c, 6, &t.NameKey)
	text(c, 7, &t.Reason)
}

// A Record is an event as it is stored.
type Record struct {
	Leaf string // the bytes that the Merkle tree hashes
	Text string // a salt and then the encoded Text; empty if there is none, or none left
}

// leaf is an Event with its text replaced by the SHA-256 of Record.Text.
type leaf struct {
	*Event
	format   uint8
	textHash string
}

func (l *leaf) fields(c *codec) {
	number(c, 1, &l.format)
	number(c, 2, &l.Seq)
	number(c, 3, &l.Time)
	nested(c, 4, &l.Actor)
	text(c, 5, &l.Batch)
	optional(c, 6, &l.Receipt)
	text(c, 7, &l.textHash)
	changes.field(c, &l.Change)
	flag(c, 2047, &l.Continues) // the last number whose tag takes two bytes
}

// Seal returns the event's stored form. Its salt derives from seed, which must
// be random, the same on every node, and not kept.
//
// Deprecated: It is only for the node. To add events, submit commands to a raftnode.Node.
func (e *Event) Seal(seed [32]byte) Record {
	s := sealers.Get().(*sealer)
	defer sealers.Put(s)
	s.leaf = leaf{Event: e, format: max(e.Format, 1)}
	s.codec = codec{out: s.room[:0], compact: e.Format > 1}
	if e.Text != (Text{}) {
		salt := sha256.Sum256(binary.BigEndian.AppendUint64(append(s.out, seed[:]...), uint64(e.Seq)))
		s.out = append(s.out, salt[:saltBytes]...)
		e.Text.fields(&s.codec)
		hash := sha256.Sum256(s.out)
		s.leaf.textHash = string(hash[:])
	}
	textBytes := len(s.out)
	s.leaf.fields(&s.codec)
	both := string(s.out)
	s.leaf, s.out = leaf{}, nil
	return Record{Text: both[:textBytes], Leaf: both[textBytes:]}
}

// A sealer is the memory that Seal works in.
type sealer struct {
	codec
	leaf leaf
	room [2048]byte
}

var sealers = sync.Pool{New: func() any { return new(sealer) }}

// An opener is the memory that Open works in.
type opener struct {
	codec
	leaf  leaf
	event Event
}

var openers = sync.Pool{New: func() any { return new(opener) }}

// Open decodes a record, and checks that its text is what its leaf commits to.
func (r Record) Open() (Event, error) {
	o := openers.Get().(*opener)
	defer openers.Put(o)
	*o = opener{leaf: leaf{Event: &o.event}}
	opened := &o.leaf
	err := o.decode(r.Leaf, opened)
	if opened.format > 1 {
		opened.Format = opened.format
	}
	switch {
	case opened.format > EventFormat:
		return Event{}, fmt.Errorf("the event has format %d, and this version reads up to %d", opened.format, EventFormat)
	case err != nil:
		return Event{}, fmt.Errorf("reading an event: %w", err)
	case r.Text == "":
		opened.Erased = opened.textHash != ""
		return *opened.Event, nil
	}
	if hash := sha256.Sum256([]byte(r.Text)); string(hash[:]) != opened.textHash || len(r.Text) < saltBytes {
		return Event{}, fmt.Errorf("the text of event %d is not what its leaf commits to", opened.Seq)
	}
	if err := o.decode(r.Text[saltBytes:], &opened.Text); err != nil {
		return Event{}, fmt.Errorf("reading the text of event %d: %w", opened.Seq, err)
	}
	return *opened.Event, nil
}
