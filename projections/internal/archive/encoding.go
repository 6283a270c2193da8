package archive

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// version is that of the format of the objects.
const version = 1

// maxBlockBytes is far above what any block holds, and keeps an altered one from taking all memory.
const maxBlockBytes = 512 << 20

var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(2), zstd.WithWindowSize(1<<20)) // it fails only for bad options
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxBlockBytes))
		return d
	})
)

func compress(to, plain []byte) []byte { return encoder().EncodeAll(plain, to) }

func decompress(object string, compressed []byte) (*fields, error) {
	plain, err := decoder().DecodeAll(compressed, nil)
	if err != nil {
		return nil, altered(object, "%v", err)
	}
	return &fields{rest: string(plain)}, nil
}

func hashOf(content []byte) []byte {
	hash := sha256.Sum256(content)
	return hash[:]
}

// hashInName is long enough that no other content can be found for a name.
func hashInName(content []byte) string { return hex.EncodeToString(hashOf(content)[:16]) }

// inName spells a number so that names sort as numbers do.
func inName[N ~uint64](n N) string { return fmt.Sprintf("%016d", n) }

// fields reads what a rows.Writer wrote. Unlike a rows.Reader it does not trust the bytes.
type fields struct {
	rest   string
	broken bool
}

func (f *fields) more() bool { return f.rest != "" }

func (f *fields) number() uint64 {
	n, size := binary.Uvarint([]byte(f.rest))
	if size <= 0 {
		f.rest, f.broken = "", true
		return 0
	}
	f.rest = f.rest[size:]
	return n
}

func (f *fields) text() (text string) {
	size := f.number()
	if size > uint64(len(f.rest)) {
		f.rest, f.broken = "", true
		return ""
	}
	text, f.rest = f.rest[:size], f.rest[size:]
	return text
}

// A row is one of the history index, or of the views.
type row struct{ key, value string }

// appendRow writes a key as the length that it shares with the key before, and the rest.
func appendRow(block []byte, before string, r row) []byte {
	shared := 0
	for shared < min(len(before), len(r.key)) && before[shared] == r.key[shared] {
		shared++
	}
	block = append(binary.AppendUvarint(binary.AppendUvarint(block, uint64(shared)), uint64(len(r.key)-shared)), r.key[shared:]...)
	return append(binary.AppendUvarint(block, uint64(len(r.value))), r.value...)
}

// rows reads all that is left. The caller has checked its hash.
func (f *fields) rows() (all []row) {
	for key := ""; f.more(); {
		shared := min(f.number(), uint64(len(key)))
		key = key[:shared] + f.text()
		all = append(all, row{key, f.text()})
	}
	return all
}
