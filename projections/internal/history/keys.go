// Package history owns the history index, the rows whose keys begin with 'H'. The
// index finds events by player, type, place, record and batch, and gives views at past moments.
//
// It has two kinds of row. A list holds the numbers of all events of one sort. A
// frame is a copy of a city, a record, a map, the settings or the totals after one event: a
// past view is the last frame before it, with the few events since then applied.
//
// The index is made from the log in the background, so that no write waits for it.
// This package must not write the log or the views, and reads events only through
// an eventlog.Reader.
package history

import (
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/rows"
)

// The keys of the index. A "/" is a zero byte, and a seq is big-endian.
const (
	indexedKey = "HC" // the last event that the index covers

	batchListPrefix      = "Hb" // batch / seq; only from format 2 on, as the first release does not keep it
	CityFramePrefix      = "Hc" // path, seq
	editListPrefix       = "He" // level, path, seq
	RecordFramePrefix    = "Hf" // collection / key / seq
	collectionListPrefix = "Hk" // collection / seq
	shapeListPrefix      = "Hl" // level, path, seq
	mapFramePrefix       = "Hm" // level, path, seq
	playerListPrefix     = "Hp" // player / seq
	recordListPrefix     = "Hr" // collection / key / seq
	settingsFramePrefix  = "Hs" // seq
	totalsFramePrefix    = "Ht" // seq
	textListPrefix       = "Hx" // player / seq; only in the archive
	typeListPrefix       = "Hy" // type / seq
	timedFramePrefix     = "Hz" // time, seq; frames of the totals, which are missing where the first release made the index
)

// All keys of the index, and the cursors of package erasure, are in this range.
const KeysFrom, KeysTo = "H", "I"

// nameAt names the list or the frames of one map or city. It includes the level,
// so that no name is a prefix of another.
func nameAt(prefix string, key world.Key) string {
	return string(appendNameAt(make([]byte, 0, 16), prefix, key))
}

func appendNameAt(b []byte, prefix string, key world.Key) []byte {
	return key.AppendPath(append(append(b, prefix...), byte(key.Level())))
}

func cityFrames(spot world.Spot) string { return CityFramePrefix + rows.PathOf(spot.Key()) }

// CityFrameKey returns the key of the frame of a city that was made at an event, if one was.
func CityFrameKey(spot world.Spot, seq world.Seq) string { return rows.SeqKey(cityFrames(spot), seq) }
