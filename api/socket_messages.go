package api

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/cadastre/eventlog/world"
)

// A messageID pairs an answer with its request. JavaScript holds every valid one exactly.
type messageID int64

const (
	noID         messageID = -1
	maxMessageID           = 1<<53 - 1
)

// A message is what a client sends over a socket: a request, a token or a cancellation.
type message struct {
	id      messageID
	members memberSet

	method, path string
	body         jsontext.Value // part of the message's text
	headers      map[string][]string
	token        string
}

// A memberSet has a bit for each of memberNames.
type memberSet uint8

var memberNames = []string{"id", "method", "path", "body", "headers", "token", "cancel"}

const (
	hasID memberSet = 1 << iota
	hasMethod
	hasPath
	hasBody
	hasHeaders
	hasToken
	hasCancel
)

// socketHeaders are the headers that a message may have, by their canonical names.
var socketHeaders = []string{"Idempotency-Key", "If-Match", "If-None-Match", "Last-Event-Id"}

type messageParser struct {
	jsontext.Decoder
	source bytes.Buffer // the decoder reads one of these in place
}

var messageParsers = sync.Pool{New: func() any { return new(messageParser) }}

// The body's names and text are left to its route, which refuses them as it does over HTTP.
var lenientJSON = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// parseMessage reads a message in one pass. Even with an error it returns the id, if the text has a readable one.
func parseMessage(text []byte) (message, error) {
	p := messageParsers.Get().(*messageParser)
	p.source = *bytes.NewBuffer(text)
	p.Reset(&p.source, lenientJSON...)
	m := message{id: noID}
	err := p.readObject(&m, text)
	p.source = bytes.Buffer{}
	p.Reset(&p.source)
	messageParsers.Put(p)

	switch kind := m.members &^ hasID; {
	case err != nil && world.AsRejection(err) == nil:
		err = world.Reject(world.Malformed, "the message is not JSON: %.200v", err)
	case err != nil:
	case m.id == noID:
		err = errBadID
	case kind != hasToken && kind != hasCancel && kind&^(hasBody|hasHeaders) != hasMethod|hasPath:
		err = world.Reject(world.Malformed, `beside its "id", a message has "method" and "path" with any "body" and "headers", or only "token", or only "cancel"`)
	case len(m.path)+len(m.token) > maxHeaderBytes:
		err = world.Reject(world.TooLarge, "a path or a token may have %d KiB", maxHeaderBytes>>10)
	}
	return m, err
}

var errBadID = world.Reject(world.Malformed, `a message needs an "id" that is a whole number from 0 to %d`, maxMessageID)

// readObject goes on after a member that it refuses, since the id may come later.
func (p *messageParser) readObject(m *message, text []byte) (refused error) {
	if opening, err := p.ReadToken(); err != nil {
		return err
	} else if opening.Kind() != '{' {
		return world.Reject(world.Malformed, "a message is one JSON object")
	}
	for p.PeekKind() != '}' {
		name, err := p.readValue(text)
		if err != nil {
			return err
		}
		value, err := p.readValue(text)
		if err != nil {
			return err
		}
		if err := m.set(name, value); refused == nil {
			refused = err
		}
	}
	if _, err := p.ReadToken(); err != nil {
		return err
	}
	if _, err := p.ReadToken(); !errors.Is(err, io.EOF) {
		return world.Reject(world.Malformed, "a message is one JSON object, and this one goes on after it")
	}
	return refused
}

// readValue returns the next value as a part of the text, which outlasts the decoder's next call.
func (p *messageParser) readValue(text []byte) (jsontext.Value, error) {
	value, err := p.ReadValue()
	if err != nil {
		return nil, err
	}
	end := int(p.InputOffset())
	return text[end-len(value) : end : end], nil
}

func (m *message) set(quotedName, value jsontext.Value) (err error) {
	name, _ := unquote(quotedName)
	index := slices.Index(memberNames, string(name))
	if index < 0 {
		return world.Reject(world.Malformed, "a message has no member %.40q", name)
	}
	member := memberSet(1) << index
	if m.members&member != 0 {
		return world.Reject(world.Malformed, "the message has %q twice", name)
	}
	if value.Kind() == 'n' && member == hasHeaders {
		return nil
	}
	m.members |= member
	switch member {
	case hasID:
		id, err := strconv.ParseUint(string(value), 10, 53)
		if err != nil {
			return errBadID
		}
		m.id = messageID(id)
	case hasMethod:
		m.method, err = stringMember(name, value)
	case hasPath:
		m.path, err = stringMember(name, value)
	case hasToken:
		m.token, err = stringMember(name, value)
	case hasBody:
		m.body = value
	case hasHeaders:
		m.headers, err = parseHeaders(value)
	case hasCancel:
		if value.Kind() != 't' {
			err = world.Reject(world.Malformed, `"cancel" can only be true`)
		}
	}
	return err
}

// unquote returns the text of a JSON string, and copies only one that has escapes.
func unquote(quoted jsontext.Value) ([]byte, error) {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1], nil
	}
	text, err := jsontext.AppendUnquote(nil, quoted)
	if err != nil {
		return nil, world.Reject(world.Malformed, "a string of the message is not UTF-8")
	}
	return text, nil
}

func stringMember(name []byte, value jsontext.Value) (string, error) {
	if value.Kind() != '"' {
		return "", world.Reject(world.Malformed, "%.40q must be a string", name)
	}
	text, err := unquote(value)
	return string(text), err
}

func parseHeaders(object jsontext.Value) (map[string][]string, error) {
	if object.Kind() != '{' {
		return nil, world.Reject(world.Malformed, `"headers" must be an object`)
	}
	if len(object) > maxHeaderBytes {
		return nil, world.Reject(world.TooLarge, `"headers" may have %d KiB`, maxHeaderBytes>>10)
	}
	p := messageParsers.Get().(*messageParser)
	defer messageParsers.Put(p)
	p.source = *bytes.NewBuffer(object)
	p.Reset(&p.source, lenientJSON...)
	headers := map[string][]string{}
	// The object has been read once, so reading it cannot fail.
	for _, _ = p.ReadToken(); p.PeekKind() == '"'; {
		quoted, _ := p.readValue(object)
		value, _ := p.readValue(object)
		name, _ := unquote(quoted)
		known := slices.IndexFunc(socketHeaders, func(header string) bool { return strings.EqualFold(header, string(name)) })
		if known < 0 {
			return nil, world.Reject(world.Malformed, `"headers" takes only Idempotency-Key, If-Match, If-None-Match and Last-Event-ID, and not %.40q`, name)
		}
		text, err := stringMember(name, value)
		if err != nil {
			return nil, err
		}
		// HTTP trims a header too, and a key must mean the same both ways.
		headers[socketHeaders[known]] = append(headers[socketHeaders[known]], strings.Trim(text, " \t"))
	}
	return headers, nil
}

// appendID opens a message to the client.
func appendID(b []byte, id messageID) []byte {
	if id == noID {
		return append(b, `{"id":null`...)
	}
	return strconv.AppendInt(append(b, `{"id":`...), int64(id), 10)
}

func appendString[T string | []byte](b []byte, label string, value T) []byte {
	if len(value) == 0 {
		return b
	}
	b, _ = jsontext.AppendQuote(append(b, label...), value) // it replaces what is not UTF-8
	return b
}

// appendAnswer adds an answer to an open message. It returns a JSON body apart, to follow as it is.
func appendAnswer(b []byte, a *answer) (head, body []byte) {
	b = strconv.AppendInt(append(b, `,"status":`...), int64(a.status), 10)
	if a.hasSeq {
		b = strconv.AppendUint(append(b, `,"seq":`...), uint64(a.seq), 10)
	}
	b = appendString(b, `,"epoch":`, a.epoch)
	b = appendString(b, `,"etag":`, a.etag)
	if a.retryAfter > 0 {
		b = strconv.AppendInt(append(b, `,"retry_after":`...), int64(a.retryAfter), 10)
	}
	switch {
	case len(a.body) == 0 || a.status == http.StatusNotModified:
		return b, nil
	case a.contentType == jsonType || a.contentType == problemType:
		return append(b, `,"body":`...), a.body
	}
	return appendString(appendString(b, `,"content_type":`, a.contentType), `,"body":`, a.body), nil
}

// appendStreamEvent is appendAnswer for an event of a stream.
func appendStreamEvent(b []byte, e *event) (head, data []byte) {
	b = appendString(appendString(b, `,"cursor":`, e.id), `,"event":`, e.name)
	if len(e.data) > 0 {
		b = append(b, `,"data":`...)
	}
	return b, e.data
}
