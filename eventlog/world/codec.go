package world

import (
	"encoding/binary"
	"errors"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// A Message is a value with a binary form: protobuf's wire format, with fields
// in ascending order and zero values left out.
//
// Every node hashes the bytes that it wrote itself, so each value needs one
// encoding for good. Protobuf's generated marshallers do not promise that; so a
// message lists its fields, once for both directions, and protowire does the rest.
type Message interface {
	fields(*codec)
}

// Encode appends m to buf.
//
// Deprecated: It is only for the node. To store or send an event, use its [Record].
func Encode(buf []byte, m Message) []byte {
	c := codec{out: buf}
	m.fields(&c)
	return c.out
}

// Decode fills the zero message m, whose strings then share memory with data.
// A field that this version does not know is an error.
//
// Deprecated: It is only for the node. To read a stored event, use [Record.Open].
func Decode(data string, m Message) error { return new(codec).decode(data, m) }

func (c *codec) decode(data string, m Message) error {
	*c = codec{decoding: true, in: data, end: len(data)}
	m.fields(c)
	c.finish()
	return c.err
}

var errUnreadable = errors.New("the bytes are damaged, or were written by a newer version")

// A codec either appends fields to out, or takes them off in[at:end].
type codec struct {
	decoding bool
	compact  bool // when encoding, use the forms that came with the second format of the leaf
	out      []byte
	in       string
	at, end  int
	err      error
}

func (c *codec) fail() { c.at, c.end, c.err = 0, 0, errUnreadable }

func (c *codec) finish() {
	if c.at != c.end {
		c.fail()
	}
}

// peek returns the varint that comes next, and its size: below 0 if there is none.
func (c *codec) peek() (uint64, int) {
	if c.at < c.end && c.in[c.at] < 0x80 { // most are one byte, which needs no call
		return uint64(c.in[c.at]), 1
	}
	return protowire.ConsumeVarint([]byte(c.in[c.at:c.end]))
}

func (c *codec) takeVarint() uint64 {
	v, size := c.peek()
	if size < 0 {
		c.fail()
		return 0
	}
	c.at += size
	return v
}

// enter reports whether the given field comes next, and if so takes its tag.
func (c *codec) enter(n protowire.Number, kind protowire.Type) bool {
	tag, size := c.peek()
	if size < 0 || tag != protowire.EncodeTag(n, kind) {
		return false
	}
	c.at += size
	return true
}

// takeSize takes the length of the field that has been entered.
func (c *codec) takeSize() int {
	size := c.takeVarint()
	if size > uint64(c.end-c.at) {
		c.fail()
		return 0
	}
	return int(size)
}

func (c *codec) takeBytes() string {
	size := c.takeSize()
	c.at += size
	return c.in[c.at-size : c.at]
}

func (c *codec) putVarint(v uint64) { c.out = binary.AppendUvarint(c.out, v) }

func number[T ~uint8 | ~uint64 | ~int64](c *codec, n protowire.Number, v *T) {
	switch {
	case c.decoding && c.enter(n, protowire.VarintType):
		*v = T(c.takeVarint())
	case !c.decoding && *v != 0:
		c.putVarint(protowire.EncodeTag(n, protowire.VarintType))
		c.putVarint(uint64(*v))
	}
}

func signed(c *codec, n protowire.Number, v *int64) {
	zigzag := protowire.EncodeZigZag(*v)
	if number(c, n, &zigzag); c.decoding {
		*v = protowire.DecodeZigZag(zigzag)
	}
}

func flag(c *codec, n protowire.Number, v *bool) {
	bit := protowire.EncodeBool(*v)
	if number(c, n, &bit); c.decoding {
		*v = bit != 0
	}
}

func text[T ~string](c *codec, n protowire.Number, v *T) {
	if c.decoding && c.enter(n, protowire.BytesType) || !c.decoding && *v != "" {
		textItem(c, n, v)
	}
}

func textItem[T ~string](c *codec, n protowire.Number, v *T) {
	if c.decoding {
		*v = T(c.takeBytes())
	} else {
		c.putVarint(protowire.EncodeTag(n, protowire.BytesType))
		c.putVarint(uint64(len(*v)))
		c.out = append(c.out, *v...)
	}
}

func key(c *codec, n protowire.Number, v *Key) {
	var buf [6]byte
	path := v.AppendPath(buf[:0])
	switch {
	case c.decoding && c.enter(n, protowire.BytesType):
		var ok bool
		if *v, ok = KeyOfPath(c.takeBytes()); !ok {
			c.fail()
		}
	case !c.decoding && len(path) > 0:
		c.out = protowire.AppendBytes(protowire.AppendTag(c.out, n, protowire.BytesType), path)
	}
}

func spot(c *codec, n protowire.Number, v *Spot) {
	var k Key
	if !c.decoding {
		k = v.Key()
	}
	if key(c, n, &k); k.level != LevelCity {
		c.fail()
	} else if c.decoding {
		*v = k.cells
	}
}

// nested is a message inside a message, left out when it is empty.
func nested(c *codec, n protowire.Number, m Message) {
	if c.decoding && !c.enter(n, protowire.BytesType) {
		return
	}
	start := len(c.out)
	if present(c, n, m); len(c.out) == start+protowire.SizeTag(n)+1 {
		c.out = c.out[:start]
	}
}

// present is a message inside a message that is there even when it is empty.
func present(c *codec, n protowire.Number, m Message) {
	if c.decoding {
		size := c.takeSize()
		outerEnd := c.end
		c.end = c.at + size
		m.fields(c)
		if c.finish(); c.err == nil {
			c.end = outerEnd
		}
		return
	}
	start := c.begin(n)
	m.fields(c)
	c.close(start)
}

// begin starts to write a field whose length is not yet known, and returns where its content starts.
func (c *codec) begin(n protowire.Number) int {
	// Leave one byte for the length, which nearly always suffices.
	c.putVarint(protowire.EncodeTag(n, protowire.BytesType))
	c.out = append(c.out, 0)
	return len(c.out)
}

func (c *codec) close(start int) {
	if size := len(c.out) - start; size < 0x80 {
		c.out[start-1] = byte(size)
	} else {
		c.out = slices.Replace(c.out, start-1, start, binary.AppendUvarint(make([]byte, 0, binary.MaxVarintLen64), uint64(size))...)
	}
}

func optional[T any, P pointerTo[T]](c *codec, n protowire.Number, v *P) {
	if c.decoding && c.enter(n, protowire.BytesType) {
		*v = new(T)
	}
	if *v != nil {
		present(c, n, *v)
	}
}

type pointerTo[T any] interface {
	*T
	Message
}

func messageItem[T any, P pointerTo[T]](c *codec, n protowire.Number, v *T) { present(c, n, P(v)) }

// list is a repeated field of strings or messages.
func list[S ~[]T, T any](c *codec, n protowire.Number, items *S, item func(*codec, protowire.Number, *T)) {
	if c.decoding {
		count := 0
		for ahead := *c; ahead.enter(n, protowire.BytesType); ahead.takeBytes() {
			count++
		}
		if count > 0 {
			*items = make(S, count)
		}
	}
	for i := range *items {
		if c.decoding {
			c.takeVarint()
		}
		item(c, n, &(*items)[i])
	}
}
