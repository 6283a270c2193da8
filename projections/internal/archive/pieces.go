package archive

import (
	"bytes"
	"context"
	"encoding/json"
	"sort"

	"golang.org/x/mod/sumdb/tlog"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/world"
)

// blockEvents is how many events are compressed, hashed and fetched together.
const blockEvents = 256

// A piece names consecutive events in the archive, and vouches for them. It is either a segment,
// which is a complete subtree of the Merkle tree with its part of the history index, or a part of the tail.
type piece struct {
	Folder      string    `json:"folder"` // of its objects
	First       world.Seq `json:"first"`
	Last        world.Seq `json:"last"`
	Time        int64     `json:"time"` // of the last event, as a world.Time
	Root        []byte    `json:"root"` // of the tree of its leaves alone
	HeaderBytes int64     `json:"header_bytes"`
	HeaderHash  []byte    `json:"header_hash"`
}

func (p *piece) object() string { return p.Folder + "events" }

func (p *piece) size() world.Seq { return p.Last - p.First + 1 }

func (p *piece) blockOf(seq world.Seq) int { return int((seq - p.First) / blockEvents) }

// A header begins a piece's object, and says where all else in it lies.
type header struct {
	Version  int         `json:"version"`
	Previous *piece      `json:"previous,omitzero"` // the segment before this one
	Leaves   []leafBlock `json:"leaves"`
	Index    []indexPart `json:"index,omitzero"`
	Filter   *block      `json:"filter,omitzero"`
}

// A block is compressed by itself. Its offset counts from the end of the header.
type block struct {
	Offset int64  `json:"offset"`
	Bytes  int64  `json:"bytes"`
	Hash   []byte `json:"hash"` // for leaves, the root of their tree; otherwise of the stored bytes
}

type leafBlock struct {
	block
	HasText bool `json:"has_text,omitzero"` // some of its events have had text
}

type indexPart struct {
	block
	FirstKey []byte `json:"first_key"`
}

// The parts of a piece's object, in the cache. Blocks of leaves have their own numbers, and those of the index follow them.
const headerPart = -1

func (o objects) header(ctx context.Context, p *piece) (*header, error) {
	return remember(o, cacheKey{p.object(), headerPart}, func() (*header, int, error) { return o.readHeader(ctx, p) })
}

func (o objects) readHeader(ctx context.Context, p *piece) (_ *header, size int, _ error) {
	content, err := o.readChecked(ctx, p.object(), block{0, p.HeaderBytes, p.HeaderHash})
	if err != nil {
		return nil, 0, err
	}
	h := new(header)
	switch err := json.Unmarshal([]byte(content.rest), h); {
	case h.Version > version:
		return nil, 0, errNewer(p.object(), h.Version)
	case err != nil || len(h.Leaves) != p.blockOf(p.Last)+1:
		return nil, 0, altered(p.object(), "its header cannot be read")
	case !bytes.Equal(rootOf(h.Leaves), p.Root):
		return nil, 0, altered(p.object(), "its hashes are not those of the Merkle tree")
	}
	return h, 2 * len(content.rest), nil
}

func errNewer(object string, its int) error {
	return world.Reject(world.Unavailable, "the object %s in the archive has format %d, and this build reads up to %d: run a newer cadastre", object, its, version)
}

// readChecked reads a block whose hash is of its stored bytes, and whose offset counts from the object's start.
func (o objects) readChecked(ctx context.Context, object string, b block) (*fields, error) {
	stored, err := o.get(ctx, object, b.Offset, b.Bytes)
	if err != nil {
		return nil, err
	}
	return checked(object, stored, b.Hash)
}

func checked(object string, stored, hash []byte) (*fields, error) {
	if !bytes.Equal(hashOf(stored), hash) {
		return nil, altered(object, "a part of it lacks its hash")
	}
	return decompress(object, stored)
}

func (o objects) readBlock(ctx context.Context, p *piece, b block) (*fields, error) {
	b.Offset += p.HeaderBytes
	return o.readChecked(ctx, p.object(), b)
}

// rootOf returns the root over consecutive blocks, as RFC 6962 has it.
func rootOf(blocks []leafBlock) []byte {
	if len(blocks) == 1 {
		return blocks[0].Hash
	}
	left := 1
	for 2*left < len(blocks) {
		left *= 2
	}
	var halves [2]tlog.Hash
	copy(halves[0][:], rootOf(blocks[:left]))
	copy(halves[1][:], rootOf(blocks[left:]))
	root := tlog.NodeHash(halves[0], halves[1])
	return root[:]
}

func rootOfLeaves(leaves []string) []byte {
	var tree eventlog.Tree
	for _, leaf := range leaves {
		tree.Add(leaf)
	}
	root := tree.Root()
	return root[:]
}

// leaves returns one block of them.
func (o objects) leaves(ctx context.Context, p *piece, h *header, number int) ([]string, error) {
	return remember(o, cacheKey{p.object(), number}, func() (_ []string, size int, _ error) {
		blocks, err := o.readLeaves(ctx, p, h.Leaves[number:number+1])
		if err != nil {
			return nil, 0, err
		}
		for _, leaf := range blocks[0] {
			size += len(leaf) + 16
		}
		return blocks[0], size, nil
	})
}

// readLeaves fetches consecutive blocks with one request, and checks them against the tree.
func (o objects) readLeaves(ctx context.Context, p *piece, blocks []leafBlock) (leaves [][]string, _ error) {
	from, last := blocks[0].Offset, blocks[len(blocks)-1]
	stored, err := o.get(ctx, p.object(), p.HeaderBytes+from, last.Offset+last.Bytes-from)
	if err != nil {
		return nil, err
	}
	for _, b := range blocks {
		content, err := decompress(p.object(), stored[b.Offset-from:][:b.Bytes])
		if err != nil {
			return nil, err
		}
		own := make([]string, 0, blockEvents)
		for content.more() {
			own = append(own, content.text())
		}
		if content.broken || !bytes.Equal(rootOfLeaves(own), b.Hash) {
			return nil, altered(p.object(), "its events are not those of the Merkle tree")
		}
		leaves = append(leaves, own)
	}
	return leaves, nil
}

func (o objects) indexRows(ctx context.Context, p *piece, h *header, number int) ([]row, error) {
	return remember(o, cacheKey{p.object(), len(h.Leaves) + number}, func() ([]row, int, error) {
		content, err := o.readBlock(ctx, p, h.Index[number].block)
		if err != nil {
			return nil, 0, err
		}
		size := len(content.rest)
		all := content.rows()
		return all, size + 64*len(all), nil
	})
}

// rowFrom returns a segment's first row of the index from a key on, or the zero row.
func (o objects) rowFrom(ctx context.Context, p *piece, key string) (row, error) {
	h, err := o.header(ctx, p)
	if err != nil {
		return row{}, err
	}
	for number := max(h.partsUpTo(key)-1, 0); number < len(h.Index); number++ {
		all, err := o.indexRows(ctx, p, h, number)
		if at := sort.Search(len(all), func(i int) bool { return all[i].key >= key }); err != nil {
			return row{}, err
		} else if at < len(all) {
			return all[at], nil
		}
	}
	return row{}, nil
}

// rowUpTo returns a segment's last row of the index up to and with a key, or the zero row.
func (o objects) rowUpTo(ctx context.Context, p *piece, key string) (row, error) {
	h, err := o.header(ctx, p)
	if err != nil || h.partsUpTo(key) == 0 {
		return row{}, err
	}
	all, err := o.indexRows(ctx, p, h, h.partsUpTo(key)-1)
	if err != nil {
		return row{}, err
	}
	return all[sort.Search(len(all), func(i int) bool { return all[i].key > key })-1], nil
}

// partsUpTo counts the parts of the index that begin at or before a key.
func (h *header) partsUpTo(key string) int {
	return sort.Search(len(h.Index), func(i int) bool { return string(h.Index[i].FirstKey) > key })
}
