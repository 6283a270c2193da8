package scripts

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"unicode"

	"go.starlark.net/starlark"
)

// The limits on modules. Those of a script count all that it loads, directly or not.
const (
	MaxSourceBytes       = 256 << 10 // of a script or one module
	MaxScriptModules     = 64
	MaxScriptModuleBytes = 1 << 20

	maxPathBytes = 128
)

// CheckModulePath reports why path cannot be a module's. Each module has one spelling, so it runs once.
func CheckModulePath(path string) error {
	odd := func(r rune) bool { return r == '\\' || r == ':' || unicode.IsControl(r) }
	switch {
	case len(path) > maxPathBytes:
		return fmt.Errorf("a module's path may have %d bytes", maxPathBytes)
	case !strings.HasPrefix(path, "lib/") || !strings.HasSuffix(path, ".star") || !fs.ValidPath(path) || strings.ContainsFunc(path, odd):
		return errors.New(`a module is a .star file under lib/, named from the game's folder, such as "lib/rules.star"`)
	}
	return nil
}

// A linker compiles a file with the modules that it loads. It runs none of them.
type linker struct {
	// source returns that of a module, or errStopped if there is none.
	source  func(path string) (string, error)
	files   []*file  // each comes after those that it loads
	loading []string // the files whose loads are being followed
	modules int
	bytes   int
}

func (l *linker) link(name, source string) error {
	_, program, err := starlark.SourceProgramOptions(dialect, name, source, predeclared.Has)
	if err != nil {
		return err
	}
	l.loading = append(l.loading, name)
	for i := range program.NumLoads() {
		path, position := program.Load(i)
		if slices.ContainsFunc(l.files, func(f *file) bool { return f.name == path }) {
			continue
		}
		module, err := l.fetch(path)
		if err != nil {
			return fmt.Errorf("%s: cannot load %.200q: %w", position, path, err)
		}
		if err := l.link(path, module); err != nil {
			return err
		}
	}
	l.loading = l.loading[:len(l.loading)-1]
	l.files = append(l.files, &file{name: name, program: program})
	return nil
}

func (l *linker) fetch(path string) (string, error) {
	if err := CheckModulePath(path); err != nil {
		return "", err
	}
	if at := slices.Index(l.loading, path); at >= 0 {
		return "", fmt.Errorf("modules may not load each other in a cycle: %s loads %s", strings.Join(l.loading[at:], " loads "), path)
	}
	source, err := l.source(path)
	l.modules, l.bytes = l.modules+1, l.bytes+len(source)
	switch {
	case errors.Is(err, errStopped):
		return "", errors.New("no such module came with the script; a deploy sends the files directly in the folder lib, and letter case counts")
	case l.modules > MaxScriptModules || l.bytes > MaxScriptModuleBytes:
		return "", fmt.Errorf("a script may load %d modules, of %d MiB in all", MaxScriptModules, MaxScriptModuleBytes>>20)
	}
	return source, err
}
