package cityfile

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"example.com/cadastre/eventlog/world"
)

var defaultGrid = world.DefaultSettings().Grid

// transcript reads a file, and returns a line for each city, fault and note.
func transcript(content string, options Options) string {
	options.Grid = defaultGrid
	file, err := Open(strings.NewReader(content), options)
	if err != nil {
		return "refused: " + err.Error()
	}
	var lines []string
	for city, err := range file.Cities() {
		if err != nil {
			lines = append(lines, err.Error())
			continue
		}
		at := defaultGrid.Position(city.Spot)
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%d,%d %q %q %s", at.X, at.Y, city.Owner, city.Name, city.Data)))
	}
	for _, note := range file.Notes() {
		lines = append(lines, "note: "+note)
	}
	return strings.Join(lines, "\n")
}

func TestOneWorldInEveryFormThatPeopleSave(t *testing.T) {
	const plain = "x,y,owner,name,points\n1,2,ada,\"Köln, Süd\",1500\n488,469,,Oak ford,7\n"
	const want = `1,2 "ada" "Köln, Süd" {"points":1500}` + "\n" + `488,469 "" "Oak ford" {"points":7}`
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	if err != nil {
		t.Fatal(err)
	}
	separatedBy := func(separator string) string {
		return strings.ReplaceAll("x|y|owner|name|points\n1|2|ada|Köln, Süd|1500\n488|469||Oak ford|7\n", "|", separator)
	}
	for name, form := range map[string]struct {
		content string
		options Options
	}{
		"plain":                {content: plain},
		"byte-order mark":      {content: "\uFEFF" + plain},
		"UTF-16":               {content: utf16},
		"CRLF":                 {content: strings.ReplaceAll(plain, "\n", "\r\n")},
		"CR":                   {content: strings.ReplaceAll(plain, "\n", "\r")},
		"no last newline":      {content: strings.TrimSpace(plain)},
		"semicolons":           {content: separatedBy(";")},
		"tabs":                 {content: separatedBy("\t")},
		"pipes with spaces":    {content: separatedBy(" | ")},
		"declared separator":   {content: "sep=~\n" + separatedBy("~")},
		"untidy header":        {content: strings.Replace(plain, "x,y,owner,name,points", " X , Y,OWNER,\u00A0Name,Points ", 1)},
		"blank rows":           {content: "\n" + strings.ReplaceAll(plain, "\n", "\n  \n,,,,\n")},
		"title":                {content: "My \"world, 2030\nKey,value\n\n" + plain},
		"separator ends all":   {content: strings.ReplaceAll(plain, "\n", ",\n")},
		"separator ends rows":  {content: strings.NewReplacer("0\n", "0,\n", "7\n", "7,\n").Replace(plain)},
		"separator ends head":  {content: strings.Replace(plain, "\n", ",\n", 1)},
		"joined files":         {content: strings.Replace(plain, "488", "\uFEFFx,y,owner,name,points\n488", 1)},
		"all quoted":           {content: "\"x\",\"y\",\"owner\",\"name\",\"points\"\n\"1\", \"2\",\"ada\",\"Köln, Süd\" ,\"1500\"\n\"488\",\"469\",\"\",\"Oak ford\",\"7\""},
		"row numbers":          {content: ",x,y,owner,name,points\n0,1.0,002,ada,\"Köln, Süd\",1500\n1,4.880000e+02,469.0,,Oak ford,7"},
		"keys":                 {content: "key;owner;name;points\nMap_0,0_0,0_1,2;ada;Köln, Süd;1500\nMap_2,2_4,3_8,9;;Oak ford;7"},
		"negative positions":   {"x,y,owner,name,points\n-199,−198,ada,\"Köln, Süd\",1500\n288,269,,Oak ford,7", Options{Offset: world.Position{X: 200, Y: 200}}},
		"renamed columns":      {"a,b,c,d,e\n" + plain[22:], Options{Skip: 1, Columns: []string{"x", "y", "owner", "name", "points"}}},
		"columns and a header": {plain, Options{Columns: []string{"X", "y", "owner", "name", "points"}}},
		"a publisher's export": {
			"62,K%C3%B6ln%2C+S%C3%BCd,1,2,ada,1500\n63,Oak+ford,488,469,0,7",
			Options{Columns: []string{"id", "name", "x", "y", "owner", "points"}, Ignore: []string{"id"}, URLDecode: true, NoOwner: "0"},
		},
		"flat JSON Lines": {content: "\uFEFF" + `{"X":1,"y":"2","owner":"ada","name":"Köln, Süd","points":1500}` + "\r\n\r\n" + `{"x":488,"y":469,"owner":null,"name":"Oak ford","points":7}`},
		"views": {content: `{"key":"Map_0,0_0,0_1,2","level":"city","version":9,"position":{"x":1,"y":2},"owner":"ada","name":"Köln, Süd","data":{"points":1500}}
			{"position":{"x":488,"y":469},"name":"Oak ford","data":{"points":7},"private":{},"acl":null}`},
	} {
		if got, _, _ := strings.Cut(transcript(form.content, form.options), "\nnote: "); got != want {
			t.Errorf("%s:\n%s", name, got)
		}
	}
}

func TestCellsOfData(t *testing.T) {
	for _, c := range []struct {
		separator, cells, want string
		options                Options
	}{
		{separator: ",", cells: "5|-0.50|1e+21|12345678901234567890123|.5|−3", want: "5 -0.50 1e+21 12345678901234567890123 0.5 -3"},
		{separator: ",", cells: "1.234", want: "1.234"},
		{separator: ",", cells: "1,234|1,234,567.5", want: "1234 1234567.5"},
		{separator: ",", cells: "1.234|1.234,5|2,5", want: "1234 1234.5 2.5"},
		{separator: ";", cells: "1,234|2,5", want: "1.234 2.5"},
		{separator: ";", cells: "1.234|2,5", want: "1234 2.5"},
		{separator: ";", cells: "1.234|2.5", want: "1.234 2.5"},
		{separator: ";", cells: "1 234|1\u202F234,5|1'234", want: "1234 1234.5 1234"},
		{separator: ";", cells: "1.234", want: "1234", options: Options{Decimal: ','}},
		{separator: ";", cells: "1,234|3,4", want: `1234 "3,4"`, options: Options{Decimal: '.'}},
		{separator: ",", cells: "12345|01234", want: `"12345" "01234"`},
		{separator: ",", cells: "12|3,4|true", want: `"12" "3,4" "true"`, options: Options{Text: []string{"V"}}},
		{separator: ",", cells: "TRUE|false|NaN|+49301|0x1F|2030-01-31|1.2.3|-", want: `true false "NaN" "+49301" "0x1F" "2030-01-31" "1.2.3" "-"`},
	} {
		content := strings.ReplaceAll("x|y|v\n", "|", c.separator)
		for i, cell := range strings.Split(c.cells, "|") {
			content += fmt.Sprintf("%d%s0%[2]s\"%s\"\n", i, c.separator, cell)
		}
		var got []string
		for line := range strings.Lines(transcript(content, c.options)) {
			if _, value, ok := strings.Cut(strings.TrimSpace(line), `{"v":`); ok {
				got = append(got, strings.TrimSuffix(value, "}"))
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s among %q: got %s, want %s", c.cells, c.separator, got, c.want)
		}
	}
}

func TestWhatIsSaidOfAFile(t *testing.T) {
	for _, c := range []struct {
		content, want string
		options       Options
	}{
		{content: "x,y\n1,2", want: `1,2 "" "Map_0,0_0,0_1,2"`},
		{content: "key\nMap_0,0_0,0_1,2", want: `1,2 "" "Map_0,0_0,0_1,2"`},
		{content: "x,y,owner,name\n1,2,007,0012", want: `1,2 "007" "0012"`},
		{content: "x\ty\tname\tdata\tmaxTroops\n1\t2\t5\" gun\t{\"a\":1}\t3", want: `"5\" gun" {"a":1,"maxTroops":3}`},
		{content: "x,y,name\r\n1,2,Oak \r\n3, 4, Elm \r\n5,6, \r\n", want: `"Oak "` + "\n" + `3,4 "" "Elm"` + "\n" + `5,6 "" "Map_0,0_0,0_5,6"` + "\nnote: names keep the spaces"},
		{content: "x,y,name\n1,2,'t Zandt", want: `"'t Zandt"`},
		{content: `{"x":1,"y":2,"owner":17,"level":3,"version":"b"}`, want: `"17" "Map_0,0_0,0_1,2" {"level":3,"version":"b"}`},

		{content: "x,y,name\n1,2,\"two\r\nlines\"\n\nfive,2,a", want: `"two\r\nlines"` + "\n" + `line 5: x is "five", not a whole number`},
		{content: "x,y\n1.5,2", want: `line 2: x is "1.5", not a whole number`},
		{content: "x,y\nInf,2", want: `line 2: x is "Inf", not a whole number`},
		{content: "x,y\n1,", want: "line 2: y is empty"},
		{content: "x,y\n2000,0", want: "line 2: position 2000,0 is outside the grid"},
		{content: "x,y\n99999999999999999999,0", want: "far outside the grid"},
		{content: "x,y\n-200,5\n3,-7", want: "--offset 200,7 moves"},
		{content: "key\nMap_2,2", want: "line 2: Map_2,2 "},
		{content: "key\nMap_10,0_0,0_0,0", want: "is outside the grid"},
		{content: "key;x;y\nMap_0,0_0,0_1,2;2;1", want: "is not the position 2,1"},
		{content: "x,y,name\n1,2," + strings.Repeat("é", 129), want: "line 2: name has 129 characters"},
		{content: "x,y,owner\n1,2,a/b", want: "holds a slash"},
		{content: "x,y,owner\n1,2,13006.0", want: `note: the owner "13006.0" on line 2`},
		{content: "x,y,name\n1,2,K\xF6ln", want: `line 2: "K\xf6ln" is not UTF-8`},
		{content: "x,y,name\n1,2,K%F6ln", options: Options{URLDecode: true}, want: "decodes to text that is not UTF-8"},
		{content: "x,y,name\n1,2,100%", options: Options{URLDecode: true}, want: `line 2: name "100%" is not URL-encoded`},
		{content: "x,y,name,v\n1,2,a,\n3,4,Oak, ford,\n5,6,b,", want: "line 3: the row has 5 cells where 4 are expected"},
		{content: "x,y,name,v\n1,2,a", want: "line 2: the row has only 3 of 4 cells"},
		{content: "x,y,\n1,2,a", want: `line 2: cell 3 holds "a", but its column has no name`},
		{content: "x,y,name\n1,2,\"Old\" Town\n3,4,b", want: "line 2: text follows the quote"},
		{content: "x,y,name\n1,2,\"Old\n3,4,b", want: "line 2: a quote opens a cell and is never closed"},
		{content: "x,y,name\n1,2,\"" + strings.Repeat("3,4,b\n", maxRowBytes/5), want: "refused: line 2: the row goes on"},
		{content: "x;y;v\n1;2;1.234", want: `line 2: v: "1.234" is ambiguous`},
		{content: "x,y,v\n1,2,\"1,234\"", want: `line 2: v: "1,234" is ambiguous`},
		{content: "x;y;v\n1;2;1,234\n1;3;2,5\n1;4;2.5", want: `line 2: v: "1,234" is ambiguous`},
		{content: "x,y,v\n1,2,\"3,4\"", want: "may be the number 3.4, or a list"},
		{content: "x,y,v\n1,2,3\n1,3,n/a", want: `holds numbers but also text, first "n/a" on line 3`},
		{content: "x,y,data\n1,2,[1]", want: "data must be a JSON object"},
		{content: "x,y,private\n1,2,{a}", want: "line 2: private: not JSON"},
		{content: "x\ty\tdata\tv\n1\t2\t{\"v\":1}\t2", want: "also has a column of its own"},
		{content: "x,y,v\n1,2," + strings.Repeat("a", world.MaxDataBytes), want: "the limit is 65536"},
		{content: "x\ty\tdata\n1\t2\t" + strings.Repeat(`{"a":`, 33) + "1" + strings.Repeat("}", 33), want: "nested more than 32 deep"},
		{content: "x\ty\tacl\n1\t2\t{\"read\":[\"bo\"]}", want: `"bo" is not an ACL entry`},
		{content: "x\ty\tacl\n1\t2\t{\"look\":[]}", want: `acl: unknown field "look"`},
		{content: "{\"x\":1,\"y\":2}\n{\"x\":1,", want: "line 2: not JSON"},
		{content: `{"name":"a"}`, want: "line 1: the row has no position"},
		{content: `{"x":1,"y":2,"name":["a"]}`, want: "not a string or a number"},
		{content: `{"x":1,"position":{"x":2,"y":2}}`, want: "differ from position"},

		{content: "1,2,Oakford", want: "refused: found no header"},
		{content: "x,y,Name,name\n", want: `refused: two columns are named "name"`},
		{content: "x,y\n", options: Options{Text: []string{"zip"}}, want: `refused: there is no column "zip"`},
		{content: "1,2\n", options: Options{Columns: []string{"x", "z"}}, want: "refused: the columns must include x and y, or key"},
		{content: "x\x00,\x00y\x00\n\x00", want: "UTF-16 with no byte-order mark"},
		{content: "PK\x03\x04\x00", want: "workbook"},
		{content: `[{"x":1,"y":2}]`, want: "one JSON array"},
	} {
		if got := transcript(c.content, c.options); !strings.Contains(got, c.want) {
			t.Errorf("%.80q:\n got %.300s\nwant %s", c.content, got, c.want)
		}
	}
}
