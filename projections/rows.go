package projections

import (
	"encoding/binary"

	"example.com/cadastre/eventlog/world"
)

// The first byte of each key in the database. Views have the lower-case
// letters, so that one range drops them all. The log has 'E' and 'T', the
// history index 'H', and the node 'N'. A "/" below is a zero byte, which no id
// holds; numbers in keys are big-endian.
const (
	positionKey = "P" // what the last commit was given
	layoutKey   = "V"

	buddyPrefix      = "b" // player / buddy
	cityPrefix       = "c" // path
	clockDayKey      = "d" // see byClock
	erasurePrefix    = "e" // seq
	headKey          = "h"
	invitationPrefix = "i" // clan / player
	memberPrefix     = "j" // clan / seq of joining
	clanPrefix       = "k" // clan
	rankPrefix       = "l" // stat number, value (highest first), player
	mapPrefix        = "m" // level, path
	playerPrefix     = "p" // player; then player / path for each city, so that a placement writes in one place
	duePrefix        = "q" // due time, timer
	receiptPrefix    = "r" // day, retry id
	settingsKey      = "s"
	totalsKey        = "t"
	timerPrefix      = "u" // timer
	sharePrefix      = "v" // player
	ownTimerPrefix   = "w" // player / timer
	scriptPrefix     = "x" // name

	firstView, pastViews = "a", "{"
)

// marked is the value of a row whose key says it all. No row is empty: that means absent.
const marked = "1"

func under[ID ~string](prefix string, id ID) string { return prefix + string(id) + "\x00" }

func pathOf(key world.Key) string { return string(key.AppendPath(make([]byte, 0, 6))) }

func spotOfPath(path string) world.Spot {
	key, _ := world.KeyOfPath(path)
	return key.Spot()
}

func ordered(n uint64) string { return string(binary.BigEndian.AppendUint64(make([]byte, 0, 8), n)) }

func unordered(key string) uint64 { return binary.BigEndian.Uint64([]byte(key)) }

// pastPrefix returns the least key that is above all with the given prefix.
func pastPrefix(prefix string) string {
	past := []byte(prefix)
	for past[len(past)-1] == 0xff {
		past = past[:len(past)-1]
	}
	past[len(past)-1]++
	return string(past)
}

// A rowWriter builds a row out of varints and counted strings.
type rowWriter []byte

func newRow() rowWriter { return make(rowWriter, 0, 128) }

func (w rowWriter) number(n uint64) rowWriter { return binary.AppendUvarint(w, n) }
func (w rowWriter) signed(n int64) rowWriter  { return binary.AppendVarint(w, n) }
func (w rowWriter) text(s string) rowWriter   { return append(w.number(uint64(len(s))), s...) }
func (w rowWriter) rest(s string) rowWriter   { return append(w, s...) }

func (w rowWriter) flag(b bool) rowWriter {
	if b {
		return append(w, 1)
	}
	return append(w, 0)
}

// A rowReader takes a row apart, copying nothing. Past its end all is zero, so
// an absent row reads as the zero value. Pebble's checksums vouch for the bytes.
type rowReader string

func (r *rowReader) number() uint64 {
	n, size := binary.Uvarint([]byte(*r))
	*r = (*r)[size:]
	return n
}

func (r *rowReader) signed() int64 {
	n, size := binary.Varint([]byte(*r))
	*r = (*r)[size:]
	return n
}

func (r *rowReader) text() (s string) {
	size := r.number()
	s, *r = string((*r)[:size]), (*r)[size:]
	return s
}

func (r *rowReader) flag() bool     { return r.number() != 0 }
func (r *rowReader) seq() world.Seq { return world.Seq(r.number()) }
