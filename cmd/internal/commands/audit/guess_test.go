package audit

import (
	"path/filepath"
	"testing"

	"example.com/cadastre/eventlog/world"
)

// A guess that gives its line again is the record that parsing finds, and most guesses do.
func TestAGuessedRecordIsTheParsedOne(t *testing.T) {
	lines, guessed := 0, 0
	for _, path := range must(filepath.Glob("../../tests/compat/testdata/fixtures/*/history.jsonl")) {
		for _, line := range historyAt(path)[1:] {
			lines++
			record := guessRecord([]byte(line))
			if written, err := new(entry).rewrite(record, nil); err == nil && string(written) == line {
				guessed++
				equal(t, "the record", record, must(world.RecordOfJSON([]byte(line))))
			}
		}
	}
	if guessed*3 < lines*2 || guessed == lines {
		t.Errorf("%d of %d lines were guessed; want most, but not those with the text of a batch", guessed, lines)
	}
}
