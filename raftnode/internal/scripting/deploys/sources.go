package deploys

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/scripting/scripts"
)

// Clean checks the paths and sizes of modules, and returns their sources as they are stored.
func Clean(modules map[string]string) (cleaned map[string]string, err error) {
	cleaned = make(map[string]string, len(modules))
	for _, path := range slices.Sorted(maps.Keys(modules)) {
		if err := scripts.CheckModulePath(path); err != nil {
			return nil, fault(world.Invalid, path, err.Error())
		}
		if cleaned[path], err = cleanSource(path, modules[path]); err != nil {
			return nil, err
		}
	}
	return cleaned, nil
}

// cleanSource drops what editors on Windows add, so that one game has the same versions from any machine.
func cleanSource(file, source string) (string, error) {
	source = strings.ReplaceAll(strings.TrimPrefix(source, "\uFEFF"), "\r\n", "\n")
	switch {
	case len(source) > scripts.MaxSourceBytes:
		return "", fault(world.TooLarge, file, fmt.Sprintf("the file has %d bytes; the limit is %d KiB", len(source), scripts.MaxSourceBytes>>10))
	case !utf8.ValidString(source):
		return "", fault(world.Invalid, file, "the file is not UTF-8; save it in that encoding")
	}
	return source, nil
}
