package cityfile

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A column turns its cells into a part of a draft.
type column struct {
	name    string
	isField bool // one of fields, not a part of data
	ignored bool
	isText  bool
	numbers numberStyle

	// What the survey found.
	padded     example // the first cell like 007, which makes the column one of codes
	firstText  example
	hasNumbers bool
}

// An example is a cell that a note points to. The zero one is none.
type example struct {
	line int
	text string
}

func (c *column) observe(line int, cell string) {
	if cell == "" || c.ignored || c.isText || c.isField && c.name != "x" && c.name != "y" {
		return
	}
	switch isNumber := c.numbers.observe(cell); {
	case c.isField:
	case isPadded(cell) && c.padded.line == 0:
		c.padded = example{line, cell}
	case isNumber:
		c.hasNumbers = true
	case c.firstText.line == 0:
		c.firstText = example{line, cell}
	}
}

func (c *column) fill(d *draft, cell string, options Options) (err error) {
	switch c.name {
	case "key":
		d.key = trim(cell)
	case "x":
		d.x, err = c.coordinate(cell)
	case "y":
		d.y, err = c.coordinate(cell)
	case "owner":
		d.owner = unguard(cell)
	case "name":
		d.name = unguard(cell)
	case "data":
		d.data, err = c.object(cell, options)
	case "private":
		d.private, err = c.object(cell, options)
	case "acl":
		d.acl, err = c.object(cell, options)
	default:
		var value string
		value, err = c.value(cell, options)
		d.addData(c.name, value)
	}
	return err
}

func (c *column) coordinate(cell string) (string, error) {
	number, err := c.numbers.read(trim(cell))
	if err != nil {
		return "", within(c.name, err)
	}
	if number == "" {
		return trim(cell), nil // Such as 007, or something for the caller to refuse.
	}
	return number, nil
}

func (c *column) object(cell string, options Options) (string, error) {
	if cell = trim(unguard(cell)); strings.HasPrefix(cell, "{") {
		return cell, nil
	}
	return options.decode(c.name, cell)
}

// value returns a cell of data as JSON.
func (c *column) value(cell string, options Options) (string, error) {
	if !c.isText && c.padded.line == 0 {
		number, err := c.numbers.read(trim(cell))
		if err != nil {
			return "", fmt.Errorf("%s: %w, or keep it as text with --text %q", c.name, err, c.name)
		}
		if number != "" {
			return number, nil
		}
		if strings.EqualFold(cell, "true") || strings.EqualFold(cell, "false") {
			return strings.ToLower(cell), nil
		}
	}
	text, err := options.decode(c.name, cell)
	if err != nil {
		return "", err
	}
	quoted, err := jsontext.AppendQuote(nil, text)
	return string(quoted), err
}
