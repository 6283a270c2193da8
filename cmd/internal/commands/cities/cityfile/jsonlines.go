package cityfile

import (
	"bufio"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"example.com/cadastre/eventlog/world"
)

// readJSONLines yields a draft for each line, which is shaped like a city's view
// or is flat like a table's row.
func readJSONLines(text *bufio.Reader, options Options) iter.Seq2[draft, error] {
	return func(yield func(draft, error) bool) {
		lines := bufio.NewScanner(text)
		lines.Buffer(nil, maxRowBytes)
		line := 1
		for ; lines.Scan(); line++ {
			object := trim(lines.Text())
			if object == "" || line <= options.Skip {
				continue
			}
			d := draft{line: line}
			err := d.fillFromJSON(object, options)
			if err != nil {
				err = faultAt(line, err)
			}
			if !yield(d, err) {
				return
			}
		}
		if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
			yield(draft{}, fmt.Errorf("line %d is longer than %d MiB; each city takes a line of its own", line, maxRowBytes>>20))
		} else if err != nil {
			yield(draft{}, err)
		}
	}
}

func (d *draft) fillFromJSON(object string, options Options) error {
	if err := checkUTF8(object); err != nil {
		return err
	}
	var members map[string]world.JSON
	if err := world.Unmarshal([]byte(object), &members); err != nil {
		return fmt.Errorf("%s; each line must hold one whole object", faultAt(0, err).Cause)
	}
	if err := flattenView(members); err != nil {
		return err
	}
	for name, value := range members {
		if len(options.Ignore) > 0 && hasName(options.Ignore, name) {
			continue
		}
		field := strings.ToLower(trim(name))
		if _, spelledExactly := members[field]; !slices.Contains(fields, field) || spelledExactly && field != name {
			d.addData(name, string(value))
		} else if err := d.setField(field, value); err != nil {
			return err
		}
	}
	return nil
}

// flattenView turns the members of a city's view into those of a row. A game's
// own "level" or "version", in a line that is no view, stays as data.
func flattenView(members map[string]world.JSON) error {
	position, hasPosition := members["position"]
	if hasPosition = hasPosition && strings.HasPrefix(string(position), "{"); hasPosition {
		var at struct {
			X world.JSON `json:"x"`
			Y world.JSON `json:"y"`
		}
		if err := world.Unmarshal([]byte(position), &at); err != nil {
			return within("position", err)
		}
		if x, y := members["x"], members["y"]; x != "" && x != at.X || y != "" && y != at.Y {
			return errors.New("x and y differ from position")
		}
		members["x"], members["y"] = at.X, at.Y
		delete(members, "position")
	}
	isView := members["level"] == `"city"`
	if isView {
		delete(members, "level")
	}
	if isView || hasPosition && members["key"] != "" {
		delete(members, "version")
	}
	return nil
}

func (d *draft) setField(field string, value world.JSON) error {
	if value == world.Null || value == "" {
		return nil
	}
	if object := map[string]*string{"data": &d.data, "private": &d.private, "acl": &d.acl}[field]; object != nil {
		*object = string(value)
		return nil
	}
	text := map[string]*string{"key": &d.key, "x": &d.x, "y": &d.y, "owner": &d.owner, "name": &d.name}[field]
	if *text != "" {
		return fmt.Errorf("%s is given twice", field)
	}
	if first := value[0]; first == '-' || '0' <= first && first <= '9' {
		*text = string(value)
	} else if world.Unmarshal([]byte(value), text) != nil {
		return fmt.Errorf("%s is %.40s, not a string or a number", field, value)
	}
	return nil
}
