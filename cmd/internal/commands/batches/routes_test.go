package batches

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"example.com/cadastre/cmd/internal/tests/harness"
)

const echoScript = `
def run(ctx, args):
    if args == "broken":
        return {}[ctx.city("Map_0,0_0,0_0,0")["private"]["plan"]]
    if args == "refuse":
        ctx.reject("unavailable", "Closed for the night.")
    if args == "occupy":
        ctx.place("Map_0,0_0,0_0,0", "Second")
    return [ctx.player, args]
`

// The calls go through a follower, so every answer has crossed the wire between nodes too.
func TestRoutes(t *testing.T) {
	t.Parallel()
	leader := harness.Serve(t)
	follower := leader.Join("n2", "--non-voter")
	tokens := map[string]string{"admin": harness.AdminToken(t), "ada": harness.Token(t, "--player", "ada"),
		"server": harness.Token(t, "--role", "server"), "auditor": harness.Token(t, "--role", "auditor")}
	const exact = `[9007199254740993,-9223372036854775809,40000000000000000000000000,4e25,0.10,1e999]`
	const game = `{"settings":{"paused":true},"modules":{"lib/p.star":"P = 7"},"batches":[{"name":"price","callable_by":"players","read_only":true,
		"source":"load('lib/p.star', 'P')\ndef run(ctx, args): return P"}]}`

	for _, step := range []struct{ who, request, body, key, answer string }{
		{"admin", "POST /v1/maps/Map_0,0_0,0_0,0", `{"name":"Keep","private":{"plan":"dawn"}}`, "", `^201`},
		{"admin", "GET /v1/batches", "", "", `^200 {"batches":\[\]}$`},
		{"admin", "PUT /v1/batches/echo?callable_by=player", echoScript, "", `^422 .*it may be server or players`},
		{"admin", "PUT /v1/batches/echo", "", "", `^422 .*must define run`},
		{"admin", "PUT /v1/batches/echo", "#\xff" + echoScript, "", `^422 .*not UTF-8`},
		{"admin", "PUT /v1/batches/echo", strings.Repeat("#", 257<<10), "", `^413`},
		{"admin", "PUT /v1/batches/a%2Fb", echoScript, "", `^422 .*holds a slash`},
		{"server", "PUT /v1/batches/echo", echoScript, "", `^403`},
		{"admin", "PUT /v1/batches/echo", "\uFEFF" + echoScript, "", `^200 {"seq":3}$`},
		{"ada", "POST /v1/batches/echo", "", "", `^403`},
		{"admin", "PUT /v1/batches/echo?callable_by=players", echoScript, "", `^200 {"seq":4}$`},

		{"auditor", "GET /v1/batches/echo?min_seq=4", "", "", `^200 {"name":"echo","version":4,"hash":"\w{64}","callable_by":"players","source":"\\ndef run`},
		{"server", "GET /v1/batches/absent", "", "", `^404`},
		{"ada", "GET /v1/batches/echo", "", "", `^403`},
		{"ada", "GET /v1/batches", "", "", `^403`},

		{"ada", "POST /v1/batches/echo", "\n", "", `^200 {"seq":5,"result":\["ada",{}\]}$`},
		{"ada", "POST /v1/batches/echo", exact, "k", `^200 {"seq":6,"result":\["ada",\Q` + exact + `\E\]}$`},
		{"ada", "POST /v1/batches/echo", " " + exact, "k", `^200 {"seq":6,"result":\["ada",\Q` + exact + `\E\]}$`},
		{"ada", "POST /v1/batches/echo", "[]", "k", `^422 .*"key_reused"`},
		{"server", "POST /v1/batches/echo?player=bo", "null", "k", `^200 {"seq":7,"result":\["bo",null\]}$`},
		{"ada", "POST /v1/batches/echo?player=bo", "", "", `^403`},
		{"auditor", "POST /v1/batches/echo", "", "", `^403`},
		{"nobody", "POST /v1/batches/echo", "", "", `^401`},
		{"ada", "POST /v1/batches/absent", "", "", `^404`},
		{"ada", "POST /v1/batches/echo", "{", "", `^400 .*"malformed"`},
		{"ada", "POST /v1/batches/echo", strings.Repeat("[", 65) + strings.Repeat("]", 65), "", `^422 .*more than 64 deep`},
		{"ada", "POST /v1/batches/echo", `"refuse"`, "", `^422 .*"code":"unavailable","detail":"Closed for the night."}$`},
		{"ada", "POST /v1/batches/echo", `"occupy"`, "", `^409 .*"spot_taken"`},
		{"ada", "POST /v1/batches/echo", `"broken"`, "", `^422 .*"batch_failed","detail":"the batch \\"echo\\" failed, and changed nothing; the leader's log says why"}$`},

		{"admin", "POST /v1/batches/echo/try?min_seq=7", `{"args":"broken"}`, "", `^200 {"seq":7,"events":\[\],"rejection":{"code":"batch_failed".*Traceback.*dawn`},
		{"admin", "POST /v1/batches/echo/try", "", "", `^200 {"seq":7,"result":\[null,{}\],"events":\[{.*"batch_ran"`},
		{"admin", "POST /v1/batches/absent/try", "", "", `^404`},
		{"admin", "POST /v1/batches/echo/try", `{"arguments":1}`, "", `^422 .*unknown field`},
		{"server", "POST /v1/batches/echo/try", "", "", `^403`},

		{"admin", "POST /v1/players/ada/erase", "", "", `^200 {"seq":8}$`},
		{"ada", "POST /v1/batches/echo", exact, "k", `^200 {"seq":6}$`},

		{"admin", "POST /v1/game", game, "d", `^200 {"seq":10,"settings_changed":true,"stored":\["price"\],"unchanged":\[\]}$`},
		{"admin", "POST /v1/game", game, "d", `^200 {"seq":10,"settings_changed":true,"stored":\["price"\],"unchanged":\[\]}$`},
		{"admin", "POST /v1/game", game, "", `^200 {"seq":10,"settings_changed":false,"stored":\[\],"unchanged":\["price"\]}$`},
		{"admin", "POST /v1/game", strings.Replace(game, "P = 7", "P = 8", 1), "d", `^422 .*"key_reused"`},
		{"admin", "POST /v1/game", strings.Replace(game, "players", "all", 1), "", `^422 .*"price.star:1:1: callable_by is`},
		{"admin", "POST /v1/game", `{"settings":[]}`, "", `^422 .*"settings.json: `},
		{"admin", "POST /v1/game", `{"scripts":[]}`, "", `^422 .*unknown field`},
		{"auditor", "GET /v1/batches/price", "", "", `"read_only":true,"source":"load.*"modules":{"lib/p.star":"P = 7"}}$`},
		{"ada", "POST /v1/batches/price?consistency=linearizable", "", "k", `^200 {"seq":10,"result":7}$`},
		{"admin", "POST /v1/batches/price/try", "", "", `^200 {"seq":10,"result":7,"events":\[\]}$`},
		{"admin", "POST /v1/batches/price/try", `{"modules":{"lib/p.star":""}}`, "", `^422 .*go with a source`},
		{"admin", "POST /v1/batches/echo/try", `{"now":"noon"}`, "", `^422 .*must be a time`},
		{"admin", "PUT /v1/batches/echo?read_only=yes", echoScript, "", `^422 .*true or false`},
		{"admin", "PUT /v1/batches/echo?read_only=true", echoScript, "", `^200 {"seq":11}$`},
		{"server", "POST /v1/batches/echo", `"occupy"`, "", `^422 .*"batch_failed".*is read-only, and its script tried to write`},
		{"admin", "DELETE /v1/batches/price", "", "", `^200 {"seq":12}$`},
		{"admin", "DELETE /v1/batches/price", "", "", `^404`},
		{"ada", "POST /v1/batches/price", "", "", `^404`},
	} {
		method, path, _ := strings.Cut(step.request, " ")
		request, err := http.NewRequestWithContext(t.Context(), method, follower.URL()+path, strings.NewReader(step.body))
		if err != nil {
			t.Fatal(err)
		}
		if token, has := tokens[step.who]; has {
			request.Header.Set("Authorization", "Bearer "+token)
		}
		request.Header.Set("Idempotency-Key", step.key)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body) // a part matches nothing
		response.Body.Close()
		t.Logf("%s: %s", step.who, step.request)
		matches(t, fmt.Sprint(response.StatusCode, " ", string(body)), step.answer)
	}
	matches(t, leader.Log(), `a batch failed.*echo.*ada.*Traceback.*dawn`)
}
