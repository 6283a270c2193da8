package batches

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/support/connect"
)

type tryCommand struct {
	File     string `arg:"" help:"The script, or - for standard input."`
	Args     string `placeholder:"JSON" help:"The script's args (default: {})."`
	Player   string `placeholder:"ID" help:"The player for whom it runs."`
	Name     string `placeholder:"NAME" help:"The batch that it stands in for (default: the file's name, less its extension)."`
	Timer    string `placeholder:"ID" help:"Run it as the timer with this id. If the world has that timer, its player, args and due time are the defaults."`
	Now      string `placeholder:"TIME" help:"The time that it sees, such as 2030-01-31T12:00:00Z, or +90m from now."`
	ReadOnly bool   `help:"Run it as a read-only batch."`
	JSON     bool   `name:"json" hidden:"" help:"Accepted as by other commands; the outcome is always JSON."`
	connect.Flags
}

func (*tryCommand) Help() string {
	return `The script runs on the live world. Its result and the events that it would cause go to standard output as JSON; what it prints, and a traceback, go to standard error. The command fails if the call would. The script may load the modules in the folder lib beside it.

Examples:

  cadastre batch try found.star --player ada --args '{"at": "Map", "name": "Oakford"}'
  cadastre batch try arrive.star --timer 064a1f0c2b5e80-9f3c51d2 --now +10m`
}

func (c *tryCommand) Run(ctx context.Context) error {
	call, how, err := c.trial()
	if err != nil {
		return err
	}
	cluster, err := c.Client()
	if err != nil {
		return err
	}
	trial, err := cluster.TryBatchWith(ctx, call, how)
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

func (c *tryCommand) trial() (call client.BatchCall, how client.TrialOptions, err error) {
	call = client.BatchCall{Name: cmp.Or(c.Name, strings.TrimSuffix(filepath.Base(c.File), filepath.Ext(c.File)), "script"), Player: c.Player}
	how = client.TrialOptions{ReadOnly: c.ReadOnly, Timer: c.Timer}
	if how.Source, err = readSource(c.File); err != nil {
		return call, how, err
	}
	if c.Args != "" {
		var args json.RawMessage
		if err := json.Unmarshal([]byte(c.Args), &args); err != nil {
			return call, how, fmt.Errorf(`--args is not JSON, such as '{"gold": 10}': %w`, err)
		}
		call.Args = args
	}
	if how.Now, err = parseNow(c.Now); err != nil {
		return call, how, fmt.Errorf("--now is %q; give a time such as 2030-01-31T12:00:00Z, or a delay such as +90m", c.Now)
	}
	if strings.Contains(how.Source, "lib/") { // any other script loads nothing, and may lie beside some other lib
		how.Modules, err = readModules(filepath.Dir(c.File))
	}
	return call, how, err
}

func parseNow(text string) (time.Time, error) {
	switch {
	case text == "":
		return time.Time{}, nil
	case strings.HasPrefix(text, "+"):
		delay, err := time.ParseDuration(text)
		return time.Now().Add(delay), err
	}
	return time.Parse(time.RFC3339, text)
}

// readModules returns those of a game's folder, by the paths that load them.
func readModules(folder string) (map[string]string, error) {
	paths, err := fs.Glob(os.DirFS(folder), "lib/[^.]*.star")
	modules := map[string]string{}
	for _, path := range paths {
		if modules[path], err = readText(filepath.Join(folder, path)); err != nil {
			break
		}
	}
	return modules, err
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
