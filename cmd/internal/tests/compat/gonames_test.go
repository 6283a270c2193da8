package compat

import (
	"fmt"
	"go/constant"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"reflect"
	"strconv"
	"strings"
	"testing"
)

const module = "example.com/cadastre/"

// publicPackages returns those outside cmd and internal, from the compiler's own account of them.
func publicPackages(t *testing.T) (packages []*types.Package) {
	list := exec.Command("go", "list", "-export", "-f", "{{.ImportPath}} {{.Export}}", module+"api/...", module+"raftnode/...", module+"projections/...", module+"eventlog/...")
	list.Stderr = t.Output()
	output, err := list.Output()
	must(t, err)
	for line := range strings.Lines(string(output)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		if strings.Contains(path, "/internal/") {
			continue
		}
		pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", func(string) (io.ReadCloser, error) { return os.Open(file) }).Import(path)
		must(t, err)
		packages = append(packages, pkg)
	}
	return packages
}

// goNames lists what packages export. It spells each type with the name of its package.
func goNames(packages ...*types.Package) (names []string) {
	for _, pkg := range packages {
		names = append(names, speller{(*types.Package).Name}.exports(pkg)...)
	}
	return names
}

// goImportPaths lists the exports that use a type of another package, and spells that with its import path.
func goImportPaths(packages ...*types.Package) (lines []string) {
	for _, pkg := range packages {
		byPath := speller{func(other *types.Package) string {
			if other == pkg {
				return other.Name()
			}
			return strconv.Quote(other.Path())
		}}
		lines = append(lines, without(byPath.exports(pkg), goNames(pkg))...)
	}
	return lines
}

// A speller describes exports, with one way to write the package of a type.
type speller struct{ qualifier types.Qualifier }

func (s speller) exports(pkg *types.Package) (lines []string) {
	for _, name := range pkg.Scope().Names() {
		if object := pkg.Scope().Lookup(name); object.Exported() {
			for _, fact := range s.describe(object) {
				lines = append(lines, fmt.Sprint("go ", strings.TrimPrefix(pkg.Path(), module), ".", name, fact))
			}
		}
	}
	return lines
}

// describe returns what callers can depend on, each to follow the object's name.
func (s speller) describe(object types.Object) []string {
	switch object := object.(type) {
	case *types.Const:
		// Formats and limits may rise. Names, and numbers that are stored, may not change.
		if named, _ := object.Type().(*types.Named); object.Val().Kind() == constant.String || named != nil && named.Obj().Pkg() == object.Pkg() {
			return []string{fmt.Sprintf(" const %s = %s", s.spell(object.Type()), object.Val().ExactString())}
		}
		return []string{" const " + s.spell(object.Type())}
	case *types.Var:
		return []string{" var " + s.spell(object.Type())}
	case *types.TypeName:
		if object.IsAlias() {
			return []string{" = " + s.spell(types.Unalias(object.Type()))}
		}
		return append(s.describeShape(object.Type()), s.describeMethods(object.Type())...)
	}
	return []string{" " + s.spell(object.Type())}
}

// describeShape gives a struct a line for each field, so that it can grow. An interface cannot.
func (s speller) describeShape(typ types.Type) []string {
	if fields, isStruct := typ.Underlying().(*types.Struct); isStruct {
		return append(s.describeFields(fields), " struct")
	}
	return []string{" type " + s.spell(typ.Underlying())}
}

func (s speller) describeFields(fields *types.Struct) (facts []string) {
	for i := range fields.NumFields() {
		field := fields.Field(i)
		if field.Exported() {
			fact := fmt.Sprintf(".%s field %s", field.Name(), s.spell(field.Type()))
			if field.Embedded() {
				fact += " embedded"
			}
			if member, _, _ := strings.Cut(reflect.StructTag(fields.Tag(i)).Get("json"), ","); member != "" {
				fact += " json:" + member
			}
			facts = append(facts, fact)
		} else if promoted, isStruct := field.Type().Underlying().(*types.Struct); isStruct && field.Embedded() {
			facts = append(facts, s.describeFields(promoted)...)
		}
	}
	return facts
}

// describeMethods leaves out those that an embedded type of another module brings, which change with that module.
func (s speller) describeMethods(typ types.Type) (facts []string) {
	ofValue := types.NewMethodSet(typ)
	for method := range types.NewMethodSet(types.NewPointer(typ)).Methods() {
		if name := method.Obj().Name(); method.Obj().Exported() && strings.HasPrefix(method.Obj().Pkg().Path(), module) {
			receiver := "method"
			if ofValue.Lookup(nil, name) == nil {
				receiver = "*method"
			}
			facts = append(facts, fmt.Sprintf(".%s %s %s", name, receiver, s.spell(method.Type())))
		}
	}
	return facts
}

// spell writes a type without the names of its parameters, which callers cannot depend on.
func (s speller) spell(typ types.Type) string {
	text := types.TypeString(typ, s.qualifier)
	signature, isFunc := typ.(*types.Signature)
	if !isFunc {
		return text
	}
	list := func(tuple *types.Tuple) (items []string) {
		for v := range tuple.Variables() {
			items = append(items, s.spell(v.Type()))
		}
		return items
	}
	params := list(signature.Params())
	if last := len(params) - 1; signature.Variadic() {
		params[last] = "..." + strings.TrimPrefix(params[last], "[]")
	}
	head, _, _ := strings.Cut(text, "(") // with any type parameters
	return strings.TrimSuffix(fmt.Sprintf("%s(%s) (%s)", head, strings.Join(params, ", "), strings.Join(list(signature.Results()), ", ")), " ()")
}
