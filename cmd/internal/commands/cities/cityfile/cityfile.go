// Package cityfile reads and writes files of cities: tables as spreadsheets and
// game publishers save them, and JSON Lines. It judges each city with the
// server's own checks, and talks to no server.
package cityfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/cadastre/eventlog/world"
)

const (
	// headBytes is how much of a file's start is searched for its form and header.
	headBytes = 256 << 10
	// maxRowBytes is room for the largest city with all of its text escaped.
	maxRowBytes = 2 << 20
)

// A City is one row of a file.
type City struct {
	Line    int // where the row starts, counted from 1
	Spot    world.Spot
	Owner   world.PlayerID
	Name    string
	Data    world.JSON
	Private world.JSON
	ACL     world.ACL
}

// A Fault is what is wrong with one row.
type Fault struct {
	Line  int
	Cause string
}

func (f *Fault) Error() string { return fmt.Sprintf("line %d: %s", f.Line, f.Cause) }

func faultAt(line int, err error) *Fault {
	if rejection := world.AsRejection(err); rejection != nil {
		return &Fault{line, rejection.Detail}
	}
	return &Fault{line, err.Error()}
}

// Options say how to read a file. Only Grid is required.
type Options struct {
	Grid      world.Grid
	Offset    world.Position // added to every position
	Columns   []string       // in place of a table's header
	Ignore    []string       // columns to leave out
	Text      []string       // columns that hold text, whatever it looks like
	Skip      int            // lines to pass over at the top
	Decimal   rune           // '.' or ',', or 0 to go by what each column shows
	URLDecode bool
	NoOwner   string // an owner that stands for none
	// Progress, if set, is told how far into the file each pass has read.
	Progress func(offset int64)
}

// A File is a file of cities whose form is known. It can be read many times,
// and is never held in memory.
type File struct {
	source  io.ReaderAt
	options Options
	table   *table // nil for JSON Lines
	// lowest is the corner of all positions read so far, before the offset.
	lowest     world.Position
	oddOwner   string
	oddOwnerAt int
}

// Open works out the form of a file. For a table with columns of data, that
// takes one pass over it.
func Open(source io.ReaderAt, options Options) (*File, error) {
	f := &File{source: source, options: options}
	head, err := f.text().Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	lines := splitLines(string(head))
	first := firstText(lines[min(options.Skip, len(lines)):])
	if len(options.Columns) == 0 && (first == "" || first[0] == '{') {
		return f, checkJSONLines(f.text(), options.Skip)
	}
	if f.table, err = findTable(lines, options); err != nil {
		return nil, explainForm(head, lines, err)
	}
	return f, f.table.survey(f.text())
}

// Cities yields each city of the file or, in its place, a [*Fault]. Any other
// error is the last thing yielded.
func (f *File) Cities() iter.Seq2[City, error] {
	return func(yield func(City, error) bool) {
		drafts := readJSONLines
		if f.table != nil {
			drafts = f.table.read
		}
		for draft, err := range drafts(f.text(), f.options) {
			var city City
			if err == nil {
				if city, err = f.finish(draft); err != nil {
					err = faultAt(draft.line, err)
				}
			}
			if !yield(city, err) {
				return
			}
		}
	}
}

// Notes returns what the file's owner should know of how it was read. They are
// complete after a whole pass.
func (f *File) Notes() []string {
	var notes []string
	if f.table != nil {
		notes = f.table.notes()
	}
	if f.oddOwner != "" {
		notes = append(notes, fmt.Sprintf("the owner %q on line %d looks like an id that was saved as a fraction; it is taken as it stands", f.oddOwner, f.oddOwnerAt))
	}
	if offset := f.options.Offset; f.lowest.X+offset.X < 0 || f.lowest.Y+offset.Y < 0 {
		notes = append(notes, fmt.Sprintf("positions count from 0; --offset %d,%d moves the lowest ones of this file there", -f.lowest.X, -f.lowest.Y))
	}
	return notes
}

// text starts a pass over the file as UTF-8, which a byte-order mark overrides.
func (f *File) text() *bufio.Reader {
	source := &watchedReader{io.NewSectionReader(f.source, 0, math.MaxInt64), f.options.Progress}
	return bufio.NewReaderSize(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), headBytes)
}

type watchedReader struct {
	section *io.SectionReader
	report  func(offset int64)
}

func (r *watchedReader) Read(buffer []byte) (int, error) {
	if r.report != nil {
		offset, _ := r.section.Seek(0, io.SeekCurrent) // Cannot fail: it only asks.
		r.report(offset)
	}
	return r.section.Read(buffer)
}

// explainForm names what a file is, where that is why it has no header.
func explainForm(head []byte, lines []string, err error) error {
	firstObject := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, `{"`) })
	switch {
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		return errors.New(`this is a workbook or a zip archive; save the sheet as "CSV UTF-8"`)
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return errors.New("this file is compressed; unpack it first, or pipe it in: gunzip -c FILE | cadastre import -")
	case bytes.IndexByte(head, 0) >= 0:
		return errors.New(`this file is not UTF-8 text (it may be UTF-16 with no byte-order mark); save it as "CSV UTF-8"`)
	case bytes.HasPrefix(bytes.TrimSpace(head), []byte("[")):
		return reshape("this looks like one JSON array", ".[]")
	case firstObject > 0:
		return fmt.Errorf("this looks like JSON Lines from line %d on; pass over what is above with --skip %d", firstObject+1, firstObject)
	}
	return err
}
