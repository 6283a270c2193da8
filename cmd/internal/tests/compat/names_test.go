package compat

import (
	"flag"
	"fmt"
	"go/token"
	"go/types"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/cadastre/cmd/internal/tests/harness"
	"example.com/cadastre/eventlog/world"
)

var update = flag.Bool("update", false, "add new public names to "+namesFile+" and "+importPathsFile)

const (
	namesFile       = "testdata/names.txt"
	importPathsFile = "testdata/import_paths.txt"
)

func TestNoPublicNameDisappearsOrChanges(t *testing.T) {
	t.Parallel()
	node := harness.Serve(t)
	var present []string
	for _, names := range [][]string{
		goNames(publicPackages(t)...), commandNames(t), httpNames(t, node), scriptNames(t, node), metricNames(t, node), javaScriptNames(t, node),
		settingNames(t, node), prefixed("event ", world.EventTypes()),
	} {
		present = append(present, names...)
	}
	holdToList(t, namesFile, present)
}

// The list of names has "pebble.DB" for the type of any package called pebble, such as its next major version.
func TestNoPublicNameChangesAnImportPath(t *testing.T) {
	t.Parallel()
	holdToList(t, importPathsFile, goImportPaths(publicPackages(t)...))
}

func TestOnlyTheListOfImportPathsTellsPackagesOfOneNameApart(t *testing.T) {
	// exporting returns a package with a function Open that returns the type DB of the given path.
	exporting := func(path string) *types.Package {
		db := types.NewTypeName(token.NoPos, types.NewPackage(path, "pebble"), "DB", nil)
		result := types.NewParam(token.NoPos, nil, "", types.NewPointer(types.NewNamed(db, types.NewStruct(nil, nil), nil)))
		pkg := types.NewPackage(module+"store", "store")
		pkg.Scope().Insert(types.NewFunc(token.NoPos, pkg, "Open", types.NewSignatureType(nil, nil, nil, nil, types.NewTuple(result), false)))
		return pkg
	}
	before, after := exporting("example.com/pebble"), exporting("example.com/pebble/v2")
	if gone := without(goNames(before), goNames(after)); len(gone) > 0 {
		t.Errorf("the names differ in %q", gone)
	}
	want := []string{`go store.Open func() (*"example.com/pebble".DB)`}
	if gone := without(goImportPaths(before), goImportPaths(after)); !slices.Equal(gone, want) {
		t.Errorf("the lines that have gone are %q; want %q", gone, want)
	}
}

// holdToList fails unless a file lists exactly the lines that are present. With -update, it adds the new ones.
func holdToList(t *testing.T, file string, present []string) {
	t.Helper()
	var promised []string
	for line := range strings.Lines(readFile(t, file)) {
		promised = append(promised, strings.TrimSpace(line))
	}
	if gone := without(promised, present); len(gone) > 0 {
		t.Errorf("these are promised, and have gone or changed; bring them back (see docs/compatibility.md):\n%s", strings.Join(gone, "\n"))
	}
	if added := without(present, promised); *update {
		all := slices.Compact(slices.Sorted(slices.Values(append(promised, added...))))
		must(t, os.WriteFile(file, []byte(strings.Join(all, "\n")+"\n"), 0o644))
	} else if len(added) > 0 {
		t.Errorf("these are new; to promise them for good, run \"go test ./cmd/internal/tests/compat -run Name -update\":\n%s", strings.Join(added, "\n"))
	}
}

func without(all, others []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(name string) bool { return slices.Contains(others, name) })
}

func prefixed(prefix string, names []string) (lines []string) {
	for _, name := range names {
		lines = append(lines, prefix+name)
	}
	return lines
}

// found returns the first group of each match.
func found(pattern, text string) (groups []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}

// commandNames lists each command with each number of arguments that it takes, its flags and their twins in the environment.
func commandNames(t *testing.T) (names []string) {
	_, list, _ := strings.Cut(harness.Run(t, "--help").OK(t), "Commands:")
	for _, command := range found(`(?m)^  (\S+(?: \S+)?)  `, list) {
		help := harness.Run(t, append(strings.Fields(command), "--help")...).OK(t)
		usage, _, _ := strings.Cut(help, "\n")
		_, flags, _ := strings.Cut(help, "--help ")
		for count := len(found(`( <)`, usage)); count <= len(found(`(<)`, usage)); count++ {
			names = append(names, fmt.Sprint("command ", command, strings.Repeat(" ARG", count)))
		}
		names = append(names, prefixed("flag "+command+" ", found(`(?m)^(?:  | {6}|  -\w, )(--[\w-]+=?)`, flags))...)
		names = append(names, prefixed("variable ", found(`\(\$(CADASTRE_\w+)\)`, flags))...)
	}
	return names
}

// httpNames lists the routes, their parameters, and the members of
// their bodies. The tests of package api hold openapi.json to the server.
func httpNames(t *testing.T, node *harness.Node) (names []string) {
	type object = map[string]any
	child := func(parent any, name string) object {
		members, _ := parent.(object)
		found, _ := members[name].(object)
		return found
	}
	document := decode[object](t, ask(t, node, harness.AdminToken(t), "GET", "/openapi.json", ""))
	var members func(at string, value any)
	members = func(at string, value any) {
		switch value := value.(type) {
		case []any:
			for _, item := range value {
				members(at, item)
			}
		case object:
			for name, member := range child(value, "properties") {
				names = append(names, "member "+at+"."+name)
				members(at+"."+name, member)
			}
			for name, part := range value {
				if name != "properties" && name != "example" {
					members(at, part)
				}
			}
		}
	}
	for name, schema := range child(document["components"], "schemas") {
		members(name, schema)
	}
	for path := range child(document, "paths") {
		for method, operation := range child(document["paths"], path) {
			route, operation := "route "+strings.ToUpper(method)+" "+path, operation.(object)
			names = append(names, route)
			members(fmt.Sprint(operation["operationId"], ".request"), operation["requestBody"])
			members(fmt.Sprint(operation["operationId"], ".answer"), operation["responses"])
			parameters, _ := operation["parameters"].([]any)
			for _, listed := range parameters {
				parameter := listed.(object)
				if ref, shared := parameter["$ref"].(string); shared {
					parameter = child(child(document["components"], "parameters"), strings.TrimPrefix(ref, "#/components/parameters/"))
				}
				if parameter["in"] != "path" {
					names = append(names, fmt.Sprint(route, " ", parameter["in"], " ", parameter["name"]))
				}
			}
		}
	}
	return names
}

func settingNames(t *testing.T, node *harness.Node) (names []string) {
	for name := range decode[map[string]any](t, ask(t, node, harness.AdminToken(t), "GET", "/v1/config", "")) {
		names = append(names, "setting "+name)
	}
	return names
}

// scriptNames lists what a batch finds in ctx.
func scriptNames(t *testing.T, node *harness.Node) []string {
	ask(t, node, harness.AdminToken(t), "PUT", "/v1/batches/names", "def run(ctx, args): return dir(ctx)")
	return prefixed("script ctx.", decode[struct{ Result []string }](t, ask(t, node, harness.AdminToken(t), "POST", "/v1/batches/names", "")).Result)
}

// metricNames follows a call of a batch, before which some metrics are not shown.
func metricNames(t *testing.T, node *harness.Node) []string {
	return prefixed("metric ", found(`# TYPE (cadastre_.*)`, ask(t, node, harness.AdminToken(t), "GET", "/metrics", "")))
}

// javaScriptNames lists the client's exports, and the public methods of the classes that its users hold.
func javaScriptNames(t *testing.T, node *harness.Node) []string {
	source := ask(t, node, harness.AdminToken(t), "GET", "/client.js", "")
	names := found(`(?m)^export (?:async )?\w+ (\w+)`, source)
	for _, class := range append(found(`(?m)^export class (\w+)`, source), "StatsTracker") {
		for _, body := range found(`(?ms)^(?:export )?class `+class+` (.*?)^}`, source) {
			names = append(names, prefixed(class+".", found(`(?m)^  (?:async |static )*\*?((?:[gs]et )?\w+)\(`, body))...)
		}
	}
	return prefixed("javascript ", names)
}
