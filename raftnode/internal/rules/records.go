package rules

import (
	"cmp"
	"strings"

	"example.com/cadastre/eventlog/world"
)

func init() {
	register(rule[*world.PutRecord]{
		decide: noResult((*turn).putRecord),
		needs:  since[*world.PutRecord](second),
		writesFor: func(t *turn, c *world.PutRecord) []world.PlayerID {
			return players(t.GameRecord(c.RecordID).Owner, c.Owner)
		},
		checkNames: func(t *turn, c *world.PutRecord) error { return t.checkNewPlayerAndSender(c.Owner) },
		subject:    func(t *turn, c *world.PutRecord) (string, world.Seq) { return t.recordSubject(c.RecordID) },
		worstCost:  world.MaxDataBytes,
		traits:     traits{cheapToRepeat: true},
	})
	register(rule[*world.PatchRecord]{
		decide:    noResult((*turn).patchRecord),
		needs:     since[*world.PatchRecord](second),
		writesFor: func(t *turn, c *world.PatchRecord) []world.PlayerID { return players(t.GameRecord(c.RecordID).Owner) },
		subject:   func(t *turn, c *world.PatchRecord) (string, world.Seq) { return t.recordSubject(c.RecordID) },
		worstCost: world.MaxDataBytes,
		traits:    traits{cheapToRepeat: true},
	})
	register(rule[*world.DeleteRecord]{
		decide:    noResult((*turn).deleteRecord),
		needs:     since[*world.DeleteRecord](second),
		writesFor: func(t *turn, c *world.DeleteRecord) []world.PlayerID { return players(t.GameRecord(c.RecordID).Owner) },
		subject:   func(t *turn, c *world.DeleteRecord) (string, world.Seq) { return t.recordSubject(c.RecordID) },
		worstCost: world.MaxDataBytes,
		traits:    traits{cheapToRepeat: true},
	})
}

func (t *turn) recordSubject(id world.RecordID) (string, world.Seq) {
	record := t.readRecord(id)
	return "the record", record.Version
}

func (t *turn) readRecord(id world.RecordID) world.GameRecord {
	record := t.GameRecord(id)
	t.cost += recordCost(&record)
	return record
}

func (t *turn) putRecord(c *world.PutRecord) error {
	collection, err := t.writableCollection(c.RecordID)
	if err := cmp.Or(err, checkRecordData(cmp.Or(c.Data, world.Null)), c.Data.CheckSize("data")); err != nil {
		return err
	}
	before := t.readRecord(c.RecordID)
	put := &world.RecordPut{OwnedRecord: ownedRecord(&before), ACL: before.ACL}
	switch {
	case !t.trusted():
		err = t.playerMayPut(c, collection, &before)
		if !before.Exists() {
			put.Owner = t.actor.Player()
		}
	case c.SetsOwner && c.Owner != before.Owner:
		put.From = before.Owner
		put.Owner, err = t.actingFor("owner", c.Owner)
	}
	if err == nil && c.ACL != nil {
		put.ACL, err = *c.ACL, t.checkACL(*c.ACL)
	}
	if err == nil {
		t.emit(put, world.Text{Data: c.Data.OrAbsent()})
		t.chargeLogged(len(c.Key) + aclCost(put.ACL))
	}
	return err
}

// playerMayPut gives one refusal for another's key that is free and for one that is taken, so that neither shows.
func (t *turn) playerMayPut(c *world.PutRecord, collection world.Collection, before *world.GameRecord) error {
	player, needs := t.actor.Player(), world.RightWrite
	if c.ACL != nil {
		needs = world.RightManage
	}
	switch {
	case c.SetsOwner:
		return world.Reject(world.Forbidden, "only a server or an admin may name the owner")
	case t.seesRecord(collection, before):
		return t.holdsRight(before, needs)
	case before.Exists() || !strings.HasPrefix(c.Key, string(player)+"/"):
		return world.Reject(world.Forbidden, "%s may create only records whose keys are free and start with %q", t.actor, player+"/")
	case t.CountGameRecords(player, c.Collection) >= collection.MaxPerPlayer:
		return world.Reject(world.RecordLimit, "%q already owns as many records in %q as a player may: %d", player, c.Collection, collection.MaxPerPlayer)
	}
	return nil
}

func (t *turn) patchRecord(c *world.PatchRecord) error {
	record, err := t.targetRecord(c.RecordID, world.RightWrite)
	if err = cmp.Or(err, checkRecordData(c.Data)); err != nil || c.Data == "" {
		return err
	}
	if err := checkPatchedSize("data", record.Data, c.Data); err != nil {
		return err
	}
	t.emit(&world.RecordEdited{OwnedRecord: ownedRecord(&record), PutAt: record.PutAt, Revision: record.Revision + 1}, world.Text{Data: c.Data})
	t.chargeLogged(len(c.Key))
	return nil
}

// checkRecordData refuses null, which as a patch would empty the record. Many encoders write a map that was never filled so.
func checkRecordData(data world.JSON) error {
	if data == world.Null {
		return world.Reject(world.Invalid, "data must be a JSON object")
	}
	return data.CheckObject("data")
}

func (t *turn) deleteRecord(c *world.DeleteRecord) error {
	record, err := t.targetRecord(c.RecordID, world.RightManage)
	if err == nil {
		t.record(&world.RecordDeleted{OwnedRecord: ownedRecord(&record)})
		t.chargeLogged(len(c.Key))
	}
	return err
}

// targetRecord returns the record that a command changes, if the actor may change it so.
func (t *turn) targetRecord(id world.RecordID, needs world.Right) (world.GameRecord, error) {
	collection, err := t.writableCollection(id)
	if err != nil {
		return world.GameRecord{}, err
	}
	record := t.readRecord(id)
	if !t.seesRecord(collection, &record) {
		return record, world.Reject(world.NotFound, "there is no record %q in %q", id.Key, id.Collection)
	}
	return record, t.holdsRight(&record, needs)
}

// writableCollection returns the collection of a record, if the actor may write in it at all.
func (t *turn) writableCollection(id world.RecordID) (world.Collection, error) {
	collection, err := t.Settings().Collection(id.Collection)
	switch err = cmp.Or(err, id.Check()); {
	case err != nil, t.trusted():
		return collection, err
	case t.actor.Role != world.RolePlayer:
		return collection, world.Reject(world.Forbidden, "the role %s may not write", t.actor.Role)
	case !collection.PlayerWrites:
		return collection, world.Reject(world.Forbidden, "only servers and batches write in the collection %q, as it lacks player_writes", id.Collection)
	}
	return collection, cmp.Or(t.notPaused(), t.notBanned(t.actor.Player()))
}

// seesRecord reports whether a record exists, and the actor may know that.
func (t *turn) seesRecord(collection world.Collection, record *world.GameRecord) bool {
	return record.Exists() && (t.trusted() || collection.Read == world.ReadByAnyone || t.RecordRight(t.actor, record) >= world.RightRead)
}

func (t *turn) holdsRight(record *world.GameRecord, needs world.Right) error {
	if !t.trusted() && t.RecordRight(t.actor, record) < needs {
		return world.Reject(world.Forbidden, "%s lacks the right %s to the record %q in %q", t.actor, needs, record.ID.Key, record.ID.Collection)
	}
	return nil
}

func ownedRecord(record *world.GameRecord) world.OwnedRecord {
	return world.OwnedRecord{RecordID: record.ID, Owner: record.Owner}
}
