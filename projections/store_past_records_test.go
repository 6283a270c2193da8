package projections_test

import (
	"slices"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

// testRecords are in order. Their collections and keys are prefixes of each other.
var testRecords = []world.RecordID{
	{Collection: "note", Key: "ad/a"}, {Collection: "note", Key: "ada/a"}, {Collection: "note", Key: "ada/a/é"}, {Collection: "notes", Key: "ada/a"},
}

func (g *generator) recordCommand(trusted bool) world.Command {
	id := oneOf(g, testRecords...)
	switch n := g.IntN(20); {
	case n < 4:
		put := &world.PutRecord{RecordID: id, Data: world.JSON(oneOf(g, "{}", `{"p":"`+g.word()+`"}`)), ACL: oneOf(g, nil, new(g.acl()))}
		if put.SetsOwner = trusted && g.IntN(3) > 0; put.SetsOwner {
			put.Owner = oneOf(g, g.player(), g.player(), "")
		}
		return put
	case n < 5:
		return &world.DeleteRecord{RecordID: id}
	}
	return &world.PatchRecord{RecordID: id, Data: g.patch()}
}

// lookAtRecords also holds each owner's list and count to the records themselves.
func (o *observer) lookAtRecords(v *projections.View) (records []world.GameRecord) {
	for _, id := range testRecords {
		records = append(records, v.GameRecord(id))
	}
	all := slices.Collect(v.GameRecords(world.RecordRange{Collection: "note"}))
	for _, owner := range testPlayers {
		var want, got []world.RecordID
		for _, record := range all {
			if record.Owner == owner {
				want = append(want, record.ID)
			}
		}
		for record := range v.GameRecords(world.RecordRange{Collection: "note", Owner: owner, Reverse: true}) {
			got = slices.Insert(got, 0, record.ID)
		}
		if count := v.CountGameRecords(owner, "note"); !slices.Equal(got, want) || count != int64(len(want)) {
			o.t.Fatalf("at %d %s owns %v, and is listed with %v and counted with %d", v.Seq(), owner, want, got, count)
		}
	}
	return records
}

func (o *observer) checkRecords(store *projections.Store) {
	for _, moment := range o.moments {
		erased, last := erasedSince(o.events, moment.seq), o.events[moment.seq-1]
		for _, want := range moment.records {
			if last.Type == "player_erased" && last.Player == string(want.Owner) {
				o.t.Fatalf("%s outlasts the erasure of its owner at %d", want.ID, moment.seq)
			}
			// A record that never had data loses nothing.
			if slices.Contains(erased, string(want.Owner)) && (want.Data != "" || want.Revision > 0) {
				want.Data, want.Erased = "", true
			}
			got, err := store.GameRecordAt(o.t.Context(), want.ID, moment.seq)
			o.check(err)
			if got, want := projections.AppendGameRecord(nil, &got, true), projections.AppendGameRecord(nil, &want, true); !slices.Equal(got, want) {
				o.t.Fatalf("at %d the record is\n%s; want\n%s", moment.seq, got, want)
			}
		}
	}
}
