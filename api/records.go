package api

import (
	"cmp"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

// The last name of a path takes all the rest, so the slashes of a key may be escaped or not.
const recordPath = "/v1/records/:collection/:key"

// maxRecordPageBytes ends a page of large records before its limit. It is low, because anyone may ask for one.
const maxRecordPageBytes = 1 << 20

func (c *call) recordID() world.RecordID {
	return world.RecordID{Collection: c.param("collection"), Key: c.param("key")}
}

// Each type of body here becomes a command, both on its own route and as an item of /v1/commands.

type recordPut struct {
	Data  world.JSON `json:"data"`
	Owner world.JSON `json:"owner"` // absent keeps the owner, and null takes it away
	ACL   *world.ACL `json:"acl"`
}

func (p *recordPut) command(id world.RecordID) (world.Command, error) {
	put := &world.PutRecord{RecordID: id, Data: p.Data, SetsOwner: p.Owner != "", ACL: p.ACL}
	if !put.SetsOwner {
		return put, id.Check()
	}
	var field *world.PlayerID
	if world.Unmarshal([]byte(p.Owner), &field) != nil {
		return nil, world.Reject(world.Invalid, `"owner" must be a player's id, or null for none`)
	}
	var badOwner error
	put.Owner, badOwner = optionalPlayer(field)
	return put, cmp.Or(id.Check(), badOwner)
}

type recordPatch struct {
	Data world.JSON `json:"data"`
}

func (p *recordPatch) command(id world.RecordID) (world.Command, error) {
	return &world.PatchRecord{RecordID: id, Data: p.Data}, id.Check()
}

func recordDeletion(id world.RecordID) (world.Command, error) {
	return &world.DeleteRecord{RecordID: id}, id.Check()
}

var recordWrite = keyedWrite.andRefusing(filters).honouring(preconditions)

var _ = addRoute(put, recordPath, writers, recordWrite.advising("player", ownerInBody).advising("owner", ownerInBody), putRecord)

func putRecord(c *call) (answer, error) {
	var body recordPut
	return c.changeRecord(c.decode(&body), body.command)
}

var _ = addRoute(patch, recordPath, writers, recordWrite, patchRecord)

func patchRecord(c *call) (answer, error) {
	var body recordPatch
	return c.changeRecord(c.decode(&body), body.command)
}

var _ = addRoute(del, recordPath, writers, recordWrite, deleteRecord)

func deleteRecord(c *call) (answer, error) {
	return c.changeRecord(c.decodeNothing(), recordDeletion)
}

func (c *call) changeRecord(badBody error, change func(world.RecordID) (world.Command, error)) (answer, error) {
	command, err := then(badBody, func() (world.Command, error) { return change(c.recordID()) })
	if err != nil {
		return answer{}, err
	}
	return c.writeOnCondition(command)
}

var _ = addRoute(get, recordPath, readers, summaryRead.honouring("at "+preconditions), readRecord)

func readRecord(c *call) (answer, error) {
	id := c.recordID()
	if c.query("at") != "" {
		return readPastRecord(c, id)
	}
	var page projections.Page
	var withACL bool
	c.meta.variesByCaller = true
	if err := c.store.Read(func(v *projections.View) (err error) {
		c.setSeq(v.Seq())
		var record world.GameRecord
		if record, withACL, err = v.GameRecordFor(c.actor, id); err == nil {
			page = recordPage(&record, withACL, v.Seq())
		}
		return err
	}); err != nil {
		return answer{}, err
	}
	if withACL {
		return c.pageAnswer(page, "-acl")
	}
	return c.pageAnswer(page, "")
}

// readPastRecord also reads a collection that the settings no longer declare.
func readPastRecord(c *call, id world.RecordID) (answer, error) {
	at, badMoment := c.pastSeq()
	if err := cmp.Or(badMoment, id.Check()); err != nil {
		return answer{}, err
	}
	record, err := c.store.GameRecordAt(c.ctx, id, at)
	if err != nil {
		return answer{}, err
	}
	if !record.Exists() {
		c.setSeq(at)
		_, undeclared := c.store.Settings().Collection(id.Collection)
		return answer{}, cmp.Or(undeclared, world.Reject(world.NotFound, "there was no record %q in %q at event %d", id.Key, id.Collection, at))
	}
	return c.pastPageAnswer(recordPage(&record, true, at))
}

func recordPage(record *world.GameRecord, withACL bool, at world.Seq) projections.Page {
	body := projections.AppendGameRecord(make([]byte, 0, 256+len(record.Data)), record, withACL)
	return projections.Page{Body: body, Version: record.Version, Seq: at}
}

var _ = addRoute(get, "/v1/records/:collection", readers,
	listRead.honouring("prefix owner reverse "+paging).advising("player", "use owner").advising("key", "use prefix"), listRecords)

func listRecords(c *call) (answer, error) {
	wanted, badRange := c.recordRange()
	limit, badLimit := c.pageLength()
	if err := cmp.Or(badRange, badLimit); err != nil {
		return answer{}, err
	}
	var body []byte
	c.meta.variesByCaller = true
	err := c.store.Read(func(v *projections.View) error {
		c.setSeq(v.Seq())
		allowed, err := v.RecordRangeFor(c.actor, wanted)
		if err == nil {
			body, err = recordsPage(v, c.actor, allowed, limit)
		}
		return err
	})
	return bodyAnswer(http.StatusOK, jsonType, body), err
}

func (c *call) recordRange() (r world.RecordRange, err error) {
	r = world.RecordRange{Collection: c.param("collection"), Prefix: c.query("prefix"), Owner: world.PlayerID(c.query("owner")), After: c.query("after")}
	r.Reverse, err = c.flag("reverse")
	return r, err
}

// recordsPage renders the first records of a range, all of which the actor may read.
func recordsPage(v *projections.View, by world.Actor, r world.RecordRange, limit int64) ([]byte, error) {
	body := append(make([]byte, 0, 4<<10), `{"records":[`...)
	count, last := int64(0), ""
	for record := range v.GameRecords(r) {
		if count == limit || len(body) >= maxRecordPageBytes {
			body, err := jsontext.AppendQuote(append(body, `],"next":`...), last)
			return append(body, '}'), err
		}
		if count++; count > 1 {
			body = append(body, ',')
		}
		body, last = projections.AppendGameRecord(body, &record, v.RecordRight(by, &record) >= world.RightRead), record.ID.Key
	}
	return append(body, "]}"...), nil
}
