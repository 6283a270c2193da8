package drafts

import (
	"sync"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/scripting/scripts"
)

// FileOf returns the name by which errors know a batch's source.
func FileOf(batch string) string { return batch + ".star" }

// ScriptOf returns a version of a batch as a worker takes it.
func ScriptOf(batch world.Script, hash string) scripts.Script {
	script := scripts.Script{Name: FileOf(batch.Name), Hash: hash, Source: batch.Source}
	if batch.Modules == "" {
		return script
	}
	// Most runs find the script compiled, and need no source.
	modules := sync.OnceValue(func() (byPath map[string]string) {
		_ = world.Unmarshal([]byte(batch.Modules), &byPath) // a module that cannot be read is reported as missing
		return byPath
	})
	script.Module = func(path string) (string, bool) {
		source, found := modules()[path]
		return source, found
	}
	return script
}
