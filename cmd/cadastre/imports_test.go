package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "example.com/cadastre/"

// layers are in the order in which imports may run.
var layers = []string{"cmd", "api", "raftnode", "projections", "eventlog", "eventlog/world"}

// barred holds what a package must not depend on, even through others.
var barred = map[string][]string{
	"api/client":              {module},
	"eventlog/proof":          {module + "projections", "github.com/cockroachdb/pebble"},
	"eventlog/world":          {module, "net/http", "github.com/cockroachdb/pebble"},
	"projections":             {"github.com/hashicorp/raft"},
	"raftnode":                {"github.com/labstack/echo"},
	"raftnode/internal/rules": {"github.com/hashicorp/raft", "go.starlark.net"},
}

func layerOf(name string) int {
	for i, layer := range slices.Backward(layers) {
		if strings.HasPrefix(name+"/", module+layer+"/") {
			return i
		}
	}
	return -1
}

func TestImportsRunOneWay(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	checked := 0
	for line := range strings.Lines(string(listing)) {
		name, dependencies := strings.Fields(line)[0], strings.Fields(line)[1:]
		if layerOf(name) < 0 {
			t.Errorf("%s is in none of %v", name, layers)
		}
		bars, hasBars := barred[strings.TrimPrefix(name, module)]
		if hasBars {
			checked++
		}
		for _, dependency := range dependencies {
			upward := strings.HasPrefix(dependency, module) && layerOf(dependency) < layerOf(name)
			if upward || slices.ContainsFunc(bars, func(bar string) bool { return strings.HasPrefix(dependency, bar) }) {
				t.Errorf("%s depends on %s", name, dependency)
			}
		}
	}
	if checked != len(barred) {
		t.Errorf("found %d of the %d packages that have bars", checked, len(barred))
	}
}
