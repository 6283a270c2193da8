package api

import (
	"net/http"

	"example.com/cadastre/eventlog/world"
)

var errCallerChanged = world.Reject(world.Unauthenticated, "the socket's token is no longer that of the caller who opened the stream")

// setToken changes who the later requests come from. A bad token stays in
// force, so that they are refused, and are not taken for an anonymous caller's.
func (k *socket) setToken(m *message) {
	k.headers = map[string][]string{"X-Forwarded-For": k.headers["X-Forwarded-For"]}
	if m.token != "" {
		k.headers["Authorization"] = []string{"Bearer " + m.token}
	}
	var admitted grant
	var kept keptAnswer
	_ = k.signIn.handledBy(func(c *call) (answer, error) {
		admitted = c.grant
		return answer{status: http.StatusOK}, nil
	}).serve(&request{ctx: k.ctx, method: get, headers: k.headers, peer: k.peer}, &kept)
	if former := k.caller.Swap(&admitted); former.actor != admitted.actor || kept.status != http.StatusOK {
		k.endStreams(errCallerChanged)
	}
	if kept.status == http.StatusOK {
		kept.metadata = metadata{}
	}
	k.sendAnswer(m.id, "", &kept.answer)
}

// A keptAnswer is a responder that sends nothing.
type keptAnswer struct {
	responder // nil: the answer is neither a download nor a stream
	answer
}

func (k *keptAnswer) send(a answer) { k.answer = a }
