package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"example.com/cadastre/cmd/internal/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// saved writes a file, and returns its path.
func saved(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func decoded[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %.500s", err, text)
	}
	return value
}

var (
	// invocation matches a use of the program on an indented line, up to a pipe, a redirection or a comment.
	invocation = regexp.MustCompile(`(?m)^[ \t]+(?:.*[ (])?cadastre ((?:` + quoted.String() + `|[^|<>)#\n])*)`)
	quoted     = regexp.MustCompile(`'[^']*'|"[^"]*"`)
)

func TestEveryCommandsHelpHasAnExampleThatParses(t *testing.T) {
	for _, command := range newParser(t.Context()).Model.Leaves(true) {
		own := 0
		for _, example := range invocation.FindAllStringSubmatch(strings.ReplaceAll(command.Detail, "\\\n", ""), -1) {
			parsed, err := kong.Trace(newParser(t.Context()), strings.Fields(quoted.ReplaceAllString(example[1], "word")))
			if err != nil || parsed.Error != nil {
				t.Errorf("the help of %q has the example %q: %v %v", command.Path(), example[1], err, parsed.Error)
			} else if parsed.Selected().Path() == command.Path() {
				own++
			}
		}
		for _, argument := range command.Positional {
			if len(argument.Tag.Envs) > 0 {
				t.Errorf("<%s> of %q has a twin in the environment, which only flags should", argument.Name, command.Path())
			}
		}
		if own == 0 {
			t.Errorf("the help of %q has no example of it", command.Path())
		}
	}
	if help := harness.Run(t, "import", "--help").OK(t); !strings.Contains(help, "cadastre import cities.csv") || !strings.Contains(help, "$CADASTRE_URL_DECODE") {
		t.Errorf("the help lacks its example or a flag's twin:\n%s", help)
	}
}

func TestMistakesSayWhatToDo(t *testing.T) {
	nobody := harness.FreeAddress(t)
	harness.Run(t, "exprt").Fails(t, `did you mean "export"`)
	harness.Run(t, "export", "--url", nobody).Fails(t, "no answer from http://"+nobody, "cadastre serve")
	harness.Run(t, "export", "--url", "ftp://"+nobody).Fails(t, "is not the URL of a node")
	harness.Run(t, "import", "missing.csv", "--url", nobody).Fails(t, "missing.csv: no such file")
	harness.Run(t, "import", t.TempDir(), "--url", nobody).Fails(t, "is a directory")
	harness.Run(t, "import", "-", "--offset", "3", "--url", nobody).Fails(t, "is not two whole numbers")
	harness.Run(t, "bench", "plaec", "--url", nobody).Fails(t, "is not a workload")
	harness.Run(t, "bench", "--connections", "0", "--url", nobody).Fails(t, "--connections must be")
}

func TestVersionNamesTheFormats(t *testing.T) {
	versions := decoded[map[string]any](t, harness.Run(t, "version", "--json").OK(t))
	for _, format := range []string{"event_format", "data_format", "entry_format"} {
		if number, _ := versions[format].(float64); number < 1 {
			t.Errorf("%s is %v", format, versions[format])
		}
	}
}
