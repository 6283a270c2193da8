package api

import (
	"bufio"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

const (
	seqHeader   = "Cadastre-Seq"
	epochHeader = "Cadastre-Epoch"
	jsonType    = "application/json"
)

// setHeader sets a header of the answer, by its canonical name.
func (c *call) setHeader(name, value string) { c.Response().Header()[name] = []string{value} }

// setSeq says as of which event the answer holds.
func (c *call) setSeq(seq world.Seq) { c.setHeader(seqHeader, strconv.FormatUint(uint64(seq), 10)) }

// describe sets the headers that every successful answer has. Any cache must ask
// again before each use, and a shared one may keep only what needed no token.
func (c *call) describe(contentType string) {
	header := c.Response().Header()
	header["Content-Type"] = []string{contentType}
	if header[seqHeader] == nil && c.store != nil {
		c.setSeq(c.store.Seq())
	}
	if method := c.Request().Method; method != get && method != http.MethodHead {
		return
	}
	if c.actor.Role == world.RoleNone {
		c.setHeader("Cache-Control", "no-cache")
	} else {
		c.setHeader("Cache-Control", "private, no-cache")
	}
}

// send answers with a body that is ready.
func (c *call) send(status int, contentType string, body []byte) error {
	c.describe(contentType)
	if len(body) > 1<<10 { // net/http measures only a small body, and chunks a larger one
		c.setHeader("Content-Length", strconv.Itoa(len(body)))
	}
	c.Response().WriteHeader(status)
	_, err := c.Response().Write(body)
	return err
}

// json answers with a value.
func (c *call) json(status int, value any) error {
	body, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		return err
	}
	return c.send(status, jsonType, body)
}

// view answers with the value that read makes of one moment.
func (c *call) view(read func(*projections.View) (any, error)) error {
	var value any
	err := c.store.Read(func(v *projections.View) (err error) {
		c.setSeq(v.Seq())
		value, err = read(v)
		return err
	})
	if err != nil {
		return err
	}
	return c.json(http.StatusOK, value)
}

// download answers with a body of any length. If write fails once that has
// begun, the connection is cut, so that nobody takes a part for the whole.
func (c *call) download(contentType string, write func(io.Writer) error) error {
	c.describe(contentType)
	buffered := bufio.NewWriterSize(pieceWriter{c.Response()}, 64<<10)
	err := write(buffered)
	if err == nil {
		err = buffered.Flush()
	}
	if err != nil && c.Response().Committed {
		c.server.node.Notice(err)
		panic(http.ErrAbortHandler)
	}
	return err
}

// A pieceWriter gives each write a deadline of its own.
type pieceWriter struct{ http.ResponseWriter }

func (w pieceWriter) Write(piece []byte) (int, error) {
	if err := http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(pieceTimeout)); err != nil {
		return 0, err
	}
	return w.ResponseWriter.Write(piece)
}
