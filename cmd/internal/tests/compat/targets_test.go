package compat

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// TestProgramTypeChecksOnEveryReleaseTarget finds a call that only Linux has, in
// seconds. Compiling for a target takes minutes, most of them for the dependencies.
func TestProgramTypeChecksOnEveryReleaseTarget(t *testing.T) {
	t.Parallel()
	targets := found(`((?:linux|darwin|windows)_\w+)[,\]]`, readFile(t, "../../../../.goreleaser.yaml"))
	if len(targets) == 0 {
		t.Fatal(".goreleaser.yaml lists no target")
	}
	files, parsed := token.NewFileSet(), map[string]*ast.File{}
	for _, target := range targets {
		system, processor, _ := strings.Cut(target, "_")
		list := exec.Command("go", "list", "-deps", "-f", `{{.ImportPath}}|{{.Dir}}|{{join .GoFiles " "}}`, module+"cmd/cadastre")
		list.Env, list.Stderr = append(os.Environ(), "GOOS="+system, "GOARCH="+processor, "CGO_ENABLED=0"), t.Output()
		output, err := list.Output()
		must(t, err)
		checked := packages{"unsafe": types.Unsafe}
		for line := range strings.Lines(string(output)) { // each package follows those that it imports
			parts := strings.Split(line, "|")
			path, dir, sources := strings.TrimPrefix(parts[0], "vendor/"), parts[1], []*ast.File{}
			if path == "unsafe" {
				continue
			}
			for name := range strings.FieldsSeq(parts[2]) {
				if name = filepath.Join(dir, name); parsed[name] == nil {
					parsed[name], err = parser.ParseFile(files, name, nil, parser.SkipObjectResolution)
					must(t, err)
				}
				sources = append(sources, parsed[name])
			}
			config := types.Config{Importer: checked, Sizes: types.SizesFor("gc", processor), IgnoreFuncBodies: !strings.HasPrefix(path, module)}
			if checked[path], err = config.Check(path, files, sources, nil); err != nil {
				t.Errorf("%s: %v", target, err)
				break
			}
		}
	}
}

type packages map[string]*types.Package

func (p packages) Import(path string) (*types.Package, error) { return p[path], nil }
