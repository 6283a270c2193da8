package web

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
)

// The modules of a bundle share one scope. So each import is one line that renames nothing, each
// export is a word before a declaration, and no two modules declare the same name.
var (
	importLine  = regexp.MustCompile(`(?m)^(?:import|export) (?:\{ ([\w, ]+) \}|\*) from "(\.[^"]+)";\n`)
	typesLine   = regexp.MustCompile(`(?m)^(?:/\*\* @import .* \*/|export \{\};)\n`)
	declaration = regexp.MustCompile(`(?m)^export ((?:async )?(?:function\*?|class|const) (\w+))`)
	blankLines  = regexp.MustCompile(`\n{3,}`)
)

// bundle joins a module and all that it imports into one, each module after those that it needs.
// The entry holds only a comment and lines that export from other modules. Only those names stay exported.
func bundle(files fs.FS, entry string) ([]byte, error) {
	b := bundler{files: files, added: map[string]bool{}}
	source, err := b.read(entry)
	if err != nil {
		return nil, err
	}
	for _, line := range importLine.FindAllStringSubmatch(source, -1) {
		b.public = append(b.public, strings.Split(line[1], ", ")...)
	}
	b.write(source)
	if err := b.addImports(entry, source); err != nil {
		return nil, err
	}
	return []byte(blankLines.ReplaceAllString(b.text.String(), "\n\n")), nil
}

type bundler struct {
	files  fs.FS
	public []string
	added  map[string]bool
	text   strings.Builder
}

// read takes a checkout with CRLF as it does any other.
func (b *bundler) read(name string) (string, error) {
	source, err := fs.ReadFile(b.files, name)
	return strings.ReplaceAll(string(source), "\r\n", "\n"), err
}

func (b *bundler) addImports(importer, source string) error {
	for _, line := range importLine.FindAllStringSubmatch(source, -1) {
		name := path.Join(path.Dir(importer), line[2])
		if b.added[name] {
			continue
		}
		b.added[name] = true
		module, err := b.read(name)
		if err == nil {
			err = b.addImports(name, module)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", importer, err)
		}
		b.write("\n// ---- " + path.Base(name) + "\n" + module)
	}
	return nil
}

func (b *bundler) write(source string) {
	source = typesLine.ReplaceAllString(importLine.ReplaceAllString(source, ""), "")
	b.text.WriteString(declaration.ReplaceAllStringFunc(source, func(exported string) string {
		parts := declaration.FindStringSubmatch(exported)
		if slices.Contains(b.public, parts[2]) {
			return exported
		}
		return parts[1]
	}))
}
