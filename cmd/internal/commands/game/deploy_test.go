package game

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

var small = files{
	"settings.json":  "{\n  \"player_writes\": []\n}\n",
	"lib/rules.star": "# Español\nPRICE = 1\n",
	"price.star":     "load(\"lib/rules.star\", \"PRICE\")\ncallable_by = \"players\"\nread_only = True\ndef run(ctx, args):\n    return PRICE\n",
	"found.star":     "def run(ctx, args):\n    ctx.place(\"Map\", \"Oakford\")\n",
}

func TestDeploy(t *testing.T) {
	t.Parallel()
	node := harness.Serve(t)
	ada := table{t, node.Client()}.seat("ada")
	deploy := func(changes files) harness.Outcome {
		return node.Run("game", "deploy", save(t, save(t, t.TempDir(), small), changes))
	}
	matches(t, deploy(nil).OK(t), `^Deployed as of event 4.\n  Changed: the settings\n  Stored: found, price\n$`)
	ada.plays("price", nil, "1")
	ada.plays("found", nil, "forbidden")
	if _, err := node.Client().CallBatch(t.Context(), client.BatchCall{Name: "found"}); err != nil {
		t.Fatal(err)
	}

	t.Log("the same game from Windows is no change")
	windows := files{}
	for name, text := range small {
		name = strings.Replace(name, ".star", ".STAR", 1)
		windows[name], _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
	}
	matches(t, node.Run("game", "deploy", save(t, t.TempDir(), windows)).OK(t), `^Nothing changed`)

	t.Log("a fault names its place, and the sound files beside it change nothing")
	for _, c := range []struct{ file, text, want string }{
		{"found.star", "def run(ctx, args):\n    return golld\n", "/found.star:2:12: undefined: golld"},
		{"found.star", "", "/found.star:1:1: the script must define run"},
		{"New.STAR", "\nload(\"lib/rule.star\", \"x\")", "/New.STAR:2:6: cannot load"},
		{"lib/other.star", "\nX = 1 // 0\n", "/lib/other.star:2:7: floored division by zero"},
		{"settings.json", "{\"guests\": false,\n \"stats\": {\n  \"gold\": {\"privat\": true}}}", `/settings.json:3:12: unknown field "stats.gold.privat"`},
		{"settings.json", "{\"guests\": false,\n \"grid\": {\"cities\": [5, 5]}}", "/settings.json:2:2: the grid is fixed"},
	} {
		deploy(files{"lib/rules.star": "PRICE = 2\n", c.file: c.text}).Fails(t, c.want)
	}
	matches(t, deploy(nil).OK(t), `^Nothing changed`)
	node.Run("game", "deploy", save(t, t.TempDir(), small), "--token", harness.Token(t, "--role", "server")).Fails(t, "admin")
	node.Run("game", "deploy", "absent").Fails(t, "absent", "no such file")

	t.Log("a module's change stores the batches that load it")
	matches(t, deploy(files{"lib/rules.star": "PRICE = 2\n"}).OK(t), `\.\n  Stored: price\n  Unchanged: 1 batch\n$`)
	ada.plays("price", nil, "2")
	matches(t, node.Run("game", "deploy", save(t, t.TempDir(), files{"found.star": small["found.star"]})).OK(t), `not in the folder: price `)
}

func TestWatchOutlastsFaultsAndTheNode(t *testing.T) {
	t.Parallel()
	node, dir := harness.Serve(t), save(t, t.TempDir(), small)
	ada := table{t, node.Client()}.seat("ada")
	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	watch := harness.Command(t, "game", "deploy", dir, "--watch", "--url", node.URL())
	watch.Stdout, watch.Stderr = output, output
	if err := watch.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = watch.Process.Kill() }() // fails only if it has exited
	read := 0
	await := func(phrase string) {
		t.Helper()
		harness.Until(t, "the watch says "+phrase, func() bool {
			text, _ := os.ReadFile(output.Name())
			at := strings.Index(string(text[read:]), phrase)
			if at >= 0 {
				read += at + len(phrase)
			}
			return at >= 0
		})
	}

	await("Stored: found, price")
	save(t, dir, files{"lib/rules.star": "PRICE = ("})
	await("rules.star:1:10: got end of file")
	save(t, dir, files{"lib/rules.star": "PRICE = 2", "settings.json": `{"gue`})
	await("settings.json:1:")
	ada.plays("price", nil, "1")
	save(t, dir, files{"settings.json": "{}"})
	await("Stored: price")
	ada.plays("price", nil, "2")

	node.Kill()
	save(t, dir, files{"lib/rules.star": "PRICE = 3"})
	await("Trying again")
	node.Start()
	await("Stored: price")
	ada.plays("price", nil, "3")

	if err := watch.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if err := watch.Wait(); err != nil {
		t.Errorf("the watch did not stop cleanly: %v", err)
	}
}
