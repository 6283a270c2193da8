package cityfile

import (
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/cadastre/eventlog/world"
)

// CSVHeader is the line above those of [View.AppendCSV].
const CSVHeader = "key,x,y,owner,name,data,private,acl\n"

// A View is a city with what the world adds to it.
type View struct {
	City
	Position world.Position
	Version  world.Seq
}

// AppendJSON appends the city as one line, shaped like its view in the API.
func (v View) AppendJSON(line []byte) ([]byte, error) {
	object, err := json.Marshal(struct {
		Key      world.Spot     `json:"key"`
		Level    string         `json:"level"`
		Version  world.Seq      `json:"version"`
		Position world.Position `json:"position"`
		Owner    world.PlayerID `json:"owner"`
		Name     string         `json:"name"`
		Data     jsontext.Value `json:"data"`
		Private  jsontext.Value `json:"private"`
		ACL      world.ACL      `json:"acl"`
	}{
		v.Spot, world.LevelCity.String(), v.Version, v.Position, v.Owner, v.Name,
		jsontext.Value(v.Data.OrEmpty()), jsontext.Value(v.Private.OrEmpty()), v.ACL,
	})
	return append(append(line, object...), '\n'), err
}

// AppendCSV appends the city as one row, in which no cell is a formula.
func (v View) AppendCSV(line []byte) (_ []byte, err error) {
	var acl []byte
	if v.ACL.Len() > 0 {
		acl, err = json.Marshal(v.ACL)
	}
	for _, cell := range []string{
		v.Spot.String(), strconv.Itoa(v.Position.X), strconv.Itoa(v.Position.Y), string(v.Owner), v.Name,
		string(v.Data.OrAbsent()), string(v.Private.OrAbsent()), string(acl),
	} {
		if cell = guard(cell); cell != trim(cell) || strings.ContainsAny(cell, `",`+cellBreaks) {
			cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
		}
		line = append(append(line, cell...), ',')
	}
	line[len(line)-1] = '\n'
	return line, err
}
