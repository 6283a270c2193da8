package rules_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

var (
	modelCollections = []string{"notes", "offers", "inbox"}
	modelKeys        = []string{"ada/", "ada/1", "ada/10", "ada/2", "bo/1", "bo/2", "bo/é", "cy/1", "cy/2", "free"}
)

func (m *model) seesRecord(by world.Actor, id world.RecordID) bool {
	record, exists := m.records[id]
	return exists && (id.Collection == "offers" || m.right(by, &record) >= world.RightRead)
}

func (m *model) changeRecord(by world.Actor, id world.RecordID, needs world.Right, do func(modelCity)) world.Code {
	switch record := m.records[id]; {
	case !by.Trusted() && id.Collection == "inbox":
		return world.Forbidden
	case !m.seesRecord(by, id):
		return world.NotFound
	case m.right(by, &record) < needs:
		return world.Forbidden
	default:
		do(record)
		return ""
	}
}

func (m *model) putRecord(by world.Actor, c *world.PutRecord) world.Code {
	record, exists := m.records[c.RecordID]
	switch {
	case by.Trusted():
		if c.SetsOwner {
			record.owner = c.Owner
		}
	case c.Collection == "inbox", c.SetsOwner:
		return world.Forbidden
	case exists:
		if right := m.right(by, &record); right < world.RightWrite || c.ACL != nil && right < world.RightManage {
			return world.Forbidden
		}
	case !strings.HasPrefix(c.Key, by.Name+"/"):
		return world.Forbidden
	case len(m.list(world.RecordRange{Collection: c.Collection, Owner: by.Player()})) >= 1:
		return world.RecordLimit
	default:
		record.owner = by.Player()
	}
	if record.data = patched(nil, c.Data); c.ACL != nil {
		record.acl = *c.ACL
	}
	m.records[c.RecordID] = record
	return ""
}

func (m *model) list(r world.RecordRange) (keys []string) {
	order := strings.Compare
	if r.Reverse {
		order = func(a, b string) int { return strings.Compare(b, a) }
	}
	for id, record := range m.records {
		if id.Collection == r.Collection && strings.HasPrefix(id.Key, r.Prefix) && (r.Owner == "" || r.Owner == record.owner) &&
			(r.After == "" || order(id.Key, r.After) > 0) && (r.Through == "" || order(id.Key, r.Through) <= 0) {
			keys = append(keys, id.Key)
		}
	}
	slices.SortFunc(keys, order)
	return keys
}

func (d dice) recordCommand(owner world.PlayerID, data world.JSON, acl world.ACL) world.Command {
	id := world.RecordID{Collection: pick(d, modelCollections...), Key: pick(d, modelKeys...)}
	switch d.IntN(6) {
	case 0:
		return &world.DeleteRecord{RecordID: id}
	case 1:
		return &world.PatchRecord{RecordID: id, Data: pick(d, data, `{"a":null}`)}
	}
	return &world.PutRecord{RecordID: id, Data: cmp.Or(data, "{}"), ACL: pick(d, nil, &acl),
		SetsOwner: owner != "" && d.IntN(2) == 0 || d.IntN(20) == 0, Owner: pick(d, "", owner, owner)}
}

func checkRecords(t *testing.T, state *projections.State, m *model, d dice) {
	t.Helper()
	for range 20 {
		r := world.RecordRange{Collection: pick(d, modelCollections...), Prefix: pick(d, "", "", "ada/", "ada/1", "b"), Owner: pick(d, "", pick(d, players...)),
			Reverse: d.IntN(2) == 0, After: pick(d, "", pick(d, modelKeys...)), Through: pick(d, "", pick(d, modelKeys...))}
		var keys []string
		for record := range state.GameRecords(r) {
			want, by := m.records[record.ID], pick(d, players...).Actor()
			same(t, record.ID, modelCity{owner: record.Owner, data: patched(nil, record.Data), acl: record.ACL}, want)
			same(t, record.ID, state.RecordRight(by, &record), m.right(by, &want))
			keys = append(keys, record.ID.Key)
		}
		same(t, r, keys, m.list(r))
	}
}
