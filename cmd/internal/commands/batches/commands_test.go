package batches

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/text/encoding/unicode"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

const greeter = "# Greets in Español.\ndef run(ctx, args):\n    print(\"greeting\", ctx.player)\n" +
	"    return [ctx.place(\"Map_0,0_0,0_0,0\", \"Añil\", data = args), args[\"n\"] + 1]\n"

func save(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func matches(t *testing.T, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		t.Errorf("%s does not match:\n%s", pattern, text)
	}
}

func TestCommands(t *testing.T) {
	t.Parallel()
	node := harness.Serve(t)
	good := save(t, "greet.star", greeter)

	t.Log("try commits nothing, however the file was saved")
	windows := strings.ReplaceAll(greeter, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	for _, source := range []string{greeter, strings.TrimSpace(greeter), windows, "\uFEFF" + windows, utf16, strings.ReplaceAll(greeter, "    ", "\t")} {
		tried := node.Run("batch", "try", save(t, "greet.star", source), "--player", "ada", "--args", `{"n": 99999999999999999999}`)
		matches(t, strings.Join(strings.Fields(tried.OK(t)), ""),
			`^{"seq":1,"result":\["Map_0,0_0,0_0,0",100000000000000000000\],"events":\[.*"name":"Añil".*"batch_ran"`)
		matches(t, tried.Stderr, `^greeting ada\n$`)
	}
	matches(t, node.Run("batch", "list", "--json").OK(t), `^\[\]\n$`)
	node.Run("batch", "try", good).Fails(t, "Traceback", "greet.star:4:", `key "n" not in dict`, "batch_failed")
	node.Run("batch", "try", good, "--args", "{n: 1}").Fails(t, "--args is not JSON")

	t.Log("put refuses what cannot run, and says why")
	for source, cause := range map[string]string{
		"def run(ctx, args):\n    return golld\n": "greet.star:2:12: undefined: golld",
		"def run(ctx, args)\n":                    "greet.star:2:1: got newline, want ':'",
		"def main(ctx, args):\n    pass\n":        "must define run(ctx, args)",
		"# Espa\xf1ol\n":                          "not UTF-8",
		" \n":                                     "is empty",
		strings.Repeat("#", maxSourceBytes+1):     "256 KiB",
	} {
		node.Run("batch", "put", "greet", save(t, "bad.star", source)).Fails(t, "bad.star", cause)
	}
	node.Run("batch", "put", "greet", "absent.star").Fails(t, "absent.star", "no such file")
	node.Run("batch", "put", "greet", good, "--callable-by", "all").Fails(t, "players")
	node.Run("batch", "put", "greet", good, "--token", harness.Token(t, "--role", "server")).Fails(t, "admin")

	t.Log("put makes a version only of what is new")
	matches(t, node.Run("batch", "put", "greet", good).OK(t), "as of event 2, callable by server")
	matches(t, node.Run("batch", "put", "greet", good).OK(t), "as of event 3,") // which holds only the receipt
	piped := harness.Command(t, "batch", "put", "¿qué tal?", "-", "--callable-by", "players", "--url", node.URL())
	piped.Stdin = strings.NewReader(greeter)
	harness.Finish(t, piped).OK(t)

	hash := fmt.Sprintf("%x", sha256.Sum256([]byte(greeter)))
	matches(t, node.Run("batch", "list").OK(t), `^NAME.*\ngreet +2 +server +`+hash[:12]+` +false\n¿qué tal\? +4 +players +`)
	var listed []client.Batch
	if err := json.Unmarshal([]byte(node.Run("batch", "list", "--json").OK(t)), &listed); err != nil || len(listed) != 2 || listed[0].Hash != hash {
		t.Errorf("listed %+v: %v", listed, err)
	}
}

func TestATimersScriptIsTriedAndThenDeleted(t *testing.T) {
	t.Parallel()
	node := harness.Serve(t)
	admin := harness.Client(t, node)
	node.Run("batch", "put", "ring", save(t, "ring.star", "def run(ctx, args):\n    return ctx.schedule(3600, 'ring', {'bell': 1})\n")).OK(t)
	set, err := admin.CallBatch(t.Context(), client.BatchCall{Name: "ring", Player: "ada"})
	if err != nil {
		t.Fatal(err)
	}
	timer := strings.Trim(string(set.Result), `"`)

	mended := save(t, "ring.star", "load('lib/time.star', 'hours')\ndef run(ctx, args):\n    return [ctx.timer, ctx.player, args['bell'], hours(ctx.now)]\n")
	node.Run("batch", "try", mended).Fails(t, `ring.star:1:6: cannot load "lib/time.star"`)
	if err := os.CopyFS(filepath.Dir(mended), fstest.MapFS{"lib/time.star": {Data: []byte("\uFEFFdef hours(s):\r\n    return s // 3600\r\n")}}); err != nil {
		t.Fatal(err)
	}
	try := func(flags ...string) string {
		return strings.Join(strings.Fields(node.Run(append([]string{"batch", "try", mended}, flags...)...).OK(t)), "")
	}
	matches(t, try("--timer", timer), `"result":\["`+timer+`","ada",1,\d+\].*"timer":"`+timer)
	matches(t, try("--timer", timer, "--player", "bo", "--now", "1970-01-02T00:00:00Z"), `"result":\["`+timer+`","bo",1,24\]`)
	matches(t, try("--timer", "made-up", "--args", `{"bell":2}`, "--now", "2170-01-01T00:00:00Z"), `"result":\["made-up",null,2,1753176\]`)
	matches(t, try("--read-only", "--args", `{"bell":3}`, "--now", "+1h"), `"result":\[null,null,3,\d+\],"events":\[\]`)
	node.Run("batch", "try", mended, "--timer", "made-up").Fails(t, "ring.star:3:", `key "bell" not in dict`)
	node.Run("batch", "try", mended, "--now", "noon").Fails(t, "--now", "+90m")

	node.Run("batch", "delete", "ring").Fails(t, timer)
	node.Run("timers", "cancel", timer).OK(t)
	node.Run("batch", "delete", "ring").OK(t)
	node.Run("batch", "put", "greet", save(t, "greet.star", greeter), "--read-only").OK(t)
	matches(t, node.Run("batch", "list").OK(t), `^NAME.*\ngreet .* true\n$`)
}
