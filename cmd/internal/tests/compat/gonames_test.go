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
	"strings"
	"testing"
)

const module = "example.com/cadastre/"

// goNames lists what the packages outside cmd and internal export, from the compiler's own account of them.
func goNames(t *testing.T) (names []string) {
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
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				for _, fact := range describe(object) {
					names = append(names, fmt.Sprint("go ", strings.TrimPrefix(path, module), ".", name, fact))
				}
			}
		}
	}
	return names
}

// describe returns what callers can depend on, each to follow the object's name.
func describe(object types.Object) []string {
	switch object := object.(type) {
	case *types.Const:
		// Formats and limits may rise. Names, and numbers that are stored, may not change.
		if named, _ := object.Type().(*types.Named); object.Val().Kind() == constant.String || named != nil && named.Obj().Pkg() == object.Pkg() {
			return []string{fmt.Sprintf(" const %s = %s", spell(object.Type()), object.Val().ExactString())}
		}
		return []string{" const " + spell(object.Type())}
	case *types.Var:
		return []string{" var " + spell(object.Type())}
	case *types.TypeName:
		if object.IsAlias() {
			return []string{" = " + spell(types.Unalias(object.Type()))}
		}
		return append(describeShape(object.Type()), describeMethods(object.Type())...)
	}
	return []string{" " + spell(object.Type())}
}

// describeShape gives a struct a line for each field, so that it can grow. An interface cannot.
func describeShape(typ types.Type) []string {
	if fields, isStruct := typ.Underlying().(*types.Struct); isStruct {
		return append(describeFields(fields), " struct")
	}
	return []string{" type " + spell(typ.Underlying())}
}

func describeFields(fields *types.Struct) (facts []string) {
	for i := range fields.NumFields() {
		field := fields.Field(i)
		if field.Exported() {
			fact := fmt.Sprintf(".%s field %s", field.Name(), spell(field.Type()))
			if field.Embedded() {
				fact += " embedded"
			}
			if member, _, _ := strings.Cut(reflect.StructTag(fields.Tag(i)).Get("json"), ","); member != "" {
				fact += " json:" + member
			}
			facts = append(facts, fact)
		} else if promoted, isStruct := field.Type().Underlying().(*types.Struct); isStruct && field.Embedded() {
			facts = append(facts, describeFields(promoted)...)
		}
	}
	return facts
}

// describeMethods leaves out those that an embedded type of another module brings, which change with that module.
func describeMethods(typ types.Type) (facts []string) {
	ofValue := types.NewMethodSet(typ)
	for method := range types.NewMethodSet(types.NewPointer(typ)).Methods() {
		if name := method.Obj().Name(); method.Obj().Exported() && strings.HasPrefix(method.Obj().Pkg().Path(), module) {
			receiver := "method"
			if ofValue.Lookup(nil, name) == nil {
				receiver = "*method"
			}
			facts = append(facts, fmt.Sprintf(".%s %s %s", name, receiver, spell(method.Type())))
		}
	}
	return facts
}

// spell writes a type without the names of its parameters, which callers cannot depend on.
func spell(typ types.Type) string {
	text := types.TypeString(typ, (*types.Package).Name)
	signature, isFunc := typ.(*types.Signature)
	if !isFunc {
		return text
	}
	list := func(tuple *types.Tuple) (items []string) {
		for v := range tuple.Variables() {
			items = append(items, spell(v.Type()))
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
