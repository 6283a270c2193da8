package rules

import (
	"strings"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

// rangeRoom is above the number of records in any range that a script has read. A run
// lists fewer, even with those that it has deleted itself.
const rangeRoom = 1 << 12

// ReadOfRecord names a record as something that a script read.
func ReadOfRecord(id world.RecordID) world.Read {
	return world.Read{Kind: world.ReadRecord, ID: id.String()}
}

// ReadOfRange names a range of records as something that a script read.
func ReadOfRange(r world.RecordRange) world.Read {
	return world.Read{Kind: world.ReadRecords, ID: string(world.Encode(nil, &r))}
}

// Version returns the version that the thing which a script read has now.
func Version(state *projections.State, read world.Read) world.Seq {
	t := turn{State: state}
	return t.versionOf(read)
}

func (t *turn) versionOf(read world.Read) world.Seq {
	switch read.Kind {
	case world.ReadRecord:
		collection, key, _ := strings.Cut(read.ID, "/")
		_, version := t.recordSubject(world.RecordID{Collection: collection, Key: key})
		return version
	case world.ReadRecords:
		var r world.RecordRange
		if world.Decode(read.ID, &r) != nil {
			return rangeRoom - 1 // no script has seen this
		}
		return t.rangeVersion(r)
	}
	return t.Version(read)
}

// rangeVersion joins the newest version in a range with the number of its records. A
// record that appears or changes raises the first. If none has, any that went lowers the second.
func (t *turn) rangeVersion(r world.RecordRange) world.Seq {
	var newest, count world.Seq
	bytes := 0
	for record := range t.GameRecords(r) {
		newest, count, bytes = max(newest, record.Version), count+1, bytes+eventCost+recordCost(&record)
		if count == rangeRoom-1 || bytes > maxRangeCost {
			count = rangeRoom - 1
			break
		}
	}
	t.cost += bytes
	return newest*rangeRoom + count
}

func (t *turn) unchanged(batch projections.Batch, version world.Seq, reads []world.Read) error {
	if batch.Version != version {
		return world.Reject(world.Stale, "the script has changed")
	}
	for _, read := range reads {
		if !t.stillHolds(read) {
			return world.Reject(world.Stale, "what the script read has changed")
		}
	}
	return nil
}

func (t *turn) stillHolds(read world.Read) bool {
	if checksContent(read) {
		content, exists := t.Content(read)
		t.cost += len(content.Name) + len(content.Data) + len(content.Private) + aclCost(content.ACL)
		return exists && content.Hash() == read.ContentHash
	}
	// A range that is too large to check counts as changed, whatever the script saw.
	now := t.versionOf(read)
	return now == read.Version && (read.Kind != world.ReadRecords || now%rangeRoom != rangeRoom-1)
}

func checksContent(read world.Read) bool { return read.ContentHash != "" }
