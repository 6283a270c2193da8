package main

import (
	"bytes"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// A request is what the generator sends.
type request struct {
	method, path, token, body string
	idempotencyKey            string
}

func (r request) appendTo(out []byte) []byte {
	add := func(parts ...string) {
		for _, part := range parts {
			out = append(out, part...)
		}
	}
	add(r.method, " ", r.path, " HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ", r.token, "\r\n")
	if r.idempotencyKey != "" {
		add("Idempotency-Key: ", r.idempotencyKey, "\r\n")
	}
	if r.body != "" {
		add("Content-Type: application/json\r\nContent-Length: ", strconv.Itoa(len(r.body)), "\r\n")
	}
	add("\r\n", r.body)
	return out
}

// A connection carries one request at a time. It speaks only as much HTTP as
// net/http needs to send JSON.
type connection struct {
	socket int
	buffer []byte // the request, and then as much of the answer as has arrived
	sentAt time.Time
	// upgraded is nil while the connection speaks HTTP.
	upgraded *socket
}

func dial(address netip.AddrPort) (*connection, error) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(
		unix.SetsockoptInt(socket, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1),
		unix.Connect(socket, &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}),
	); err != nil {
		return nil, errors.Join(err, unix.Close(socket))
	}
	return &connection{socket: socket}, nil
}

func (c *connection) send(r request) error {
	c.buffer = r.appendTo(c.buffer[:0])
	err := c.write(c.buffer)
	c.buffer = c.buffer[:0]
	return err
}

func (c *connection) write(rest []byte) error {
	for len(rest) > 0 {
		written, err := unix.Write(c.socket, rest)
		if err != nil {
			return err
		}
		rest = rest[written:]
	}
	return nil
}

// receive reads once from a socket that is ready. The status is 0 until the answer is whole.
func (c *connection) receive() (status int, body []byte, err error) {
	if err := c.read(); err != nil {
		return 0, nil, err
	}
	return parseAnswer(c.buffer)
}

func (c *connection) read() error {
	c.buffer = slices.Grow(c.buffer, 16<<10)
	read, err := unix.Read(c.socket, c.buffer[len(c.buffer):cap(c.buffer)])
	if err != nil {
		return err
	}
	if read == 0 {
		return errors.New("the server closed a connection")
	}
	c.buffer = c.buffer[:len(c.buffer)+read]
	return nil
}

func parseAnswer(answer []byte) (status int, body []byte, err error) {
	head, body, hasHead := bytes.Cut(answer, []byte("\r\n\r\n"))
	if !hasHead {
		return 0, nil, nil
	}
	if _, rest, hasLength := bytes.Cut(head, []byte("\r\nContent-Length: ")); hasLength {
		digits, _, _ := bytes.Cut(rest, []byte("\r"))
		if length, err := strconv.Atoi(string(digits)); err != nil || len(body) < length {
			return 0, nil, err
		}
	} else if !bytes.HasSuffix(answer, []byte("\r\n0\r\n\r\n")) { // The last chunk: JSON holds no CRLF.
		return 0, nil, nil
	}
	code, _, _ := bytes.Cut(bytes.TrimPrefix(head, []byte("HTTP/1.1 ")), []byte(" "))
	if status, err = strconv.Atoi(string(code)); err != nil {
		return 0, nil, fmt.Errorf("%.80q is not an HTTP answer", head)
	}
	return status, body, nil
}
