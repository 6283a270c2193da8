package api

import (
	"io"
	"net/http"

	"github.com/go-json-experiment/json"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

const jsonType = "application/json"

// An answer is what a handler returns. At most one of body, download and stream is set.
type answer struct {
	status      int
	contentType string
	etag        string
	body        []byte
	// encoding is that of a body that is compressed. With variesByEncoding, another Accept-Encoding may change it.
	encoding         string
	variesByEncoding bool
	// download writes a body of any length. The call's store is held while it runs.
	download func(io.Writer) error
	// stream sends events until the stream ends. The call's store is released before it runs.
	stream func(*stream) error

	// A handler leaves these to call.complete.
	cacheControl string
	metadata
}

// metadata is what a call collects for its answer, whether that turns out a success or a refusal.
type metadata struct {
	epoch          string
	seq            world.Seq
	hasSeq         bool
	variesByCaller bool // another token may get another body
	retryAfter     int  // in seconds
}

// setSeq says as of which event the answer holds. A download may call it until its first write.
func (c *call) setSeq(seq world.Seq) { c.meta.seq, c.meta.hasSeq = seq, true }

// complete adds what every successful answer has. Any cache must ask again
// before each use, and a shared one may keep only what needed no token.
func (c *call) complete(a *answer) {
	if !c.meta.hasSeq && c.store != nil {
		c.setSeq(c.store.Seq())
	}
	a.metadata = c.meta
	switch {
	case a.stream != nil:
		a.cacheControl = "no-store"
	case c.method != get && c.method != http.MethodHead:
	case c.actor.Role == world.RoleNone:
		a.cacheControl = "no-cache"
	default:
		a.cacheControl = "private, no-cache"
	}
}

func bodyAnswer(status int, contentType string, body []byte) answer {
	return answer{status: status, contentType: contentType, body: body}
}

func jsonAnswer(value any) (answer, error) {
	body, err := json.Marshal(value, json.Deterministic(true))
	return bodyAnswer(http.StatusOK, jsonType, body), err
}

func downloadAnswer(contentType string, write func(io.Writer) error) answer {
	return answer{status: http.StatusOK, contentType: contentType, download: write}
}

func streamAnswer(run func(*stream) error) answer { return answer{status: http.StatusOK, stream: run} }

// view answers with the value that read computes from one consistent view of the store.
func (c *call) view(read func(*projections.View) (any, error)) (answer, error) {
	var value any
	err := c.store.Read(func(v *projections.View) (err error) {
		c.setSeq(v.Seq())
		value, err = read(v)
		return err
	})
	if err != nil {
		return answer{}, err
	}
	return jsonAnswer(value)
}
