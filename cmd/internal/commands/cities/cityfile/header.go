package cityfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// maxTitleLines is how far down a header may stand.
const maxTitleLines = 100

// fields are the columns that are not data.
var fields = []string{"key", "x", "y", "owner", "name", "data", "private", "acl"}

// findTable works out a table's separator, its columns and where its rows start.
func findTable(lines []string, options Options) (*table, error) {
	start := min(options.Skip, len(lines))
	// The tab is first because it wins a tie: a lone column of keys is full of commas.
	separators := []byte("\t,;|")
	if declared, ok := declaredSeparator(lines[start:]); ok {
		separators, start = []byte{declared}, start+1
	}
	lines = lines[start:min(start+maxTitleLines, len(lines))]

	t, found := findHeader(lines, separators)
	names := make([]string, len(t.header))
	for i, cell := range t.header {
		names[i] = columnName(cell)
	}
	if len(options.Columns) > 0 {
		if !found || len(t.header) < len(options.Columns) {
			t = table{separator: likeliestSeparator(lines, separators, len(options.Columns))}
		}
		names = options.Columns
	} else if !found {
		return nil, fmt.Errorf("found no header with the columns x and y, or key; the file starts %.80q. If it has no header, name its columns with --columns", firstText(lines))
	}
	t.above += max(start, options.Skip)
	return &t, t.nameColumns(names, options)
}

// declaredSeparator reads the line "sep=;", by which a file tells Excel its separator.
func declaredSeparator(lines []string) (byte, bool) {
	if len(lines) == 0 {
		return 0, false
	}
	rest, ok := strings.CutPrefix(strings.ToLower(strings.TrimPrefix(lines[0], `"`)), "sep=")
	if !ok || rest == "" || rest[0] >= utf8.RuneSelf {
		return 0, false
	}
	return rest[0], true
}

// findHeader finds the first line that names a position. As "key" may also stand
// in a title, it is only a last resort unless a key follows it.
func findHeader(lines []string, separators []byte) (best table, found bool) {
	for i, line := range lines {
		for _, separator := range separators {
			cells := splitRow(line, separator)
			candidate := table{separator: separator, header: cells, above: i + 1, title: firstText(lines[:i])}
			hasKey := hasName(cells, "key")
			if hasName(cells, "x") && hasName(cells, "y") || hasKey && strings.Contains(firstText(lines[i+1:]), "Map_") {
				return candidate, true
			}
			if hasKey && !found {
				best, found = candidate, true
			}
		}
	}
	return best, found
}

// likeliestSeparator picks the one that gives the most lines the expected number
// of cells or, failing that, splits the most lines at all.
func likeliestSeparator(lines []string, separators []byte, columns int) byte {
	score := func(separator byte) (score int) {
		for _, line := range lines {
			if cells := splitRow(line, separator); len(cells) == columns {
				score += maxTitleLines
			} else if len(cells) > 1 {
				score++
			}
		}
		return score
	}
	return slices.MaxFunc(separators, func(a, b byte) int { return score(a) - score(b) })
}

func (t *table) nameColumns(names []string, options Options) error {
	var kept []string
	for i, name := range names {
		if err := checkUTF8(name); err != nil {
			return fmt.Errorf("the column %w", err)
		}
		column := column{name: trim(name), isText: hasName(options.Text, name), ignored: hasName(options.Ignore, name)}
		if field := strings.ToLower(column.name); slices.Contains(fields, field) {
			column.name, column.isField = field, true
		}
		// A first column with no name numbers the rows, as pandas and R write them.
		column.ignored = column.ignored || column.name == "" && (i == 0 || len(options.Columns) > 0)
		if column.name != "" && !column.ignored {
			if slices.Contains(kept, column.name) {
				return fmt.Errorf("two columns are named %q; rename one, or name them all with --columns", column.name)
			}
			kept = append(kept, column.name)
		}
		column.numbers = numberStyle{declared: options.Decimal, amongCommas: t.separator == ','}
		t.columns = append(t.columns, column)
	}
	for _, name := range slices.Concat(options.Text, options.Ignore) {
		if !hasName(names, name) {
			return fmt.Errorf("there is no column %q for --text or --ignore; the columns are %.200q", name, names)
		}
	}
	if !hasName(kept, "key") && (!hasName(kept, "x") || !hasName(kept, "y")) {
		return errors.New("the columns must include x and y, or key")
	}
	return nil
}

// columnName tidies a cell of the header. "Points" and "POINTS" become "points",
// but "maxTroops" was surely meant as it stands.
func columnName(cell string) string {
	name := strings.Join(strings.Fields(width.Fold.String(trim(cell))), " ")
	if first, _ := utf8.DecodeRuneInString(name); unicode.IsLower(first) || !utf8.ValidString(name) {
		return name
	}
	return strings.ToLower(name)
}

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(columnName(other), columnName(name)) })
}
