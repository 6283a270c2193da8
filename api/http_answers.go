package api

import (
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"
)

const (
	seqHeader   = "Cadastre-Seq"
	epochHeader = "Cadastre-Epoch"
)

// An httpResponder writes an answer as HTTP, and a stream as server-sent events.
// It holds one pointer, so it becomes a responder with no allocation.
type httpResponder struct{ response *echo.Response }

// writeHeader sends the status and the headers.
func (h httpResponder) writeHeader(a *answer) {
	header := h.response.Header()
	values := make([]string, 0, 4) // one allocation serves the headers of most answers
	set := func(canonicalName, value string) {
		if value == "" {
			return
		}
		if len(values) == cap(values) {
			values = make([]string, 0, 2)
		}
		values = append(values, value)
		header[canonicalName] = values[len(values)-1 : len(values) : len(values)]
	}
	set("Content-Type", a.contentType)
	set("Content-Encoding", a.encoding)
	set("Cache-Control", a.cacheControl)
	set("Etag", a.etag)
	set(epochHeader, a.epoch)
	if a.hasSeq {
		set(seqHeader, strconv.FormatUint(uint64(a.seq), 10))
	}
	if a.retryAfter > 0 {
		set("Retry-After", strconv.Itoa(a.retryAfter))
	}
	if a.variesByCaller {
		header.Add("Vary", "Authorization")
	}
	if a.variesByEncoding {
		header["Vary"] = append(header["Vary"], "Accept-Encoding")
	}
	if a.status == http.StatusUnauthorized {
		set("Www-Authenticate", "Bearer")
	}
	if a.status >= http.StatusBadRequest {
		set("X-Content-Type-Options", "nosniff")
	} else if len(a.body) > 1<<10 { // net/http measures only a small body, and chunks a larger one
		set("Content-Length", strconv.Itoa(len(a.body)))
	}
	h.response.WriteHeader(a.status)
}

func (h httpResponder) send(a answer) {
	h.writeHeader(&a)
	_, _ = h.response.Write(a.body) // it fails only if the client has gone
}

func (h httpResponder) startDownload(a answer) (io.Writer, error) {
	if err := h.setDeadline(time.Now().Add(pieceTimeout)); err != nil {
		return nil, err
	}
	h.writeHeader(&a)
	return h, nil
}

// Write sends a piece of a download or a stream, under a deadline of its own.
func (h httpResponder) Write(piece []byte) (int, error) {
	if err := h.setDeadline(time.Now().Add(pieceTimeout)); err != nil {
		return 0, err
	}
	return h.response.Write(piece)
}

func (h httpResponder) setDeadline(deadline time.Time) error {
	return http.NewResponseController(h.response.Writer).SetWriteDeadline(deadline)
}

func (h httpResponder) startStream(a answer) {
	a.contentType = "text/event-stream"
	h.response.Header().Set("X-Accel-Buffering", "no")
	h.writeHeader(&a)
}

// reconnectHint opens a stream. It tells an EventSource how many milliseconds to wait before it connects again.
const reconnectHint = "retry: 1000\n"

func (h httpResponder) sendEvents(group *eventGroup) error {
	group.frameOnce.Do(func() { group.framed = frameEvents(group.events) })
	text := group.framed
	if h.response.Size == 0 {
		text = append([]byte(reconnectHint), text...)
	}
	if _, err := h.Write(text); err != nil {
		return err
	}
	// Under HTTP/2 a deadline ends the stream even if nothing is being written.
	return errors.Join(http.NewResponseController(h.response.Writer).Flush(), h.setDeadline(time.Time{}))
}

// frameEvents returns events in the format of server-sent events. For none, it returns an empty comment.
func frameEvents(events []event) []byte {
	if len(events) == 0 {
		return []byte(":\n\n")
	}
	size := 0
	for _, e := range events {
		size += len("event: \nid: \ndata: \n\n") + len(e.name) + len(e.id) + len(e.data)
	}
	text := make([]byte, 0, size)
	for _, e := range events {
		text = appendField(text, "event: ", e.name)
		text = appendField(text, "id: ", e.id)
		text = appendField(text, "data: ", e.data)
		text = append(text, '\n')
	}
	return text
}

func appendField[T string | []byte](text []byte, label string, value T) []byte {
	if len(value) == 0 {
		return text
	}
	return append(append(append(text, label...), value...), '\n')
}

// A lateResponder starts the deadline of an answer only when that answer is ready.
type lateResponder struct{ httpResponder }

func withoutDeadline(response *echo.Response) lateResponder {
	h := httpResponder{response}
	_ = h.setDeadline(time.Time{}) // a writer that takes no deadline has none to miss
	return lateResponder{h}
}

func (l lateResponder) send(a answer) {
	_ = l.setDeadline(time.Now().Add(answerTimeout))
	l.httpResponder.send(a)
}
