package cityfile

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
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

func TestWhatIsWrittenReadsBackExactly(t *testing.T) {
	for header, appendCity := range map[string]func(View, []byte) ([]byte, error){CSVHeader: View.AppendCSV, "": View.AppendJSON} {
		rapid.Check(t, func(t *rapid.T) {
			content, want := []byte(header), []string{}
			for i := range 10 {
				view := anyView(t, i)
				var err error
				if content, err = appendCity(view, content); err != nil {
					t.Fatal(err)
				}
				want = append(want, fmt.Sprintf("%q", []any{view.Spot, view.Owner, view.Name, view.Data, view.Private, view.ACL}))
			}
			file, err := Open(bytes.NewReader(content), Options{Grid: defaultGrid})
			if err != nil {
				t.Fatal(err)
			}
			for city, err := range file.Cities() {
				if got := fmt.Sprintf("%q", []any{city.Spot, city.Owner, city.Name, city.Data, city.Private, city.ACL}); err != nil || got != want[0] {
					t.Fatalf("got %s, %v\nwant %s", got, err, want[0])
				}
				want = want[1:]
			}
			if len(want) > 0 {
				t.Fatalf("%d cities were lost", len(want))
			}
		})
	}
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

func FuzzAnyFileGivesCitiesOrErrors(f *testing.F) {
	f.Add("x;y;name;v\n1;2;\"a\"\"\";1,5\n")
	f.Add("sep=,\n,key,data\n0,\"Map_0,0_0,0_1,2\",{}\n")
	f.Add(`{"position":{"x":1,"y":2},"acl":{"read":["*"]},"v":[]}`)
	f.Fuzz(func(t *testing.T, content string) {
		file, err := Open(strings.NewReader(content), Options{Grid: defaultGrid})
		if err != nil {
			return
		}
		for city, err := range file.Cities() {
			if err == nil && (defaultGrid.Check(city.Spot.Key()) != nil || world.CheckCityName(city.Name) != nil || !json.Valid([]byte(city.Data.OrEmpty()))) {
				t.Errorf("accepted %+v", city)
			}
		}
	})
}
