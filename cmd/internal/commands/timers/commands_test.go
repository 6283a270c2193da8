package timers

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// A game is one node with three batches: "set" sets the timers in its arguments.
type game struct {
	*testing.T
	node  *harness.Node
	admin *client.Client
	token string
}

func newGame(t *testing.T) game {
	node := harness.Serve(t)
	g := game{t, node, node.Client(), harness.AdminToken(t)}
	g.put("set", `return [ctx.schedule(*timer) for timer in args]`)
	g.put("arrive", `ctx.add_stats({"score": args["trops"]})`)
	g.put("decline", `ctx.reject("too_late")`)
	return g
}

func (g game) put(name, body string) {
	if _, err := g.admin.PutBatch(g.Context(), name, "def run(ctx, args):\n  "+body, client.CallableByPlayers); err != nil {
		g.Fatal(err)
	}
}

func (g game) set(player, timers string) {
	if _, err := g.admin.CallBatch(g.Context(), client.BatchCall{Name: "set", Player: player, Args: json.RawMessage("[" + timers + "]")}); err != nil {
		g.Fatal(err)
	}
}

func (g game) get(path string) string {
	request, err := http.NewRequestWithContext(g.Context(), http.MethodGet, g.node.URL()+path, nil)
	if err != nil {
		g.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+g.token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		g.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body) // a part matches nothing
	return string(body)
}

func (g game) awaitCounts(pending, failed int) {
	g.Helper()
	harness.Until(g.T, fmt.Sprint(pending, " timers are pending and ", failed, " have failed"), func() bool {
		metrics := g.get("/metrics")
		return strings.Contains(metrics, fmt.Sprintf("\ncadastre_timers_pending %d\n", pending)) &&
			strings.Contains(metrics, fmt.Sprintf("\ncadastre_timers_failed %d\n", failed))
	})
}

func (g game) matches(text, pattern string) {
	g.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		g.Errorf("%s does not match:\n%.2000s", pattern, text)
	}
}

func (g game) timers(args ...string) string {
	g.Helper()
	return g.node.Run(append([]string{"timers"}, args...)...).OK(g.T)
}

func TestMarchesOutliveAScriptThatWasWrong(t *testing.T) {
	t.Parallel()
	g := newGame(t)
	g.matches(g.timers("list", "--json"), `^\[\]\n$`)
	g.set("ada", `[0,"arrive",{"troops":7,"note":"\u202e\u009b"}],[0,"decline"],[3600,"arrive"]`)
	g.set("bo", `[-5,"arrive",{"troops":2}]`)
	g.awaitCounts(1, 3)
	g.node.Kill()
	g.node.Start()
	g.awaitCounts(1, 3)

	table := g.timers("list")
	g.matches(table, `^ID.*\n.* pending .* arrive +ada +- .*\n.* failed .* arrive +ada +batch_failed .*"troops":7.*\n.* decline +ada +too_late .*\n.* bo .*\n$`)
	if strings.ContainsAny(table, "\u202e\u009b") {
		t.Errorf("a player's control characters reach the terminal: %q", table)
	}
	var listed []client.Timer
	if err := json.Unmarshal([]byte(g.timers("list", "--json", "--state", "failed", "--player", "bo")), &listed); err != nil || len(listed) != 1 {
		t.Fatalf("listed %+v: %v", listed, err)
	}
	g.matches(g.timers("retry", listed[0].ID), `^Retried 1 timer\.`)
	g.awaitCounts(1, 3)

	g.put("arrive", `ctx.add_stats({"score": args["troops"]})`)
	g.matches(g.timers("retry", "--batch", "arrive"), `^Retried 2 timers\.`)
	g.awaitCounts(1, 1)
	g.matches(g.get("/v1/stats"), `"score":"9"`)
	if _, err := g.admin.RetryTimer(t.Context(), listed[0].ID); !errors.Is(err, client.ErrNotFound) {
		t.Errorf("a timer that has fired was retried: %v", err)
	}

	g.node.Run("timers", "cancel").Fails(t, "--all")
	g.node.Run("timers", "cancel", "x", "--player", "ada").Fails(t, "not both")
	g.node.Run("timers", "cancel", "x").Fails(t, "no timer")
	g.node.Run("timers", "retry", "--state", "pending").Fails(t, "only a failed timer")
	g.node.Run("timers", "cancel", "--all", "--token", harness.Token(t, "--role", "server")).Fails(t, "admin")
	g.matches(g.timers("cancel", "--state", "failed"), `^Cancelled 1 timer\.`)
	g.matches(g.timers("cancel", "--player", "ada"), `^Cancelled 1 timer\.`)
	g.awaitCounts(0, 0)
}

func TestPagesOfTimers(t *testing.T) {
	t.Parallel()
	g := newGame(t)
	g.set("ada", `[0,"decline",1],[0,"decline",2],[7200,"arrive",4],[3600,"decline",3]`)
	g.set("", `[5000,"arrive",5]`)
	g.awaitCounts(3, 2)
	for query, want := range map[string]string{
		"": "35412", "state=failed": "12", "state=pending": "354", "batch=arrive": "54", "player=ada": "3412",
		"player=ada&batch=decline": "312", "player=bo": "",
	} {
		for _, limit := range []int{1, 2, 1000} {
			got, after := "", ""
			for more := true; more; more = after != "" {
				var page struct {
					Timers []client.Timer
					Next   string
				}
				text := g.get(fmt.Sprintf("/v1/timers?%s&limit=%d&after=%s", query, limit, url.QueryEscape(after)))
				if err := json.Unmarshal([]byte(text), &page); err != nil || len(page.Timers) > limit {
					t.Fatal(err, text)
				}
				for _, timer := range page.Timers {
					got += string(timer.Args)
				}
				after = page.Next
			}
			if got != want {
				t.Errorf("%q by %d lists %q, want %q", query, limit, got, want)
			}
		}
	}
	for _, query := range []string{"state=due", "after=7", "state=pending&after=failed.1.x", "after=failed.-1.x", "limit=0", "player=a%00b", "batch=a/b"} {
		g.matches(g.get("/v1/timers?"+query), `"code":"invalid"`)
	}

	t.Log("a page passes over only so many, and the client goes on")
	for range 11 {
		g.set("cy", strings.Repeat(`[600,"arrive"],`, 999)+`[600,"arrive"]`)
	}
	g.set("cy", `[900,"decline",6]`)
	g.matches(g.get("/v1/timers?player=cy&batch=decline"), `^{"timers":\[\],"next":"pending\.`)
	g.matches(g.timers("list", "--player", "cy", "--batch", "decline"), `^ID.*\n.* decline +cy +- +6\n$`)
}
