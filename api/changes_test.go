package api

import (
	"fmt"
	"slices"
	"testing"

	"example.com/cadastre/eventlog/world"
)

func TestAnEditOfFormat1IsPrivateByItsText(t *testing.T) {
	const some = `{"a":1}`
	for _, c := range []struct {
		text                     world.Text
		renamed, erased, private bool
	}{
		{text: world.Text{Private: some}, private: true},
		{text: world.Text{Private: world.Null, Data: "{}", Name: "Same"}, private: true},
		{text: world.Text{Private: some, Data: some}},
		{text: world.Text{Private: some, Data: world.Null}},
		{text: world.Text{Private: some, Name: "New"}, renamed: true},
		{text: world.Text{Name: "Same"}},
		{erased: true, private: true},
		{erased: true, renamed: true},
	} {
		if editsPrivateOnly(&world.Event{Change: &world.CityEdited{Renamed: c.renamed}, Text: c.text, Erased: c.erased}) != c.private {
			t.Errorf("%+v does not hold", c)
		}
	}
}

func TestTheFeedLooksOnlyAtTheTopicsOfAnEventAndForgetsThoseThatAreLeft(t *testing.T) {
	t.Parallel()
	f := newFeed(newDirectCaller(t).server.withStore)
	var joined []*watcher
	for i := range 50 {
		for _, of := range []topic{world.PlayerID(fmt.Sprint("p", i)), area{world.Position{X: 40 * i}, world.Size{40, 100}}} {
			w, err := f.join(of)
			if err != nil {
				t.Fatal(err)
			}
			joined = append(joined, w)
		}
	}
	near := slices.Collect(f.topicsNear(world.Subject{City: world.Spot{}.Key(), Player: "p3", Other: "p4"}, world.DefaultSettings().Grid))
	if want := []topic{joined[6].topic, joined[8].topic, joined[1].topic}; !slices.Equal(near, want) || len(f.areas[world.Position{}]) != 1 {
		t.Errorf("the topics are %v, out of %d areas; want %v", near, len(f.areas[world.Position{}]), want)
	}
	for _, w := range joined {
		f.leave(w)
	}
	if len(f.watchers)+len(f.areas) != 0 {
		t.Errorf("%d topics and %d tiles are left", len(f.watchers), len(f.areas))
	}
}
