package world

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
)

func TestANumberCannotBeUsedTwice(t *testing.T) {
	for _, c := range []struct {
		name    string
		number  protowire.Number
		command Command
		refused bool
	}{
		{"a free number", 4, &Edit{}, false},
		{"the number of another type", 3, &Edit{}, true},
		{"the number of a field", 2, &Edit{}, true},
		{"a second number for one type", 4, &Place{}, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			defer func() {
				if reason := recover(); (reason != nil) != c.refused {
					t.Errorf("the panic is %v; want one: %t", reason, c.refused)
				}
			}()
			u := newUnion[Command](2)
			u.add(3, &Place{})
			u.add(c.number, c.command)
		})
	}
}

func TestNoTwoEventsHaveOneName(t *testing.T) {
	if names := EventTypes(); len(slices.Compact(slices.Clone(names))) != len(names) {
		t.Errorf("a name is used twice in %v", names)
	}
}

func TestEveryCommandAndEventHasANumber(t *testing.T) {
	for method, numbered := range map[string]map[protowire.Number]reflect.Type{"command": commands.types, "Type": changes.types} {
		var added []string
		for _, kind := range numbered {
			added = append(added, kind.Name())
		}
		slices.Sort(added)
		if declared := typesWithMethod(t, method); !slices.Equal(declared, added) {
			t.Errorf("the types with the method %s are\n%v\nand those with a number are\n%v", method, declared, added)
		}
	}
}

// typesWithMethod returns, in order, the types whose pointers declare a method in this package's source.
func typesWithMethod(t *testing.T, method string) (names []string) {
	paths, err := filepath.Glob("*.go")
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for _, declaration := range file.Decls {
			if f, is := declaration.(*ast.FuncDecl); is && f.Recv != nil && f.Name.Name == method {
				names = append(names, f.Recv.List[0].Type.(*ast.StarExpr).X.(*ast.Ident).Name)
			}
		}
	}
	slices.Sort(names)
	return names
}
