// Package backup is the format of a backup: the event log and nothing else. So a
// backup holds no secret and no erased text, and outlives any layout of the views.
//
//	"cadastre backup\n" version(1)
//	for each event: leafLength(4) textLength(4) leaf text checksum(4)
//	a last frame with an empty leaf, whose text is count(8) root(32)
//
// A checksum is the CRC-32C of all that precedes it, the other checksums aside.
// The root is that of the Merkle tree over the leaves.
package backup

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"iter"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/world"
)

const (
	magic         = "cadastre backup\n"
	version       = 1
	bufferBytes   = 256 << 10
	maxFrameBytes = 32 << 20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func ending(count world.Seq, root eventlog.Hash) world.Record {
	return world.Record{Text: string(binary.BigEndian.AppendUint64(nil, uint64(count))) + string(root[:])}
}

// Write writes the records. The root is the one that the node has stored, so
// that a reader also finds out if the node's own log is damaged.
func Write(to io.Writer, records iter.Seq2[world.Record, error], root eventlog.Hash) error {
	sum := crc32.New(castagnoli)
	buffer := append([]byte(magic), version)
	sum.Write(buffer)
	frame := func(record world.Record) {
		start := len(buffer)
		buffer = binary.BigEndian.AppendUint32(buffer, uint32(len(record.Leaf)))
		buffer = binary.BigEndian.AppendUint32(buffer, uint32(len(record.Text)))
		buffer = append(append(buffer, record.Leaf...), record.Text...)
		sum.Write(buffer[start:])
		buffer = sum.Sum(buffer)
	}
	var count world.Seq
	for record, err := range records {
		if err != nil {
			return err
		}
		count++
		if frame(record); len(buffer) >= bufferBytes {
			if _, err := to.Write(buffer); err != nil {
				return err
			}
			buffer = buffer[:0]
		}
	}
	frame(ending(count, root))
	_, err := to.Write(buffer)
	return err
}

// Read checks a backup to its last byte, in constant memory, and returns the
// number of its events. It passes each to visit as it goes, before it knows that
// the rest is sound.
func Read(from io.Reader, visit func(world.Record) error) (world.Seq, error) {
	r := reader{from: bufio.NewReaderSize(from, bufferBytes), sum: crc32.New(castagnoli)}
	if err := r.header(); err != nil {
		return 0, err
	}
	var tree eventlog.Tree
	for {
		record, err := r.frame()
		switch {
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return 0, fmt.Errorf("the backup is cut short after event %d", tree.Size())
		case err != nil:
			return 0, fmt.Errorf("the backup is damaged after event %d: %w", tree.Size(), err)
		case record.Leaf == "":
			return tree.Size(), r.end(record, &tree)
		}
		tree.Add(record.Leaf)
		if err := visit(record); err != nil {
			return 0, fmt.Errorf("event %d of the backup: %w", tree.Size(), err)
		}
	}
}

type reader struct {
	from   io.Reader
	sum    hash.Hash32
	buffer []byte
}

// take returns the next bytes, which are good until it is called again.
func (r *reader) take(count int) ([]byte, error) {
	if count > len(r.buffer) {
		r.buffer = make([]byte, count)
	}
	_, err := io.ReadFull(r.from, r.buffer[:count])
	r.sum.Write(r.buffer[:count])
	return r.buffer[:count], err
}

func (r *reader) header() error {
	header, err := r.take(len(magic) + 1)
	switch {
	case err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF):
		return err
	case err != nil || string(header[:len(magic)]) != magic:
		return errors.New(`this is not a backup made by "cadastre backup"; if it was compressed, unpack it first`)
	case header[len(magic)] != version:
		return fmt.Errorf("the backup has format %d and this build reads %d: run a newer cadastre", header[len(magic)], version)
	}
	return nil
}

func (r *reader) frame() (world.Record, error) {
	lengths, err := r.take(8)
	if err != nil {
		return world.Record{}, err
	}
	leaf, text := int64(binary.BigEndian.Uint32(lengths)), int64(binary.BigEndian.Uint32(lengths[4:]))
	if leaf+text > maxFrameBytes {
		return world.Record{}, errors.New("a length is impossible")
	}
	content, err := r.take(int(leaf + text))
	if err != nil {
		return world.Record{}, err
	}
	both, computed := string(content), r.sum.Sum32()
	stated := r.buffer[:crc32.Size]
	if _, err = io.ReadFull(r.from, stated); err == nil && binary.BigEndian.Uint32(stated) != computed {
		err = errors.New("a checksum fails")
	}
	return world.Record{Leaf: both[:leaf], Text: both[leaf:]}, err
}

func (r *reader) end(last world.Record, tree *eventlog.Tree) error {
	if tree.Size() == 0 || last != ending(tree.Size(), tree.Root()) {
		return errors.New("the backup is damaged: its events are not those that its Merkle root covers")
	}
	switch _, err := r.take(1); {
	case err == nil:
		return errors.New("the backup is damaged: it goes on past its end")
	case !errors.Is(err, io.EOF):
		return err
	}
	return nil
}
