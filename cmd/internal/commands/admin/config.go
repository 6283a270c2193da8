package admin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/cadastre/cmd/internal/support/connect"
	"example.com/cadastre/cmd/internal/support/textfile"
	"example.com/cadastre/eventlog/world"
)

const maxSettingsBytes = 256 << 10

type configCommands struct {
	Get   configGetCommand   `cmd:"" help:"Print the settings as JSON."`
	Apply configApplyCommand `cmd:"" help:"Change the settings, on all nodes, by a JSON merge patch."`
}

type configGetCommand struct {
	JSON bool `name:"json" hidden:"" help:"Accepted as by other commands; the settings are always JSON."`
	connect.Flags
}

func (*configGetCommand) Help() string {
	return `Example:

  cadastre config get > settings.json`
}

func (c *configGetCommand) Run(ctx context.Context) error {
	cluster, err := c.Client()
	if err != nil {
		return err
	}
	settings, err := cluster.Settings(ctx)
	if err != nil {
		return err
	}
	var indented bytes.Buffer
	if err := json.Indent(&indented, settings.JSON, "", "  "); err != nil {
		return err
	}
	_, err = fmt.Println(&indented)
	return err
}

type configApplyCommand struct {
	File string `arg:"" help:"The patch, or - for standard input."`
	connect.Flags
}

func (*configApplyCommand) Help() string {
	return `A setting that the file leaves out stays as it is. To remove a stat or a derived figure, set it to null.

Examples:

  cadastre config apply settings.json
  echo '{"update_interval": 5}' | cadastre config apply -`
}

func (c *configApplyCommand) Run(ctx context.Context) error {
	patch, err := ReadSettings(c.File)
	if err != nil {
		return err
	}
	cluster, err := c.Client()
	if err != nil {
		return err
	}
	ack, err := cluster.PatchSettings(ctx, json.RawMessage(patch))
	if err != nil {
		return fmt.Errorf("applying %s: %w", c.File, err)
	}
	_, err = fmt.Printf("The settings are in force as of event %d.\n", ack.Seq)
	return err
}

// ReadSettings reads a patch of the settings from a file, or from standard input
// if path is "-". It checks that the patch is a JSON object, not what it sets.
func ReadSettings(path string) (world.JSON, error) {
	text, err := textfile.Read(path, "settings", maxSettingsBytes)
	if err != nil {
		return "", err
	}
	_, err = jsontext.AppendFormat(nil, text)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && len(bytes.TrimSpace(text)) > 0 {
		line := 1 + bytes.Count(text[:min(int(syntax.ByteOffset), len(text))], []byte("\n"))
		return "", fmt.Errorf("%s, line %d: %w; settings are plain JSON in UTF-8, with no comments and no comma after the last item", path, line, syntax.Err)
	}
	patch, err := world.ParseJSON(text)
	if err != nil || patch[0] != '{' {
		return "", fmt.Errorf(`%s must hold one JSON object, such as {"update_interval": 5}`, path)
	}
	return patch, nil
}
