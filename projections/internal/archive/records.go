package archive

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/world"
)

// A long scan fetches ever more blocks at once, up to this many.
const maxBlocksAhead = 64

// A reading is how text is read from pieces.
type reading struct {
	*Archive
	// at is the event as of which text is withheld.
	at world.Seq
	// lenient lets text be missing although no erasure is known to cover it.
	lenient bool
	// uncached has every block come from the store.
	uncached bool
}

// records yields the events of consecutive pieces, after one and up to another. An error ends it.
func (r reading) records(ctx context.Context, pieces []piece, after, upTo world.Seq) iter.Seq2[world.Record, error] {
	return func(yield func(world.Record, error) bool) {
		for count := 1; after < upTo; count = min(2*count, maxBlocksAhead) {
			for len(pieces) > 0 && pieces[0].Last <= after {
				pieces = pieces[1:]
			}
			if len(pieces) == 0 || pieces[0].First > after+1 {
				yield(world.Record{}, errNoSegment(after+1))
				return
			}
			p := &pieces[0]
			first := p.blockOf(after + 1)
			records, err := r.blocks(ctx, p, first, min(count, p.blockOf(min(upTo, p.Last))+1-first), after, upTo)
			if err != nil {
				yield(world.Record{}, err)
				return
			}
			for _, record := range records {
				if after++; !yield(record, nil) {
					return
				}
			}
		}
	}
}

// blocks returns the events in consecutive blocks, after one and up to another. Only a single block goes through the cache.
func (r reading) blocks(ctx context.Context, p *piece, first, count int, after, upTo world.Seq) (records []world.Record, _ error) {
	h, err := r.objects.header(ctx, p)
	if err != nil {
		return nil, err
	}
	leaves, texts, err := r.fetch(ctx, p, h, first, count)
	if err != nil {
		return nil, err
	}
	for i := range count {
		for offset, leaf := range leaves[i] {
			seq := p.First + world.Seq((first+i)*blockEvents+offset)
			if seq <= after || seq > upTo {
				continue
			}
			record := world.Record{Leaf: leaf}
			if h.Leaves[first+i].HasText {
				if record.Text, err = r.textOf(record, texts[i]); err != nil {
					return nil, err
				}
			}
			records = append(records, record)
		}
	}
	return records, nil
}

func (r reading) fetch(ctx context.Context, p *piece, h *header, first, count int) (leaves [][]string, texts []textBlock, err error) {
	wanted, single := h.Leaves[first:first+count], count == 1 && !r.uncached
	if single {
		leaves = make([][]string, 1)
		leaves[0], err = r.objects.leaves(ctx, p, h, first)
	} else {
		leaves, err = r.objects.readLeaves(ctx, p, wanted)
	}
	if err != nil || !slices.ContainsFunc(wanted, func(b leafBlock) bool { return b.HasText }) {
		return leaves, nil, err
	}
	texts = make([]textBlock, count)
	if single {
		texts[0], err = r.objects.texts(ctx, p, first)
	} else {
		var blocks [][]text
		var object string
		blocks, object, err = r.objects.readTexts(ctx, p, first, count)
		for i := range blocks {
			texts[i] = textBlock{blocks[i], object}
		}
	}
	if err == nil { // after the text, so that an erasure that has reached it is known
		_, err = r.noteErasures()
	}
	return leaves, texts, err
}

// textOf returns the text that a leaf commits to, unless that is erased.
func (r reading) textOf(record world.Record, from textBlock) (string, error) {
	event, err := record.Open()
	if err != nil || !event.Erased { // With no text given, Erased says whether it ever had any.
		return "", err
	}
	if record.Text, err = r.find(from, text{seq: event.Seq, owner: event.Change.About().Player}); record.Text == "" {
		return "", err
	}
	if _, err := record.Open(); err != nil {
		return "", altered(from.object, "%v", err)
	}
	return record.Text, nil
}

// find returns the content of a text, or an empty string if it is erased.
func (r reading) find(in textBlock, wanted text) (string, error) {
	if r.erasures.cover(wanted.owner, wanted.seq, r.at) {
		return "", nil
	}
	switch content := in.find(wanted.seq, wanted.frame); {
	case content != "" || r.lenient:
		return content, nil
	case r.erasures.cover(wanted.owner, wanted.seq, Newest):
		return "", world.Reject(world.Unavailable, "the text of event %d was erased from the archive while the history was being read; ask again", wanted.seq)
	}
	return "", altered(in.object, "it lacks text of event %d, and this node knows no later erasure of %q; if an earlier cluster erased them, erase them here too", wanted.seq, wanted.owner)
}

func errNoSegment(seq world.Seq) error {
	return fmt.Errorf("event %d: %w", seq, eventlog.ErrNoEvent)
}
