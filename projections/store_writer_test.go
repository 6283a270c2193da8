package projections

import (
	"fmt"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/vfs"

	"example.com/cadastre/eventlog/world"
)

// describeKey names a view's row as a reader of the maps knows it.
func describeKey(key string) string {
	switch key[:1] {
	case cityPrefix:
		return "the city"
	case mapPrefix:
		return [...]string{"the world", "the region", "the country", "the country"}[key[1]]
	case playerPrefix:
		return "the owner"
	}
	return fmt.Sprintf("%q", key)
}

func TestAChangeWritesOnlyTheViewsThatShowIt(t *testing.T) {
	store, err := Open("/state", Options{FS: vfs.NewMem()})
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	writer := store.Writer()
	written := func(change world.Change, text world.Text) (views []string, rows int) {
		event := world.Event{Seq: store.Seq() + 1, Change: change, Text: text}
		if err := writer.Replay(event.Seal([32]byte{})); err != nil {
			t.Fatal(err)
		}
		if err := writer.Commit(nil); err != nil {
			t.Fatal(err)
		}
		for _, key := range writer.keys {
			if key != headKey { // Every commit writes that.
				views = append(views, describeKey(key))
			}
		}
		return slices.Compact(slices.Sorted(slices.Values(views))), len(views)
	}
	written(&world.WorldCreated{Settings: world.DefaultSettings().JSON()}, world.Text{})
	for x := range uint8(19) {
		written(&world.CityPlaced{Plot: world.Plot{Spot: world.Spot{2: {X: x + 1}}, Owner: "ada"}}, world.Text{Name: "Neighbour"})
	}

	// A country is two rows, its count and the city's label, however many cities it has.
	const maps = "the city the country the region the world"
	owned := world.Plot{Owner: "ada"}
	for _, step := range []struct {
		change world.Change
		text   world.Text
		views  string
		rows   int
	}{
		{&world.CityPlaced{}, world.Text{Name: "Ruin"}, maps, 5},
		{&world.CityEdited{}, world.Text{Data: `{"walls":2}`}, "the city", 1},
		{&world.ACLChanged{}, world.Text{}, "the city", 1},
		{&world.CityEdited{Renamed: true}, world.Text{Name: "Fort"}, "the city the country", 3},
		{&world.CityRemoved{}, world.Text{}, maps, 5},
		{&world.CityPlaced{Plot: owned}, world.Text{Name: "Oakford"}, "the city the country the owner the region the world", 7},
		{&world.CityEdited{Plot: owned}, world.Text{Data: `{"walls":2}`}, "the city", 1},
	} {
		if views, rows := written(step.change, step.text); fmt.Sprint(views) != "["+step.views+"]" || rows != step.rows {
			t.Errorf("%s wrote %d rows, of %v; want %d, of %s", step.change.Type(), rows, views, step.rows, step.views)
		}
	}
}
