package cityfile

import (
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/width"
)

// A numberStyle is how one column writes numbers. "1,234" is a thousand and more
// in London, and little more than one in Berlin; a column is read only as its
// own cells, or the user, prove.
type numberStyle struct {
	declared    rune // the decimal mark that the user named, if any
	amongCommas bool // commas separate the file's cells
	// Whether a cell was seen that only a decimal point, or only a decimal comma, explains.
	showsPoint, showsComma bool
}

// Each pattern captures the sign, the whole part, the fraction and the exponent.
var (
	withPoint = numberPattern(`\.`, `,`)
	withComma = numberPattern(`,`, `\.`)
)

func numberPattern(decimal, thousands string) *regexp.Regexp {
	const neutral = ` '’\x{A0}\x{2009}\x{202F}`
	whole := `0|[1-9]\d*|[1-9]\d{0,2}(?:[` + thousands + neutral + `]\d{3})+`
	return regexp.MustCompile(`^([-−]?)(` + whole + `)?(?:` + decimal + `(\d+))?([eE][-+]?\d+)?$`)
}

// readings returns a cell as a JSON number under each decimal mark, or "" where it is none.
func readings(cell string) (point, comma string) {
	if isDigits(cell) && !isPadded(cell) {
		return cell, cell // Spares nearly every cell the patterns.
	}
	cell = width.Fold.String(cell)
	return reading(withPoint, cell), reading(withComma, cell)
}

func reading(pattern *regexp.Regexp, cell string) string {
	parts := pattern.FindStringSubmatch(cell)
	if parts == nil || parts[2] == "" && parts[3] == "" {
		return ""
	}
	var number strings.Builder
	if parts[1] != "" {
		number.WriteByte('-')
	}
	if parts[2] == "" {
		number.WriteByte('0')
	}
	for _, r := range parts[2] {
		if '0' <= r && r <= '9' {
			number.WriteRune(r)
		}
	}
	if parts[3] != "" {
		number.WriteString("." + parts[3])
	}
	return number.String() + parts[4]
}

// observe learns from a cell, and reports whether it may be a number.
func (s *numberStyle) observe(cell string) bool {
	point, comma := readings(cell)
	s.showsPoint = s.showsPoint || point != "" && comma == ""
	s.showsComma = s.showsComma || comma != "" && point == "" && !s.mayBeList(cell)
	return point != "" && s.declared != ',' || comma != "" && s.declared != '.'
}

// mayBeList reports whether a cell such as "3,4" could as well be two numbers. It
// could among commas, as programs that write a decimal comma mostly avoid those.
func (s *numberStyle) mayBeList(cell string) bool {
	return s.amongCommas && strings.Contains(cell, ",") && !strings.Contains(cell, ".")
}

// read returns a cell as a JSON number, or "" if it is text.
func (s *numberStyle) read(cell string) (string, error) {
	point, comma := readings(cell)
	switch {
	case point == comma, s.declared == '.':
		return point, nil
	case s.declared == ',':
		return comma, nil
	case comma == "":
		return point, nil
	case point == "" && (s.showsComma || !s.mayBeList(cell)):
		return comma, nil
	case point == "":
		return "", fmt.Errorf("%.40q may be the number %.40s, or a list; say that it is a number with --decimal comma", cell, comma)
	case s.showsComma && !s.showsPoint:
		return comma, nil
	case !s.showsComma && (s.showsPoint || s.amongCommas && !strings.Contains(cell, ",")):
		return point, nil
	}
	return "", fmt.Errorf("%.40q is ambiguous: it is %.40s with --decimal point and %.40s with --decimal comma; give one of those", cell, point, comma)
}

// isPadded reports whether a cell is digits that a number would shorten, as 007 is.
func isPadded(cell string) bool { return len(cell) > 1 && cell[0] == '0' && isDigits(cell) }

func isDigits(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}
