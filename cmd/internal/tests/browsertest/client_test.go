package browsertest

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/chromedp/chromedp"

	"example.com/cadastre/cmd/internal/tests/harness"
)

const clientSettings = `{
  "update_interval": 0.1,
  "stats": {
    "fame": {"leaderboard": true},
    "flag": {"min": 0, "max": 1},
    "medals": {"server_only": true},
    "paced": {"max_per_second": 1000}
  }
}`

func TestTheClientInNode(t *testing.T) {
	t.Parallel()
	node := require(t, "node")
	for _, suite := range []string{"client.test.js", "tracker.test.js", "model.test.js", "accounts.test.js", "socket.test.js"} {
		t.Run(suite, func(t *testing.T) {
			w := newWorld(t, clientSettings)
			ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
			defer cancel()
			command := exec.CommandContext(ctx, node, "--experimental-websocket", filepath.Join("../../../../api/internal/web/test", suite))
			command.Env = append(os.Environ(), "CADASTRE_URL="+w.url, "CADASTRE_TOKEN="+harness.AdminToken(t))
			switch suite {
			case "tracker.test.js":
				command.Env = append(command.Env, "CADASTRE_OTHER_URL="+newWorld(t, clientSettings).url)
			case "accounts.test.js":
				command.Env = append(command.Env, "CADASTRE_AUDITOR_TOKEN="+harness.Token(t, "--role", "auditor", "--name", "ada"))
			}
			if output, err := command.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, output)
			}
		})
	}
}

// The game is served from another origin, as a real one is, and so this covers CORS too.
func TestAGameCountsALostReplyOnceAcrossAReload(t *testing.T) {
	t.Parallel()
	visitor, w := newBrowser(t), newWorld(t, `{}`)
	page := visitor.open(serveGame(t))

	// play loads the game with a score, reports it, and returns the bodies that were sent.
	play := func(score int, loseReplies bool) []string {
		return await[[]string](page, `(async () => {
			const url = %q, sent = [], send = fetch;
			window.fetch = async (target, init) => {
				const reply = await send(target, init);
				if (target.pathname !== "/v1/stats") return reply;
				sent.push(init.body);
				return %t ? Promise.reject(new TypeError("lost")) : reply;
			};
			const { Cadastre } = await import(url + "/client.js");
			window.world = new Cadastre({ url, attempts: 1 });
			await world.loginAsGuest();
			await world.trackStats(() => ({ score: %d })).stop();
			return sent;
		})()`, w.url, loseReplies, score)
	}
	lost := play(5, true)
	page.do(chromedp.Reload())
	answered := play(8, false)
	if len(lost) != 1 || len(answered) != 2 || answered[0] != lost[0] {
		t.Fatalf("sent %q before the reload and %q after it, want one report, its repeat and one more", lost, answered)
	}
	if total := await[string](page, `world.stats().then(({ totals }) => totals.score)`); total != "8" {
		t.Fatalf("the total is %s, want 8", total)
	}

	page.until(`new Promise((onChange) => world.watchMap("Map", { onChange, onView: () => world.place("Map", { name: "Oakford" }) }))`)
	page.until(`world.place("Map", { name: "Second" }).catch(({ code }) => code).then((code) => code === "city_limit")`)
}

// A browser rewrites the paths that it is given, and asks before it sends a condition to another origin.
func TestAGameKeepsRecordsUnderAnyKey(t *testing.T) {
	t.Parallel()
	visitor, w := newBrowser(t), newWorld(t, `{"writes_per_second":0,"collections":{"notes":{"player_writes":true}}}`)
	page := visitor.open(serveGame(t))
	keys := []string{" a+b ", "../../x", "./a", "/", "50%", "a%2Fb", "a/b", "a?b#c", `a\b`, "城/🏰"} // in order
	listed := await[[]string](page, `(async () => {
		const url = %q, keys = %s;
		const { Cadastre } = await import(url + "/client.js");
		const world = new Cadastre({ url });
		const prefix = (await world.loginAsGuest()) + "/", listed = [];
		for (const key of keys) {
			await world.putRecord("notes", prefix + key, { data: {} }, { ifAbsent: true });
			const { etag } = await world.record("notes", prefix + key);
			await world.patchRecord("notes", prefix + key, { key }, { ifMatch: etag });
		}
		for (let page = {}; listed.length === 0 || page.next; ) {
			page = await world.records("notes", { prefix, limit: 1, after: page.next });
			listed.push(page.records[0].data.key);
			await world.deleteRecord("notes", page.records[0].key);
		}
		return (await world.record("notes", prefix + keys[0])) === null && listed;
	})()`, w.url, asJSON(t, keys))
	if !slices.Equal(listed, keys) {
		t.Errorf("listed %q, want %q", listed, keys)
	}
}

func asJSON(t *testing.T, value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// serveGame returns the URL of an empty page on an origin of its own.
func serveGame(t *testing.T) string {
	game := httptest.NewServer(http.HandlerFunc(func(page http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(page, `<!doctype html><title>A game</title>`)
	}))
	t.Cleanup(game.Close)
	return game.URL
}
