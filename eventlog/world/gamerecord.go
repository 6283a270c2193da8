package world

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

func init() {
	commands.add(28, &PutRecord{})
	commands.add(29, &PatchRecord{})
	commands.add(30, &DeleteRecord{})

	changes.add(36, &RecordPut{})
	changes.add(37, &RecordEdited{})
	changes.add(38, &RecordDeleted{})
}

// MaxRecordKeyBytes is the length of the longest key of a record.
const MaxRecordKeyBytes = 256

// A RecordID names a GameRecord. In an event its key is called "record", because "key" is a city's there.
type RecordID struct {
	Collection string `json:"collection"`
	Key        string `json:"record"`
}

// Check reports why id cannot be a record's in any world.
func (id RecordID) Check() error {
	if err := checkID("the collection's name", id.Collection); err != nil {
		return err
	}
	switch {
	case len(id.Key) < 1 || len(id.Key) > MaxRecordKeyBytes:
		return Reject(Invalid, "the record's key has %d bytes; it must have 1 to %d", len(id.Key), MaxRecordKeyBytes)
	case !utf8.ValidString(id.Key):
		return Reject(Invalid, "the record's key is not UTF-8")
	case strings.ContainsFunc(id.Key, unicode.IsControl):
		return Reject(Invalid, "the record's key %q holds a control character", id.Key)
	case id.Key == "." || id.Key == "..":
		return Reject(Invalid, "%q cannot be a record's key, as no URL could reach it", id.Key)
	}
	return nil
}

func (id RecordID) String() string { return id.Collection + "/" + id.Key }

func (id *RecordID) fields(c *codec) {
	text(c, 1, &id.Collection)
	text(c, 2, &id.Key)
}

// A GameRecord is a JSON object that a game keeps under a key. The API calls it a
// record; in this package a [Record] is an event as it is stored.
type GameRecord struct {
	ID       RecordID
	Version  Seq    // the last event that changed it; 0 if there is no such record
	PutAt    Seq    // the last event that replaced all of its data
	Revision uint64 // edits since then
	Owner    PlayerID
	Data     JSON // absent if it has no members
	ACL      ACL
	Erased   bool // its data is gone, as only a past record's can be
}

// Exists reports whether there is a record under the key.
func (r *GameRecord) Exists() bool { return r.Version != 0 }

// The id is left out: records are stored by it.
func (r *GameRecord) fields(c *codec) {
	number(c, 1, &r.Version)
	number(c, 2, &r.PutAt)
	number(c, 3, &r.Revision)
	text(c, 4, &r.Owner)
	text(c, 5, &r.Data)
	nested(c, 6, &r.ACL)
	flag(c, 7, &r.Erased)
}

// After returns the record as one of its events leaves it.
func (r GameRecord) After(e *Event) GameRecord {
	switch change := e.Change.(type) {
	case *RecordPut:
		return GameRecord{ID: change.RecordID, Version: e.Seq, PutAt: e.Seq, Owner: change.Owner, Data: e.Text.Data, ACL: change.ACL, Erased: e.Erased}
	case *RecordDeleted:
		return GameRecord{ID: change.RecordID}
	case *RecordEdited:
		r.Version, r.Revision, r.Erased = e.Seq, change.Revision, r.Erased || e.Erased
		r.Data = r.Data.Patch(e.Text.Data).OrAbsent()
		if r.Erased {
			r.Data = ""
		}
	}
	return r
}

// A RecordRange picks the records of one collection that meet all of its conditions, in the order of their keys' bytes.
type RecordRange struct {
	Collection string
	Prefix     string   // of their keys
	Owner      PlayerID // empty for any
	Reverse    bool     // from the highest key down
	After      string   // the key past which to start, in that direction
	Through    string   // the last key to take; empty for no end
}

func (r *RecordRange) fields(c *codec) {
	text(c, 1, &r.Collection)
	text(c, 2, &r.Prefix)
	text(c, 3, &r.Owner)
	flag(c, 4, &r.Reverse)
	text(c, 5, &r.After)
	text(c, 6, &r.Through)
}

// PutRecord creates a record, or replaces its data.
type PutRecord struct {
	RecordID
	Data JSON
	// Without SetsOwner the owner stays. A new record is then a player's own, and a server's has no owner.
	SetsOwner bool
	Owner     PlayerID
	ACL       *ACL // if nil, it stays
}

// PatchRecord applies a merge patch to a record's data.
type PatchRecord struct {
	RecordID
	Data JSON
}

// DeleteRecord removes a record.
type DeleteRecord struct{ RecordID }

func (*PutRecord) command()    {}
func (*PatchRecord) command()  {}
func (*DeleteRecord) command() {}

func (v *PutRecord) fields(c *codec) {
	v.RecordID.fields(c)
	text(c, 3, &v.Data)
	flag(c, 4, &v.SetsOwner)
	text(c, 5, &v.Owner)
	optional(c, 6, &v.ACL)
}

func (v *PatchRecord) fields(c *codec) {
	v.RecordID.fields(c)
	text(c, 3, &v.Data)
}

// An OwnedRecord is the record of an event, with its owner from then on (or last, if it is deleted).
type OwnedRecord struct {
	RecordID
	Owner PlayerID `json:"owner"`
}

// About returns the record and its owner.
func (v *OwnedRecord) About() Subject { return Subject{Record: v.RecordID, Player: v.Owner} }

func (v *OwnedRecord) fields(c *codec) {
	v.RecordID.fields(c)
	text(c, 3, &v.Owner)
}

// RecordPut has the whole data as its text. Only it changes the owner, so no later
// state depends on text that a former owner can have erased.
type RecordPut struct {
	OwnedRecord
	ACL  ACL      `json:"acl"`
	From PlayerID `json:"from,omitzero"` // the former owner, if there was another
}

// RecordEdited has a merge patch of the data as its text.
type RecordEdited struct {
	OwnedRecord
	PutAt    Seq    `json:"put_at"`   // the RecordPut on which it builds
	Revision uint64 `json:"revision"` // counts the edits since then
}

// RecordDeleted has no text.
type RecordDeleted struct{ OwnedRecord }

func (*RecordPut) Type() string     { return "record_put" }
func (*RecordEdited) Type() string  { return "record_edited" }
func (*RecordDeleted) Type() string { return "record_deleted" }

// About returns the record and both of its owners.
func (v *RecordPut) About() Subject {
	return Subject{Record: v.RecordID, Player: v.Owner, Other: v.From}
}

func (*OwnedRecord) erasedText() JSON { return `{"data":null,"erased":true}` }

func (v *RecordPut) fields(c *codec) {
	v.OwnedRecord.fields(c)
	nested(c, 4, &v.ACL)
	text(c, 5, &v.From)
}

func (v *RecordEdited) fields(c *codec) {
	v.OwnedRecord.fields(c)
	number(c, 4, &v.PutAt)
	number(c, 5, &v.Revision)
}
