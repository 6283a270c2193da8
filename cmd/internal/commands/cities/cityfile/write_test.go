package cityfile

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"example.com/cadastre/eventlog/world"
)

func awkward(characters string) *rapid.Generator[string] {
	return rapid.StringOfN(rapid.RuneFrom([]rune(characters+"=+-@＝'\",;|\\ \u00A0\uFEFF%0xy{éש😀")), 1, 8, -1)
}

func anyView(t *rapid.T, i int) View {
	text, id := awkward("\t\r\n\x00"), awkward("")
	object := func(label string) world.JSON {
		encoded, _ := json.Marshal(rapid.MapOfN(text, text, 0, 2).Draw(t, label))
		stored, err := world.ParseJSON(bytes.Replace(encoded, []byte(`"}`), []byte(`","n":1.50e400}`), 1))
		if err != nil {
			t.Fatal(err)
		}
		return stored.OrAbsent()
	}
	view := View{Position: world.Position{X: i, Y: rapid.IntRange(0, 1999).Draw(t, "y")}, Version: 7}
	view.Spot, _ = defaultGrid.SpotAt(view.Position)
	view.Name, view.Data, view.Private = text.Draw(t, "name"), object("data"), object("private")
	if rapid.Bool().Draw(t, "owned") {
		view.Owner = world.PlayerID(id.Draw(t, "owner"))
		view.ACL.Write = []world.Principal{"*", world.Principal("player:" + id.Draw(t, "writer"))}
	}
	return view
}

var formats = map[string]func(View, []byte) ([]byte, error){CSVHeader: View.AppendCSV, "": View.AppendJSON}

func wantReadBack(t rapid.TB, header string, appendCity func(View, []byte) ([]byte, error), views ...View) {
	describe := func(c City) string {
		return fmt.Sprintf("%q", []any{c.Spot, c.Owner, c.Name, c.Data, c.Private, c.ACL})
	}
	content := []byte(header)
	for _, view := range views {
		var err error
		if content, err = appendCity(view, content); err != nil {
			t.Fatal(err)
		}
	}
	file, err := Open(bytes.NewReader(content), Options{Grid: defaultGrid})
	if err != nil {
		t.Fatal(err)
	}
	for city, err := range file.Cities() {
		if want := describe(views[0].City); err != nil || describe(city) != want {
			t.Fatalf("got %s, %v\nwant %s", describe(city), err, want)
		}
		views = views[1:]
	}
	if len(views) > 0 {
		t.Fatalf("%d cities were lost", len(views))
	}
}

func TestWhatIsWrittenReadsBackExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var views []View
		for i := range 10 {
			views = append(views, anyView(t, i))
		}
		for header, appendCity := range formats {
			wantReadBack(t, header, appendCity, views...)
		}
	})
}

func TestNoCellIsAFormula(t *testing.T) {
	formula := regexp.MustCompile(`^[" ]*[=+\-@＝]`)
	rapid.Check(t, func(t *rapid.T) {
		line, err := anyView(t, 0).AppendCSV(nil)
		if err != nil {
			t.Fatal(err)
		}
		cells, err := csv.NewReader(bytes.NewReader(line)).Read()
		if err != nil || len(cells) != strings.Count(CSVHeader, ",")+1 {
			t.Fatalf("%q is not one row of CSV: %v", line, err)
		}
		// As a spreadsheet splits it that expects semicolons or tabs.
		cells = append(cells, strings.FieldsFunc(string(line), func(r rune) bool { return strings.ContainsRune(";\t\r\n", r) })...)
		for _, cell := range cells {
			if formula.MatchString(cell) {
				t.Fatalf("%q holds the formula %q", line, cell)
			}
		}
	})
}

// Whatever a file holds, each row is a fault or a city that the server would
// accept and that an export would carry unchanged.
func FuzzRowsGiveSoundCitiesOrFaults(f *testing.F) {
	f.Add("x;y;name;v\n1;2;\"a\"\"\";1,5\n", false)
	f.Add("sep=,\n,key,data\n0,\"Map_0,0_0,0_1,2\",{}\n", false)
	f.Add("Title\r\nX\tY\tOwner\tname\r\n1\t2\t'=a\tK%C3%B6ln+1", true)
	f.Add(`{"position":{"x":1,"y":2},"acl":{"read":["*"]},"v":[]}`, false)
	f.Fuzz(func(t *testing.T, content string, urlDecode bool) {
		file, err := Open(strings.NewReader(content), Options{Grid: defaultGrid, URLDecode: urlDecode})
		if err != nil {
			return
		}
		for city, err := range file.Cities() {
			if err != nil {
				continue
			}
			if err := errors.Join(defaultGrid.Check(city.Spot.Key()), world.CheckCityName(city.Name), city.Data.OrEmpty().CheckObject("data")); err != nil {
				t.Fatalf("accepted %+v: %v", city, err)
			}
			for header, appendCity := range formats {
				wantReadBack(t, header, appendCity, View{City: city, Position: defaultGrid.Position(city.Spot)})
			}
		}
	})
}
