package admin

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode"
)

type versionCommand struct {
	JSON bool `name:"json" help:"Print JSON."`
}

func (*versionCommand) Help() string {
	return `A build opens data of its own formats or older ones, and refuses newer.

Example:

  cadastre version --json`
}

type versions struct {
	Version     string `json:"version"`
	Go          string `json:"go"`
	Platform    string `json:"platform"`
	EventFormat int    `json:"event_format"`
	DataFormat  int    `json:"data_format"`
	EntryFormat int    `json:"entry_format"`
}

func (c *versionCommand) Run() error {
	v := versions{
		Version:     "(devel)",
		Go:          runtime.Version(),
		Platform:    runtime.GOOS + "/" + runtime.GOARCH,
		EventFormat: world.EventFormat,
		DataFormat:  raftnode.DataFormat,
		EntryFormat: raftnode.EntryFormat,
	}
	// The Go command stamps the tag or the commit that it builds from.
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		v.Version = build.Main.Version
	}
	if c.JSON {
		return json.NewEncoder(os.Stdout).Encode(v)
	}
	_, err := fmt.Printf("cadastre %s (%s, %s)\nformats: event %d, data directory %d, Raft entry %d\n",
		v.Version, v.Go, v.Platform, v.EventFormat, v.DataFormat, v.EntryFormat)
	return err
}
