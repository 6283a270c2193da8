package scrub

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strconv"
	"strings"
)

// A journal or a manifest is blocks of chunks. A record is one chunk or several:
//
//	checksum(4) length(2) kind(1) content                  in a manifest
//	checksum(4) length(2) kind(1) fileNumber(4) content    in a journal
//
// Pebble takes the first bad chunk for the end of the file, since a crash may
// tear the last record and a journal may be written over an older one. But a bad
// chunk is damage if a sound record of the same file starts after it.
const (
	blockBytes          = 32 << 10
	manifestHeaderBytes = 7
	journalHeaderBytes  = 11
	// The kinds are whole, first, middle and last, counted from these.
	firstManifestKind = 1
	firstJournalKind  = 5
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

type chunkFormat struct {
	headerBytes int
	firstKind   byte
	fileNumber  uint32
}

func checkRecords(file *pacedFile, name string) error {
	format := chunkFormat{headerBytes: manifestHeaderBytes, firstKind: firstManifestKind}
	if isJournal(name) {
		number, _ := strconv.ParseUint(strings.TrimSuffix(name, ".log"), 10, 64) // a file that is not Pebble's has no sound chunk
		format = chunkFormat{journalHeaderBytes, firstJournalKind, uint32(number)}
	}
	hole, err := format.findHole(file)
	if hole < 0 || err != nil {
		return err
	}
	// A writer may have overtaken the reading. It will have filled the hole by now.
	if again, err := format.findHole(file); again != hole || err != nil {
		return err
	}
	return fmt.Errorf("the record at byte %d fails its checksum", hole)
}

// findHole returns where the first bad chunk starts, if a sound record follows it, and otherwise -1.
func (f chunkFormat) findHole(file io.ReaderAt) (int64, error) {
	buffer, bad := make([]byte, blockBytes), int64(-1)
	for start := int64(0); ; start += blockBytes {
		size, err := file.ReadAt(buffer, start)
		if err != nil && !errors.Is(err, io.EOF) {
			return -1, err
		}
		for at := 0; size-at >= f.headerBytes; {
			length, startsRecord := f.chunkAt(buffer[at:size])
			if startsRecord && bad >= 0 {
				return bad, nil
			}
			if length == 0 && bad < 0 {
				bad = start + int64(at)
			}
			at += max(length, 1)
		}
		if size < blockBytes {
			return -1, nil
		}
	}
}

// chunkAt returns the length of the sound chunk that data starts with, or 0.
func (f chunkFormat) chunkAt(data []byte) (length int, startsRecord bool) {
	kind := data[6] - f.firstKind
	if kind > 3 || f.headerBytes == journalHeaderBytes && binary.LittleEndian.Uint32(data[7:]) != f.fileNumber {
		return 0, false
	}
	length = f.headerBytes + int(binary.LittleEndian.Uint16(data[4:]))
	if length > len(data) {
		return 0, false
	}
	// Pebble stores a checksum rotated, and with a constant added.
	sum := crc32.Checksum(data[6:length], castagnoli)
	if binary.LittleEndian.Uint32(data) != (sum>>15|sum<<17)+0xa282ead8 {
		return 0, false
	}
	return length, kind <= 1
}
