package cityfile

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/cadastre/eventlog/world"
)

// A draft is a row as either format gives it, before it is checked.
type draft struct {
	line               int
	key, x, y          string // x and y as JSON numbers
	owner, name        string
	data, private, acl string // JSON
	// extra holds the members that other columns add to data, each with a comma before it.
	extra []byte
}

func (d *draft) addData(name, value string) {
	// Cannot fail: the row was checked to be UTF-8.
	d.extra, _ = jsontext.AppendQuote(append(d.extra, ','), name)
	d.extra = append(append(d.extra, ':'), value...)
}

// floatingID matches what 13006 becomes in a program that takes ids for measurements.
var floatingID = regexp.MustCompile(`^\d+([.,]0|[.,]\d+E\+\d+)$`)

// finish turns a draft into a city that the server's rules would accept on a free spot.
func (f *File) finish(d draft) (city City, err error) {
	city.Line = d.line
	if city.Spot, err = f.locate(d); err != nil {
		return city, err
	}
	if city.Owner, err = f.owner(d); err != nil {
		return city, err
	}
	if city.Name, err = f.options.decode("name", d.name); err != nil {
		return city, err
	}
	if city.Name == "" {
		city.Name = city.Spot.String()
	}
	if err := world.CheckCityName(city.Name); err != nil {
		return city, err
	}
	if city.Data, err = parseObject("data", d.data, d.extra); err != nil {
		return city, err
	}
	if city.Private, err = parseObject("private", d.private, nil); err != nil {
		return city, err
	}
	if d.acl != "" {
		if err := world.Unmarshal([]byte(d.acl), &city.ACL); err != nil {
			return city, within("acl", err)
		}
	}
	return city, city.ACL.Check()
}

func (f *File) owner(d draft) (world.PlayerID, error) {
	owner, err := f.options.decode("owner", d.owner)
	if err != nil || owner == "" || owner == f.options.NoOwner || d.owner == f.options.NoOwner {
		return "", err
	}
	if f.oddOwner == "" && strings.ContainsAny(owner, ".,") && floatingID.MatchString(owner) {
		f.oddOwner, f.oddOwnerAt = owner, d.line
	}
	return world.PlayerID(owner), world.PlayerID(owner).Check()
}

// locate finds a row's spot from its key, its position, or both if they agree.
func (f *File) locate(d draft) (world.Spot, error) {
	grid := f.options.Grid
	var at world.Position
	var err error
	switch {
	case d.x != "" || d.y != "":
		if at.X, err = coordinate("x", d.x); err != nil {
			return world.Spot{}, err
		}
		if at.Y, err = coordinate("y", d.y); err != nil {
			return world.Spot{}, err
		}
	case d.key == "":
		return world.Spot{}, errors.New("the row has no position: it needs x and y, or key")
	}
	if d.key != "" {
		spot, err := world.ParseSpot(d.key)
		if err != nil {
			return spot, err
		}
		err = grid.Check(spot.Key())
		if d.x != "" && (err != nil || grid.Position(spot) != at) {
			return spot, fmt.Errorf("the key %s is not the position %d,%d on this world's grid; choose with --ignore key or --ignore x,y", spot, at.X, at.Y)
		}
		if err != nil {
			return spot, err
		}
		at = grid.Position(spot)
	}
	f.lowest = world.Position{X: min(f.lowest.X, at.X), Y: min(f.lowest.Y, at.Y)}
	return grid.SpotAt(world.Position{X: at.X + f.options.Offset.X, Y: at.Y + f.options.Offset.Y})
}

func coordinate(axis, number string) (int, error) {
	if number == "" {
		return 0, fmt.Errorf("%s is empty", axis)
	}
	// Programs that hold every number as a float write 488 as 488.0, or 4.88e+02.
	n, err := strconv.ParseFloat(number, 64)
	if err != nil || n != math.Trunc(n) || strings.Trim(number, "0123456789.eE+-") != "" {
		return 0, fmt.Errorf("%s is %.40q, not a whole number", axis, number)
	}
	if math.Abs(n) > math.MaxInt32 {
		return 0, fmt.Errorf("%s is %.40s, far outside the grid", axis, number)
	}
	return int(n), nil
}

// parseObject checks a city's data or private data, with any extra members joined to it.
func parseObject(what, text string, extra []byte) (object world.JSON, err error) {
	if text != "" {
		if object, err = world.ParseJSON([]byte(text)); err != nil {
			return "", within(what, err)
		}
		if err := object.CheckObject(what); err != nil {
			return "", err
		}
	}
	if len(extra) > 0 {
		members := strings.TrimSuffix(string(object.OrEmpty())[1:], "}") + string(extra)
		if object, err = world.ParseJSON([]byte("{" + strings.TrimPrefix(members, ",") + "}")); err != nil {
			return "", errors.New("data holds a field that also has a column of its own; drop one, or use --ignore")
		}
		if err := object.CheckObject(what); err != nil {
			return "", err
		}
	}
	return object.OrAbsent(), object.CheckSize(what)
}

// within says in which column a fault lies.
func within(column string, err error) error {
	return fmt.Errorf("%s: %s", column, faultAt(0, err).Cause)
}

// decode undoes form encoding, if the file has it.
func (o Options) decode(column, text string) (string, error) {
	if !o.URLDecode {
		return text, nil
	}
	decoded, err := url.QueryUnescape(text)
	if err != nil {
		return "", fmt.Errorf("%s %.80q is not URL-encoded: %w", column, text, err)
	}
	if !utf8.ValidString(decoded) {
		return "", fmt.Errorf("%s %.80q decodes to text that is not UTF-8", column, text)
	}
	return decoded, nil
}

func checkUTF8(text string) error {
	if utf8.ValidString(text) {
		return nil
	}
	return fmt.Errorf(`%.60q is not UTF-8; save the file as UTF-8 (in a spreadsheet, "CSV UTF-8")`, text)
}
