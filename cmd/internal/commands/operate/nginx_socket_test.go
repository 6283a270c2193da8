package operate

import (
	"context"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"example.com/cadastre/cmd/internal/tests/harness"
)

func TestDocumentedNginxPassesSocketsOn(t *testing.T) {
	t.Parallel()
	node := harness.Serve(t, "--trusted-proxies", "127.0.0.1")
	url, _ := harness.Nginx(t, node.HTTP, harness.FreeAddress(t), harness.FreeAddress(t)) // the handshake meets two nodes that are down
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	socket, _, err := websocket.Dial(ctx, url+"/v1/socket", nil) //nolint:bodyclose // the library closes it
	check(t, err)
	defer func() { _ = socket.CloseNow() }()
	say := func(text string) { check(t, socket.Write(ctx, websocket.MessageText, []byte(text))) }
	heard := ""
	await := func(phrase string) {
		t.Helper()
		for !strings.Contains(heard, phrase) {
			_, text, err := socket.Read(ctx)
			if err != nil {
				t.Fatalf("waiting for %s after %s: %v", phrase, heard, err)
			}
			heard += string(text)
		}
	}
	say(`{"id":1,"token":"` + harness.AdminToken(t) + `"}`)
	say(`{"id":2,"method":"GET","path":"/v1/maps/Map/stream"}`)
	await(`{"id":2,"cursor"`)
	say(`{"id":3,"method":"POST","path":"/v1/maps/Map","body":{"name":"Oakford"}}`)
	await(`{"id":3,"status":201`)
	await("Oakford")

	node.Stop()
	await(`{"id":2,"end":true,"status":503`)
	if _, _, err := socket.Read(ctx); websocket.CloseStatus(err) != websocket.StatusGoingAway && websocket.CloseStatus(err) != websocket.StatusTryAgainLater {
		t.Errorf("a node that stops ended the socket with %v", err)
	}
}
