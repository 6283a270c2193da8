package drafts

import (
	"cmp"
	"fmt"
	"strings"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/rules"
)

type collectionArgument struct {
	Collection string `json:"collection" ctx:"required"`
}

type recordArguments struct {
	collectionArgument
	keyArgument
}

func (a recordArguments) id() world.RecordID {
	return world.RecordID{Collection: a.Collection, Key: a.Key}
}

// checkCollection comes before any read of a record is noted. Only a world in the second
// format declares collections, and a node of the first cannot check such a read.
func (d *Draft) checkCollection(name string) error {
	if _, err := d.overlay.Settings().Collection(name); err != nil {
		d.read(world.Read{Kind: world.ReadSettings})
		return refuse(err)
	}
	return nil
}

// record is None for a key that no record can have, so that one check covers all that a player may send.
func (d *Draft) record(a recordArguments) ([]byte, error) {
	if err := d.checkCollection(a.Collection); err != nil {
		return nil, err
	}
	if a.id().Check() != nil {
		return none()
	}
	view, record := []byte(world.Null), d.overlay.GameRecord(a.id())
	if record.Exists() {
		record.Version = d.versionToShow(rules.ReadOfRecord(a.id()), record.Version)
		view = projections.AppendGameRecord(nil, &record, true)
	}
	if d.read(rules.ReadOfRecord(a.id())) {
		d.ReadBytes += len(view)
	}
	return view, nil
}

func (d *Draft) records(a struct {
	collectionArgument
	Prefix  string          `json:"prefix"`
	Owner   *world.PlayerID `json:"owner"`
	Reverse bool            `json:"reverse"`
	After   string          `json:"after"`
	Limit   *int            `json:"limit"`
}) ([]byte, error) {
	span := world.RecordRange{Collection: a.Collection, Prefix: a.Prefix, Reverse: a.Reverse, After: a.After}
	limit, err := pageSize(a.Limit)
	if a.Owner != nil {
		span.Owner, err = *a.Owner, cmp.Or(err, a.Owner.Check())
	}
	if max(len(a.Prefix), len(a.After)) > world.MaxRecordKeyBytes {
		err = fmt.Errorf("prefix and after may have %d bytes, as a key may", world.MaxRecordKeyBytes)
	}
	if err := cmp.Or(d.checkCollection(a.Collection), err); err != nil || limit == 0 {
		return []byte("[]"), err
	}
	return d.list(span, limit)
}

// list returns the views of the first records in a range, and notes the read of as much of it as they cover.
func (d *Draft) list(span world.RecordRange, limit int) ([]byte, error) {
	views, count := []byte{'['}, 0
	for record := range d.overlay.GameRecords(span) {
		if count > 0 {
			views = append(views, ',')
		}
		start := len(views)
		views = projections.AppendGameRecord(views, &record, true)
		if err := d.countListed(len(views) - start); err != nil {
			return nil, err
		}
		if span.Owner != "" && record.Version > d.base.Seq() {
			// The run may have given it to this owner, and its ACL then comes from outside the range.
			d.read(rules.ReadOfRecord(record.ID))
		}
		if count++; count == limit {
			span.Through = record.ID.Key
			break
		}
	}
	if err := d.countTakenOut(span); err != nil {
		return nil, err
	}
	d.readRange(span)
	return append(views, ']'), nil
}

// countTakenOut counts the records of a range that the run has replaced or deleted. Every node reads those to check the range.
func (d *Draft) countTakenOut(span world.RecordRange) error {
	if len(d.Commands) == 0 {
		return nil
	}
	for record := range d.base.GameRecords(span) {
		if d.overlay.GameRecord(record.ID).Version == record.Version {
			continue
		}
		if err := d.countListed(len(projections.AppendGameRecord(nil, &record, true))); err != nil {
			return err
		}
	}
	return nil
}

func (d *Draft) countListed(bytes int) error {
	d.listed, d.ReadBytes = d.listed+1, d.ReadBytes+bytes
	return d.checkReads()
}

func (d *Draft) put(a struct {
	recordArguments
	Data  world.JSON      `json:"data" ctx:"required"`
	Owner *world.PlayerID `json:"owner"`
	ACL   *world.ACL      `json:"acl"`
}) ([]byte, error) {
	put := &world.PutRecord{RecordID: a.id(), Data: a.Data, ACL: a.ACL}
	if a.Owner != nil {
		put.SetsOwner, put.Owner = true, *a.Owner
	}
	return nil, d.writeRecord(put, a.id(), put.Owner)
}

func (d *Draft) delete(a recordArguments) ([]byte, error) {
	return nil, d.writeRecord(&world.DeleteRecord{RecordID: a.id()}, a.id(), "")
}

func (d *Draft) writeRecord(command world.Command, id world.RecordID, newOwner world.PlayerID) error {
	if err := d.checkCollection(id.Collection); err != nil {
		return err
	}
	if err := id.Check(); err != nil {
		return refuse(err)
	}
	return d.write(command, rules.ReadOfRecord(id),
		part(id.Collection, "", ""), part(id.Collection, firstSegment(id.Key), ""),
		part(id.Collection, "", d.overlay.GameRecord(id).Owner), part(id.Collection, "", newOwner))
}

// part names a part of a collection in claims, which compare names and know nothing of ranges. A write claims
// each part that holds its record, and a list the one that holds its range. So lists by owner, or under a
// first segment, wait only for writes that may concern them.
func part(collection, segment string, owner world.PlayerID) world.Read {
	return rules.ReadOfRange(world.RecordRange{Collection: collection, Prefix: segment, Owner: owner})
}

func partHolding(span world.RecordRange) world.Read {
	if span.Owner != "" {
		return part(span.Collection, "", span.Owner)
	}
	return part(span.Collection, firstSegment(span.Prefix), "")
}

// firstSegment returns a key up to and with its first slash, or nothing if it has none.
func firstSegment(key string) string { return key[:strings.IndexByte(key, '/')+1] }
