// Package folder reads a game from its files. It runs no script and reaches no node.
package folder

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"example.com/cadastre/cmd/internal/support/textfile"
	"example.com/cadastre/eventlog/world"
)

const (
	settingsPath = "settings.json"
	libraryPath  = "lib"
	scriptSuffix = ".star"
	testSuffix   = "_test.star"
	maxFileBytes = 256 << 10
)

// A Game is what a folder holds. Its paths are those that load takes: relative to the
// folder, with slashes, and with "lib", "_test" and the extension in lower case.
type Game struct {
	Dir      string
	Settings Settings
	Batches  []world.Script
	Modules  map[string]string // source by path
	Tests    map[string]string // source by path

	names map[string]string // of the files on disk, by path
}

// Read reads a folder. An error about a file begins with its name and line.
func Read(dir string) (*Game, error) {
	g := &Game{Dir: dir, Modules: map[string]string{}, Tests: map[string]string{}, names: map[string]string{}}
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is a file; name the folder of the game", dir)
	}
	if err := g.readDir("", ""); err != nil {
		return nil, err
	}
	if g.Settings.Patch == "" && len(g.Batches) == 0 {
		return nil, fmt.Errorf("%s holds no game: it has neither %s nor a batch, NAME%s", dir, settingsPath, scriptSuffix)
	}
	return g, nil
}

// File returns the name by which the user knows the file of a path.
func (g *Game) File(path string) string {
	if name, known := g.names[path]; known {
		return name
	}
	return filepath.Join(g.Dir, filepath.FromSlash(path))
}

// readDir reads the subfolder of the given name, whose files' paths lie under the given one.
func (g *Game) readDir(name, under string) error {
	dir := filepath.Join(g.Dir, name)
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		file, plain := filepath.Join(dir, entry.Name()), path.Join(under, plainName(entry.Name()))
		switch {
		case strings.ContainsAny(entry.Name()[:1], ".#~"): // editors' locks, and macOS's attributes
		case plain == libraryPath && !entry.Type().IsRegular():
			err = g.readDir(entry.Name(), libraryPath)
		case entry.IsDir():
		case isPart(plain):
			err = g.readFile(file, plain)
		case isPart(strings.TrimSuffix(strings.ToLower(plain), ".txt")):
			err = fmt.Errorf("%s: an editor has added .txt to its name; take that off", file)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// plainName puts the parts of a name that have a meaning in lower case.
func plainName(name string) string {
	for _, whole := range []string{settingsPath, libraryPath} {
		if strings.EqualFold(name, whole) {
			return whole
		}
	}
	for _, suffix := range []string{testSuffix, scriptSuffix} {
		if stem := len(name) - len(suffix); stem >= 0 && strings.EqualFold(name[stem:], suffix) {
			return name[:stem] + suffix
		}
	}
	return name
}

func isPart(path string) bool { return path == settingsPath || strings.HasSuffix(path, scriptSuffix) }

func (g *Game) readFile(file, path string) error {
	if twin, taken := g.names[path]; taken {
		return fmt.Errorf("%s and %s are both %s; remove one", twin, file, path)
	}
	g.names[path] = file
	text, err := readText(file)
	switch {
	case err != nil:
	case path == settingsPath:
		g.Settings, err = parseSettings(file, text)
	case strings.HasSuffix(path, testSuffix):
		g.Tests[path] = text
	case strings.HasPrefix(path, libraryPath+"/"):
		g.Modules[path] = text
	default:
		var batch world.Script
		batch, err = parseBatch(file, strings.TrimSuffix(path, scriptSuffix), text)
		g.Batches = append(g.Batches, batch)
	}
	return err
}

// lineEnds makes a script's hash the same on every system. Starlark reads all three
// kinds as "\n", even inside a string, so the meaning stays.
var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func readText(file string) (string, error) {
	if info, err := os.Stat(file); err == nil && !info.Mode().IsRegular() {
		return "", errors.New(file + " is not a plain file")
	}
	raw, err := textfile.Read(file, "a game's file", maxFileBytes)
	if err != nil {
		return "", err
	}
	text := lineEnds.Replace(string(raw))
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return "", fmt.Errorf("%s:%d: this is not UTF-8; save the file in that encoding", file, i+1)
		}
	}
	return text, nil
}
