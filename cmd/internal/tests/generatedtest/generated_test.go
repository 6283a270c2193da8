package generatedtest

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"testing"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func require(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err == nil {
			continue
		}
		if os.Getenv("CADASTRE_REQUIRE_GENERATORS") == "1" {
			t.Fatalf("this test needs %s on PATH, and CADASTRE_REQUIRE_GENERATORS=1 forbids skipping it", program)
		}
		t.Skipf("this test needs %s on PATH", program)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// project copies a user's project out of testdata, with the node's openapi.json, and returns a way to run programs in it.
func project(t *testing.T, name string, node *harness.Node) (run func(program string, args ...string)) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", name))))
	response, err := http.Get(node.URL() + "/openapi.json")
	must(t, err)
	defer response.Body.Close()
	document, err := io.ReadAll(response.Body)
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "openapi.json"), document, 0o600))
	return func(program string, args ...string) {
		t.Helper()
		command := exec.CommandContext(t.Context(), program, args...)
		command.Dir = dir
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", program, err, output)
		}
	}
}

func TestAGeneratedGoClientChangesOnlyWhatItSets(t *testing.T) {
	require(t, "oapi-codegen")
	t.Parallel()
	ctx, node := t.Context(), harness.Serve(t)
	admin := node.Client()
	// No setting has its default, so that any which is reset shows.
	_, err := admin.PatchSettings(ctx, json.RawMessage(`{"grid":{"regions":[2,3],"countries":[4,5],"cities":[6,7]},"max_cities_per_player":3,
		"max_timers_per_player":5,"paused":true,"player_writes":["edit"],"writes_per_second":0.5,"guest_logins_per_hour":9,
		"tokens_not_before":"2020-01-01T00:00:00Z","anonymous_reads":false,"guests":false,"candybox":true,"update_interval":2,
		"stats":{"gold":{"leaderboard":true,"min":0,"max":99}},"derived":{"wealth":{"of":"gold"}}}`))
	must(t, err)
	placed, err := admin.Place(ctx, "Map", client.Placement{Name: "Oakford", Owner: "ada", ACL: &client.ACL{Read: []string{"buddies"}},
		Data: json.RawMessage(`{"walls":2}`), Private: json.RawMessage(`{"troops":40}`)})
	must(t, err)
	read := func() (client.City, map[string]any) {
		city, err := admin.City(ctx, placed.Key)
		must(t, err)
		settings, err := admin.Settings(ctx)
		must(t, err)
		var members map[string]any
		must(t, json.Unmarshal(settings.JSON, &members))
		return city, members
	}
	wantCity, wantSettings := read()

	run := project(t, "go", node)
	run("oapi-codegen", "-package", "main", "-o", "generated.go", "openapi.json")
	run("go", "run", ".", node.URL(), harness.AdminToken(t), placed.Key)

	city, settings := read()
	wantCity.Name, wantCity.Version, wantCity.ETag, wantCity.Cursor = "Ashford", placed.Seq+1, city.ETag, city.Cursor
	if !reflect.DeepEqual(city, wantCity) {
		t.Errorf("the city is\n%+v, want\n%+v", city, wantCity)
	}
	if wantSettings["max_cities_per_player"] = 7.0; !reflect.DeepEqual(settings, wantSettings) {
		t.Errorf("the settings are\n%v, want\n%v", settings, wantSettings)
	}
}

func TestGeneratedTypeScriptCompiles(t *testing.T) {
	require(t, "openapi-typescript", "tsc")
	t.Parallel()
	run := project(t, "typescript", harness.Serve(t))
	run("openapi-typescript", "openapi.json", "-o", "generated.ts")
	run("tsc", "--strict", "--noEmit", "--lib", "es2022", "game.ts")
}
