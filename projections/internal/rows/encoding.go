// Package rows stores the rows of the views. It owns their encoding, the reading
// of committed rows and its cache, and the changes that wait in memory for a commit.
//
// It must not know what any row means, and it commits nothing itself.
package rows

import (
	"encoding/binary"

	"example.com/cadastre/eventlog/world"
)

// Marked is the value of a row whose key holds all its information. An empty value would mean that the row is absent.
const Marked = "1"

// Under returns the prefix of the rows that belong to one id. It ends in a zero byte, which no id holds.
func Under[ID ~string](prefix string, id ID) string { return prefix + string(id) + "\x00" }

// PathOf returns the key of a map or a city as part of a row's key.
func PathOf(key world.Key) string { return string(key.AppendPath(make([]byte, 0, 6))) }

// SpotOfPath undoes PathOf for a city.
func SpotOfPath(path string) world.Spot {
	key, _ := world.KeyOfPath(path)
	return key.Spot()
}

// Ordered returns a number as part of a key, which sorts as the numbers do.
func Ordered(n uint64) string { return string(binary.BigEndian.AppendUint64(make([]byte, 0, 8), n)) }

// Unordered undoes Ordered, at the start of a key.
func Unordered(key string) uint64 { return binary.BigEndian.Uint64([]byte(key)) }

// SeqKey returns the key of an event's row under a prefix.
func SeqKey(prefix string, seq world.Seq) string { return prefix + Ordered(uint64(seq)) }

// PastPrefix returns the least key that is above all with the given prefix.
func PastPrefix(prefix string) string {
	past := []byte(prefix)
	for past[len(past)-1] == 0xff {
		past = past[:len(past)-1]
	}
	past[len(past)-1]++
	return string(past)
}

// A Writer builds a row out of varints and counted strings.
type Writer []byte

// New returns an empty row.
func New() Writer { return make(Writer, 0, 128) }

func (w Writer) Number(n uint64) Writer { return binary.AppendUvarint(w, n) }
func (w Writer) Signed(n int64) Writer  { return binary.AppendVarint(w, n) }

func (w Writer) Text(s string) Writer { return append(w.Number(uint64(len(s))), s...) }

func (w Writer) Rest(s string) Writer { return append(w, s...) }

func (w Writer) Flag(b bool) Writer {
	if b {
		return append(w, 1)
	}
	return append(w, 0)
}

// A Reader takes a row apart, copying nothing. Past its end all is zero, so
// an absent row reads as the zero value. It trusts the bytes, as Pebble has checked them.
type Reader string

func (r *Reader) Number() uint64 {
	n, size := binary.Uvarint([]byte(*r))
	*r = (*r)[size:]
	return n
}

func (r *Reader) Signed() int64 {
	n, size := binary.Varint([]byte(*r))
	*r = (*r)[size:]
	return n
}

func (r *Reader) Text() (s string) {
	size := r.Number()
	s, *r = string((*r)[:size]), (*r)[size:]
	return s
}

func (r *Reader) Flag() bool { return r.Number() != 0 }

func (r *Reader) Seq() world.Seq { return world.Seq(r.Number()) }
