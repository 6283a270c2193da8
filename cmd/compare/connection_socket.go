package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// A socket is a connection that has been upgraded, and carries many requests at once. It
// speaks only as much WebSocket as the servers here need, and sends a token only in the handshake.
type socket struct {
	unsent, text []byte
	fragments    []byte
	sentAt       map[int]time.Time // by id
}

const (
	finalFrame  = 0x80
	maskedFrame = 0x80
	textFrame   = 1
	closeFrame  = 8
	pingFrame   = 9
	pongFrame   = 10
)

func (c *connection) upgrade(token string) error {
	err := c.write([]byte("GET /v1/socket HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer " + token +
		"\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"))
	err = errors.Join(err, unix.SetsockoptTimeval(c.socket, unix.SOL_SOCKET, unix.SO_RCVTIMEO, new(unix.NsecToTimeval(int64(answerTimeout)))))
	for err == nil && !bytes.Contains(c.buffer, []byte("\r\n\r\n")) {
		if err = c.read(); errors.Is(err, unix.EINTR) {
			err = nil
		}
	}
	if err == nil && !bytes.HasPrefix(c.buffer, []byte("HTTP/1.1 101")) {
		err = fmt.Errorf("the handshake got %.300q", c.buffer)
	}
	c.buffer, c.upgraded = c.buffer[:0], &socket{sentAt: map[int]time.Time{}}
	return err
}

// add leaves a request for the next flush.
func (s *socket) add(id int, r request, at time.Time) {
	s.sentAt[id] = at
	s.text = r.appendMessage(s.text[:0], id)
	s.addFrame(textFrame, s.text)
}

func (r request) appendMessage(out []byte, id int) []byte {
	out = strconv.AppendInt(append(out, `{"id":`...), int64(id), 10)
	for _, part := range []string{`,"method":"`, r.method, `","path":"`, r.path, `","body":`, r.body, "}"} {
		out = append(out, part...)
	}
	return out
}

// addFrame masks with zeros, which costs the server as much as any key, and the generator nothing.
func (s *socket) addFrame(kind byte, payload []byte) {
	if len(payload) < 126 {
		s.unsent = append(s.unsent, finalFrame|kind, maskedFrame|byte(len(payload)))
	} else {
		s.unsent = binary.BigEndian.AppendUint16(append(s.unsent, finalFrame|kind, maskedFrame|126), uint16(len(payload)))
	}
	s.unsent = append(append(s.unsent, 0, 0, 0, 0), payload...)
}

func (c *connection) flush() error {
	unsent := c.upgraded.unsent
	c.upgraded.unsent = unsent[:0]
	return c.write(unsent)
}

// receiveMessages reads once from a socket that is ready, and passes on each answer that is whole.
func (c *connection) receiveMessages(answered func(status int, text []byte, sentAt time.Time)) error {
	if err := c.read(); err != nil {
		return err
	}
	s, rest := c.upgraded, c.buffer
	for len(rest) >= 4 || len(rest) >= 2 && rest[1] < 126 {
		start, size := 2, int(rest[1])
		if size == 126 {
			start, size = 4, int(binary.BigEndian.Uint16(rest[2:]))
		}
		if rest[1] > 126 || rest[0]&0xf == closeFrame {
			return errors.New("the server closed a socket, or sent a frame of more than 64 KiB")
		}
		if len(rest) < start+size {
			break
		}
		head, payload := rest[0], rest[start:start+size]
		if rest = rest[start+size:]; head&0xf == pingFrame {
			s.addFrame(pongFrame, payload)
		} else if s.fragments = append(s.fragments, payload...); head&finalFrame != 0 {
			id := numberAfter(s.fragments, `"id":`)
			answered(numberAfter(s.fragments, `"status":`), s.fragments, s.sentAt[id])
			delete(s.sentAt, id)
			s.fragments = s.fragments[:0]
		}
	}
	c.buffer = append(c.buffer[:0], rest...)
	return c.flush() // any pong
}

// numberAfter returns the number that follows the first such label, or 0.
func numberAfter(text []byte, label string) (n int) {
	_, digits, _ := bytes.Cut(text, []byte(label))
	for ; len(digits) > 0 && '0' <= digits[0] && digits[0] <= '9'; digits = digits[1:] {
		n = 10*n + int(digits[0]-'0')
	}
	return n
}
