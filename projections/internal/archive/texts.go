package archive

import (
	"context"
	"encoding/binary"
	"path"
	"slices"
	"strconv"
	"strings"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/rows"
)

// A piece's text is an object of its own, beside that of its events. No object is ever changed: an
// erasure writes the text anew under a later name, and deletes the earlier. So a write that arrives
// late cannot bring erased text back.
//
//	count(4), where each of that many blocks ends(8), the blocks
const textPrefix = "text-"

// A text is that of an event, or of a frame of the history index that was made at one.
type text struct {
	seq     world.Seq
	owner   world.PlayerID
	frame   string // the key of its row; empty for an event
	content string
}

// textName sorts by how often the text has been written anew, and then by the event up to which it lacks what was erased.
func textName(folder string, generation uint64, erasedThrough world.Seq) string {
	return folder + textPrefix + inName(generation) + "-" + inName(erasedThrough)
}

func generationOf(name string) uint64 {
	digits, _, _ := strings.Cut(strings.TrimPrefix(path.Base(name), textPrefix), "-")
	generation, _ := strconv.ParseUint(digits, 10, 64)
	return generation
}

func tableBytes(blocks int) int64 { return 4 + 8*int64(blocks) }

// encodeTexts takes the texts of each block of leaves.
func encodeTexts(blocks [][]text) []byte {
	object := make([]byte, tableBytes(len(blocks)))
	binary.BigEndian.PutUint32(object, uint32(len(blocks)))
	var plain rows.Writer
	for i, texts := range blocks {
		plain = plain[:0]
		for _, t := range texts {
			plain = plain.Number(uint64(t.seq)).Text(string(t.owner)).Text(t.frame).Text(t.content)
		}
		if len(plain) > 0 {
			object = compress(object, plain)
		}
		binary.BigEndian.PutUint64(object[4+8*i:], uint64(len(object)))
	}
	return object
}

// boundsOf returns where each block starts, and where the last one ends.
func boundsOf(name string, start []byte) ([]int64, error) {
	if len(start) < 4 || tableBytes(int(binary.BigEndian.Uint32(start))) > int64(len(start)) {
		return nil, altered(name, "it is cut short")
	}
	bounds := make([]int64, 1+binary.BigEndian.Uint32(start))
	bounds[0] = tableBytes(len(bounds) - 1)
	for i := 1; i < len(bounds); i++ {
		if bounds[i] = int64(binary.BigEndian.Uint64(start[8*i-4:])); bounds[i] < bounds[i-1] || bounds[i] > maxBlockBytes {
			return nil, altered(name, "its table of blocks is out of order")
		}
	}
	return bounds, nil
}

// decodeTexts takes the bytes from the first of some bounds to the last.
func decodeTexts(name string, stored []byte, bounds []int64) ([][]text, error) {
	if int64(len(stored)) != bounds[len(bounds)-1]-bounds[0] {
		return nil, altered(name, "it is not as long as it says")
	}
	blocks := make([][]text, len(bounds)-1)
	for i := range blocks {
		content, err := decompress(name, stored[bounds[i]-bounds[0]:bounds[i+1]-bounds[0]])
		if err != nil {
			return nil, err
		}
		for content.more() {
			blocks[i] = append(blocks[i], text{world.Seq(content.number()), world.PlayerID(content.text()), content.text(), content.text()})
		}
		if content.broken {
			return nil, altered(name, "a block cannot be read")
		}
	}
	return blocks, nil
}

// A textObject is the newest of a piece.
type textObject struct {
	name   string
	bounds []int64
}

func (o objects) findText(ctx context.Context, p *piece) (found textObject, size int, _ error) {
	names, err := o.list(ctx, readTimeout, p.Folder+textPrefix)
	if err != nil {
		return found, 0, err
	}
	if len(names) == 0 {
		return found, 0, lacks(p.Folder + textPrefix + "*")
	}
	found.name = names[len(names)-1]
	blocks := p.blockOf(p.Last) + 1
	table, err := o.get(ctx, found.name, 0, tableBytes(blocks))
	if err == nil {
		found.bounds, err = boundsOf(found.name, table)
	}
	if err == nil && len(found.bounds) != blocks+1 {
		err = altered(found.name, "it has another number of blocks than the events")
	}
	return found, len(table), err
}

// readTexts returns so many blocks from the given one on, and the object that they came from. Nothing has checked their content.
func (o objects) readTexts(ctx context.Context, p *piece, first, count int) (blocks [][]text, name string, err error) {
	key := cacheKey{p.Folder + textPrefix, headerPart}
	for range 3 { // An erasure may have replaced the object since it was found.
		var object textObject
		if object, err = remember(o, key, func() (textObject, int, error) { return o.findText(ctx, p) }); err == nil {
			bounds, stored := object.bounds[first:first+count+1], []byte(nil)
			if length := bounds[count] - bounds[0]; length > 0 {
				stored, err = o.get(ctx, object.name, bounds[0], length)
			}
			if err == nil {
				blocks, err = decodeTexts(object.name, stored, bounds)
			}
		}
		if err != nil {
			o.cache.Invalidate(key)
		}
		if !isMissing(err) {
			return blocks, object.name, err
		}
	}
	return nil, "", err
}

// A textBlock is one block of texts, with the object that it came from.
type textBlock struct {
	texts  []text
	object string
}

func (o objects) texts(ctx context.Context, p *piece, number int) (textBlock, error) {
	return remember(o, cacheKey{p.Folder + textPrefix, number}, func() (_ textBlock, size int, _ error) {
		blocks, name, err := o.readTexts(ctx, p, number, 1)
		if err != nil {
			return textBlock{}, 0, err
		}
		for _, t := range blocks[0] {
			size += len(t.owner) + len(t.frame) + len(t.content) + 64
		}
		return textBlock{blocks[0], name}, size, nil
	})
}

// find returns an empty string for a text that is not there.
func (b textBlock) find(seq world.Seq, frame string) string {
	for _, t := range b.texts {
		if t.seq == seq && t.frame == frame {
			return t.content
		}
	}
	return ""
}

// eraseTexts writes a piece's newest text anew, if it holds any that is to go, and deletes all earlier ones.
func (o objects) eraseTexts(ctx context.Context, names []string, erasedThrough world.Seq, goes func(text) bool) error {
	newest := names[len(names)-1]
	stored, err := o.get(ctx, newest, 0, toTheEnd)
	if err != nil {
		return err
	}
	bounds, err := boundsOf(newest, stored)
	if err != nil {
		return err
	}
	blocks, err := decodeTexts(newest, stored[bounds[0]:], bounds)
	if err != nil {
		return err
	}
	changed := false
	for i, texts := range blocks {
		blocks[i] = slices.DeleteFunc(texts, goes)
		changed = changed || len(blocks[i]) < len(texts)
	}
	if !changed {
		return o.delete(ctx, names[:len(names)-1]...)
	}
	if err := o.put(ctx, textName(folderOf(newest), generationOf(newest)+1, erasedThrough), encodeTexts(blocks)); err != nil {
		return err
	}
	return o.delete(ctx, names...)
}

func folderOf(name string) string { return path.Dir(name) + "/" }

// textsByFolder picks the objects of text out of a listing, and keeps their order.
func textsByFolder(names []string) map[string][]string {
	byFolder := map[string][]string{}
	for _, name := range names {
		if strings.HasPrefix(path.Base(name), textPrefix) {
			byFolder[folderOf(name)] = append(byFolder[folderOf(name)], name)
		}
	}
	return byFolder
}
