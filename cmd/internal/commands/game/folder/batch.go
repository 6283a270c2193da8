package folder

import (
	"fmt"

	"go.starlark.net/syntax"

	"example.com/cadastre/eventlog/world"
)

// declarations holds the literals that each declaration may have.
var declarations = map[string]struct{ yes, no string }{
	"callable_by": {`"players"`, `"server"`},
	"read_only":   {"True", "False"},
}

// parseBatch returns a script with what it declares of itself.
func parseBatch(file, name, source string) (world.Script, error) {
	if err := world.CheckBatchName(name); err != nil {
		return world.Script{}, fmt.Errorf("%s: %w", file, err)
	}
	tree, err := new(syntax.FileOptions).Parse(file, source, 0)
	if err != nil {
		return world.Script{}, err
	}
	declared := map[string]bool{}
	for _, statement := range tree.Stmts {
		for _, global := range namesBound(statement) {
			literals, declares := declarations[global.Name]
			if !declares {
				continue
			}
			if _, again := declared[global.Name]; again {
				return world.Script{}, fmt.Errorf("%s: %s is set a second time", global.NamePos, global.Name)
			}
			literal := literalAssigned(statement, global)
			if literal != literals.yes && literal != literals.no {
				return world.Script{}, fmt.Errorf("%[1]s: write %[2]s = %[3]s or %[2]s = %[4]s, just so and outside any block, as it is read without running the script",
					global.NamePos, global.Name, literals.yes, literals.no)
			}
			declared[global.Name] = literal == literals.yes
		}
	}
	return world.Script{Name: name, Source: source, ForPlayers: declared["callable_by"], ReadOnly: declared["read_only"]}, nil
}

// literalAssigned returns the spelling of X if the statement is "name = X", and X a string or a name.
func literalAssigned(statement syntax.Stmt, name *syntax.Ident) string {
	if assignment, is := statement.(*syntax.AssignStmt); is && assignment.Op == syntax.EQ && assignment.LHS == name {
		switch value := assignment.RHS.(type) {
		case *syntax.Ident:
			return value.Name
		case *syntax.Literal:
			return fmt.Sprintf("%#v", value.Value)
		}
	}
	return ""
}

// namesBound returns the names that a statement of the top level sets, in any of its blocks.
func namesBound(statement syntax.Stmt) (names []*syntax.Ident) {
	target := func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Ident:
			names = append(names, node)
		case *syntax.IndexExpr, *syntax.DotExpr:
			return false
		}
		return true
	}
	syntax.Walk(statement, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.AssignStmt:
			syntax.Walk(node.LHS, target)
		case *syntax.ForStmt:
			syntax.Walk(node.Vars, target)
		case *syntax.LoadStmt:
			names = append(names, node.To...)
		case *syntax.DefStmt:
			names = append(names, node.Name)
			return false
		}
		return true
	})
	return names
}
