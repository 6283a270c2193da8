package machine

import (
	"bytes"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/snapshots"
)

// FirstFormatWithArchive is the oldest format in which an entry may record a segment.
const FirstFormatWithArchive = 2

// segmentSeed marks an entry that holds the record of a sealed segment in place of requests. That is no event:
// where history is kept is not part of it, and a node must know the segments before it can read any event.
const segmentSeed = "record a segment of the archive"

// NewSegmentEntry returns such an entry.
func NewSegmentEntry(format byte, now world.Time, segment []byte) []byte {
	entry := NewEntry(format, now, segment)
	copy(entry[headerBytes-len(segmentSeed):], segmentSeed)
	return entry
}

func cutSegment(data []byte) (segment []byte, found bool) {
	if len(data) < headerBytes || data[0] < FirstFormatWithArchive || data[0] > Format || !bytes.HasSuffix(data[:headerBytes], []byte(segmentSeed)) {
		return nil, false
	}
	return data[headerBytes:], true
}

// recordSegment first commits the entries before the current one, as the segment may hold their events.
func (m *Machine) recordSegment(data, segment []byte, before snapshots.RaftPosition) error {
	if err := m.dir.RaiseFormat(int(data[0])); err != nil {
		return err
	}
	if err := m.commitPart(before, 0); err != nil {
		return err
	}
	if err := m.store.Load().Archive().Record(segment); err != nil {
		return cannotApply(m.position.Index, err)
	}
	return nil
}
