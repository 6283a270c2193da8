package audit

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/bufbuild/protocompile"
	"github.com/transparency-dev/merkle/rfc6962"
	"github.com/transparency-dev/merkle/testonly"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"example.com/cadastre/eventlog/proof"
	"example.com/cadastre/eventlog/world"
)

// This is a second verifier, written from docs/audit.md and docs/event.proto alone.
func TestTheDocsSufficeToVerifyAnExport(t *testing.T) {
	compiler := protocompile.Compiler{Resolver: &protocompile.SourceResolver{ImportPaths: []string{"../../../../docs"}}}
	messages := must(compiler.Compile(t.Context(), "event.proto"))[0].Messages()
	types := map[string]bool{}
	for _, path := range append(must(filepath.Glob("../../tests/compat/testdata/fixtures/*/history.jsonl")), samplePath, rotatedPath) {
		verifyByTheDocs(t, messages, historyAt(path), types)
	}
	equal(t, "the types in the exports", slices.Sorted(maps.Keys(types)), world.EventTypes())
}

func verifyByTheDocs(t *testing.T, messages protoreflect.MessageDescriptors, export history, types map[string]bool) {
	tree := testonly.New(rfc6962.DefaultHasher)
	for _, line := range export[1:] {
		var shown map[string]json.RawMessage
		var sealed struct{ Leaf, Salt []byte }
		equal(t, "reading a line", errors.Join(json.Unmarshal([]byte(line), &shown), json.Unmarshal([]byte(line), &sealed)), nil)
		tree.AppendData(sealed.Leaf)

		leaf := dynamicpb.NewMessage(messages.ByName("Leaf"))
		equal(t, "reading a leaf", proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(sealed.Leaf, leaf), nil)
		// The library writes a oneof last, whatever the numbers.
		var end []byte
		if continues := leaf.Descriptor().Fields().ByName("continues"); leaf.Has(continues) {
			leaf.Clear(continues)
			end = append(protowire.AppendTag(nil, continues.Number(), protowire.VarintType), 1)
		}
		equal(t, "the leaf, encoded again", append(must(proto.MarshalOptions{Deterministic: true}.Marshal(leaf)), end...), sealed.Leaf)
		member := leaf.WhichOneof(leaf.Descriptor().Oneofs().ByName("change"))
		types[string(member.Name())] = true

		fields := fieldsOf(leaf)
		said := fieldsOf(leaf.Get(member).Message())
		maps.Copy(said, map[string]any{"type": member.Name(), "seq": fields["seq"], "time": fields["time"], "actor": fields["actor"], "batch": fields["batch"]})
		for name, value := range said {
			if got, want := plainly(shown[name]), plainly(must(json.Marshal(value))); got != want {
				t.Errorf("%s is %s, and by the leaf %s, in %s", name, got, want, line)
			}
			delete(shown, name)
		}

		text := dynamicpb.NewMessage(messages.ByName("Text"))
		for _, field := range each(text) {
			value := string(shown[string(field.Name())])
			if slices.Contains([]protoreflect.Name{"name", "name_key", "reason"}, field.Name()) && value != "" {
				must(0, json.Unmarshal([]byte(value), &value))
			}
			text.Set(field, protoreflect.ValueOfString(value))
			delete(shown, string(field.Name()))
		}
		hash := sha256.Sum256(must(proto.MarshalOptions{Deterministic: true}.MarshalAppend(sealed.Salt, text)))
		committed := fields["text_hash"].([]byte)
		if shown["erased"] == nil && len(committed)+len(sealed.Salt) > 0 && !bytes.Equal(hash[:], committed) {
			t.Errorf("the text is not what the leaf commits to in %s", line)
		}
		maps.DeleteFunc(shown, func(name string, _ json.RawMessage) bool { return name == "leaf" || name == "salt" || name == "erased" })
		equal(t, "fields that the docs do not explain", slices.Collect(maps.Keys(shown)), nil)
	}
	checkpoint := must(proof.Open(export.heading().Checkpoint, export.heading().Key))
	equal(t, "the root", checkpoint.Root[:], tree.Hash())
}

func each(m protoreflect.Message) (fields []protoreflect.FieldDescriptor) {
	for i := range m.Descriptor().Fields().Len() {
		fields = append(fields, m.Descriptor().Fields().Get(i))
	}
	return fields
}

// fieldsOf shows a message as the table in docs/audit.md says.
func fieldsOf(m protoreflect.Message) map[string]any {
	shown := map[string]any{}
	for _, field := range each(m) {
		name, value := string(field.Name()), m.Get(field)
		switch name {
		case "key":
			p := value.Bytes()
			shown[name] = fmt.Sprintf("Map_%d,%d_%d,%d_%d,%d", p[1], p[0], p[3], p[2], p[5], p[4])
		case "time", "due", "clock", "until", "valid_from":
			if shown[name] = nil; value.Int() != 0 {
				shown[name] = time.UnixMilli(value.Int()).UTC().Format("2006-01-02T15:04:05.000Z")
			}
		case "actor", "holder":
			actor := fieldsOf(value.Message())
			role := field.Message().Enums().Get(0).Values().ByNumber(actor["role"].(protoreflect.EnumNumber))
			shown[name] = fmt.Sprint(role.Name(), ":", actor["name"])
		case "settings", "patch", "modules":
			shown[name] = json.RawMessage(cmp.Or(value.String(), "null"))
		case "acl":
			shown[name] = fieldsOf(value.Message())
		case "read", "write", "manage":
			principals := []string{}
			for i := range value.List().Len() {
				principals = append(principals, value.List().Get(i).String())
			}
			shown[name] = principals
		case "deltas", "share":
			counters := map[string]any{}
			for i := range value.List().Len() {
				counter := fieldsOf(value.List().Get(i).Message())
				counters[counter["stat"].(string)] = counter["value"]
			}
			shown[name] = counters
		case "values": // read with their names
		case "stats":
			values, stat := m.Get(m.Descriptor().Fields().ByName("values")).List(), ""
			for i, rest := 0, value.Bytes(); len(rest) > 0; i++ {
				own, size := protowire.ConsumeString(rest[1:])
				stat, rest = stat[:rest[0]]+own, rest[1+size:]
				shown["deltas"].(map[string]any)[stat] = values.Get(i).Int()
			}
		default:
			shown[name] = value.Interface()
		}
	}
	return shown
}

// plainly spells JSON in one way, and all zero values as nothing.
func plainly(text []byte) string {
	var value any
	if json.Unmarshal(text, &value) != nil || value == nil || value == "" || value == false || value == 0.0 {
		return ""
	}
	return string(must(json.Marshal(value)))
}
