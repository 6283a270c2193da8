package world

import (
	"errors"
	"fmt"
	"reflect"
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
func Encode(buf []byte, m Message) []byte {
	c := codec{out: buf}
	m.fields(&c)
	return c.out
}

// Decode fills the zero message m, whose strings then share memory with data.
// A field that this version does not know is an error.
func Decode(data string, m Message) error {
	c := codec{decoding: true, in: data}
	m.fields(&c)
	c.end()
	return c.err
}

var errUnreadable = errors.New("the bytes are damaged, or were written by a newer version")

// A codec either appends fields to out or takes them off in.
type codec struct {
	decoding bool
	out      []byte
	in       string
	err      error
}

func (c *codec) fail() { c.in, c.err = "", errUnreadable }

func (c *codec) end() {
	if c.in != "" {
		c.fail()
	}
}

func (c *codec) takeVarint() uint64 {
	v, size := protowire.ConsumeVarint([]byte(c.in))
	if size < 0 {
		c.fail()
		return 0
	}
	c.in = c.in[size:]
	return v
}

// next reports whether the given field comes next.
func (c *codec) next(n protowire.Number, kind protowire.Type) bool {
	tag, size := protowire.ConsumeVarint([]byte(c.in))
	return size > 0 && tag == protowire.EncodeTag(n, kind)
}

// takeBytes takes the field that next has found.
func (c *codec) takeBytes() (value string) {
	c.takeVarint()
	if size := c.takeVarint(); size > uint64(len(c.in)) {
		c.fail()
	} else {
		value, c.in = c.in[:size], c.in[size:]
	}
	return value
}

func number[T ~uint8 | ~uint64 | ~int64](c *codec, n protowire.Number, v *T) {
	switch {
	case c.decoding && c.next(n, protowire.VarintType):
		c.takeVarint()
		*v = T(c.takeVarint())
	case !c.decoding && *v != 0:
		c.out = protowire.AppendVarint(protowire.AppendTag(c.out, n, protowire.VarintType), uint64(*v))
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
	if c.decoding && c.next(n, protowire.BytesType) || !c.decoding && *v != "" {
		textItem(c, n, v)
	}
}

func textItem[T ~string](c *codec, n protowire.Number, v *T) {
	if c.decoding {
		*v = T(c.takeBytes())
	} else {
		c.out = protowire.AppendString(protowire.AppendTag(c.out, n, protowire.BytesType), string(*v))
	}
}

func key(c *codec, n protowire.Number, v *Key) {
	var buf [6]byte
	path := v.AppendPath(buf[:0])
	switch {
	case c.decoding && c.next(n, protowire.BytesType):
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
	if c.decoding && !c.next(n, protowire.BytesType) {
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
		inner := c.takeBytes()
		rest := c.in
		c.in = inner
		m.fields(c)
		if c.end(); c.err == nil {
			c.in = rest
		}
		return
	}
	// Leave one byte for the length, which nearly always suffices.
	c.out = append(protowire.AppendTag(c.out, n, protowire.BytesType), 0)
	start := len(c.out)
	m.fields(c)
	if size := len(c.out) - start; size < 0x80 {
		c.out[start-1] = byte(size)
	} else {
		c.out = slices.Replace(c.out, start-1, start, protowire.AppendVarint(nil, uint64(size))...)
	}
}

func optional[T any, P pointerTo[T]](c *codec, n protowire.Number, v *P) {
	if c.decoding && c.next(n, protowire.BytesType) {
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
		for ahead := *c; ahead.next(n, protowire.BytesType); ahead.takeBytes() {
			count++
		}
		if count > 0 {
			*items = make(S, count)
		}
	}
	for i := range *items {
		item(c, n, &(*items)[i])
	}
}

// A union is protobuf's oneof: a field number for each type that M can hold.
type union[M Message] struct {
	types   map[protowire.Number]reflect.Type
	numbers map[reflect.Type]protowire.Number
}

func newUnion[M Message](members map[protowire.Number]M) union[M] {
	u := union[M]{map[protowire.Number]reflect.Type{}, map[reflect.Type]protowire.Number{}}
	for n, member := range members {
		u.types[n], u.numbers[reflect.TypeOf(member)] = reflect.TypeOf(member).Elem(), n
	}
	return u
}

// field reads or writes the member that v holds. There must be one.
func (u union[M]) field(c *codec, v *M) {
	if !c.decoding {
		n, ok := u.numbers[reflect.TypeOf(*v)]
		if !ok {
			panic(fmt.Sprintf("world: %T has no field number", *v))
		}
		present(c, n, *v)
		return
	}
	n, kind, _ := protowire.ConsumeTag([]byte(c.in))
	if u.types[n] == nil || kind != protowire.BytesType {
		c.fail()
		return
	}
	*v = reflect.New(u.types[n]).Interface().(M)
	present(c, n, *v)
}
