package projections

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/history"
)

// Each history differs from all others in one fact, and has as many events.
func TestTheDigestCoversEveryView(t *testing.T) {
	type step struct {
		change world.Change
		text   world.Text
	}
	plot, town := nthPlot(0, "ada"), world.Text{Name: "town"}
	score := func(player world.PlayerID, value int64, client string) step {
		return step{change: &world.StatsAdded{Player: player, Deltas: world.Counters{{Stat: "score", Value: value}}, Client: client}}
	}
	seen := map[string]int{}
	for i, last := range []step{
		{change: &world.BatchRan{}},
		{&world.CityPlaced{Plot: plot}, town},
		{&world.CityPlaced{Plot: nthPlot(1, "ada")}, town},
		{&world.CityPlaced{Plot: nthPlot(0, "bo")}, town},
		{&world.CityPlaced{Plot: plot, ACL: world.ACL{Read: []world.Principal{"*"}}}, town},
		{&world.CityPlaced{Plot: plot, ACL: world.ACL{Write: []world.Principal{"*"}}}, town},
		{&world.CityPlaced{Plot: plot}, world.Text{Name: "city"}},
		{&world.CityPlaced{Plot: plot}, world.Text{Name: "town", Data: `{"a":1}`}},
		{&world.CityPlaced{Plot: plot}, world.Text{Name: "town", Private: `{"a":1}`}},
		{change: &world.RecordPut{OwnedRecord: nthNote(0, "")}},
		{change: &world.RecordPut{OwnedRecord: nthNote(1, "")}},
		{change: &world.RecordPut{OwnedRecord: nthNote(0, "ada")}},
		{change: &world.RecordPut{OwnedRecord: nthNote(0, ""), ACL: world.ACL{Read: []world.Principal{"*"}}}},
		{&world.RecordPut{OwnedRecord: nthNote(0, "")}, world.Text{Data: `{"a":1}`}},
		{change: &world.BatchStored{Script: world.Script{Name: "b", Source: "1", ReadOnly: true}}},
		{change: &world.BatchStored{Script: world.Script{Name: "b", Source: "1", Modules: `{"lib/a.star":""}`}}},
		score("", 1, ""), score("", 2, ""), score("ada", 1, ""), score("bo", 1, ""), score("ada", 1, "tab"),
		{change: &world.BuddyAdded{Trust: world.Trust{Player: "ada", Buddy: "bo"}}},
		{change: &world.BuddyAdded{Trust: world.Trust{Player: "ada", Buddy: "cy"}}},
		{change: &world.ClanFounded{Membership: world.Membership{Clan: "oak", Player: "ada"}}},
		{change: &world.ClanInvited{Membership: world.Membership{Clan: "oak", Player: "ada"}}},
		{change: &world.PlayerBanned{Standing: world.Standing{Person: world.Person{Player: "ada"}}}},
		{change: &world.BatchStored{Script: world.Script{Name: "b", Source: "1"}}},
		{change: &world.BatchStored{Script: world.Script{Name: "b", Source: "2"}}},
		{change: &world.TimerSet{Timer: world.Timer{ID: "t"}}},
		{&world.TimerSet{Timer: world.Timer{ID: "t"}}, world.Text{Args: "1"}},
		{change: &world.ConfigChanged{Settings: `{"guests":false}`}},
		{change: &world.EpochStarted{Identity: world.Identity{ID: "w", Epoch: "f"}}},
	} {
		state := NewState()
		state.Fold(&world.Event{Seq: 1, Change: &world.WorldCreated{Identity: world.Identity{ID: "w"}, Settings: world.DefaultSettings().JSON()}})
		state.Fold(&world.Event{Seq: 2, Change: last.change, Text: last.text})
		digest := state.Digest()
		if other, taken := seen[digest]; taken || state.Err() != nil {
			t.Errorf("the histories %d and %d have one digest, or: %v", other, i, state.Err())
		}
		seen[digest] = i
	}
}

// emptyEvents returns an event of each kind by its type. It finds them by opening
// leaves with each field number in turn, so that a new kind needs no line here.
func emptyEvents() map[string]*world.Event {
	events := map[string]*world.Event{}
	// A city's event does not open without a spot.
	for _, change := range [][]byte{nil, world.Encode(nil, &world.CityRemoved{})} {
		for field := protowire.Number(1); field < 1000; field++ {
			leaf := protowire.AppendBytes(protowire.AppendTag(nil, field, protowire.BytesType), change)
			if event, err := (world.Record{Leaf: string(leaf)}).Open(); err == nil && event.Change != nil {
				events[event.Change.Type()] = &event
			}
		}
	}
	return events
}

// An unknownChange is a kind of event that no view has a case for.
type unknownChange struct{ world.NothingChanged }

func TestEveryKindOfEventIsFoldedByAView(t *testing.T) {
	created := func() *State {
		state := NewState()
		state.Fold(&world.Event{Seq: 1, Change: &world.WorldCreated{Settings: world.DefaultSettings().JSON()}})
		return state
	}
	events := emptyEvents()
	for _, kind := range world.EventTypes() {
		if event := events[kind]; event == nil {
			t.Errorf("this test cannot make the event %s", kind)
		} else if !created().foldViews(event) {
			t.Errorf("no view folds the event %s", kind)
		}
	}
	state := created()
	state.Fold(&world.Event{Seq: 2, Change: &unknownChange{}})
	if state.Err() == nil {
		t.Error("an event that no view folds was accepted")
	}
}

// declaredKeys returns the constants of a package whose names end in Prefix or Key.
func declaredKeys(t *testing.T, dir string) map[string]string {
	keys := map[string]string{}
	paths, _ := filepath.Glob(filepath.Join(dir, "*.go"))
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			spec, isValue := node.(*ast.ValueSpec)
			for i := 0; isValue && i < len(spec.Values); i++ {
				name := spec.Names[i].Name
				literal, isLiteral := spec.Values[i].(*ast.BasicLit)
				if isLiteral && (strings.HasSuffix(name, "Prefix") || strings.HasSuffix(name, "Key")) {
					keys[path+": "+name], _ = strconv.Unquote(literal.Value)
				}
			}
		}
	}
	if len(keys) == 0 {
		t.Fatalf("found no keys in %s", dir)
	}
	return keys
}

func TestNoTwoKindsOfRowHaveOnePrefix(t *testing.T) {
	all := map[string]string{"the node's rows": "N"}
	for dir, inRange := range map[string]func(key string) bool{
		".": func(key string) bool {
			return key == layoutKey || key == resumePointKey || viewsFrom <= key && key < viewsTo
		},
		"internal/history": func(key string) bool { return history.KeysFrom <= key && key < history.KeysTo },
		"internal/erasure": func(key string) bool { return history.KeysFrom <= key && key < history.KeysTo },
		"../eventlog":      func(key string) bool { return key < viewsFrom && !strings.HasPrefix(key, history.KeysFrom) },
	} {
		for name, key := range declaredKeys(t, dir) {
			all[name] = key
			if !inRange(key) {
				t.Errorf("%s is %q, so a rebuild would drop or keep its rows wrongly", name, key)
			}
		}
	}
	for name, key := range all {
		for otherName, other := range all {
			if name != otherName && strings.HasPrefix(key, other) {
				t.Errorf("%s is %q, which lies under %s", name, key, otherName)
			}
		}
	}
}
