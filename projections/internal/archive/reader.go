package archive

import (
	"bytes"
	"context"
	"iter"
	"sort"
	"strings"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/history"
	"example.com/cadastre/projections/internal/rows"
)

// A reader is a database or a snapshot, with the methods through which an eventlog.Reader and a
// history.Reader find what it has dropped. Those have no context, so each request has only its deadline.
type reader struct {
	pebble.Reader
	reading
}

var _ history.Archived = reader{}

// Over returns a database or a snapshot, with the archive beneath it. It withholds the text that is erased as of the given event.
func (a *Archive) Over(db pebble.Reader, at world.Seq) pebble.Reader {
	return reader{db, reading{Archive: a, at: at, lenient: a.Refolding.Load()}}
}

func (r reader) ArchivedThrough() (world.Seq, error) {
	if r.Dropped() == 0 {
		return 0, nil
	}
	return cursor(r.Reader, droppedKey)
}

func (r reader) ArchivedRecords(after, upTo world.Seq) iter.Seq2[world.Record, error] {
	if upTo > r.Dropped() { // The database has lost them, and the node must learn of that.
		return r.records(context.Background(), nil, max(after, r.Dropped()), upTo)
	}
	return r.records(context.Background(), r.segmentsFrom(after+1), after, upTo)
}

// ArchivedHash finds the nodes of the Merkle tree that lie below the root of a dropped segment.
func (r reader) ArchivedHash(level int, index int64) (hash eventlog.Hash, found bool, _ error) {
	first, size := world.Seq(index<<level)+1, world.Seq(1)<<level
	if first+size-1 > r.Dropped() || size >= r.segmentsFrom(first)[0].size() {
		return hash, false, nil
	}
	p := &r.segmentsFrom(first)[0]
	h, err := r.objects.header(context.Background(), p)
	if err != nil {
		return hash, true, err
	}
	if size >= blockEvents {
		return eventlog.Hash(rootOf(h.Leaves[p.blockOf(first):][:size/blockEvents])), true, nil
	}
	leaves, err := r.objects.leaves(context.Background(), p, h, p.blockOf(first))
	if err != nil {
		return hash, true, err
	}
	return eventlog.Hash(rootOfLeaves(leaves[(first-p.First)%blockEvents:][:size])), true, nil
}

func (r reader) ArchivedRowFrom(name string, from, through world.Seq) (world.Seq, string, error) {
	return r.search(name, r.segmentsWith(r.Reader, name, from, through, false), r.objects.rowFrom, from)
}

func (r reader) ArchivedRowUpTo(name string, at world.Seq) (world.Seq, string, error) {
	return r.search(name, r.segmentsWith(r.Reader, name, 1, at, true), r.objects.rowUpTo, at)
}

type rowFinder func(context.Context, *piece, string) (row, error)

// search returns the row of a name that the first segment with one has.
func (r reader) search(name string, segments iter.Seq2[*piece, error], find rowFinder, seq world.Seq) (world.Seq, string, error) {
	for p, err := range segments {
		var found row
		if err == nil {
			found, err = find(context.Background(), p, rows.SeqKey(name, seq))
		}
		if err != nil {
			return 0, "", err
		}
		if strings.HasPrefix(found.key, name) {
			value, err := r.withText(p, found)
			return history.SeqOf(found.key), value, err
		}
	}
	return 0, "", nil
}

func (r reader) ArchivedTimedFrame(time world.Time, through world.Seq) (world.Seq, string, error) {
	segments := *r.segments.Load()
	segments = segments[:len(segments)-len(r.segmentsFrom(through+1))]
	// The frame lies in the first segment that goes on past the time, or in the one before.
	later := sort.Search(len(segments), func(i int) bool { return segments[i].Time > int64(time) })
	for i := min(later, len(segments)-1); i >= max(later-1, 0); i-- {
		found, err := r.objects.rowUpTo(context.Background(), &segments[i], history.TimedFrameKey(time, Newest))
		if err != nil {
			return 0, "", err
		}
		if history.IsTimedFrame(found.key) {
			return history.SeqOf(found.key), found.value, nil
		}
	}
	return 0, "", nil
}

// saltBytes keeps the hash of a frame's text from telling what that was.
const saltBytes = 16

// withText returns a row's value. The index holds the frame of a city or a record as
// its owner, the hash of a salt and the whole frame, and the frame as an erasure leaves it.
func (r reader) withText(p *piece, found row) (string, error) {
	if !history.HoldsText(found.key) {
		return found.value, nil
	}
	stored := fields{rest: found.value}
	wanted := text{seq: history.SeqOf(found.key), owner: world.PlayerID(stored.text()), frame: found.key}
	hash := stored.text()
	if hash == "" {
		return stored.rest, nil
	}
	block, err := r.objects.texts(context.Background(), p, p.blockOf(wanted.seq))
	if err == nil {
		_, err = r.noteErasures()
	}
	if err != nil {
		return "", err
	}
	switch content, err := r.find(block, wanted); {
	case content == "":
		return stored.rest, err
	case !bytes.Equal(hashOf([]byte(content)), []byte(hash)):
		return "", altered(block.object, "a frame of event %d lacks its hash", wanted.seq)
	default:
		return content[saltBytes:], nil
	}
}
