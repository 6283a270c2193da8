package harness

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// An Alteration changes one source file for one build, and leaves the tree as it is.
type Alteration struct {
	File string // from the root of the module
	// Old must be in the file exactly once. Without it, New is the whole of a new file.
	Old, New string
	// Import is a package that New needs, and that the file lacks.
	Import string
}

// BuildAltered builds the program with some of its sources changed, for [Node.Program].
// It fails if a text to replace has moved, so that no test runs unaltered by mistake.
func BuildAltered(alterations ...Alteration) (program string, err error) {
	if buildDir == "" {
		return "", errNoMain
	}
	sources, err := alter(moduleRoot(), alterations)
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(buildDir, "altered-")
	if err != nil {
		return "", err
	}
	replace := map[string]string{}
	for path, source := range sources {
		replace[path] = filepath.Join(dir, fmt.Sprint(len(replace), ".go"))
		if err := os.WriteFile(replace[path], []byte(source), 0o600); err != nil {
			return "", err
		}
	}
	overlay, _ := json.Marshal(map[string]any{"Replace": replace}) // strings cannot fail
	if err := os.WriteFile(filepath.Join(dir, "overlay.json"), overlay, 0o600); err != nil {
		return "", err
	}
	return buildInto(dir, "-overlay", filepath.Join(dir, "overlay.json"))
}

// alter returns the new text of each file, by its path.
func alter(root string, alterations []Alteration) (map[string]string, error) {
	sources := map[string]string{}
	for _, a := range alterations {
		path := filepath.Join(root, a.File)
		if a.Old == "" {
			sources[path] = a.New
			continue
		}
		source, known := sources[path]
		if !known {
			text, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			source = string(text)
		}
		if count := strings.Count(source, a.Old); count != 1 {
			return nil, fmt.Errorf("a test alters %q, which %s has %d times and not once: make the test follow the code", a.Old, a.File, count)
		}
		source = strings.Replace(source, a.Old, a.New, 1)
		if line := fmt.Sprintf("\nimport %q", a.Import); a.Import != "" && !strings.Contains(source, line) {
			source = strings.Replace(source, "\nimport ", line+"\nimport ", 1)
		}
		sources[path] = source
	}
	return sources, nil
}
