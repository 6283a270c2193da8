package batches

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/support/connect"
)

type tryCommand struct {
	File   string `arg:"" help:"The script, or - for standard input."`
	Args   string `default:"{}" placeholder:"JSON" help:"The script's args."`
	Player string `placeholder:"ID" help:"The player for whom it runs."`
	Name   string `placeholder:"NAME" help:"The batch that it stands in for (default: the file's name, less its extension)."`
	JSON   bool   `name:"json" hidden:"" help:"Accepted as by other commands; the outcome is always JSON."`
	connect.Flags
}

func (*tryCommand) Help() string {
	return `The script runs on the live world. Its result and the events that it would cause go to standard output as JSON; what it prints, and a traceback, go to standard error. The command fails if the call would.

Example:

  cadastre batch try found.star --player ada --args '{"at": "Map", "name": "Oakford"}'`
}

func (c *tryCommand) Run(ctx context.Context) error {
	source, err := readSource(c.File)
	if err != nil {
		return err
	}
	var args json.RawMessage
	if err := json.Unmarshal([]byte(c.Args), &args); err != nil {
		return fmt.Errorf(`--args is not JSON, such as '{"gold": 10}': %w`, err)
	}
	cluster, err := c.Client()
	if err != nil {
		return err
	}
	name := cmp.Or(c.Name, strings.TrimSuffix(filepath.Base(c.File), filepath.Ext(c.File)), "script")
	trial, err := cluster.TryBatch(ctx, client.BatchCall{Name: name, Args: args, Player: c.Player}, source)
	if err != nil {
		return fmt.Errorf("trying %s: %w", c.File, err)
	}
	fmt.Fprint(os.Stderr, plain(trial.Printed))
	if err := printJSON(trial); err != nil || trial.Rejection == nil {
		return err
	}
	fmt.Fprintln(os.Stderr, plain(trial.Rejection.Traceback))
	return fmt.Errorf("the call would be refused with the code %s", string(trial.Rejection.Code))
}

// plain keeps text that may quote a player from steering the terminal.
func plain(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
