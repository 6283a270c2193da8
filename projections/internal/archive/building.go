package archive

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"math/bits"
	"slices"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/history"
	"example.com/cadastre/projections/internal/rows"
)

const (
	// minSegmentEvents is the smallest subtree whose root a node stores.
	minSegmentEvents = 64
	// maxPieceBytes ends a piece of large events early, and so bounds the memory that it takes.
	maxPieceBytes   = 64 << 20
	indexBlockBytes = 32 << 10
)

// A draft is a piece that is being made.
type draft struct {
	piece
	header
	body          []byte   // what follows the header
	texts         [][]text // of each block of leaves
	erasedThrough world.Seq
	erasures      *erasures
}

// draftPiece makes a piece of the events after one and up to another, or of fewer if they are large.
// Of a segment, the number of those events must be a power of two, and the index must cover them.
func (a *Archive) draftPiece(ctx context.Context, after, upTo world.Seq, isSegment bool) (d *draft, err error) {
	err = a.host.Read(func(snapshot pebble.Reader, at Place) error {
		if _, err := a.noteErasures(); err != nil {
			return err
		}
		r := a.historyOf(snapshot, at.Seq)
		r.Step = ctx.Err
		records := gather(r, after, upTo)
		if r.Err() != nil {
			return r.Err()
		}
		var index *history.Part
		if isSegment {
			records, index = records[:1<<(bits.Len(uint(len(records)))-1)], history.NewPart(r)
		}
		d = &draft{piece: piece{First: after + 1, Last: after + world.Seq(len(records))}, header: header{Version: version}, erasedThrough: at.Seq, erasures: &a.erasures}
		for block := range slices.Chunk(records, blockEvents) {
			d.addLeaves(r, block, index)
		}
		if isSegment && r.Err() == nil {
			d.Previous = a.lastSegment()
			d.addIndex(r, index)
		}
		return r.Err()
	})
	return d, err
}

func gather(r history.Reader, after, upTo world.Seq) []world.Record {
	records, size := make([]world.Record, 0, min(upTo-after, 1<<16)), 0
	for record := range r.Records(after, upTo) {
		records, size = append(records, record), size+len(record.Leaf)+len(record.Text)
		if size >= maxPieceBytes && len(records) >= minSegmentEvents {
			break
		}
	}
	return records
}

// add compresses a block, and returns where it lies.
func (d *draft) add(plain []byte) block {
	start := len(d.body)
	d.body = compress(d.body, plain)
	return block{int64(start), int64(len(d.body) - start), hashOf(d.body[start:])}
}

func (d *draft) addLeaves(r history.Reader, records []world.Record, index *history.Part) {
	var texts []text
	leaves, hasText, size := make([]string, len(records)), false, 0
	for i, record := range records {
		event, ok := r.OpenWithoutText(record)
		if !ok {
			return
		}
		if index != nil {
			index.Add(&event)
		}
		owner := event.Change.About().Player
		if record.Text != "" && !d.erasures.cover(owner, event.Seq, d.erasedThrough) {
			texts = append(texts, text{seq: event.Seq, owner: owner, content: record.Text})
		}
		leaves[i], hasText, size, d.Time = record.Leaf, hasText || event.Erased, size+len(record.Leaf)+2, int64(event.Time)
	}
	plain := make(rows.Writer, 0, size)
	for _, leaf := range leaves {
		plain = plain.Text(leaf)
	}
	added := d.add(plain)
	added.Hash = rootOfLeaves(leaves)
	d.Leaves, d.texts = append(d.Leaves, leafBlock{added, hasText}), append(d.texts, texts)
}

func (d *draft) addIndex(r history.Reader, index *history.Part) {
	var plain []byte
	var names []nameHash
	first, before, named := "", "", ""
	endBlock := func() {
		d.Index = append(d.Index, indexPart{d.add(plain), []byte(first)})
		plain, before = plain[:0], ""
	}
	for key, value := range index.Rows(d.First-1, d.Last) {
		if name := history.NameOf(key); name != named && !history.IsTimedFrame(key) {
			names, named = append(names, hashOfName(name)), name
		}
		if history.HoldsText(key) {
			value = d.takeText(r, row{key, value})
		}
		if len(plain) >= indexBlockBytes {
			endBlock()
		}
		if len(plain) == 0 {
			first = key
		}
		plain, before = appendRow(plain, before, row{key, value}), key
	}
	endBlock()
	d.Filter = new(d.add(filterOf(names)))
}

// takeText moves a frame's text to the piece's texts, and returns the row that reader.withText reads.
func (d *draft) takeText(r history.Reader, frame row) string {
	seq, hash := history.SeqOf(frame.key), ""
	owner, erased := r.WithoutText(frame.key, frame.value)
	if erased != frame.value && !d.erasures.cover(owner, seq, d.erasedThrough) {
		salted := make([]byte, saltBytes, saltBytes+len(frame.value))
		rand.Read(salted)
		salted = append(salted, frame.value...)
		hash = string(hashOf(salted))
		d.texts[d.blockOf(seq)] = append(d.texts[d.blockOf(seq)], text{seq, owner, frame.key, string(salted)})
	}
	return string(rows.New().Text(string(owner)).Text(hash).Rest(erased))
}

// upload stores a draft in a new folder under a prefix. The name holds its hash, so two leaders never write over each other.
func (o objects) upload(ctx context.Context, d *draft, prefix string) (piece, error) {
	encoded, err := json.Marshal(d.header)
	if err != nil {
		return piece{}, err
	}
	object := compress(nil, encoded)
	d.Root, d.HeaderBytes, d.HeaderHash = rootOf(d.Leaves), int64(len(object)), hashOf(object)
	d.Folder = prefix + inName(d.First) + "-" + hashInName(object) + "/"
	hasText := slices.ContainsFunc(d.Leaves, func(b leafBlock) bool { return b.HasText }) ||
		slices.ContainsFunc(d.texts, func(texts []text) bool { return len(texts) > 0 })
	put := o.put
	if d.Filter != nil { // A segment that has been recorded is never written again.
		put = o.putAndCompare
	}
	if hasText {
		err = put(ctx, textName(d.Folder, 0, d.erasedThrough), encodeTexts(d.texts))
	}
	if err == nil {
		err = put(ctx, d.object(), append(object, d.body...))
	}
	return d.piece, err
}
