package cityfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A table is the form of a file of separated cells.
type table struct {
	separator byte
	above     int      // lines before the first row, with the header
	title     string   // the first of them that is neither blank nor the header
	header    []string // as the file has it, if it has one
	columns   []column
	// width is how many cells each row has. A row with more or fewer has most
	// likely had its cells shifted into the wrong columns.
	width int
}

type column struct {
	name    string
	isField bool // one of fields, not a part of data
	ignored bool
	isText  bool
	numbers numberStyle

	// What the survey found.
	padded     row // the first cell like 007, which makes the column one of codes
	firstText  row
	hasNumbers bool
}

// rows yields the rows that hold something.
func (t *table) rows(text *bufio.Reader) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		rows := rowReader{text: text, separator: t.separator}
		err := rows.skipTo(t.above)
		for err == nil || isFault(err) {
			var next row
			// Files that were joined end to end repeat their header.
			if next, err = rows.next(); err == nil && (next.isBlank() || slices.Equal(next.cells, t.header)) {
				continue
			}
			if errors.Is(err, io.EOF) || !yield(next, err) {
				return
			}
		}
	}
}

func isFault(err error) bool {
	_, is := errors.AsType[*Fault](err)
	return is
}

// survey reads the whole table to learn how each column writes its numbers, which
// no single cell can tell.
func (t *table) survey(text *bufio.Reader) error {
	named := len(t.columns)
	for t.columns[named-1].name == "" && !t.columns[named-1].ignored {
		named--
	}
	widths := map[int]int{len(t.columns): 0}
	for r, err := range t.rows(text) {
		if isFault(err) {
			continue
		} else if err != nil {
			return err
		}
		// A separator may end each row, or the header, or both.
		if len(r.cells) < named || len(r.cells) > len(t.columns)+maxSpareCells || !(row{cells: r.cells[named:]}).isBlank() {
			continue
		}
		widths[len(r.cells)]++
		for i, cell := range r.cells[:named] {
			t.columns[i].observe(r.line, trim(cell))
		}
	}
	t.width = len(t.columns)
	for width := named; width <= len(t.columns)+maxSpareCells; width++ {
		if widths[width] > widths[t.width] {
			t.width = width
		}
	}
	return nil
}

// maxSpareCells is how many empty cells may end each row, past the header's last.
const maxSpareCells = 64

func (c *column) observe(line int, cell string) {
	if cell == "" || c.ignored || c.isText || c.isField && c.name != "x" && c.name != "y" {
		return
	}
	switch isNumber := c.numbers.observe(cell); {
	case c.isField:
	case isPadded(cell) && c.padded.line == 0:
		c.padded = row{line, []string{cell}}
	case isNumber:
		c.hasNumbers = true
	case c.firstText.line == 0:
		c.firstText = row{line, []string{cell}}
	}
}

func (t *table) notes() (notes []string) {
	if t.title != "" {
		notes = append(notes, fmt.Sprintf("the header is on line %d; what stands above it (%.40q) is passed over", t.above, t.title))
	}
	if len(t.header) > 0 && trim(t.header[0]) == "" && t.columns[0].ignored {
		notes = append(notes, "the first column has no name, and is left out")
	}
	for _, c := range t.columns {
		if c.padded.line != 0 {
			notes = append(notes, fmt.Sprintf("the column %q is kept as text, since %.40q on line %d would lose its zeros as a number", c.name, c.padded.cells[0], c.padded.line))
		} else if c.hasNumbers && c.firstText.line != 0 {
			notes = append(notes, fmt.Sprintf("the column %q holds numbers but also text, first %.40q on line %d; --text keeps all of a column as text", c.name, c.firstText.cells[0], c.firstText.line))
		}
	}
	return notes
}

func (t *table) read(text *bufio.Reader, options Options) iter.Seq2[draft, error] {
	return func(yield func(draft, error) bool) {
		for r, err := range t.rows(text) {
			d := draft{line: r.line}
			if err == nil {
				if err = t.fill(&d, r.cells, options); err != nil {
					err = faultAt(r.line, err)
				}
			}
			if !yield(d, err) {
				return
			}
		}
	}
}

func (t *table) fill(d *draft, cells []string, options Options) error {
	if len(cells) > t.width {
		return fmt.Errorf("the row has %d cells where %d are expected; a cell that holds %q needs quotes around it", len(cells), t.width, t.separator)
	}
	if len(cells) < t.width {
		return fmt.Errorf("the row has only %d of %d cells; it starts %.40q", len(cells), t.width, cells[0])
	}
	for i, cell := range cells {
		if cell == "" || i < len(t.columns) && t.columns[i].ignored {
			continue
		}
		if i >= len(t.columns) || t.columns[i].name == "" {
			return fmt.Errorf("cell %d holds %.40q, but its column has no name", i+1, cell)
		}
		if err := checkUTF8(cell); err != nil {
			return err
		}
		if err := t.columns[i].fill(d, cell, options); err != nil {
			return err
		}
	}
	return nil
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
