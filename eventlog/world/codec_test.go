package world

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

// fill gives every field a value that is not zero, so that one which a message forgets to list is lost.
func fill(v reflect.Value, random *rand.Rand, depth int) {
	spot := Spot{{1, 2}, {3, 4}, {5, uint8(random.IntN(MaxGridSide))}}
	switch field := v.Addr().Interface().(type) {
	case *Key:
		*field = spot.Key()
		return
	case *Spot:
		*field = spot
		return
	case *Command:
		*field = &Remove{Target{Spot: spot}}
		return
	}
	switch v.Kind() {
	case reflect.String:
		v.SetString(strings.Repeat("é", 1+random.IntN(100)))
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int: // only the costs of a Result are, and they are not encoded
	case reflect.Int64:
		v.SetInt(int64(random.Uint64() | 1))
	case reflect.Uint8, reflect.Uint64:
		v.SetUint(random.Uint64()>>(64-v.Type().Bits()) | 1)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), random, depth)
	case reflect.Slice:
		if depth < 2 {
			v.Set(reflect.MakeSlice(v.Type(), 2, 2))
			fill(v.Index(0), random, depth+1)
			fill(v.Index(1), random, depth+1)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i), random, depth)
		}
	default:
		panic(v.Type())
	}
}

func filled[M any](kind reflect.Type, random *rand.Rand) M {
	value := reflect.New(kind)
	fill(value.Elem(), random, 0)
	return value.Interface().(M)
}

func TestEveryFieldOfEveryCommandSurvivesTheLog(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, kind := range commands.types {
		request := filled[*Request](reflect.TypeFor[Request](), random)
		request.Command = filled[Command](kind, random)
		var got Request
		if err := Decode(string(Encode(nil, request)), &got); err != nil || !reflect.DeepEqual(&got, request) {
			t.Errorf("%s came back as %+v, %v", kind, got.Command, err)
		}
	}
}

func TestEveryFieldOfEveryEventSurvivesSealingAndErasure(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for _, kind := range changes.types {
		event := Event{
			Seq: 7, Time: 8, Actor: System, Batch: "build", Format: EventFormat, Change: filled[Change](kind, random),
			Receipt: filled[*Receipt](reflect.TypeFor[Receipt](), random), Text: *filled[*Text](reflect.TypeFor[Text](), random),
		}
		record := event.Seal([32]byte{1})
		if got, err := record.Open(); err != nil || !reflect.DeepEqual(got, event) {
			t.Errorf("%s came back as %+v, %v", kind, got, err)
		}
		if record.Leaf == event.Seal([32]byte{2}).Leaf {
			t.Errorf("the text of %s is hashed without a salt", kind)
		}
		if _, err := (Record{record.Leaf, record.Text + "x"}).Open(); err == nil {
			t.Errorf("%s opens with changed text", kind)
		}
		event.Text, event.Erased = Text{}, true
		if got, err := (Record{Leaf: record.Leaf}).Open(); err != nil || !reflect.DeepEqual(got, event) {
			t.Errorf("%s without its text came back as %+v, %v", kind, got, err)
		}
	}
}

func TestAFieldFromANewerVersionIsRefused(t *testing.T) {
	const field15 = "\x78\x01"
	if err := Decode(string(Encode(nil, &SetBan{Banned: true}))+field15, &SetBan{}); err == nil {
		t.Error("the field was dropped in silence")
	}
}
