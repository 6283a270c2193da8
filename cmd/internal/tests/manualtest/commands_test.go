package manualtest

import (
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/cadastre/cmd/internal/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// TestPagesDoWhatTheySay types a page's sh blocks into a shell, in a directory that
// holds only the examples. A json or text block right after one is its output, white
// space aside. A js block runs in Node.
func TestPagesDoWhatTheySay(t *testing.T) {
	for _, page := range []string{"README.md", "docs/tutorial.md", "docs/game.md", "docs/audit.md", "docs/records.md"} {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			_, blocks := readPage(t, page)
			r, compared := newReader(t), 0
			for i, b := range blocks {
				switch {
				case b.language == "js":
					r.runJavaScript(b.text)
				case b.language != "sh":
				case strings.HasPrefix(b.text, "cadastre serve"):
					r.serve(b.text)
				default:
					got := r.run(b.text)
					if i+1 < len(blocks) && blocks[i+1].adjoins && slices.Contains([]string{"json", "text"}, blocks[i+1].language) {
						if compared++; squeezed(got) != squeezed(blocks[i+1].text) {
							t.Errorf("%sprints\n%s\nand the page shows\n%s", b.text, got, blocks[i+1].text)
						}
					}
				}
			}
			if compared == 0 {
				t.Error("the page shows no output")
			}
		})
	}
}

func squeezed(text string) string { return strings.Join(strings.Fields(text), "") }

// A reader follows a page, with a free port in place of the default one.
type reader struct {
	t       *testing.T
	dir     string
	address string
	env     []string
}

func newReader(t *testing.T) *reader {
	harness.NeedCurl(t)
	r := &reader{t: t, dir: t.TempDir(), address: harness.FreeAddress(t)}
	examples, _ := fs.Sub(repository, "docs/examples") // the path is valid
	if err := os.CopyFS(filepath.Join(r.dir, "docs/examples"), examples); err != nil {
		t.Fatal(err)
	}
	r.env = append(slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "CADASTRE_") }),
		"PATH="+filepath.Dir(harness.Binary(t))+string(filepath.ListSeparator)+os.Getenv("PATH"), "no_proxy=*",
		"CADASTRE_HTTP="+r.address, "CADASTRE_URL=http://"+r.address, "CADASTRE_RAFT="+harness.FreeAddress(t))
	return r
}

func (r *reader) command(program string, args ...string) *exec.Cmd {
	ports := strings.NewReplacer("localhost:7400", r.address, "127.0.0.1:7400", r.address)
	for i := range args {
		args[i] = ports.Replace(args[i])
	}
	command := exec.Command(program, args...)
	command.Dir, command.Env = r.dir, r.env
	return command
}

// run returns what the commands print. The variables and functions that they set last until the next block.
func (r *reader) run(commands string) string {
	r.t.Helper()
	script := "set -aeo pipefail; touch .variables; . ./.variables\n" + commands + "{ export -p; declare -f; } >.variables"
	return harness.Finish(r.t, r.command("bash", "-c", script)).OK(r.t)
}

// serve leaves a node running, as in a terminal of its own.
func (r *reader) serve(line string) {
	r.t.Helper()
	node, exited := r.command("bash", "-c", "exec "+line), make(chan struct{})
	node.Stderr = r.t.Output()
	if err := node.Start(); err != nil {
		r.t.Fatal(err)
	}
	go func() {
		_ = node.Wait() // its log tells
		close(exited)
	}()
	r.t.Cleanup(func() {
		_ = node.Process.Kill() // fails only if it has exited
		<-exited
	})
	harness.Until(r.t, "the node is ready", func() bool {
		select {
		case <-exited:
			r.t.Fatalf("%q has ended", line)
		default:
		}
		status, _ := r.get("/readyz")
		return status == http.StatusOK
	})
}

func (r *reader) get(path string) (status int, body []byte) {
	response, err := http.Get("http://" + r.address + path)
	if err != nil {
		return 0, nil
	}
	defer response.Body.Close()
	body, _ = io.ReadAll(response.Body) // a part fails where it is used
	return response.StatusCode, body
}

// runJavaScript hands Node a copy of the client, as only a browser imports from a URL.
func (r *reader) runJavaScript(module string) {
	r.t.Helper()
	if _, err := exec.LookPath("node"); err != nil {
		if os.Getenv("CADASTRE_REQUIRE_BROWSER") == "1" {
			r.t.Fatalf("%v, and CADASTRE_REQUIRE_BROWSER=1 forbids passing over a js block", err)
		}
		r.t.Log("passing over a js block:", err)
		return
	}
	_, client := r.get("/client.js")
	if err := os.WriteFile(filepath.Join(r.dir, "client.mjs"), client, 0o600); err != nil {
		r.t.Fatal(err)
	}
	module = strings.Replace(module, "http://127.0.0.1:7400/client.js", "./client.mjs", 1)
	harness.Finish(r.t, r.command("node", "--input-type=module", "--eval", module)).OK(r.t)
}
