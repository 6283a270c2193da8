package world

import (
	"fmt"
	"reflect"

	"google.golang.org/protobuf/encoding/protowire"
)

// A union is protobuf's oneof: a field number for each type that M can hold.
// It changes only while the package is initialised.
type union[M Message] struct {
	reserved protowire.Number // the numbers up to this one belong to the message around the union
	types    map[protowire.Number]reflect.Type
	numbers  map[reflect.Type]protowire.Number
}

func newUnion[M Message](reserved protowire.Number) union[M] {
	return union[M]{reserved, map[protowire.Number]reflect.Type{}, map[reflect.Type]protowire.Number{}}
}

// add gives the type of member its number. It panics if the number is taken or the
// type has one, so that no test passes, and no node starts, with that mistake.
func (u union[M]) add(n protowire.Number, member M) {
	pointer := reflect.TypeOf(member)
	if n <= u.reserved || u.types[n] != nil || u.numbers[pointer] != 0 {
		panic(fmt.Sprintf("world: %T cannot have the number %d; add each type once, and the next free number is %d", member, n, u.nextFree()))
	}
	u.types[n], u.numbers[pointer] = pointer.Elem(), n
}

func (u union[M]) nextFree() protowire.Number {
	last := u.reserved
	for n := range u.types {
		last = max(last, n)
	}
	return last + 1
}

// zero returns a new value of the type that has the number n.
func (u union[M]) zero(n protowire.Number) M { return reflect.New(u.types[n]).Interface().(M) }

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
	n, kind := protowire.DecodeTag(c.takeVarint())
	if u.types[n] == nil || kind != protowire.BytesType {
		c.fail()
		return
	}
	*v = u.zero(n)
	present(c, n, *v)
}
