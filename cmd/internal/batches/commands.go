// Package batches holds the commands that manage a game's scripts.
package batches

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxSourceBytes is the limit of a request's body.
const maxSourceBytes = 256 << 10

// Commands are this package's subcommands.
type Commands struct {
	Batch struct {
		Put  putCommand  `cmd:"" help:"Store a Starlark script as the new version of a batch."`
		List listCommand `cmd:"" help:"List the batches."`
		Try  tryCommand  `cmd:"" help:"Show what a script would do, and commit nothing."`
	} `cmd:"" help:"Manage batches, the game's own rules on the server."`
}

// readSource reads a script from a file, or from standard input if path is "-".
func readSource(path string) (_ string, err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return "", err
		}
		defer file.Close()
	}
	// Editors on Windows put a byte order mark first, which Starlark does not take.
	source, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxSourceBytes+1))
	switch {
	case err != nil:
		return "", err
	case len(source) > maxSourceBytes:
		return "", fmt.Errorf("%s is larger than the %d KiB that a script may take", path, maxSourceBytes>>10)
	case len(bytes.TrimSpace(source)) == 0:
		return "", fmt.Errorf("%s is empty; a script defines run(ctx, args)", path)
	case !utf8.Valid(source):
		return "", fmt.Errorf("%s is not UTF-8; save it in that encoding", path)
	}
	return string(source), nil
}

func printJSON(value any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
