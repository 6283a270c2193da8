package world

import (
	"encoding/binary"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// Reports are most of a world's events, so their counters have code of their own.

const (
	statTag  = 1<<3 | byte(protowire.BytesType)
	valueTag = 2<<3 | byte(protowire.VarintType)
)

// counters is list for Counters, and gives the same bytes. It leaves all but the
// usual counter, which has a short name and a value, to the general code.
func counters(c *codec, n protowire.Number, v *Counters) {
	tag := byte(protowire.EncodeTag(n, protowire.BytesType))
	if c.decoding {
		if usual, size := usualCounters(c.in[c.at:c.end], tag); size > 0 {
			*v, c.at = usual, c.at+size
		} else {
			list(c, n, v, messageItem)
		}
		return
	}
	for i, counter := range *v {
		if counter.Stat == "" || len(counter.Stat) > 100 || counter.Value == 0 {
			messageItem(c, n, &(*v)[i])
			continue
		}
		start := len(c.out)
		out := append(append(c.out, tag, 0, statTag, byte(len(counter.Stat))), counter.Stat...)
		c.out = binary.AppendVarint(append(out, valueTag), counter.Value)
		c.out[start+1] = byte(len(c.out) - start - 2)
	}
}

// usualCounters reads the counters at the start of in, and returns their size, or 0 unless all are usual.
func usualCounters(in string, tag byte) (_ Counters, size int) {
	count := 0
	for ; size < len(in) && in[size] == tag; count++ {
		if size+1 == len(in) || in[size+1] >= 0x80 {
			return nil, 0
		}
		size += 2 + int(in[size+1])
	}
	if count == 0 || size > len(in) {
		return nil, 0
	}
	all := make(Counters, count)
	for i := range all {
		item := in[2 : 2+int(in[1])]
		in = in[2+len(item):]
		if len(item) < 2 || item[0] != statTag {
			return nil, 0
		}
		nameEnd := 2 + int(item[1])
		if nameEnd+1 >= len(item) || item[nameEnd] != valueTag {
			return nil, 0
		}
		value, valueSize := binary.Varint([]byte(item[nameEnd+1:]))
		if nameEnd+1+valueSize != len(item) {
			return nil, 0
		}
		all[i] = Counter{item[2:nameEnd], value}
	}
	return all, size
}

// maxSharedBytes bounds how much larger packed names become when they are read.
const maxSharedBytes = 64

// packedCounters is the compact form of Counters, in two fields: the names, and
// the values as packed sint64. A name is a byte that says how much of its start it
// shares with the name before, and then the rest after its length.
//
// The names are not numbers, so that one leaf can be read and proved without any other.
func packedCounters(c *codec, names, values protowire.Number, v *Counters) {
	if c.decoding {
		var packedNames, packedValues string
		text(c, names, &packedNames)
		text(c, values, &packedValues)
		if packedNames == "" && packedValues == "" {
			return
		}
		unpacked, ok := unpackCounters(packedNames, packedValues)
		if !ok || *v != nil {
			c.fail()
		}
		*v = unpacked
		return
	}
	if len(*v) == 0 {
		return
	}
	start, before := c.begin(names), ""
	for _, counter := range *v {
		name, shared := counter.Stat, 0
		for most := min(len(name), len(before), maxSharedBytes); shared < most && name[shared] == before[shared]; {
			shared++
		}
		c.out = append(binary.AppendUvarint(append(c.out, byte(shared)), uint64(len(name)-shared)), name[shared:]...)
		before = name
	}
	c.close(start)
	start = c.begin(values)
	for _, counter := range *v {
		c.out = binary.AppendVarint(c.out, counter.Value)
	}
	c.close(start)
}

// unpackCounters makes one string for all names.
func unpackCounters(names, values string) (_ Counters, ok bool) {
	count, total, last := 0, 0, 0
	for rest := names; rest != ""; count++ {
		shared, own, after, ok := cutPackedName(rest)
		if !ok || shared > min(last, maxSharedBytes) {
			return nil, false
		}
		rest, last = after, shared+len(own)
		total += last
	}
	var spelled strings.Builder
	spelled.Grow(total)
	all, name := make(Counters, count), ""
	for i := range all {
		shared, own, after, _ := cutPackedName(names)
		start := spelled.Len()
		spelled.WriteString(name[:shared])
		spelled.WriteString(own)
		value, size := binary.Varint([]byte(values))
		if size <= 0 {
			return nil, false
		}
		name, names, values = spelled.String()[start:], after, values[size:]
		all[i] = Counter{name, value}
	}
	return all, values == ""
}

func cutPackedName(names string) (shared int, own, rest string, ok bool) {
	length, size := binary.Uvarint([]byte(names[1:]))
	if size <= 0 || length > uint64(len(names)-1-size) {
		return 0, "", "", false
	}
	rest = names[1+size:]
	return int(names[0]), rest[:length], rest[length:], true
}
