package operate

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/cadastre/cmd/internal/tests/harness"
	"example.com/cadastre/eventlog/world"
)

const mine = "Map_0,0_0,0_0,0"

// gameThatPays is a game whose one timer sets the gold of the mine.
func gameThatPays(t *testing.T, gold string) (dir string) {
	dir = t.TempDir()
	for name, body := range map[string]string{
		"start.star": `ctx.schedule(0, "pay", {})`,
		"pay.star":   fmt.Sprintf(`ctx.edit(%[1]q, data = {"gold": %s}); ctx.edit(%[1]q, name = "Paid")`, mine, gold),
	} {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte("def run(ctx, args):\n    "+body+"\n"), 0o600))
	}
	return dir
}

// write makes a request that must succeed, and returns its last event.
func write(t *testing.T, node *harness.Node, method, path, body string) (seq world.Seq) {
	t.Helper()
	status, answer := send(t, method, node.URL()+path, body)
	_, number, _ := strings.Cut(answer, `"seq":`)
	if _, err := fmt.Sscanf(number, "%d", &seq); status >= 300 || err != nil {
		t.Fatalf("%s %s gave %d %s", method, path, status, answer)
	}
	return seq
}

func awaitGold(t *testing.T, node *harness.Node, gold string) {
	t.Helper()
	harness.Until(t, "the mine holds "+gold, func() bool { return strings.Contains(fresh(t, node, "/v1/maps/"+mine+"?"), `"gold":`+gold+"}") })
}

// audited returns a node's history, once that has been verified and replayed.
func audited(t *testing.T, node *harness.Node) string {
	t.Helper()
	export := filepath.Join(t.TempDir(), "history.jsonl")
	node.Run("audit", "export", export).OK(t)
	harness.Run(t, "audit", "verify", export).OK(t)
	if replayed, live := harness.Run(t, "audit", "replay", export).OK(t), fresh(t, node, "/v1/digest?"); replayed != live+"\n" {
		t.Errorf("the replay has the digest %s, and the node %s", replayed, live)
	}
	history, err := os.ReadFile(export)
	check(t, err)
	return string(history)
}

func TestOperatorUndoesABadScript(t *testing.T) {
	t.Parallel()
	node, file := harness.Serve(t), filepath.Join(t.TempDir(), "world.backup")
	write(t, node, http.MethodPost, "/v1/maps/"+mine, `{"name":"Mine","data":{"gold":100}}`)
	write(t, node, http.MethodPost, "/v1/maps/Map", `{"name":"Ada's own words","owner":"ada"}`)
	node.Run("game", "deploy", gameThatPays(t, "-1")).OK(t)
	started := write(t, node, http.MethodPost, "/v1/batches/start", `{}`)
	awaitGold(t, node, "-1")
	write(t, node, http.MethodPost, "/v1/players/ada/erase", `{}`)
	write(t, node, http.MethodPut, "/v1/players/bo/ban", `{}`)
	node.Run("backup", file).OK(t)
	node.Stop()

	// The event that the operator names is the first of the ruinous run.
	restored := harness.NewNode(t, "restored")
	outcome := harness.Run(t, "restore", file, "--data", restored.Dir, "--until", fmt.Sprint(started+1), "--paused")
	says(t, outcome.OK(t), fmt.Sprintf("up to event %d,", started), "inside a request", `Erased again, without a call of on_erase: "ada"`, "is paused")
	says(t, outcome.Stderr, `bans of these players are undone: "bo"`)

	status, answer := sendWith(t, harness.Token(t, "--player", "cy"), http.MethodPost, restored.Start().URL()+"/v1/maps/Map", `{"name":"Early"}`)
	if status != http.StatusServiceUnavailable || !strings.Contains(answer, `"paused"`) {
		t.Errorf("a player's write gave %d %s", status, answer)
	}
	says(t, fresh(t, restored, "/v1/timers?"), `"batch":"pay"`)
	awaitGold(t, restored, "100")
	restored.Run("game", "deploy", gameThatPays(t, "101")).OK(t)
	write(t, restored, http.MethodPatch, "/v1/config", `{"paused":false}`)
	awaitGold(t, restored, "101")
	if history := audited(t, restored); strings.Contains(history, "own words") || strings.Contains(history, `"gold":-1}`) {
		t.Errorf("the history is:\n%s", history)
	}
}

func TestARestoreUntilBeforeARotationNeedsTheNewSecret(t *testing.T) {
	t.Parallel()
	node, file := clusterUnder(t, 1)[0], filepath.Join(t.TempDir(), "world.backup")
	before := strings.Fields(whoPlays(t, node, firstSecret)) // the guest, an event, and the player of Candy Box
	restart(node, lastSecret, firstSecret)
	rotate(t, node, lastSecret).OK(t)
	node.Run("backup", file).OK(t)

	restored := harness.NewNode(t, "restored")
	says(t, harness.Run(t, "restore", file, "--data", restored.Dir, "--until", "1").OK(t), "stays rotated", "the secret that event 3 put in use")
	refusesToStart(t, restored, firstSecret, "", "retired")
	says(t, audited(t, holding(restored, lastSecret, "").Start()), "key_rotated")
	says(t, whoPlays(t, restored, lastSecret), before[0], before[2])
}

func TestABadUntilLeavesNoDirectory(t *testing.T) {
	t.Parallel()
	node, file, dir := harness.Serve(t), filepath.Join(t.TempDir(), "world.backup"), filepath.Join(t.TempDir(), "data")
	write(t, node, http.MethodPost, "/v1/maps/Map", `{"name":"Oakford"}`)
	node.Run("backup", file).OK(t)
	for until, cause := range map[string]string{
		"3":                          "event 3 is past the end of the history, which is event 2, of 20",
		"2999-01-01T00:00:00Z":       "is past the end",
		"1970-01-01T00:00:00Z":       "is before the start of the history, which is event 1, of 20",
		" 2001-02-03 04:05:06+01:00": "2001-02-03T03:05:06.000Z is before the start",
		"0":                          "counted from 1",
		"":                           "counted from 1",
		"1,200":                      "counted from 1",
		"2030-05-17 09:30:00":        `"2030-05-17 09:30:00" is neither`,
		"01/02/2030":                 "a time with its zone",
	} {
		harness.Run(t, "restore", file, "--data", dir, "--until="+until).Fails(t, cause)
	}
	content, err := os.ReadFile(file)
	check(t, err)
	harness.Run(t, "restore", saved(t, string(content[:len(content)-1])), "--data", dir, "--until", "1").Fails(t, "cut short")
	if _, err := os.Stat(dir); err == nil {
		t.Error("a directory is left")
	}

	// That variable is the one of "audit replay".
	command := harness.Command(t, "restore", file, "--data", dir)
	command.Env = append(command.Env, "CADASTRE_UNTIL=1")
	says(t, harness.Finish(t, command).OK(t), "up to event 2,")
}
