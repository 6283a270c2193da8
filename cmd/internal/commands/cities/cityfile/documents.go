package cityfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// reshape says how jq turns a file into JSON Lines.
func reshape(form, filter string) error {
	return fmt.Errorf("%s; give one object on each line: jq -c '%s' FILE | cadastre import -", form, filter)
}

// checkJSONLines refuses, by its first object, a file that is JSON of another
// form. One that is only wrong is left to the reader, which names the lines.
func checkJSONLines(text *bufio.Reader, skip int) error {
	for ; skip > 0; skip-- {
		_, _ = text.ReadString('\n') // the reader meets any error again
	}
	start, _ := io.ReadAll(io.LimitReader(text, maxRowBytes))
	start = bytes.TrimSpace(start)
	decoder := jsontext.NewDecoder(bytes.NewReader(start))
	positioned, filter, err := findCities(decoder)
	switch {
	case !positioned && filter != "" && (err == nil || errors.Is(err, io.ErrUnexpectedEOF)):
		return reshape("this looks like one JSON object that holds all the cities", filter)
	case err == nil && bytes.ContainsRune(start[:decoder.InputOffset()], '\n'):
		return reshape("this JSON spreads an object over several lines", ".")
	case err == nil && bytes.HasPrefix(bytes.TrimLeft(start[decoder.InputOffset():], " \t\r"), []byte("{")):
		return reshape("this JSON has no line feed between its objects", ".")
	}
	return nil
}

// findCities reads one object. It reports whether that has a position itself, and returns the
// filter for the first collection within it that holds positions, or else for its first list of objects.
func findCities(decoder *jsontext.Decoder) (positioned bool, filter string, _ error) {
	const deepest = 6
	var anyList string
	firstHolder := map[string]jsontext.Pointer{}
	for {
		token, err := decoder.ReadToken()
		depth := decoder.StackDepth()
		if err != nil || depth == 0 {
			if filter == "" && decoder.PeekKind() != '{' { // with more rows to come, this one only lacks its position
				filter = anyList
			}
			return positioned, filter, err
		}
		kind, length := decoder.StackIndex(depth)
		namesPosition := kind == '{' && length%2 == 1 && token.Kind() == '"' &&
			slices.Contains([]string{"x", "key", "position"}, strings.ToLower(trim(token.String())))
		if positioned = positioned || namesPosition && depth == 1; depth == 1 || depth > deepest || filter != "" {
			continue
		}
		collection, _ := decoder.StackIndex(depth - 1)
		switch {
		case token.Kind() == '{' && collection == '[' && anyList == "":
			anyList = filterFor(decoder)
		case namesPosition:
			// An object is a collection, by id, only if two of its members have positions.
			candidate, holder := filterFor(decoder), decoder.StackPointer().Parent()
			if first, seen := firstHolder[candidate]; collection == '[' || seen && first != holder {
				filter = candidate
			}
			firstHolder[candidate] = holder
		}
	}
}

var plainName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// filterFor returns what yields the object that is being read, and those beside it.
func filterFor(decoder *jsontext.Decoder) string {
	filter, level := "", 0
	for name := range decoder.StackPointer().Tokens() {
		if level++; level >= decoder.StackDepth() {
			break
		}
		switch kind, _ := decoder.StackIndex(level); {
		case kind == '[' || level == decoder.StackDepth()-1:
			filter += "[]"
		case plainName.MatchString(name):
			filter += "." + name
		default: // The filter is shown in a terminal, and pasted between a shell's quotes.
			quoted, _ := jsontext.AppendQuote(nil, name) // the decoder has checked its UTF-8
			filter += "[" + unsafeInShell.ReplaceAllStringFunc(string(quoted), func(c string) string { return fmt.Sprintf(`\u%04x`, []rune(c)[0]) }) + "]"
		}
	}
	return "." + strings.TrimPrefix(filter, ".")
}

var unsafeInShell = regexp.MustCompile(`['\p{Cc}]`)
