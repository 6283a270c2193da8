package history

import (
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/rows"
)

// recordName names the list or the frames of one record of the game, less the closing zero byte.
func recordName(id world.RecordID) string { return id.Collection + "\x00" + id.Key }

func recordFrames(id world.RecordID) string { return rows.Under(RecordFramePrefix, recordName(id)) }

// RecordFrameKey returns the key of the frame of a game's record that was made at an event, if one was.
func RecordFrameKey(id world.RecordID, seq world.Seq) string {
	return rows.SeqKey(recordFrames(id), seq)
}

// ParseRecordFrame returns the record in a frame. For an empty frame it does not exist.
func (r Reader) ParseRecordFrame(id world.RecordID, frame string) world.GameRecord {
	record := world.GameRecord{ID: id}
	r.Fail(world.Decode(frame, &record))
	return record
}

// GameRecordAt returns a game's record as it was after the given event. It starts
// from the last put, or from a later frame, and applies the edits since.
func (r Reader) GameRecordAt(id world.RecordID, at world.Seq) world.GameRecord {
	record, list := world.GameRecord{ID: id}, rows.Under(recordListPrefix, recordName(id))
	apply := func(seq world.Seq) {
		if event, ok := r.Open(r.Record(seq)); ok {
			record = record.After(&event)
		}
	}
	start := r.lastEntry(list, at)
	if start == 0 {
		return record
	}
	last, _ := r.OpenWithoutText(r.Record(start))
	if edit, is := last.Change.(*world.RecordEdited); is {
		start = edit.PutAt
	}
	if framed, row := r.lastRow(recordFrames(id), at); framed > start {
		record, start = r.ParseRecordFrame(id, row), framed
	} else {
		apply(start)
	}
	for edit := range r.entries(list, start, at) {
		apply(edit.seq)
	}
	return record
}

func (r *run) addRecord(id world.RecordID, e *world.Event) {
	r.lists.addNamed(collectionListPrefix, id.Collection, e.Seq)
	r.lists.addNamed(recordListPrefix, recordName(id), e.Seq)
	if edit, is := e.Change.(*world.RecordEdited); is && edit.Revision%Spacing.CityFrame == 0 {
		r.due = append(r.due, frameRequest{record: id, at: e.Seq})
	}
}
