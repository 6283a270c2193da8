package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const (
	module = "example.com/cadastre/"
	node   = module + "raftnode/internal/"
	raft   = "github.com/hashicorp/raft"
	pebble = "github.com/cockroachdb/pebble"
	echo   = "github.com/labstack/echo"
)

// layers are in the order in which imports may run.
var layers = []string{"cmd", "api", "raftnode", "projections", "eventlog", "eventlog/world"}

// barred holds what a package, and every package under it, must not depend on, even through others.
var barred = map[string][]string{
	"api/client":     {module},
	"eventlog/proof": {module + "projections", pebble},
	"eventlog/world": {module, "net/http", pebble},

	"projections":                 {raft},
	"projections/internal/rows":   {module + "projections"},
	"projections/internal/render": {module + "projections", pebble},

	"raftnode":                    {echo},
	"raftnode/internal/rules":     {raft, "go.starlark.net"},
	"raftnode/internal/scripting": {raft, node + "machine", node + "transport"},
	"raftnode/internal/machine":   {node + "scripting", node + "consensus"},
	"raftnode/internal/storage":   {node + "consensus", node + "transport"},
	"raftnode/internal/findings":  {raft},
	"raftnode/internal/consensus": {node + "scripting", node + "writes", node + "members", node + "health"},
	"raftnode/internal/writes":    {node + "members", node + "health"},
	"raftnode/internal/members":   {node + "scripting", node + "writes", node + "health"},
	"raftnode/internal/archiver":  {node + "scripting", node + "writes", node + "members", node + "health"},
	"raftnode/internal/health":    {node + "scripting", node + "writes"},

	"cmd/cadastre":          {module + "cmd/internal/tests"},
	"cmd/internal/commands": {module + "cmd/internal/tests"},
	"cmd/internal/support":  {module + "cmd/internal/commands", module + "cmd/internal/tests"},
}

// barredDirectly holds what a package may reach only through another.
var barredDirectly = map[string][]string{
	"api":                      {pebble},
	"projections/internal":     {module + "projections$"},
	"raftnode/internal/writes": {raft},
}

// within reports whether a package is the given one or lies under it. A final $ means that one only.
func within(name, folder string) bool {
	return name+"$" == folder || strings.HasPrefix(name+"/", strings.TrimSuffix(folder, "/")+"/")
}

func layerOf(name string) int {
	for i, layer := range slices.Backward(layers) {
		if within(name, module+layer) {
			return i
		}
	}
	return -1
}

// listPackages returns the given list of each package, such as its Deps.
func listPackages(t *testing.T, field string) map[string][]string {
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .`+field+` " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := map[string][]string{}
	for line := range strings.Lines(string(listing)) {
		packages[strings.Fields(line)[0]] = strings.Fields(line)[1:]
	}
	return packages
}

func checkBars(t *testing.T, packages, bars map[string][]string) {
	for folder, forbidden := range bars {
		found := false
		for name, dependencies := range packages {
			if !within(name, module+folder) {
				continue
			}
			found = true
			for _, dependency := range dependencies {
				if slices.ContainsFunc(forbidden, func(bar string) bool { return within(dependency, bar) }) {
					t.Errorf("%s depends on %s", name, dependency)
				}
			}
		}
		if !found {
			t.Errorf("there is no package in %s, which has bars", folder)
		}
	}
}

func TestImportsRunOneWay(t *testing.T) {
	packages := listPackages(t, "Deps")
	for name, dependencies := range packages {
		if layerOf(name) < 0 {
			t.Errorf("%s is in none of %v", name, layers)
		}
		for _, dependency := range dependencies {
			if within(dependency, module) && layerOf(dependency) < layerOf(name) {
				t.Errorf("%s depends on %s", name, dependency)
			}
		}
	}
	checkBars(t, packages, barred)
	checkBars(t, listPackages(t, "Imports"), barredDirectly)
}
