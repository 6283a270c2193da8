package cityfile

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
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
	width      int
	spacedName example // the first
}

// rows yields the rows that hold something.
func (t *table) rows(text *bufio.Reader) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		rows := rowReader{text: text, separator: t.separator}
		err := rows.skipTo(t.above)
		for err == nil || isFault(err) {
			var next row
			// Files that were joined end to end repeat their header.
			if next, err = rows.next(); err == nil && (allBlank(next.cells) || slices.Equal(next.cells, t.header)) {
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
		if len(r.cells) < named || len(r.cells) > len(t.columns)+maxSpareCells || !allBlank(r.cells[named:]) {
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

func (t *table) notes() (notes []string) {
	if t.title != "" {
		notes = append(notes, fmt.Sprintf("the header is on line %d; what stands above it (%.40q) is passed over", t.above, t.title))
	}
	if len(t.header) > 0 && trim(t.header[0]) == "" && t.columns[0].ignored {
		notes = append(notes, "the first column has no name, and is left out")
	}
	if name := t.spacedName; name.line != 0 {
		notes = append(notes, fmt.Sprintf("names keep the spaces at their ends, first %.40q on line %d", name.text, name.line))
	}
	for _, c := range t.columns {
		if c.padded.line != 0 {
			notes = append(notes, fmt.Sprintf("the column %q is kept as text, since %.40q on line %d would lose its zeros as a number", c.name, c.padded.text, c.padded.line))
		} else if c.hasNumbers && c.firstText.line != 0 {
			notes = append(notes, fmt.Sprintf("the column %q holds numbers but also text, first %.40q on line %d; --text keeps all of a column as text", c.name, c.firstText.text, c.firstText.line))
		}
	}
	return notes
}

func (t *table) read(text *bufio.Reader, options Options) iter.Seq2[draft, error] {
	return func(yield func(draft, error) bool) {
		for r, err := range t.rows(text) {
			d := draft{line: r.line}
			if err == nil {
				t.restoreName(r)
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

// restoreName gives a name back the spaces at its ends: players type them, and
// spreadsheets save them without quotes. Where other cells of the row have some
// too, they are only the file's layout.
func (t *table) restoreName(r row) {
	if len(r.spaced) != 1 {
		return
	}
	i, name := r.spaced[0].index, r.spaced[0].text
	if i < len(t.columns) && t.columns[i].name == "name" && strings.Trim(name, " ") == r.cells[i] {
		r.cells[i], t.spacedName = name, cmp.Or(t.spacedName, example{r.line, name})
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
