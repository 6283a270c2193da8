package game

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

func TestExitStatus(t *testing.T) {
	t.Parallel()
	dir := save(t, t.TempDir(), small)
	harness.Run(t, "game", "test", dir).Fails(t, "has no tests")
	save(t, dir, files{"a_test.star": "def test_good(world):\n    pass\ndef test_bad(world):\n    fail('no')\n"})
	all := harness.Run(t, "game", "test", dir)
	matches(t, fmt.Sprint(all.Stdout, all.Stderr, all.Exit), `^--- FAIL: test_bad\n    .*a_test.star:4: fail: no\nFAIL\ncadastre: 1 of 2 tests failed\n1$`)
	matches(t, harness.Run(t, "game", "test", dir, "--run", "go+d", "-v").OK(t), `^=== RUN   test_good\n--- PASS: test_good\nok  .*  1 test\n$`)
	harness.Run(t, "game", "test", dir, "--run", "ugly").Fails(t, `matches "ugly"`)
	harness.Run(t, "game", "test", dir, "--run", "(").Fails(t, "--run", "missing closing )")
	harness.Run(t, "game", "test", save(t, dir, files{"settings.json": "{\n\"gests\": true}"})).Fails(t, `settings.json:2:1: unknown field "gests"`)
}

// A game's tests of its secrets are worth something only if their players see what real ones do.
func TestPlayersSeeWhatTheyWouldOverHTTP(t *testing.T) {
	t.Parallel()
	node := harness.Serve(t)
	game := table{t, node.Client()}
	viewers := []string{"ada", "bo", "cy"} // the owner, a reader and a stranger
	sources := files{
		"prepare.star": `
def run(ctx, args):
    ctx.place("` + oakford + `", "Oakford", {"a": 1}, {"b": 2}, {"read": ["player:bo"]}, "ada")
    ctx.add_stats({"score": 3, "gems": 4}, "ada")
    for collection in ["open", "closed"]:
        ctx.put(collection, "k", {"c": 5}, "ada", {"read": ["player:bo"]})`,
		"sight_test.star": `
def test_sight(world):
    world.server().call("prepare")
    for player in [world.player(id) for id in ["ada", "bo", "cy"]]:
        seen = [player.city("` + oakford + `"), player.cities("ada"), {stat: str(n) for stat, n in player.stats("ada").items()}]
        for collection in ["open", "closed"]:
            seen += [player.record(collection, "k"), player.records(collection), attempt(player.records, collection, owner = "ada").result]
        print(json.encode(seen))`,
	}
	for i, readers := range []string{"anyone", "owners"} {
		sources["settings.json"] = `{"map_reads": "` + readers + `", "stats": {"gems": {"private": true}}, "collections": {"open": {"read": "anyone"}, "closed": {}}}`
		dir := save(t, t.TempDir(), sources)
		node.Run("game", "deploy", dir).OK(t)
		if i == 0 {
			if _, err := game.admin.CallBatch(t.Context(), client.BatchCall{Name: "prepare"}); err != nil {
				t.Fatal(err)
			}
		}
		printed := strings.Split(harness.Run(t, "game", "test", dir, "-v").OK(t), "\n")[2:]
		for j, id := range viewers {
			p := game.seat(id)
			ada := p.get("/v1/players/ada", node)
			want := []any{p.get("/v1/maps/"+oakford, node), ada["cities"], ada["stats"]}
			for _, collection := range []string{"/v1/records/open", "/v1/records/closed"} {
				want = append(want, p.get(collection+"/k", node), p.get(collection, node)["records"], p.get(collection+"?owner=ada", node)["records"])
			}
			text, _ := json.Marshal(want)
			_, got, _ := strings.Cut(printed[j], ": ")
			if got, want := versions.ReplaceAllString(got, ""), versions.ReplaceAllString(string(text), ""); got != want {
				t.Errorf("with map_reads %s, %s sees in a test\n%s\nand over HTTP\n%s", readers, id, got, want)
			}
		}
	}
}

// versions differ, as the two worlds have different histories.
var versions = regexp.MustCompile(`"version":\d+`)

// get returns a view as the player gets it, or nil if it is refused.
func (p player) get(path string, node *harness.Node) (view map[string]any) {
	request, _ := http.NewRequestWithContext(p.Context(), http.MethodGet, node.URL()+path, nil)
	request.Header.Set("Authorization", "Bearer "+p.token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		p.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		if err := json.NewDecoder(response.Body).Decode(&view); err != nil {
			p.Fatal(err)
		}
	}
	return view
}
