package api

import (
	"bufio"
	"errors"
	"io"
	"time"
)

// A responder carries one answer back over the caller's connection. It gets one
// call of send, startDownload or startStream, and send again if startDownload fails.
type responder interface {
	// send sends an answer whose body is complete.
	send(answer)
	// startDownload sends an answer's headers, and returns the writer of its body.
	startDownload(answer) (io.Writer, error)
	// startStream sends an answer's headers. Calls of sendEvents follow.
	startStream(answer)
	// sendEvents fails if the reader has left, or is too slow.
	sendEvents(*eventGroup) error
}

// An endpoint is a route on one server. Every kind of connection reaches a handler
// through serve, and so gets the same roles, limits, input checks and metrics.
type endpoint struct {
	server  *Server
	route   *route
	observe func(status int, took time.Duration)
}

func (s *Server) endpoint(r *route) *endpoint {
	return &endpoint{s, r, s.metrics.observer(r.method, r.path)}
}

var errDownloadCut = errors.New("the download failed after it had begun")

// serve answers one request, and returns once the answer or the stream has ended. Its only error is
// errDownloadCut, on which the connection must be cut, so that nobody takes a part for the whole.
func (e *endpoint) serve(req *request, out responder) error {
	began := time.Now()
	c := &call{request: *req, server: e.server, route: e.route}
	a, err := c.run(out)
	if errors.Is(err, errDownloadCut) {
		return err
	}
	if err != nil {
		a = c.refusal(err)
		out.send(a)
	}
	e.observe(a.status, time.Since(began))
	return nil
}

// run admits the caller, calls the handler and sends its answer. It leaves an error to serve.
func (c *call) run(out responder) (a answer, err error) {
	defer c.release()
	if err := c.admit(); err != nil {
		return a, err
	}
	a, err = c.route.handler(c)
	switch {
	case err != nil:
	case a.stream != nil:
		err = c.sendStream(a, out)
	case a.download != nil:
		err = c.sendDownload(a, out)
	default:
		c.complete(&a)
		out.send(a)
	}
	return a, err
}

func (c *call) sendDownload(a answer, out responder) error {
	c.complete(&a)
	w := &downloadWriter{call: c, answer: a, out: out}
	buffered := bufio.NewWriterSize(w, 64<<10)
	err := a.download(buffered)
	if err == nil {
		err = buffered.Flush()
	}
	switch started := w.body != nil; {
	case err != nil && started:
		c.server.node.Notice(err)
		return errDownloadCut
	case err == nil && !started: // the download is empty
		c.complete(&a)
		out.send(a)
	}
	return err
}

// A downloadWriter holds the headers back until the first write, so that an earlier error can still be a refusal.
type downloadWriter struct {
	call   *call
	answer answer
	out    responder
	body   io.Writer // nil until the headers are sent
}

func (w *downloadWriter) Write(piece []byte) (n int, err error) {
	if w.body == nil {
		w.call.complete(&w.answer) // the download may have set the seq
		if w.body, err = w.out.startDownload(w.answer); err != nil {
			return 0, err
		}
	}
	return w.body.Write(piece)
}
