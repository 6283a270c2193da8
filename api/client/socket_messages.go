package client

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

// requestMessage encodes a request for a socket. The id comes first, so that the node finds it in a message that is too large.
func requestMessage(id uint64, r request, header http.Header, target string, body []byte) []byte {
	head := struct {
		ID      uint64            `json:"id"`
		Method  string            `json:"method"`
		Path    string            `json:"path"`
		Headers map[string]string `json:"headers,omitempty"`
	}{id, r.method, target, map[string]string{}}
	for _, name := range []string{"Idempotency-Key", "If-Match", "If-None-Match", "Last-Event-Id"} {
		if values := header[name]; len(values) > 0 {
			head.Headers[name] = values[0]
		}
	}
	message, _ := json.Marshal(head) // Strings always have an encoding.
	if r.isText() {
		body, _ = encodeBody(string(body))
	}
	if len(body) == 0 {
		return message
	}
	message = append(message[:len(message)-1], `,"body":`...)
	return append(append(message, body...), '}')
}

// A socketMessage is what a node sends: an answer, an event of a stream, or the end of one.
type socketMessage struct {
	ID uint64 `json:"id"`

	Status      int             `json:"status"`
	Seq         json.Number     `json:"seq"`
	Epoch       string          `json:"epoch"`
	ETag        string          `json:"etag"`
	RetryAfter  json.Number     `json:"retry_after"`
	ContentType string          `json:"content_type"`
	Body        json.RawMessage `json:"body"`

	Cursor string          `json:"cursor"`
	Event  string          `json:"event"`
	Data   json.RawMessage `json:"data"`
	End    bool            `json:"end"`
}

// response returns an answer as HTTP would have given it.
func (m *socketMessage) response(to *http.Request, stream *socketStream) *http.Response {
	response := &http.Response{
		Request: to, StatusCode: m.Status, Status: http.StatusText(m.Status),
		Header: http.Header{seqHeader: {string(m.Seq)}, epochHeader: {m.Epoch}, "Etag": {m.ETag}, "Retry-After": {string(m.RetryAfter)}},
	}
	body, text := []byte(m.Body), ""
	if m.ContentType != "" && json.Unmarshal(body, &text) == nil {
		body = []byte(text)
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	if stream != nil && m.Status == http.StatusOK {
		response.Body = stream
	}
	return response
}

func (m *socketMessage) serverSentEvent() []byte {
	event := fmt.Appendf(nil, "id: %s\nevent: %s\n", m.Cursor, m.Event)
	for line := range bytes.Lines(m.Data) {
		event = fmt.Appendf(event, "data: %s\n", bytes.TrimRight(line, "\r\n"))
	}
	return append(event, '\n')
}
