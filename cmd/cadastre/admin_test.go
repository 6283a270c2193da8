package main

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

func TestATokenCarriesItsRoleAndName(t *testing.T) {
	t.Parallel()
	admin := harness.Serve(t).Client()
	for _, c := range []struct{ flags, actor string }{
		{"--player ada", "player:ada"},
		{"--role server --name login --ttl 1h", "server:login"},
		{"--role admin", "admin:cli"},
	} {
		ack, err := admin.WithToken(harness.Token(t, strings.Fields(c.flags)...)).Place(t.Context(), client.WorldKey, client.Placement{Name: "Oakford"})
		if err != nil {
			t.Fatalf("%s: %v", c.flags, err)
		}
		var actors []string
		for event, err := range admin.Events(t.Context(), client.EventFilter{Key: ack.Key}) {
			if err != nil {
				t.Fatal(err)
			}
			actors = append(actors, event.Actor)
		}
		if len(actors) != 1 || actors[0] != c.actor {
			t.Errorf("%s wrote as %q", c.flags, actors)
		}
	}
	if _, err := admin.WithToken(harness.Token(t, "--role", "auditor")).Place(t.Context(), client.WorldKey, client.Placement{Name: "No"}); !errors.Is(err, client.ErrForbidden) {
		t.Errorf("an auditor's write gave %v", err)
	}

	for flags, phrase := range map[string]string{
		"":                          "give --role admin",
		"--role king":               "give --role admin",
		"--role mod":                "--role moderator",
		"--role player":             "or --player ID",
		"--role admin --player ada": "--player takes no --role",
		"--player a/b":              "holds a slash",
		"--player guest:1":          "Cadastre's own to give",
		"--role admin --ttl 0s":     "--ttl must be",
	} {
		harness.Run(t, append([]string{"token"}, strings.Fields(flags)...)...).Fails(t, phrase)
	}
}

func TestCommandsFindTheSecretOrSayWhereTheyLooked(t *testing.T) {
	t.Parallel()
	node := harness.Serve(t)
	withoutSecret := func(args ...string) *exec.Cmd {
		command := harness.Command(t, append([]string{"config", "get", "--url", node.HTTP}, args...)...)
		command.Env = append(command.Env, "CADASTRE_SECRET=")
		return command
	}
	run := func(args ...string) harness.Outcome { return harness.Finish(t, withoutSecret(args...)) }
	run().Fails(t, "needs --token", "cadastre-data/secret")
	run("--token", harness.AdminToken(t)+"\n").OK(t)
	run("--data", filepath.Dir(saved(t, "secret", harness.Secret+"\n"))).OK(t)
	run("--secret-file", saved(t, "from-notepad.txt", "\uFEFF"+harness.Secret+"\r\n")).OK(t)
	run("--secret-file", saved(t, "short", "hunter2")).Fails(t, "needs 32 or more")
	run("--secret-file", saved(t, "other", strings.ToUpper(harness.Secret))).Fails(t, "belongs to the cluster at --url")
}

func TestConfigIsPatchedFromAFile(t *testing.T) {
	t.Parallel()
	node := harness.Serve(t)
	node.Run("config", "apply", saved(t, "settings.json", "\uFEFF{\r\n\t\"update_interval\": 5,\r\n\t\"stats\": {\"candies eaten\": {}}\r\n}\r\n")).OK(t)
	printed := node.Run("config", "get").OK(t)
	if settings := decoded[client.Settings](t, printed); settings.UpdateInterval != 5 || len(settings.Stats) != 2 {
		t.Fatalf("the settings are %s", printed)
	}
	node.Run("config", "apply", saved(t, "all.json", printed)).OK(t)

	for content, phrase := range map[string]string{
		"":                                       "must hold one JSON object",
		"[]":                                     "must hold one JSON object",
		"{\n\"guests\": false,\n}":               "no comma after the last item",
		"{\n\n// off\n\"guests\": false}":        "line 3",
		`{"guests": false, "guest": false}`:      `"guest"`,
		`{"guests": false, "guests": true}`:      "duplicate",
		`{"guests": false, "candybox": "yes"}`:   "candybox",
		`{"guests": false, "update_interval":0}`: "update_interval",
		strings.Repeat(" ", 300<<10) + "{}":      "larger than",
	} {
		node.Run("config", "apply", saved(t, "bad.json", content)).Fails(t, "bad.json", phrase)
	}
	if after := node.Run("config", "get").OK(t); after != printed {
		t.Errorf("the settings changed to %s", after)
	}
}
