// Package batches holds the commands that manage a game's scripts.
package batches

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"example.com/cadastre/cmd/internal/support/textfile"
)

// maxSourceBytes is the limit of a request's body.
const maxSourceBytes = 256 << 10

// Commands are this package's subcommands.
type Commands struct {
	Batch struct {
		Put    putCommand    `cmd:"" help:"Store a Starlark script as the new version of a batch."`
		List   listCommand   `cmd:"" help:"List the batches."`
		Delete deleteCommand `cmd:"" help:"Remove a batch that no timer needs."`
		Try    tryCommand    `cmd:"" help:"Show what a script would do, and commit nothing."`
	} `cmd:"" help:"Manage batches, the game's own rules on the server."`
}

// readSource reads a script from a file, or from standard input if path is "-".
func readSource(path string) (string, error) {
	source, err := readText(path)
	if err == nil && strings.TrimSpace(source) == "" {
		err = fmt.Errorf("%s is empty; a script defines run(ctx, args)", path)
	}
	return source, err
}

func readText(path string) (string, error) {
	source, err := textfile.Read(path, "a script", maxSourceBytes)
	if err == nil && !utf8.Valid(source) {
		err = fmt.Errorf("%s is not UTF-8; save it in that encoding", path)
	}
	return string(source), err
}

func printJSON(value any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
