package compat

import (
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"

	"example.com/cadastre/cmd/internal/tests/harness"
)

// playersStory has the records, accounts and rankings of entry format 2. It follows the story.
const playersStory = `
admin PATCH /v1/config {"map_reads":"owners","on_erase":"farewell","logins":{"idp":{"issuer":"ISSUER","audiences":["game"]}}}
admin PATCH /v1/config {"collections":{"notes":{"player_writes":true,"max_per_player":5},"offers":{"read":"anyone"}},"stats":{"gems":{"private":true},"fame":{"leaderboard":true,"clans":true,"periods":["day","week","month"]}}}
admin POST /v1/game {"modules":{"lib/words.star":"WORD = 'adieu'"},"batches":[{"name":"farewell","source":"load('lib/words.star', 'WORD')\ndef run(ctx, args):\n    ctx.put('offers', WORD + '/' + ctx.player, args)"},{"name":"look","read_only":true,"source":"def run(ctx, args):\n    return 1"},{"name":"gone","source":"def run(ctx, args):\n    pass"}]}
admin DELETE /v1/batches/gone
ada#  PUT /v1/records/notes/ada#%2Fplan {"data":{"step":1},"acl":{"read":["clan"]}}
ada#  PATCH /v1/records/notes/ada#%2Fplan {"data":{"step":2,"goal":"城"}}
ada#  PUT /v1/records/notes/ada#%2Fdraft {"data":{}}
ada#  DELETE /v1/records/notes/ada#%2Fdraft
ada#  PATCH /v1/maps/Map_#,0_0,0_1,1 {"private":{"troops":42}}
ada#  PUT /v1/players/ada#/name {"name":"Åda #"}
ada#  PUT /v1/clans/oaks#/leader {"player":"bo#"}
admin POST /v1/commands {"commands":[{"op":"stats","player":"ada#","deltas":{"fame":5,"gems":2}},{"op":"stats","player":"flo#","deltas":{"fame":3}}]}
admin POST /v1/logins {"provider":"idp","id_token":"FIRST","player":"ada#"}
admin POST /v1/logins {"provider":"idp","id_token":"SECOND","player":"flo#"}
admin PUT /v1/players/cy#/ban {"reason":"Rude","until":"UNTIL"}
admin DELETE /v1/staff/server:lobby#/sessions
flo#  PUT /v1/players/flo#/name {"name":"Forgotten"}
flo#  PUT /v1/records/notes/flo#%2Fdiary {"data":{"dear":"diary"}}
admin POST /v1/players/flo#/erase {"everything":true}
`

const playersViews = ` /v1/records/notes /v1/records/offers /v1/records/notes/ada#%2Fplan /v1/players?name=%C3%A5 /v1/players/ada#/logins /v1/players/flo#
/v1/batches/farewell /v1/batches/look /v1/leaderboards/fame?around=ada#&limit=3 /v1/leaderboards/fame?of=clans /v1/events?collection=notes&limit=6`

func tellOfPlayers(t *testing.T, node *harness.Node, digit string) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	provider := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "k", Algorithm: oidc.RS256}}}
	server := httptest.NewServer(provider)
	defer server.Close()
	provider.SetIssuer(server.URL)
	idToken := func(subject string) string {
		claims := fmt.Sprintf(`{"iss":%q,"aud":"game","sub":%q,"exp":%d}`, server.URL, subject+digit, time.Now().Add(time.Hour).Unix())
		return oidctest.SignIDToken(key, "k", oidc.RS256, claims)
	}
	until := time.Now().AddDate(90, 0, 0).UTC().Format(time.RFC3339)
	play(t, node, strings.NewReplacer("ISSUER", server.URL, "FIRST", idToken("a"), "SECOND", idToken("b"), "UNTIL", until).Replace(playersStory), digit)
}
