package cityfile

import "strings"

// A spreadsheet runs a cell that starts like a formula, and players choose the
// names. An apostrophe in front keeps such a cell text. Text that only looks
// guarded gets one too, so that unguard undoes guard exactly.
const (
	formulaStarts = "=+-@＝＋－＠"
	// cellBreaks start a new cell in a spreadsheet that expects another separator
	// than the comma, and so overlooks the quotes.
	cellBreaks = ";\t\r\n"
)

func guard(text string) string {
	return atCellStarts(text, func(rest string, isFirst bool) (string, int) {
		if startsFormula(rest, isFirst) {
			return "'", 0
		}
		return "", 0
	})
}

func unguard(text string) string {
	return atCellStarts(text, func(rest string, isFirst bool) (string, int) {
		if strings.HasPrefix(rest, "'") && startsFormula(rest, isFirst) {
			return "", 1
		}
		return "", 0
	})
}

func startsFormula(text string, isFirst bool) bool {
	for _, r := range strings.TrimLeft(text, `'" `) {
		return strings.ContainsRune(formulaStarts, r) || isFirst && (r == '\t' || r == '\r')
	}
	return false
}

// atCellStarts rewrites text wherever a cell might be taken to start. The edit
// returns what to put there, and how many bytes to drop.
func atCellStarts(text string, edit func(rest string, isFirst bool) (insert string, drop int)) string {
	var edited strings.Builder
	for isFirst := true; ; isFirst = false {
		insert, drop := edit(text, isFirst)
		edited.WriteString(insert)
		text = text[drop:]
		end := strings.IndexAny(text, cellBreaks) + 1
		if end == 0 {
			return edited.String() + text
		}
		edited.WriteString(text[:end])
		text = text[end:]
	}
}
