package machine

import (
	"testing"

	"github.com/hashicorp/raft"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

// FuzzEntry holds that an entry is either refused whole or applied, alike on
// two nodes, as events that can be read back.
func FuzzEntry(f *testing.F) {
	place := &world.Place{Name: "Oakford", Data: `{"walls":2}`}
	for _, command := range []world.Command{
		place, &world.Edit{}, &world.Remove{}, &world.Transfer{}, &world.SetACL{}, &world.Report{}, &world.Configure{}, &world.Erase{},
		&world.RunBatch{}, &world.FoundClan{}, &world.StartEpoch{Nonce: "n"}, &world.Group{Atomic: true, Commands: []world.Command{place, place}},
	} {
		encoded := world.Encode(nil, &world.Request{Actor: world.System, Command: command})
		f.Add(NewEntry(1, 1000, append([]byte{0, 0, 0, byte(len(encoded))}, encoded...)))
	}
	f.Add(NewEntry(1, 0, nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		parsed, err := parseEntry(data)
		if err != nil {
			return
		}
		for _, request := range parsed.requests {
			// An entry that cannot be read would stop every node, at every start.
			written, format, err := AppendRequest(nil, &request)
			if err == nil {
				_, err = parseEntry(NewEntry(format, 0, written))
			}
			if err != nil {
				t.Fatalf("read a request that cannot be written and read again: %v", err)
			}
		}
		logs := append(history(t, 3), &raft.Log{Index: 4, Term: 2, Data: data})
		together, apart := newRig(t), newRig(t)
		together.ApplyBatch(logs)
		for _, log := range logs {
			apart.Apply(log)
		}
		if one, other := together.digest(), apart.digest(); one != other {
			t.Fatalf("the nodes have %s and %s", one, other)
		}
	})
}

func (r *rig) digest() (digest string) {
	must(r.t, r.store.Load().Read(func(view *projections.View) error {
		for record, err := range view.EventLog().Scan(0) {
			must(r.t, err)
			_, err = record.Open()
			must(r.t, err)
		}
		digest = view.Digest()
		return nil
	}))
	return digest
}
