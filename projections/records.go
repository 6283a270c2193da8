package projections

import (
	"cmp"
	"iter"
	"strings"
	"unicode/utf8"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/digest"
	"example.com/cadastre/projections/internal/render"
	"example.com/cadastre/projections/internal/rows"
)

// The view of the game's records. Those that have an owner are also listed under
// that player, so a player's list never passes over the records of others.
const (
	recordPrefix      = "g" // collection / key
	ownRecordPrefix   = "o" // owner / collection / key
	recordCountPrefix = "n" // owner / collection
)

func recordPath(id world.RecordID) string { return id.Collection + "\x00" + id.Key }

func recordOfPath(path string) world.RecordID {
	collection, key, _ := strings.Cut(path, "\x00")
	return world.RecordID{Collection: collection, Key: key}
}

// GameRecord returns the record of the given id, or one that does not exist.
func (s *State) GameRecord(id world.RecordID) world.GameRecord {
	return s.parseRecord(id, s.rows.Get(recordPrefix+recordPath(id)))
}

func (s *State) parseRecord(id world.RecordID, row string) world.GameRecord {
	record := world.GameRecord{ID: id}
	s.rows.Fail(world.Decode(row, &record))
	return record
}

// GameRecords yields the records in a range. It reads only those that it yields.
func (s *State) GameRecords(r world.RecordRange) iter.Seq[world.GameRecord] {
	under := rows.Under(recordPrefix, r.Collection)
	if r.Owner != "" {
		under = rows.Under(rows.Under(ownRecordPrefix, r.Owner), r.Collection)
	}
	span := rows.Span{Under: under, Prefix: r.Prefix, Reverse: r.Reverse, After: r.After, Through: r.Through}
	return func(yield func(world.GameRecord) bool) {
		for key, row := range s.rows.ScanSpan(span) {
			id := world.RecordID{Collection: r.Collection, Key: key}
			if r.Owner != "" {
				row = s.rows.Get(recordPrefix + recordPath(id))
			}
			if !yield(s.parseRecord(id, row)) {
				return
			}
		}
	}
}

// GameRecordsOf yields a player's records that come after the given one, by collection
// and then key. It includes those of collections that the settings no longer declare.
func (s *State) GameRecordsOf(owner world.PlayerID, after world.RecordID) iter.Seq[world.GameRecord] {
	return rows.ScanAs(&s.rows, rows.Under(ownRecordPrefix, owner), recordPath(after), func(path, _ string) world.GameRecord {
		return s.GameRecord(recordOfPath(path))
	})
}

// CountGameRecords returns how many records a player owns in a collection.
func (s *State) CountGameRecords(owner world.PlayerID, collection string) int64 {
	row := rows.Reader(s.rows.Get(rows.Under(recordCountPrefix, owner) + collection))
	return row.Signed()
}

// RecordRight returns the strongest right that the owner and the ACL of a record give an
// actor. In a collection that anyone reads, all may see the record but for its ACL.
func (s *State) RecordRight(by world.Actor, record *world.GameRecord) world.Right {
	return s.right(by, record.Owner, record.ACL)
}

// GameRecordFor returns a record that the actor may read, and whether they may read its ACL.
// One that they may not read gets the same rejection as one that does not exist.
func (s *State) GameRecordFor(by world.Actor, id world.RecordID) (record world.GameRecord, withACL bool, err error) {
	collection, err := s.Settings().Collection(id.Collection)
	if err := cmp.Or(err, id.Check()); err != nil {
		return record, false, err
	}
	record = s.GameRecord(id)
	withACL = s.RecordRight(by, &record) >= world.RightRead
	if !record.Exists() || !withACL && collection.Read != world.ReadByAnyone {
		return world.GameRecord{}, false, world.Reject(world.NotFound, "there is no record %q in %q", id.Key, id.Collection)
	}
	return record, withACL, nil
}

// RecordRangeFor checks a range, and narrows it to what the actor may list. For a player that may be only their own
// records: to find those that an ACL shares with them, a list would have to pass over all that they may not see.
func (s *State) RecordRangeFor(by world.Actor, r world.RecordRange) (world.RecordRange, error) {
	collection, err := s.Settings().Collection(r.Collection)
	if r.Owner != "" {
		err = cmp.Or(err, r.Owner.Check())
	}
	err = cmp.Or(err, checkKeyBound("prefix", r.Prefix), checkKeyBound("after", r.After))
	readsAll := collection.Read == world.ReadByAnyone || s.right(by, "", world.ACL{}) >= world.RightRead
	switch {
	case err != nil, readsAll:
		return r, err
	case by.Player() == "":
		return r, world.Reject(world.Unauthenticated, "a list of the collection %q needs a token, as not anyone may read it", r.Collection)
	case r.Owner != "" && r.Owner != by.Player():
		return r, world.Reject(world.Forbidden, "in the collection %q a player lists only their own records", r.Collection)
	}
	r.Owner = by.Player()
	return r, nil
}

func checkKeyBound(name, text string) error {
	if len(text) > world.MaxRecordKeyBytes || !utf8.ValidString(text) {
		return world.Reject(world.Invalid, "%s must be UTF-8 of at most %d bytes, as a key is", name, world.MaxRecordKeyBytes)
	}
	return nil
}

// AppendGameRecord appends a record's view, with or without its ACL.
func AppendGameRecord(b []byte, record *world.GameRecord, withACL bool) []byte {
	return render.Record(b, record, withACL)
}

func (s *State) foldRecords(e *world.Event) bool {
	switch e.Change.(type) {
	case *world.RecordPut, *world.RecordEdited, *world.RecordDeleted:
		s.changeRecord(e)
	default:
		return false
	}
	return true
}

func (s *State) changeRecord(e *world.Event) {
	id := e.Change.About().Record
	before := s.GameRecord(id)
	after := before.After(e)
	s.rows.Put(recordPrefix+recordPath(id), string(world.Encode(rows.New(), &after)))
	if before.Owner != after.Owner {
		s.changeOwnRecords(before.Owner, id, -1)
		s.changeOwnRecords(after.Owner, id, +1)
	}
}

// changeOwnRecords gives a player a record, or with a change of -1 takes it away.
func (s *State) changeOwnRecords(owner world.PlayerID, id world.RecordID, change int64) {
	if owner == "" {
		return
	}
	listed, counted := rows.Marked, ""
	if change < 0 {
		listed = ""
		s.advanceErasure(owner, func(e *Erasure) { e.LastRecord = id })
	}
	if count := s.CountGameRecords(owner, id.Collection) + change; count > 0 {
		counted = string(rows.New().Signed(count))
	}
	s.rows.Put(rows.Under(ownRecordPrefix, owner)+recordPath(id), listed)
	s.rows.Put(rows.Under(recordCountPrefix, owner)+id.Collection, counted)
}

// recordRowsWithText returns the row in which an event may have put a record's data.
func recordRowsWithText(e *world.Event) []string {
	if id := e.Change.About().Record; id.Collection != "" {
		return []string{recordPrefix + recordPath(id)}
	}
	return nil
}

func (s *State) digestRecords(d *digest.Hasher) {
	for path, row := range s.rows.Scan(recordPrefix, "") {
		record := s.parseRecord(recordOfPath(path), row)
		fields := d.Fields().Text(path).Number(uint64(record.Version)).Text(string(record.Owner)).Text(string(record.Data))
		d.Fact("record", withGrants(fields, record.ACL))
	}
	for path := range s.rows.Scan(ownRecordPrefix, "") {
		d.Fact("own record", d.Fields().Text(path))
	}
	for path, text := range s.rows.Scan(recordCountPrefix, "") {
		row := rows.Reader(text)
		d.Fact("record count", d.Fields().Text(path).Signed(row.Signed()))
	}
}
