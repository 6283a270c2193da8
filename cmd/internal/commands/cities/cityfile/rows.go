package cityfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
)

// A rowReader splits a table into rows of cells. It stands in for encoding/csv,
// which drops carriage returns from quoted text, hides whether a space was
// inside the quotes, and reads a whole file into memory after one stray quote.
type rowReader struct {
	text      *bufio.Reader
	separator byte
	line      int // lines read to their end
	cell      []byte
	row       row
}

// A row is valid until the next is read. Space around a cell is dropped unless
// it is inside quotes.
type row struct {
	line   int
	cells  []string
	spaced []spacedCell
}

// A spacedCell is one that lost the space around it, as it stood in the file.
type spacedCell struct {
	index int
	text  string
}

func allBlank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return trim(cell) != "" })
}

// The states of a cell that is being read.
const (
	bare    = iota
	quoted  // between its quotes
	closing // after a quote that is either its last or the first of a pair
	closed
)

// next returns the next row, a [*Fault] in its place, or io.EOF.
func (r *rowReader) next() (row, error) {
	first, state := r.line+1, bare
	r.cell, r.row = r.cell[:0], row{first, r.row.cells[:0], r.row.spaced[:0]}
	var fault error
	for size := 0; size <= maxRowBytes; size++ {
		c, err := r.text.ReadByte()
		switch {
		case errors.Is(err, io.EOF) && state == quoted:
			return row{}, &Fault{first, "a quote opens a cell and is never closed"}
		case errors.Is(err, io.EOF) && size > 0:
			c = '\n'
		case err != nil:
			return row{}, err
		}
		endsLine := c == '\n' || c == '\r' && !r.lineFeedFollows()
		if endsLine {
			r.line++
		}
		switch {
		case state == quoted && c == '"':
			state = closing
		case state == quoted, state == closing && c == '"':
			r.cell, state = append(r.cell, c), quoted
		case endsLine:
			r.endCell(state)
			return r.row, fault
		case c == r.separator:
			r.endCell(state)
			state = bare
		case state == bare && c == '"' && len(bytes.TrimSpace(r.cell)) == 0:
			r.cell, state = r.cell[:0], quoted
		case state == bare:
			r.cell = append(r.cell, c)
		default:
			if state = closed; fault == nil && c != ' ' && c != '\t' && c != '\r' {
				fault = &Fault{first, fmt.Sprintf(`text follows the quote that closes %.40q; inside a quoted cell, write a quote as ""`, r.cell)}
			}
		}
	}
	// Not a Fault, as there is no telling where the next row starts.
	return row{}, fmt.Errorf("line %d: the row goes on for more than %d MiB; look for a quote that is never closed", first, maxRowBytes>>20)
}

func (r *rowReader) lineFeedFollows() bool {
	next, _ := r.text.Peek(1)
	return len(next) == 1 && next[0] == '\n'
}

func (r *rowReader) endCell(state int) {
	cell := string(r.cell)
	if state == bare {
		whole := strings.TrimSuffix(cell, "\r")
		if cell = trim(whole); cell != "" && cell != whole {
			r.row.spaced = append(r.row.spaced, spacedCell{len(r.row.cells), whole})
		}
	}
	r.cell, r.row.cells = r.cell[:0], append(r.row.cells, cell)
}

// skipTo passes over whole lines, whatever quotes they hold, until that many are read.
func (r *rowReader) skipTo(line int) error {
	for r.line < line {
		c, err := r.text.ReadByte()
		if err != nil {
			return err
		}
		if c == '\n' || c == '\r' && !r.lineFeedFollows() {
			r.line++
		}
	}
	return nil
}

// splitRow returns the cells of one line, or none if it is no whole row.
func splitRow(line string, separator byte) []string {
	rows := rowReader{text: bufio.NewReaderSize(strings.NewReader(line), 16), separator: separator}
	row, err := rows.next()
	if err != nil {
		return nil
	}
	return row.cells
}

func splitLines(text string) []string {
	return strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n")
}

// firstText returns the first line that is not blank, trimmed.
func firstText(lines []string) string {
	for _, line := range lines {
		if line = trim(line); line != "" {
			return line
		}
	}
	return ""
}

// trim drops space, and the unseen marks that pasting and joining files leave behind.
func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' || r == '\u200B' })
}
